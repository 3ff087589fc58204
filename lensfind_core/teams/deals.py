"""What each dealt review knows of its deal, so that a merge can tell what has not come back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Deal:
    """It is stored as JSON. The window never shows the scores to a grader."""

    time: float
    overlap: int
    hands: Mapping[str, int]  # how many objects each grader got
    ids: Sequence[str]
    source: Mapping[str, Any]  # the data, as the dealer had it
    review: str = ""  # the one that was dealt from
    selection: str = ""  # how its objects were chosen
    run: Mapping[str, Any] = field(default_factory=dict)  # of the finder, with:
    scores: Sequence[float] = ()
    trained_on: Sequence[bool] = ()
