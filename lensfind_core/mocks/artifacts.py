"""False detections. Each kind returns an image (y, x), in units of the noise, across the centre."""

import math
from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from lensfind_core.imaging.smoothing import smooth
from lensfind_core.mocks.defects import starlight, turned
from lensfind_core.runtime.arrays import Pixels

# It takes two perpendicular coordinates from about the centre, and the FWHM of the PSF, in pixels.
Artifact = Callable[[Pixels, Pixels, float, Generator], Pixels]


def cosmic_ray(u: Pixels, v: Pixels, fwhm_pix: float, rng: Generator) -> Pixels:
    """A hot pixel or a bent track, which never went through the optics."""
    length, bend = rng.choice([0.7, rng.uniform(1, 9)], p=[0.3, 0.7]), rng.normal(0, 0.04)
    track = (abs(u - bend * v * v) < 0.7) & (abs(v) < length)
    track.flat[np.hypot(u, v).argmin()] = True
    charge = track * rng.lognormal(0, 0.5, u.shape) * 10 ** rng.uniform(1, 3)
    return smooth(charge.astype(np.float32), rng.uniform(0, 0.42))


def saturation_trail(u: Pixels, v: Pixels, fwhm_pix: float, rng: Generator) -> Pixels:
    """The charge that spills along the columns from a bright star, with the star's glare."""
    distance = rng.uniform(8, 60)
    u, v = u - rng.choice([0, rng.normal(0, 4)]), v - distance
    full, reach = 10 ** rng.uniform(2.3, 3.7), distance + rng.uniform(-2, 40)
    spill = abs(u) < rng.uniform(1, 7) * np.sqrt(np.maximum(1 - abs(v) / reach, 0))
    slant = rng.uniform(0, math.pi)
    glare = starlight(*turned(u, v, slant), rng) * full * 10 ** rng.uniform(0.5, 2.5)
    return np.where(spill, full, np.minimum(glare, full))


def reflection(u: Pixels, v: Pixels, fwhm_pix: float, rng: Generator) -> Pixels:
    """A star's ghost: a flat image of the pupil, often with the shadow of the secondary mirror."""
    radius, hole = rng.uniform(11, 60), rng.choice([0, rng.uniform(0.2, 0.5)])
    u = u - radius * rng.uniform(hole + 0.05, 0.97)
    out, edge = np.hypot(u, v * rng.uniform(1, 1.3)), rng.uniform(0.4, 0.1 * radius)
    pupil = _step((radius - out) / edge) * (_step((out - hole * radius) / edge) if hole else 1)
    return np.asarray(pupil * (1 + rng.normal(0, 0.2) * v / radius) * 10 ** rng.uniform(0.2, 1.7))


def crosstalk(u: Pixels, v: Pixels, fwhm_pix: float, rng: Generator) -> Pixels:
    """The faint echo, bright or dark, of a saturated star and its spill in another amplifier."""
    width = 10 ** rng.uniform(0.2, 1)
    length = width * 10 ** rng.uniform(0.35, 1.3)
    v = v - rng.uniform(-0.9, 0.9) * length
    inside = width * np.sqrt(np.maximum(1 - (v / length) ** 4, 0)) - abs(u) - (abs(v) > length) * 9
    level = 10 ** rng.uniform(0.3, 2) * rng.choice([-1, 1], p=[0.2, 0.8])
    return np.asarray(level * _step(inside / rng.uniform(0.1, 0.6)))


def satellite_trail(u: Pixels, v: Pixels, fwhm_pix: float, rng: Generator) -> Pixels:
    """A straight streak, at least as wide as the seeing, that may flicker as it tumbles."""
    sigma = fwhm_pix / 2.355 * rng.uniform(1, 2)
    flicker = 1 + rng.choice([0, 0.4]) * np.cos(v / rng.uniform(4, 20))
    profile = np.exp(-np.minimum((u / sigma) ** 2 / 2, 30))
    return np.asarray(10 ** rng.uniform(0.3, 2.5) * flicker * profile)


def bad_column(u: Pixels, v: Pixels, fwhm_pix: float, rng: Generator) -> Pixels:
    """One to three columns, hot or dead, which may start at a trap."""
    column = (abs(u) < rng.choice([0.5, 1, 1.5])) & (v > -rng.choice([rng.uniform(1, 15), 1e9]))
    level = 10 ** rng.uniform(0.6, 2.7) * rng.choice([-1, 1], p=[0.25, 0.75])
    return np.asarray(level * column * rng.lognormal(0, rng.uniform(0, 0.3), u.shape))


def bad_subtraction(u: Pixels, v: Pixels, fwhm_pix: float, rng: Generator) -> Pixels:
    """What a star leaves in a difference image whose two epochs are not quite aligned."""
    shift, wider = rng.uniform(0.2, 0.8) * fwhm_pix, math.exp(rng.normal(0, 0.1))
    one, other = (
        (1 + ((u - at) ** 2 + v * v) / (size * fwhm_pix) ** 2) ** -3 / size**2
        for at, size in ((0, 1), (shift, wider))
    )
    return np.asarray(10 ** rng.uniform(1.3, 3) * (one - other))


ARTIFACTS: dict[str, Artifact] = {
    kind.__name__.replace("_", " "): kind
    for kind in (
        cosmic_ray, saturation_trail, reflection, crosstalk, satellite_trail, bad_column,
        bad_subtraction,
    )
}  # fmt: skip
ALONG_COLUMNS = (saturation_trail, crosstalk, bad_column)
FROM_A_STAR = (saturation_trail, reflection, crosstalk, bad_subtraction)  # and so in every band


def artifact_light(kind: str, shape: tuple[int, ...], fwhm_pix: float, rng: Generator) -> Pixels:
    """Return an artifact, shape (band, y, x), in units of the noise."""
    bands, height, width = shape
    y, x = np.meshgrid(
        *(np.arange(n, dtype=np.float32) - (n - 1) / 2 for n in (height, width)), indexing="ij"
    )
    artifact = ARTIFACTS[kind]
    angle = rng.integers(4) * math.pi / 2 if artifact in ALONG_COLUMNS else rng.uniform(0, 7)
    u, v = turned(x - rng.normal(0, 0.5), y - rng.normal(0, 0.5), angle)
    in_all = artifact in FROM_A_STAR and rng.random() < 0.7
    strengths = rng.uniform(0.5, 1, bands) * (in_all | (np.arange(bands) == rng.integers(bands)))
    return np.asarray(strengths[:, None, None] * artifact(u, v, fwhm_pix, rng), np.float32)


def _step(inside: Pixels) -> Pixels:
    return np.asarray(0.5 + 0.5 * np.tanh(inside / 2))
