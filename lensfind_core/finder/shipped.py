"""The trained models that come with lensfind."""

from functools import cache
from pathlib import Path

from lensfind_core.cutouts.bands import are_named
from lensfind_core.cutouts.collection import Cutout
from lensfind_core.finder.model import Finder
from lensfind_resources import path_of

# Each family, with the step of its polar grid in arcseconds.
FAMILIES = {"ground": 0.2, "space": 0.1, "pictures": None}
SPACE_PIXEL_ARCSEC = 0.13


def family_of(example: Cutout) -> str:
    """Return the family that data belongs to, by its bands or else by its pixels."""
    if example.white:
        return "pictures"
    if any(band == "VIS" or band[:1] + band[-1:] in ("FW", "FM") for band in example.bands):
        return "space"
    scale = example.pixel_scale_arcsec
    if are_named(example.bands) and not set(example.bands) <= set("YJH"):
        return "ground"  # cutout services often resample such data to small pixels
    return (
        "space" if (scale < SPACE_PIXEL_ARCSEC if scale else len(example.bands) == 1) else "ground"
    )


def shipped_path(family: str) -> Path:
    """Return the file of a shipped model."""
    return path_of(f"{family}.lfmodel")


def shipped_for(example: Cutout) -> Finder:
    """Return the shipped model for data like ``example``."""
    return _load(family_of(example))


@cache
def _load(family: str) -> Finder:
    return Finder.load(shipped_path(family))
