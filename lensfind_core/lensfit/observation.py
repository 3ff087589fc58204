"""A cutout as the fit sees it: linear light and its noise, on a grid no finer than it needs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lensfind_core.cutouts.collection import Cutout
from lensfind_core.cutouts.estimation import scale_or_usual
from lensfind_core.cutouts.formats.facts import Origin
from lensfind_core.cutouts.psf import rebinned
from lensfind_core.errors import UnreadableError
from lensfind_core.imaging.sky import sky_and_noise
from lensfind_core.imaging.stretches import BURNT, brightness, light_of
from lensfind_core.lensfit import psf
from lensfind_core.lensfit.hints import Hints
from lensfind_core.radius.inputs import PolarImage
from lensfind_core.runtime.arrays import Flags, Floats, Pixels

LEAST_REACH_ARCSEC, REACH_FWHMS = 5.0, 10.5  # how far from the middle the fit looks
MOST_PIX, FEWEST_PIX = 112, 15  # on a side of its grid
ENOUGH_FWHM_PIX = 2.4
MASK_FWHMS = 1.5  # the radius of a mask, which is no less than a thirtieth of the field


@dataclass(frozen=True, kw_only=True, eq=False)
class Observation:
    """Images are (band, pixel), without the bands that are missing, in units of the sky's noise."""

    light: Pixels
    weight: Pixels  # one over the noise; 0 where a pixel is bad or masked
    units: Floats  # that noise in the cutout's units, by band
    bands: tuple[int, ...]  # where they are in the cutout
    kernels: tuple[Floats, ...]
    shape: tuple[int, int]
    corner: tuple[int, int]  # x and y of the cutout's pixel at which the grid starts
    binning: int
    centre_pix: Floats  # x and y on the grid of the galaxy's peak
    scale_arcsec: float
    mask_radius_pix: float  # in the cutout's pixels
    roughness: float  # the share of a galaxy's light in a pixel that no smooth model follows
    basis: str  # where the PSF and the noise are from

    @cached_property
    def fwhm_pix(self) -> float:
        """The width of the PSF's core, in the sharper bands."""
        widths = [psf.effective_fwhm_pix(kernel) for kernel in self.kernels]
        return 0.85 * min(float(np.median(widths)), 1.2 * min(widths))

    @cached_property
    def blur(self) -> psf.Blur:
        """The PSF."""
        return psf.Blur(self.kernels)

    def to_grid(self, places: Floats) -> Floats:
        """Return the x and y (..., 2) of places in the cutout."""
        return np.asarray((places - self.corner + 0.5) / self.binning - 0.5)

    def to_cutout(self, places: Floats) -> Floats:
        """Return the x and y (..., 2) of places on the grid."""
        return np.asarray((places + 0.5) * self.binning - 0.5 + self.corner)

    def resampled(self, plane: Pixels) -> Pixels:
        """Return the mean in each pixel of the grid of a plane (y, x) of the cutout."""
        (left, bottom), (height, width), step = self.corner, self.shape, self.binning
        part = plane[bottom : bottom + height * step, left : left + width * step]
        return np.asarray(part.reshape(height, step, width, step).mean(axis=(1, 3)).ravel())

    def distances_pix(self, place: Sequence[float] | Floats) -> Floats:
        """Return the distance of each pixel from a place (x, y) on the grid."""
        y, x = np.indices(self.shape).reshape(2, -1)
        return np.asarray(np.hypot(x - place[0], y - place[1]))

    def opposite(self, images: Pixels, place: Sequence[float] | Floats) -> Pixels:
        """Return images (..., pixel) turned by 180 degrees about a place, by linear interpolation."""
        down, across = (
            np.maximum(1 - np.abs(np.c_[:size] - np.clip(2 * at - np.r_[:size], 0, size - 1)), 0)
            for size, at in zip(self.shape, place[::-1], strict=True)
        )
        turned = down.T.astype(np.float32) @ images.reshape(-1, *self.shape) @ across
        return np.asarray(turned.reshape(images.shape), np.float32)

    def weight_with(self, more_noise: Pixels) -> Pixels:
        """Return the weights with more noise added."""
        return np.asarray(self.weight / np.sqrt(1 + (more_noise * self.weight) ** 2))

    def smoothed(self, images: Pixels, power: int = 1) -> Pixels:
        """Return images under a Gaussian as wide as the PSF, or under a ``power`` of it."""
        down, across = self._gaussians
        return (down**power @ images.reshape(-1, *self.shape) @ across**power).reshape(images.shape)

    def significance(self, light: Pixels, weight: Pixels) -> Pixels:
        """Return the signal-to-noise of a small source at each pixel, whatever its colour."""
        squared = weight * weight
        each = self.smoothed(light * squared) / np.sqrt(self.smoothed(squared, 2) + 1e-6)
        together = each.sum(axis=0) / math.sqrt(len(each))
        return np.asarray(
            np.maximum(together, each.max(axis=0) - 0.7) if len(each) > 1 else together
        )

    @cached_property
    def _gaussians(self) -> list[Pixels]:
        sigma = max(self.fwhm_pix / psf.FWHM_SIGMAS, 0.9)
        aparts = (
            np.subtract.outer(np.arange(size), np.arange(size)) / sigma for size in self.shape
        )
        bells = (np.exp(-0.5 * apart**2) * (np.abs(apart) < 4) for apart in aparts)
        return [(bell / bell.sum(axis=1).max()).astype(np.float32) for bell in bells]


def observe(
    cutout: Cutout, stretch_strength: float, hints: Hints, *, binned: bool = True
) -> Observation:
    """Prepare a cutout for a fit, or raise `UnreadableError` with the reason why there can be none."""
    bands = [at for at, plane in enumerate(cutout.pixels) if _varies(plane)]
    if not bands:
        raise UnreadableError("has no band whose pixels vary")
    psfs, noise_maps = [cutout.calibration.psfs[at] for at in bands], cutout.calibration.noise_maps
    kernels, origins = [one.value.kernel for one in psfs], [one.origin for one in psfs]
    sharpest, scale = min(map(psf.effective_fwhm_pix, kernels)), scale_or_usual(cutout)
    reach = max(LEAST_REACH_ARCSEC / scale, REACH_FWHMS * sharpest)
    sides = [min(size, 2 * int(reach) + size % 2) for size in cutout.pixels.shape[1:]]
    if min(sides) < FEWEST_PIX:
        raise UnreadableError(
            f"is too small for a lens model, which needs {FEWEST_PIX} pixels a side"
        )
    binning = max(math.ceil(max(sides) / MOST_PIX), int(sharpest / ENOUGH_FWHM_PIX))
    binning = min(binning, min(sides) // FEWEST_PIX) if binned else 1
    height, width = (side // binning for side in sides)
    if not (polar := PolarImage.of(replace(cutout, pixel_scale_arcsec=scale))):
        raise UnreadableError("has too few good pixels for a lens model")
    bottom, left = (
        int(np.clip(round(at + 0.5 - side * binning / 2), 0, size - side * binning))
        for at, side, size in zip(
            polar.centre_pix, (height, width), cutout.pixels.shape[1:], strict=True
        )
    )
    box = slice(bottom, bottom + height * binning), slice(left, left + width * binning)
    mask_radius = max(MASK_FWHMS * sharpest, max(sides) / 30)
    y, x = np.mgrid[box]
    masked = np.zeros(y.shape, bool)
    for at_x, at_y in hints.masks:
        masked |= np.hypot(x - at_x, y - at_y) < mask_radius

    def blocks(plane: Floats) -> Floats:
        return np.asarray(plane.reshape(height, binning, width, binning).sum(axis=(1, 3)).ravel())

    linear = cutout.pixels
    if cutout.is_picture:
        values = brightness(cutout.pixels, cutout.full_scale)
        linear = light_of(values, stretch_strength)
        masked |= values.max(axis=0)[box] > BURNT
    planes = []
    for at, kernel in zip(bands, kernels, strict=True):
        sky, noise = sky_and_noise(linear[at])
        light = linear[at][box].astype(np.float64) - sky
        sigma = noise_maps[at].value[box].astype(np.float64)
        if cutout.is_picture:  # whose own noise is that of its stretched values
            sigma = np.full(light.shape, noise)
        good = np.isfinite(light + sigma + cutout.pixels[at][box]) & (sigma > 0) & ~masked
        good &= ~_padding(cutout.pixels[at][box]) | cutout.is_picture
        if good.mean() < 0.3:
            continue
        sigma = sigma * _noise_scale(
            np.where(good, light / np.where(good, sigma, 1), np.nan), psf.effective_fwhm_pix(kernel)
        )
        unit = float(np.median(sigma[good])) * binning
        variance = blocks(np.where(good, sigma / unit, np.inf) ** 2)
        planes.append((blocks(np.nan_to_num(light / unit)), variance**-0.5, unit, at, kernel))
    if not planes:
        raise UnreadableError("has too few good pixels for a lens model")
    lights, weights, units, used, used_kernels = zip(*planes, strict=True)
    noises = [noise_maps[at].origin for at in used]
    wide = f'{sharpest * scale:.2f}"' if cutout.pixel_scale_arcsec else f"{sharpest:.1f} pixels"
    return Observation(
        light=np.array(lights, np.float32),
        weight=np.array(weights, np.float32),
        units=np.array(units),
        bands=used,
        kernels=tuple(rebinned(kernel, binning) for kernel in used_kernels),
        shape=(height, width),
        corner=(left, bottom),
        binning=binning,
        centre_pix=(np.subtract(polar.centre_pix[::-1], (left, bottom)) + 0.5) / binning - 0.5,
        scale_arcsec=scale * binning,
        mask_radius_pix=mask_radius,
        roughness=0.04 if cutout.is_picture else 0.025 if Origin.ESTIMATE in origins else 0.015,
        basis=f"the PSF ({wide}) is from {_listed(origins)}, and the noise from {_listed(noises)}",
    )


def _listed(origins: Sequence[str]) -> str:
    return " and ".join(dict.fromkeys(origins))


def _varies(plane: Pixels) -> bool:
    values = plane[np.isfinite(plane)]
    return bool(values.size and values.min() < values.max())


def _padding(plane: Pixels) -> Flags:
    """Return the whole rows and columns of zeros, with which a survey's edge is filled."""
    zero = plane == 0
    return np.asarray(zero.all(axis=0) | zero.all(axis=1)[:, None])


def _noise_scale(scaled: Floats, fwhm_pix: float) -> float:
    """Return by what factor noise exceeds its stated level, on the scale of the PSF.

    Resampling and compression make neighbouring pixels agree, and many weight maps are only relative.
    """
    side = max(min(round(fwhm_pix), min(scaled.shape) // 10), 1)
    sums = np.lib.stride_tricks.sliding_window_view(scaled, side, axis=0).sum(axis=-1)
    sums = np.lib.stride_tricks.sliding_window_view(sums, side, axis=1).sum(axis=-1) / side
    steps = sums[side:] - sums[:-side]
    twists = np.abs(steps[:, side:] - steps[:, :-side]) / 2  # which no smooth galaxy has
    twists = twists[twists > 0]
    found = float(np.median(twists)) / 0.6745 if twists.size > 20 else 1.0
    return 1.0 if 0.7 < found < 1.15 else found
