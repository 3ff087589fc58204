"""What the radius network sees of a cutout: a few channels on a log-polar grid."""

from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Self

import numpy as np

from lensfind_core.cutouts.collection import Cutout
from lensfind_core.cutouts.families import family_of
from lensfind_core.cutouts.sample import middle
from lensfind_core.imaging.centre import brightest_near, find_centre
from lensfind_core.imaging.sampling import sample
from lensfind_core.imaging.sky import above_sky
from lensfind_core.imaging.smoothing import smooth
from lensfind_core.imaging.unstretching import NOISE_RANGE, unstretched
from lensfind_core.runtime.arrays import Floats, Pixels

# The weights hold only for this grid and these channels. Raise the version with any change here.
VERSION = 1
RINGS, ANGLES, CHANNELS = 48, 64, 8
# Lengths are in grid steps. A step is this long, or one pixel if that is longer.
STEP_ARCSEC = {"ground": 0.2, "space": 0.1, "pictures": 0.1}
RADII = np.geomspace(1.8, 56, RINGS)
LOG_SPACING = float(np.log(RADII[1] / RADII[0]))
# For the centre, as in `brightest_near` and `find_centre`.
SEARCH = {"ground": 13, "space": 25, "pictures": 13}
WINDOW, CLIMB, TRUST = 1.6, 3.0, 8.0
CORE_RINGS = 10
GALAXY_ERROR = 0.02  # this share of the galaxy's light counts as noise
MIN_SIDE_PIX = 12


@dataclass(frozen=True, kw_only=True, eq=False)
class PolarImage:
    """A cutout on the grid, and where that grid lies in the cutout."""

    channels: Pixels  # shape (channel, radius, angle)
    centre_pix: tuple[float, float]  # y and x
    step_pix: float

    @classmethod
    def of(cls, cutout: Cutout) -> Self | None:
        """Return the image round the central galaxy, or None for a tiny or blank cutout."""
        family, scale = family_of(cutout), cutout.pixel_scale_arcsec
        step_pix = max(STEP_ARCSEC[family] / scale, 1) if scale else 1
        pixels = middle(cutout.pixels, round((RADII[-1] + SEARCH[family]) * step_pix))
        corner = np.subtract(cutout.pixels.shape[1:], pixels.shape[1:]) / 2
        pixels = pixels[[bool(np.nan_to_num(plane).any()) for plane in pixels]]
        if not len(pixels) or min(pixels.shape[1:]) < MIN_SIDE_PIX:
            return None
        planes = _planes(pixels, cutout.full_scale, step_pix)
        start = brightest_near(planes[1], WINDOW * step_pix, SEARCH[family] * step_pix, TRUST)
        y, x = find_centre(planes[1], WINDOW * step_pix, CLIMB * step_pix, start)
        blue, red, coverage = sample(planes, *_offsets(step_pix), (y, x))
        return cls(
            channels=_channels(blue, red, coverage),
            centre_pix=(y + corner[0], x + corner[1]),
            step_pix=step_pix,
        )

    def to_polar(self, plane: Pixels) -> Pixels:
        """Return another plane (y, x) of the same cutout on this grid, shape (radius, angle)."""
        return np.asarray(sample(plane[None], *_offsets(self.step_pix), self.centre_pix)[0])

    def to_pixels(self, cells: Pixels, shape: tuple[int, ...]) -> Pixels:
        """Return ``cells`` (radius, angle) on the cutout's pixels; 0 where the grid does not reach."""
        y, x = np.indices(shape) - np.reshape(self.centre_pix, (2, 1, 1))
        ring = np.log(np.hypot(y, x) / (self.step_pix * RADII[0]) + 1e-9) / LOG_SPACING
        angle = np.arctan2(y, x) * ANGLES / (2 * np.pi) % ANGLES
        return np.asarray(sample(np.hstack([cells, cells[:, :1]])[None], ring, angle)[0])


def _planes(pixels: Pixels, full_scale: float, step_pix: float) -> Pixels:
    """Return the signal-to-noise in a step of the bluer and of the redder bands, and the coverage.

    With one band, the bluer plane is zero.
    """
    if full_scale and (pixels[0] == pixels[-1]).all():
        pixels = pixels[:1]  # grey, saved as colour
    signal, noise = above_sky(unstretched(pixels, full_scale) if full_scale else pixels)
    signal /= (np.clip(noise, *NOISE_RANGE) if full_scale else noise)[:, None, None]
    np.clip(signal, -8, 1e6, out=signal)  # below the sky lie only padding and faults
    # Bands are weighted by the galaxy's signal-to-noise, so a shallow one adds little noise.
    weights = np.maximum(middle(signal, round(4 * step_pix)).mean(axis=(1, 2)), 0.3)
    planes, half = np.zeros((3, *pixels.shape[1:]), np.float32), len(pixels) // 2
    for plane, bands in zip(planes, (slice(half), slice(half, None)), strict=False):
        shares = weights[bands] / np.linalg.norm(weights[bands])
        plane[:] = step_pix * np.tensordot(shares, signal[bands], 1)
    planes[2] = ~np.isnan(pixels[half])
    return smooth(planes, step_pix / 4) if step_pix > 1.5 else planes


def _channels(blue: Pixels, red: Pixels, coverage: Pixels) -> Pixels:
    """Return the light, five ways of removing the galaxy from it, the coverage and the radius."""
    light = (blue + red) / np.float32(np.sqrt(2) if blue.any() else 1)
    opposite, opposite_blue = (
        np.where(_opposite(coverage) > 0.99, _opposite(plane), plane) for plane in (light, blue)
    )
    galaxy, blue_galaxy = (
        np.minimum(*pair) @ _even_harmonics() for pair in ((light, opposite), (blue, opposite_blue))
    )
    # A power law is straight in these units, so this is the profile without its rings.
    stretched = np.pad(np.arcsinh(light), ((2, 2), (0, 0)), "reflect", reflect_type="odd")
    profile = np.sinh((stretched[:-4] + stretched[4:]) / 2)
    core = slice(CORE_RINGS)
    colour = max(np.vdot(blue[core], red[core]), 0) / (np.vdot(red[core], red[core]) + 1e-6)
    residuals = np.array(
        [light - galaxy, light - opposite, light - profile, blue - blue_galaxy, blue - colour * red]
    )
    residuals *= coverage / np.hypot(1, GALAXY_ERROR * galaxy)
    radius = np.broadcast_to(np.linspace(-1, 1, RINGS)[:, None], light.shape)
    return np.array([stretched[2:-2] / 3, *np.arcsinh(residuals), coverage, radius], np.float32)


def _opposite(cells: Pixels) -> Pixels:
    return np.roll(cells, ANGLES // 2, axis=-1)


@cache
def _even_harmonics() -> Pixels:
    """Return the matrix that projects a ring onto its harmonics 0, 2 and 4."""
    apart = 2 * np.pi * np.subtract.outer(np.arange(ANGLES), np.arange(ANGLES)) / ANGLES
    return np.asarray((1 + 2 * np.cos(2 * apart) + 2 * np.cos(4 * apart)) / ANGLES, np.float32)


@lru_cache(maxsize=8)
def _offsets(step_pix: float) -> tuple[Floats, Floats]:
    """Return y and x in pixels of four places in each cell, shape (radius, angle, 4)."""
    within = LOG_SPACING * np.array([-1, -1, 1, 1]) + 2j * np.pi / ANGLES * np.array([-1, 1, -1, 1])
    turns = 2j * np.pi * np.arange(ANGLES)[:, None] / ANGLES
    places = RADII[:, None, None] * np.exp(turns + within / 4)
    return places.imag * step_pix, places.real * step_pix
