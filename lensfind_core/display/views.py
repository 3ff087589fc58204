"""The ways of showing a cutout."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from lensfind_core.cutouts.bands import band_index
from lensfind_core.cutouts.collection import Cutout
from lensfind_core.display.bigeye import (
    Picture,
    Stretch,
    as_picture,
    bigeye,
    burnout_levels,
    shown_planes,
    smoothed_signal,
    smoothing_pix,
    square_root,
)
from lensfind_core.errors import LensfindError
from lensfind_core.imaging.smoothing import smooth
from lensfind_core.runtime.arrays import Pixels

WARMTH = np.array(
    [0.7, 1, 1.3], np.float32
)  # gives a galaxy that separate burnouts turn white its yellow back
RESIDUAL_FLOOR = 0.6  # of the usual noise floor: with the galaxy gone, fainter light can show


def asinh(cutout: Cutout, stretch: Stretch) -> Picture:
    """Stretch the bands' mean, so that colours survive into the core (Lupton et al. 2004)."""
    signal, noise = smoothed_signal(shown_planes(cutout, stretch), cutout, stretch)
    balanced = signal / burnout_levels(signal, noise, stretch)[:, None, None]
    if len(signal) == 3 and not stretch.true_colours:
        balanced *= WARMTH[:, None, None]
    mean = np.maximum(balanced.mean(axis=0), 1e-4)
    stretched = np.maximum(balanced, 0) * (
        np.arcsinh(8 * mean) / (np.float32(np.arcsinh(8 * 3)) * mean)
    )
    return as_picture(
        255 * stretched / np.maximum(stretched.max(axis=0), 1), inverted=stretch.inverted
    )


def luminance(cutout: Cutout, stretch: Stretch) -> Picture:
    """Take the detail from the sharpest band, and only the hue from the others."""
    place = sharpest_band(cutout)
    fine = replace(stretch, smoothing_pix=0.7 * smoothing_pix(cutout, stretch))
    detail, noise = smoothed_signal(cutout.pixels[place : place + 1], cutout, fine)
    light = np.sqrt(np.maximum(detail / burnout_levels(detail, noise, stretch), 0))
    signal, noise = smoothed_signal(shown_planes(cutout, stretch), cutout, stretch)
    hues = (
        np.maximum(smooth(signal, 1) / burnout_levels(signal, noise, stretch)[:, None, None], 0)
        + 0.06
    )
    return as_picture(
        255 * np.minimum(light, 1.3) * hues / hues.max(axis=0), inverted=stretch.inverted
    )


def blue_less_red(cutout: Cutout, stretch: Stretch) -> Picture:
    """Take the red, scaled to match the galaxy, from the blue. One band stays as it is."""
    signal, noise = smoothed_signal(shown_planes(cutout, stretch), cutout, stretch)
    if len(signal) == 1:
        return bigeye(cutout, stretch)
    snr = signal / noise[:, None, None]
    blue, red = snr[0], snr[1:].mean(axis=0)
    _, height, width = signal.shape
    middle = np.s_[
        2 * height // 5 : height - 2 * height // 5, 2 * width // 5 : width - 2 * width // 5
    ]
    bright = red[middle] > max(0.15 * red[middle].max(), 0)
    scale = np.median(blue[middle][bright] / red[middle][bright]) if bright.any() else 0
    return _residual((blue - max(scale, 0) * red)[None], np.ones(1, np.float32), stretch)


def subtracted(cutout: Cutout, stretch: Stretch) -> Picture:
    """Take a smooth model of the central galaxy from each band."""
    from lensfind_core.imaging.galaxy import galaxy_model

    signal, noise = smoothed_signal(shown_planes(cutout, stretch), cutout, stretch)
    left = 1 / max(
        2 * np.sqrt(np.pi) * smoothing_pix(cutout, stretch), 1
    )  # of white noise, once smoothed
    noise = np.where(signal.any(axis=(1, 2)), noise, noise.max())
    return _residual(signal - galaxy_model(signal, noise * np.float32(left)), noise, stretch)


class View(NamedTuple):
    """A way of showing a cutout. The menus, keys, side panel and loupe all follow `VIEWS`."""

    title: str
    draw: Callable[[Cutout, Stretch], Picture]
    key: str = ""
    needs_colour: bool = False  # or it shows nothing that the others do not
    compiled: bool = False  # so that its first use is slow


VIEWS = {
    "bigeye": View("bigeye colour", bigeye, "C"),
    "asinh": View("Asinh colour", asinh, "A"),
    "luminance": View("Sharpest band as luminance", luminance, "U", needs_colour=True),
    "difference": View("Blue minus red", blue_less_red, "D", needs_colour=True),
    "subtracted": View("Galaxy subtracted", subtracted, "S", compiled=True),
}


def band_views(bands: Sequence[str]) -> dict[str, View]:
    """Return the view of each single band, under the name that users give it."""
    return {
        f"band {band}": View(f"{band} band", partial(_one_band, band), needs_colour=True)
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


def _one_band(band: str, cutout: Cutout, stretch: Stretch) -> Picture:
    if band_index(cutout.bands, band) is None:
        return as_picture(np.zeros_like(cutout.pixels[:1]), inverted=stretch.inverted)
    return bigeye(cutout, replace(stretch, bands=(band,)))


def sharpest_band(cutout: Cutout) -> int:
    """Return the place of the band that shows most detail.

    That is Euclid's VIS, and otherwise the one whose bright pixels stand out most from their
    neighbours, beyond what its noise explains.
    """
    if "VIS" in cutout.bands and "VIS" not in cutout.missing_bands:
        return cutout.bands.index("VIS")
    signal, noise = smoothed_signal(cutout.pixels, cutout, Stretch(smoothing_pix=1))
    snr = signal / noise[:, None, None]
    detail = sum((np.diff(snr, axis=axis) ** 2).sum(axis=(1, 2)) for axis in (1, 2))
    return int(np.argmax(detail))


def _residual(left: Pixels, noise: Pixels, stretch: Stretch) -> Picture:
    deeper = replace(
        stretch,
        floor_sigma=RESIDUAL_FLOOR * stretch.floor_sigma,
        percentile=max(stretch.percentile, 98),
    )
    # One level in units of the noise for all bands, so that the arcs keep their colour.
    level = burnout_levels(left / noise[:, None, None], np.ones_like(noise), deeper).max()
    return square_root(left, level * noise, stretch)
