"""Telling data from the ground, data from space, and pictures apart."""

from lensfind_core.cutouts.bands import are_named, is_space_filter
from lensfind_core.cutouts.collection import Cutout

SPACE_PIXEL_ARCSEC = 0.13


def family_of(example: Cutout) -> str:
    """Return the family that data belongs to, by its bands or else by its pixels."""
    if example.is_picture:
        return "pictures"
    if any(band == "VIS" or is_space_filter(band) for band in example.bands):
        return "space"
    scale = example.pixel_scale_arcsec
    if are_named(example.bands) and not set(example.bands) <= set("YJH"):
        return "ground"  # cutout services often resample such data to small pixels
    return (
        "space" if (scale < SPACE_PIXEL_ARCSEC if scale else len(example.bands) == 1) else "ground"
    )
