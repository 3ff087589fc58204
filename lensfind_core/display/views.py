"""The ways of showing a cutout."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from lensfind_core.cutouts.bands import band_index
from lensfind_core.cutouts.collection import Cutout, Cutouts
from lensfind_core.display.asinh import asinh, luminance
from lensfind_core.display.bigeye import bigeye
from lensfind_core.display.palette import may_have_sharp_band
from lensfind_core.display.picture import Picture, Stretch, as_picture
from lensfind_core.display.residuals import blue_less_red, has_sharp_band, subtracted
from lensfind_core.errors import LensfindError


class View(NamedTuple):
    """A way of showing a cutout. The menus, keys, side panel and loupe all follow `VIEWS`."""

    title: str
    draw: Callable[[Cutout, Stretch], Picture]
    key: str = ""
    needs_colour: bool = False  # or it shows nothing that the others do not
    compiled: bool = False  # so that its first use is slow
    sampled: bool = True  # it may need the collection's `Palette`


VIEWS = {
    "bigeye": View("bigeye colour", bigeye, "C", sampled=False),
    "asinh": View("Asinh colour", asinh, "A"),
    "luminance": View("Luminance", luminance, "U", needs_colour=True),
    "difference": View("Blue minus red", blue_less_red, "D", needs_colour=True),
    "subtracted": View("Galaxy subtracted", subtracted, "S", compiled=True),
}


def band_views(bands: Sequence[str]) -> dict[str, View]:
    """Return the view of each single band, under the name that users give it."""
    return {
        f"band {band}": View(
            f"{band} band", partial(_one_band, band), needs_colour=True, sampled=False
        )
        for band in bands
    }


def view_named(name: str, also: Iterable[str] = ()) -> View:
    """Return one of the `VIEWS`, or that of a band, such as ``band r``; ``also`` are other choices."""
    views = VIEWS | band_views(name.split(maxsplit=1)[1:])
    if name not in views:
        raise LensfindError(
            f"There is no view {name!r}; choose from {', '.join([*VIEWS, *also])}, or 'band r'."
        )
    return views[name]


def picture_of(cutout: Cutout, view: str, stretch: Stretch) -> Picture:
    """Return a cutout in the view of that name."""
    return view_named(view).draw(cutout, stretch)


def usual_view(cutout: Cutout) -> str:
    """Return the view that suits a cutout's collection."""
    return "luminance" if has_sharp_band(cutout) else "bigeye"


def opening_view(cutouts: Cutouts) -> str:
    """Return the `usual_view` of a collection. Usual ground-based bands need no reading."""
    with suppress(LensfindError):  # nothing can be read
        if may_have_sharp_band(cutouts.bands):
            return usual_view(cutouts.examples(1)[0])
    return "bigeye"


def _one_band(band: str, cutout: Cutout, stretch: Stretch) -> Picture:
    if band_index(cutout.bands, band) is None:
        return as_picture(np.zeros_like(cutout.pixels[:1]), inverted=stretch.inverted)
    return bigeye(cutout, replace(stretch, bands=(band,)))
