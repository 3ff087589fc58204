"""The trained models that come with lensfind."""

from functools import cache
from pathlib import Path

from lensfind_core.cutouts.collection import Cutout
from lensfind_core.cutouts.families import family_of
from lensfind_core.finder.model import Finder
from lensfind_resources import path_of

# Each family, with the step of its polar grid in arcseconds.
FAMILIES = {"ground": 0.2, "space": 0.1, "pictures": None}


def shipped_path(family: str) -> Path:
    """Return the file of a shipped model."""
    return path_of(f"{family}.lfmodel")


def shipped_for(example: Cutout) -> Finder:
    """Return the shipped model for data like ``example``."""
    return _load(family_of(example))


@cache
def _load(family: str) -> Finder:
    return Finder.load(shipped_path(family))
