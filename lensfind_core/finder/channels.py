"""The polar channels that the gabor and hybrid finders look at.

Any set of bands is first reduced to four slots, in units of their noise, and any pixel scale to
one polar grid round the galaxy's centre. So one model serves many surveys.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Self

import numpy as np

from lensfind_core.cutouts.bands import wavelength_nm
from lensfind_core.cutouts.collection import Cutout
from lensfind_core.cutouts.families import family_of
from lensfind_core.cutouts.sample import middle
from lensfind_core.errors import UnreadableError
from lensfind_core.finder.features import Features
from lensfind_core.finder.grid import CHANNELS, SLOTS, PolarGrid, cell_places
from lensfind_core.finder.shipped import FAMILIES
from lensfind_core.imaging.centre import brightest_near, find_centre
from lensfind_core.imaging.compiled import compiled
from lensfind_core.imaging.sampling import sample
from lensfind_core.imaging.sky import above_sky
from lensfind_core.imaging.smoothing import shrink
from lensfind_core.imaging.unstretching import unstretched
from lensfind_core.runtime.arrays import Floats, Pixels

MIN_SIDE_PIX = 12
MAX_COARSENESS = 2.7  # of the data's pixels, over the grid's step


@dataclass(kw_only=True)
class ChannelFeatures(Features):
    """Features of the polar channels."""

    grid: PolarGrid = field(default=PolarGrid(), repr=False)
    step_arcsec: float | None = None  # of the grid; one pixel if it or the data's is unknown
    pictures: bool = False
    colours: int | None = None  # the slots but ultraviolet that it learnt from; None for any

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        return cls(**{**record, "grid": PolarGrid(**record["grid"])})

    @staticmethod
    def settings_for(example: Cutout) -> dict[str, Any]:
        """Return the settings for learning from data like ``example``."""
        step, scale = FAMILIES[family_of(example)], example.pixel_scale_arcsec
        return {
            "step_arcsec": scale if step and scale and scale > 1.5 * step else step,
            "pictures": example.is_picture,
            "colours": colours_in(example),
        }

    def why_unusable(self, example: Cutout) -> str | None:
        if problem := self.wrong_kind(example, self.pictures):
            return problem
        if min(example.pixels.shape[1:]) < MIN_SIDE_PIX:
            return f"it needs cutouts of at least {MIN_SIDE_PIX} pixels"
        if self._step_pix(example) < 1 / MAX_COARSENESS:
            return f'it is for pixels near {self.step_arcsec:.2g}", not {example.pixel_scale_arcsec:.2g}"'
        if self.colours and colours_in(example) != self.colours:
            wanted = ("one band", "two bands", "three or more bands")[self.colours - 1]
            return (
                f"it needs {wanted} besides u, and these have {', '.join(present_bands(example))}"
            )
        return None

    def prepare(self, cutout: Cutout, overlay: Pixels | None = None) -> Pixels:
        """Return the polar image of each slot and of the coverage, shape (5, radius, angle).

        An ``overlay`` (y, x) on the cutout's pixels is sampled in the same places, as a sixth plane.
        """
        if problem := self.why_unusable(cutout):
            raise UnreadableError(f"does not fit the model: {problem}")
        grid, step_pix = self.grid, self._step_pix(cutout)
        pixels = cutout.pixels if overlay is None else np.vstack([cutout.pixels, overlay[None]])
        pixels = middle(pixels, round(grid.reach * step_pix))
        if (block := int(step_pix + 0.25)) > 1:
            binned = shrink(pixels, max_side_pix=-(-max(pixels.shape[1:]) // block))
            step_pix, pixels = step_pix / (pixels.shape[1] // binned.shape[1]), binned
        planes = _slot_planes(pixels[: len(cutout.pixels)], cutout)
        if overlay is not None:
            planes = np.vstack([planes, pixels[-1:]])
        red, window_pix = planes[2] + planes[3], grid.window * step_pix
        start = brightest_near(red, window_pix, grid.search * step_pix, grid.trust)
        centre = find_centre(red, window_pix, grid.climb * step_pix, start)
        return sample(planes, *cell_places(grid, round(step_pix, 3)), centre)

    def _step_pix(self, cutout: Cutout) -> float:
        if self.step_arcsec and cutout.pixel_scale_arcsec:
            return self.step_arcsec / cutout.pixel_scale_arcsec
        return 1.0


def channels(polar: Pixels, grid: PolarGrid) -> Pixels:
    """Return the channels that ``grid`` names.

    Parameters
    ----------
    polar : ndarray, shape (object, 5, radius, angle)
        From `ChannelFeatures.prepare`: in units of the noise, with no NaN.
    grid : PolarGrid

    Returns
    -------
    ndarray, shape (object, channel, radius, angle)
        Each is the asinh of a signal-to-noise. "Less the red" is scaled to cancel in the core.
        The galaxy is the lower of each cell and its opposite, which an arc rarely raises, kept
        to harmonics 0 to 4. The channels of an empty slot are zero.
    """
    found = np.empty((len(polar), len(CHANNELS), *polar.shape[2:]), np.float32)
    _differences(polar, np.array(grid.radii[: grid.core_rings]), _harmonics(grid.angles), found)
    if grid.channels != CHANNELS:
        found = found[:, [CHANNELS.index(name) for name in grid.channels]]
    np.arcsinh(found, out=found)
    return found


def present_bands(cutout: Cutout) -> tuple[str, ...]:
    """Return the bands that an object has pixels in."""
    missing = cutout.missing_bands
    return tuple(band for band in cutout.bands if band not in missing)


def colours_in(cutout: Cutout) -> int:
    """Return how many of the blue, middle and red slots an object fills."""
    return sum(map(bool, slots_of(present_bands(cutout))[1:]))


@cache
def slots_of(bands: tuple[str, ...]) -> tuple[tuple[str, ...], ...]:
    """Share ``bands`` out among the `SLOTS`. One band is the middle; two are blue and middle."""
    nm = {band: wavelength_nm(band) or 600 for band in bands}
    ultraviolet = tuple(band for band in bands if nm[band] < 400 and nm[bands[-1]] >= 400)
    rest = tuple(band for band in bands if band not in ultraviolet)
    if len(rest) < 3:
        return ultraviolet, rest[:-1], rest[-1:], ()
    by_nm = [
        tuple(b for b in rest if low <= nm[b] < high)
        for low, high in ((0, 560), (560, 730), (730, 1e9))
    ]
    third = len(rest) // 3
    return ultraviolet, *(
        by_nm if all(by_nm) else (rest[:third], rest[third : 2 * third], rest[2 * third :])
    )


def _slot_planes(pixels: Pixels, cutout: Cutout) -> Pixels:
    if cutout.is_picture:
        signal, _ = above_sky(unstretched(pixels, cutout.full_scale))
    else:
        signal, noise = above_sky(pixels)
        signal /= noise[:, None, None]
    planes = np.zeros((len(SLOTS) + 1, *pixels.shape[1:]), np.float32)
    present = present_bands(cutout)
    if cutout.is_picture and len(pixels) == 3 and (pixels[0] == pixels[2]).all():
        present = present[:1]  # grey, saved as colour
    for plane, bands in zip(planes, slots_of(present), strict=False):
        places = [cutout.bands.index(band) for band in bands]
        if len(places) > 1:  # the sum that is best for the galaxy's own colours
            cores = np.maximum(middle(signal, 4)[places].mean(axis=(1, 2)), 0.3)
            plane[:] = np.tensordot(cores / np.linalg.norm(cores), signal[places], 1)
        elif places:
            plane[:] = signal[places[0]]
    np.clip(planes, -8, 1e6, out=planes)  # below the sky lie only padding and faults
    planes[-1] = ~np.isnan(pixels[cutout.bands.index(present[len(present) // 2])])
    return planes


@cache
def _harmonics(angles: int) -> Pixels:
    """Return harmonics 0, 2 and 4 over half a turn, orthonormal; the odd ones vanish by symmetry."""
    turns = 2 * np.pi * np.arange(angles // 2) / angles
    waves = [wave(order * turns) for order in (2, 4) for wave in (np.cos, np.sin)]
    orthonormal, _ = np.linalg.qr(np.transpose([np.ones_like(turns), *waves]))
    return np.array(orthonormal.T, np.float32, order="C")


@compiled
def _differences(polar: Pixels, core_radii: Floats, harmonics: Pixels, found: Pixels) -> None:
    rings, angles = polar.shape[2:]
    half = angles // 2
    lower, model = np.empty(half, np.float32), np.empty(half, np.float32)
    for at in range(len(polar)):
        slots, out = polar[at], found[at]
        for slot in range(4):
            _add_scaled(slots[slot], slots[slot], 0, out[slot])
        _add_scaled(slots[4], slots[4], 0, out[10])
        has_red = slots[3].any()
        reddest = slots[2] + slots[3]
        for slot in range(3):
            red = slots[3] if slot == 2 else reddest
            product = power = 0.0
            for ring in range(len(core_radii)):
                for angle in range(angles):
                    product += core_radii[ring] * slots[slot, ring, angle] * red[ring, angle]
                    power += core_radii[ring] * red[ring, angle] ** 2
            if slot == 2 and not has_red:
                out[4 + slot] = 0
            else:
                _add_scaled(slots[slot], red, -max(product, 0) / (power + 1e-6), out[4 + slot])
        for slot in range(1, 4):
            for ring in range(rings):
                values, covered = slots[slot, ring], slots[4, ring]
                for angle in range(half):
                    lower[angle] = min(values[angle], values[angle + half])
                model[:] = 0
                for wave in harmonics:
                    amplitude = np.float32(0)
                    for angle in range(half):
                        amplitude += wave[angle] * lower[angle]
                    for angle in range(half):
                        model[angle] += amplitude * wave[angle]
                left = out[6 + slot, ring]
                for start in (0, half):
                    for angle in range(half):
                        left[start + angle] = (
                            values[start + angle] - covered[start + angle] * model[angle]
                        )


@compiled
def _add_scaled(one: Pixels, other: Pixels, scale: float, out: Pixels) -> None:
    factor = np.float32(scale)
    for ring in range(len(one)):
        for angle in range(one.shape[1]):
            out[ring, angle] = one[ring, angle] + factor * other[ring, angle]
