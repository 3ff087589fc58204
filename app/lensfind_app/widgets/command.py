"""A row of the tables that build the menus, the toolbar, the palette and the list of keys."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

Target = TypeVar("Target")


@dataclass(frozen=True)
class Command(Generic[Target]):
    """``needs`` is "nothing", an open "review", or the keyboard on the "grid"."""

    group: str  # `shell/layout.py` places it in a menu
    text: str
    keys: str  # between spaces
    run: Callable[[Target], object]
    needs: Literal["nothing", "review", "grid"] = "review"
    repeats: bool = False  # arrows and burnout do; grades and page turns never
    ticked_by: str = ""  # the setting that it turns on and off
    judges: bool = False  # it writes to the highlighted object, which must be on the screen
    grade: int | None = None  # the one whose name the user may change
