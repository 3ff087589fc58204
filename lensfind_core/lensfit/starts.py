"""Where to start a lens: each blob in turn is taken for an image, and its partners are sought."""

import math
from collections.abc import Iterator

import numpy as np

from lensfind_core.imaging.compiled import compiled
from lensfind_core.lensfit.arcs import SHEAR, SOURCE_SIZE, lens_of, likely_mass
from lensfind_core.lensfit.blobs import Blobs
from lensfind_core.lensfit.galaxy import Galaxy
from lensfind_core.lensfit.psf import FWHM_SIGMAS
from lensfind_core.runtime.arrays import Floats, Pixels

RADII = np.geomspace(0.53, 1.35, 17)  # Einstein radii, against the blob's distance
SHEARS = np.array(
    [(0.0, 0.0)]
    + [(0.08 * math.cos(turn), 0.08 * math.sin(turn)) for turn in np.arange(6) * math.pi / 3]
)


def from_blob(blobs: Blobs, at: int, galaxy: Galaxy, fwhm_pix: float) -> Iterator[Floats]:
    """Yield the lenses whose other images of a blob best match the data, the best first."""
    field, distance = blobs.field, float(blobs.radii[at])
    window = field.window(*galaxy.centre, 1.8 * distance + fwhm_pix)
    # The bands are summed as suits the blob's colour, and nothing may much outshine it.
    colour = blobs.fluxes[:, at, None].astype(np.float32) * field.weight
    near = blobs.radii < 2 * distance
    light = field.left(blobs.without(blobs.fluxes * ~near))
    weight = (colour**2).sum(axis=0)
    peak = float(blobs.light[:, at].max(axis=1).mean())
    signal = np.minimum((colour * light).sum(axis=0), 1.5 * peak * weight + 2 * np.sqrt(weight))
    step = max(int(fwhm_pix / 1.9), int(distance / 12), 1)
    used = (window.x % step == 0) & (window.y % step == 0)
    x, y = (
        np.append(axis[used], np.float32(end))
        for axis, end in zip((window.x, window.y), blobs.clumps[at], strict=False)
    )
    mass = likely_mass(galaxy, distance)
    unit = lens_of(np.array([1, *mass[1:]]))
    offsets = np.stack([x - unit.centre_arcsec[0], y - unit.centre_arcsec[1]])
    xx, xy, yy = unit.distortion(x, y)
    bending = np.stack([*(offsets - unit.source_plane(x, y)), 1 - xx, -xy, 1 - yy])
    size = max(SOURCE_SIZE * distance * 0.7, 0.3)
    scores = _matches(
        offsets.astype(np.float32),
        bending,
        window.cut(np.stack([signal, weight]))[:, used].copy(),
        RADII * distance,
        SHEARS,
        size**2,
        (fwhm_pix / FWHM_SIGMAS) ** 2,
    )
    best = scores.max(axis=1)
    padded = np.pad(best, 1)
    for row in sorted(
        np.flatnonzero((best > padded[:-2]) & (best >= padded[2:])), key=lambda r: -best[r]
    ):
        mass[0], mass[3:5] = RADII[row] * distance, SHEARS[scores[row].argmax()]
        yield _with_source(mass, blobs.clumps[at, None, :2], size)


def from_images(places: Floats, galaxy: Galaxy) -> Floats:
    """Return the lens that best brings some places (image, 2) to one source."""
    offsets = places - galaxy.centre
    radius = max(float(np.hypot(*offsets.T).mean()), 1.0)
    mass = likely_mass(galaxy, radius)

    def sources(change: Floats) -> Floats:
        lens = lens_of(mass + np.array([change[0], 0, 0, *change[1:], 0, 0]))
        found = np.array(lens.source_plane(*places.T.astype(np.float32)), np.float64)
        return np.ravel(found - found.mean(axis=1, keepdims=True)) / (0.03 * radius)

    # The source plane is linear in the radius and the shear.
    apart = sources(np.zeros(3))
    slopes = np.array([sources(change) - apart for change in np.eye(3)])
    priors = np.diag([radius**-2, SHEAR**-2, SHEAR**-2])
    mass[[0, 3, 4]] -= np.linalg.solve(slopes @ slopes.T + priors, slopes @ apart)
    mass[0] = max(mass[0], 1.0)
    return _with_source(mass, places, SOURCE_SIZE * mass[0])


def _with_source(mass: Floats, images: Floats, size_pix: float) -> Floats:
    source = np.mean(lens_of(mass).source_plane(*images.T.astype(np.float32)), axis=1)
    return np.array([*mass, *source, math.log(size_pix), 0, 0])


@compiled
def _matches(
    offsets: Pixels,
    bending: Pixels,
    data: Pixels,
    radii: Floats,
    shears: Floats,
    source: float,
    beam: float,
) -> Floats:
    """Return the gain in chi squared (radius, shear) of a round source behind the last place.

    ``bending`` is the deflection and its derivatives for a radius of 1, and ``data`` the weighted
    light and the weight. The PSF is a beam of variance ``beam``, so nothing is convolved.
    """
    scores = np.zeros((len(radii), len(shears)))
    for row in range(len(radii)):
        for column in range(len(shears)):
            radius, g1, g2 = radii[row], shears[column, 0], shears[column, 1]
            overlap = own = 0.0
            for at in range(data.shape[1]):
                x, y = offsets[0, at] - offsets[0, -1], offsets[1, at] - offsets[1, -1]
                u = (1 - g1) * x - g2 * y - radius * (bending[0, at] - bending[0, -1])
                v = (1 + g1) * y - g2 * x - radius * (bending[1, at] - bending[1, -1])
                if u * u + v * v > 12 * (source + beam):
                    continue
                a, d = 1 - g1 - radius * bending[2, at], 1 + g1 - radius * bending[4, at]
                b = -g2 - radius * bending[3, at]
                xx, yy = source + beam * (a * a + b * b), source + beam * (d * d + b * b)
                xy = beam * b * (a + d)
                area = xx * yy - xy * xy
                light = math.exp(-0.5 * (yy * u * u - 2 * xy * u * v + xx * v * v) / area)
                light /= math.sqrt(area)
                overlap += light * data[0, at]
                own += light * light * data[1, at]
            if overlap > 0 and own > 0:
                scores[row, column] = overlap * overlap / own
    return scores
