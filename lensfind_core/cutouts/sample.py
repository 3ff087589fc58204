"""What a few cutouts show of their collection: how sharp it is, and which planes are the redder."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lensfind_core.cutouts.collection import Cutouts
from lensfind_core.imaging.sky import above_sky
from lensfind_core.runtime.arrays import Floats, Pixels

MAX_OBJECTS = 48
MAX_VALUES = 10**7  # so that fewer are read of large cutouts
REACH_PIX = 50
FEWEST = 10  # sources or galaxies, to say anything
CLEAR = 10  # the signal-to-noise of a peak or a core that is worth measuring
PATCH_PIX = 9
CORE_PIX = 6  # a radius
BLOCK_PIX = 6
FAINT = 1.2  # the mean signal-to-noise of the pixels in a block that holds a source


class Sharpness(NamedTuple):
    """The FWHM of a collection's sources, in pixels."""

    smallest_pix: float  # the 10th percentile, which the PSF cannot much exceed
    typical_pix: float


class Light(NamedTuple):
    """The light of each object in each band, shape (object, band)."""

    core: Floats  # in the file's units; NaN unless it is `CLEAR`
    surroundings: Floats  # the outskirts and neighbours over the core, so free of those units


class Sample:
    """The middles of a few objects that lie together on disk. Each figure is found when asked for."""

    def __init__(self, cutouts: Cutouts) -> None:
        self.example = cutouts.example()
        count = min(MAX_OBJECTS, 1 + MAX_VALUES // self.example.pixels.size)
        places = cutouts.reading_order()[-count:].tolist()  # those that lie on no tile come first
        looks = (cutouts.read(cutouts.ids[place]) for place in places)
        self.cutouts = [
            replace(cutout, pixels=middle(cutout.pixels, REACH_PIX).copy(), originals=())
            for _, cutout in looks
            if cutout
        ]

    @cached_property
    def sharpness(self) -> list[Sharpness | None]:
        """That of each band, if it has enough sources."""
        return sharpness_of([snr for snr, _ in self._signals], len(self.example.bands))

    @cached_property
    def light(self) -> Light:
        """That of the objects which are large enough to have surroundings."""
        rows = [
            _light(snr, noise)
            for snr, noise in self._signals
            if min(snr.shape[1:]) >= 3 * BLOCK_PIX
        ]
        shape = (len(rows), len(self.example.bands))
        return Light(
            np.reshape([row.core for row in rows], shape),
            np.reshape([row.surroundings for row in rows], shape),
        )

    @cached_property
    def _signals(self) -> list[tuple[Pixels, Pixels]]:
        """The signal-to-noise and the noise of each object that has the example's bands."""
        alike = (above_sky(c.pixels) for c in self.cutouts if c.bands == self.example.bands)
        return [(signal / noise[:, None, None], noise) for signal, noise in alike]


def sharpness_of(images: Sequence[Pixels], bands: int) -> list[Sharpness | None]:
    """Return that of each band with enough sources. ``images`` are signal-to-noise, (band, y, x)."""
    return [_sharpness([image[band] for image in images]) for band in range(bands)]


def _sharpness(planes: list[Pixels]) -> Sharpness | None:
    widths = [width for plane in planes for width in _widths_pix(plane)]
    if len(widths) < FEWEST:
        return None
    found = Sharpness(*np.percentile(widths, [10, 50]).tolist())
    if found.smallest_pix > 0.8 * PATCH_PIX:  # too wide for the patch, so bin the pixels
        rows = (p[:-1:2] + p[1::2] for p in planes)
        if binned := _sharpness([np.asarray((p[:, :-1:2] + p[:, 1::2]) / 2) for p in rows]):
            return Sharpness(2 * binned.smallest_pix, 2 * binned.typical_pix)
    return found


def middle(pixels: Pixels, reach_pix: int) -> Pixels:
    """Return the part of ``pixels`` (band, y, x) that is within reach of their middle."""
    _, height, width = pixels.shape
    y, x = (max((size - 1) // 2 - reach_pix, 0) for size in (height, width))
    return pixels[:, y : height - y, x : width - x]


def _widths_pix(snr: Pixels) -> list[float]:
    """Return the FWHM of each clear peak, from the area that is above half of it."""
    if min(snr.shape) < PATCH_PIX:
        return []
    half = PATCH_PIX // 2
    patches = sliding_window_view(snr, (PATCH_PIX, PATCH_PIX))
    centres = patches[:, :, half, half]
    sides = [patches[:, :, half + y, half + x] for y, x in ((-1, 0), (1, 0), (0, -1), (0, 1))]
    peaks = (centres > CLEAR) & (centres > np.maximum.reduce(sides))
    peaks &= np.minimum.reduce(sides) > 0.05 * centres  # a hot pixel has no shoulders
    shares = patches[peaks] / centres[peaks][:, None, None]
    shares = shares[shares.max(axis=(1, 2)) <= 1]
    areas = np.clip((shares - 0.35) / 0.3, 0, 1).sum(axis=(1, 2))  # a soft edge at one half
    return [2 * math.sqrt(area / math.pi) for area in areas]


def _light(snr: Pixels, noise: Pixels) -> Light:
    bands, height, width = snr.shape
    y, x = np.ogrid[:height, :width]
    in_core = np.hypot(y - height // 2, x - width // 2) <= CORE_PIX
    core = snr[:, in_core].sum(axis=1, dtype=float)
    core[core < CLEAR * math.sqrt(in_core.sum())] = np.nan
    rows, columns = height // BLOCK_PIX, width // BLOCK_PIX
    outside = np.where(in_core, 0, snr)[:, : rows * BLOCK_PIX, : columns * BLOCK_PIX]
    strips = outside.reshape(bands, rows, BLOCK_PIX, -1).sum(axis=2)
    blocks = strips.reshape(bands, rows, columns, BLOCK_PIX) @ np.ones(BLOCK_PIX)
    lit = blocks.sum(axis=0) > FAINT * BLOCK_PIX**2 * math.sqrt(bands)
    return Light(core * noise, (blocks[:, lit].sum(axis=1) if lit.any() else np.nan) / core)
