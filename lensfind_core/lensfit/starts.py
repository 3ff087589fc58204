"""Starting values for a lens: from a blob that is taken for an image, or from clicked images."""

import math

import numpy as np

from lensfind_core.imaging.compiled import compiled
from lensfind_core.lensfit.galaxy import Galaxy
from lensfind_core.lensfit.guess import Guess
from lensfind_core.lensfit.lens_model import (
    RADIUS,
    SHEAR,
    SHEAR_SIGMA,
    USUAL_CLUMP_SIZE,
    lens_of,
    mass_from_light,
)
from lensfind_core.lensfit.likelihood import Likelihood
from lensfind_core.lensfit.psf import FWHM_SIGMAS
from lensfind_core.runtime.arrays import Floats, Pixels

GRID_RADII, STARTS_PER_IMAGE = 13, 2
_TURNS = np.arange(6) * math.pi / 3
GRID_SHEARS = np.vstack([[0, 0], 0.08 * np.column_stack([np.cos(_TURNS), np.sin(_TURNS)])])


def from_image(
    place: Floats,
    peak: Floats,
    data: Pixels,
    likelihood: Likelihood,
    galaxy: Galaxy,
    guess: Guess,
    fwhm_pix: float,
) -> list[Floats]:
    """Return the lenses on a grid of radius and shear that best predict an image's partners.

    The image is at ``place``, with the light ``peak`` (band,). ``data`` (band, pixel) is weighted.
    """
    distance = math.dist(place, galaxy.centre_pix)
    region = likelihood.region(*galaxy.centre_pix, 1.8 * max(distance, guess.radius_pix) + fwhm_pix)
    # The bands are summed with the image's colour. Far brighter light is clipped: it is a neighbour.
    colour = peak[:, None].astype(np.float32) * likelihood.weight
    weight = (colour**2).sum(axis=0)
    signal = np.minimum((colour * data).sum(axis=0), 1.5 * weight + 2 * np.sqrt(weight))
    step = max(int(fwhm_pix / 1.9), int(distance / 12), 1)
    used = (region.x % step == 0) & (region.y % step == 0)
    x, y = np.column_stack([[region.x[used], region.y[used]], place]).astype(np.float32)
    mass = mass_from_light(galaxy, guess.radius_pix)
    unit = lens_of(np.array([1, *mass[1:]]))
    offsets = np.stack([x - galaxy.centre_pix[0], y - galaxy.centre_pix[1]])
    xx, xy, yy = unit.distortion(x, y)
    radii = np.geomspace(*guess.bounds_pix, GRID_RADII)
    size = max(0.8 * USUAL_CLUMP_SIZE * guess.radius_pix, 0.3)
    scores = _template_scores(
        offsets,
        np.stack([*(offsets - unit.source_plane(x, y)), 1 - xx, -xy, 1 - yy]),
        region.cut(np.stack([signal, weight]))[:, used].copy(),
        radii,
        GRID_SHEARS,
        size**2,
        (fwhm_pix / FWHM_SIGMAS) ** 2,
    )
    best, starts = np.pad(scores.max(axis=1), 1), []
    maxima = np.flatnonzero((best[1:-1] > best[:-2]) & (best[1:-1] >= best[2:]))
    for row in sorted(maxima, key=lambda row: -best[row + 1])[:STARTS_PER_IMAGE]:
        mass[RADIUS], mass[SHEAR] = radii[row], GRID_SHEARS[scores[row].argmax()]
        starts.append(_with_source(mass, place[None], size))
    return starts


def from_images(places: Floats, galaxy: Galaxy, radius_pix: float) -> Floats:
    """Return the lens near a radius that best brings some places (image, 2) to one source."""
    mass, varied = mass_from_light(galaxy, radius_pix), np.r_[RADIUS, SHEAR]

    def scatter(changed: Floats) -> Floats:
        sources = np.array(lens_of(changed).source_plane(*places.T.astype(np.float32)), np.float64)
        return np.ravel(sources - sources.mean(axis=1, keepdims=True)) / (0.03 * radius_pix)

    # The source plane is linear in the radius and the shear, so one step of least squares is exact.
    before = scatter(mass)
    slopes = np.array([scatter(mass + step) - before for step in np.eye(len(mass))[varied]])
    priors = np.diag([radius_pix**-2, SHEAR_SIGMA**-2, SHEAR_SIGMA**-2])
    mass[varied] -= np.linalg.solve(slopes @ slopes.T + priors, slopes @ before)
    return _with_source(mass, places, USUAL_CLUMP_SIZE * radius_pix)


def _with_source(mass: Floats, images: Floats, size_pix: float) -> Floats:
    source = np.mean(lens_of(mass).source_plane(*images.T.astype(np.float32)), axis=1)
    return np.array([*mass, *source, math.log(size_pix), 0, 0])


@compiled
def _template_scores(
    offsets: Pixels,
    deflection: Pixels,
    data: Pixels,
    radii: Floats,
    shears: Floats,
    source_variance: float,
    psf_variance: float,
) -> Floats:
    """Return the matched filter's chi squared (radius, shear) for a round source behind the last place.

    ``offsets`` (2, place) are from the lens's centre. ``deflection`` (5, place) has the deflection and
    its three derivatives for a radius of 1. ``data`` (2, place) has the light times the inverse
    variance, and the inverse variance. The PSF is traced as a Gaussian beam, so nothing is convolved.
    """
    scores = np.zeros((len(radii), len(shears)))
    for row in range(len(radii)):
        for column in range(len(shears)):
            radius, g1, g2 = radii[row], shears[column, 0], shears[column, 1]
            overlap = own = 0.0
            for at in range(data.shape[1]):
                x, y = offsets[0, at] - offsets[0, -1], offsets[1, at] - offsets[1, -1]
                u = (1 - g1) * x - g2 * y - radius * (deflection[0, at] - deflection[0, -1])
                v = (1 + g1) * y - g2 * x - radius * (deflection[1, at] - deflection[1, -1])
                if u * u + v * v > 12 * (source_variance + psf_variance):
                    continue
                a, d = 1 - g1 - radius * deflection[2, at], 1 + g1 - radius * deflection[4, at]
                b = -g2 - radius * deflection[3, at]
                xx = source_variance + psf_variance * (a * a + b * b)
                yy = source_variance + psf_variance * (d * d + b * b)
                xy = psf_variance * b * (a + d)
                area = xx * yy - xy * xy
                light = math.exp(-0.5 * (yy * u * u - 2 * xy * u * v + xx * v * v) / area)
                light /= math.sqrt(area)
                overlap += light * data[0, at]
                own += light * light * data[1, at]
            if overlap > 0 and own > 0:
                scores[row, column] = overlap * overlap / own
    return scores
