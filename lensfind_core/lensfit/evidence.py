"""How much better a lens explains the pixels than unlensed blobs, a ring or arms do.

The gain in chi squared over blobs tells lenses from ellipticals, but a lens imitates a ring well. So
several signs are weighed, with weights that ``tests/benchmarks/evidence.py`` fits.
"""

import math
from typing import NamedTuple

import numpy as np

from lensfind_core.lensfit.arcs import source_of
from lensfind_core.lensfit.search import Candidate, Search
from lensfind_core.runtime.arrays import Pixels

LOWEST = -20.0
WEIGHTS = (0.17, 0.9, 0.36, 0.69, -0.51, -0.27, -0.71, -0.05, 0.97, -1.42, -0.13, -1.52, -0.09, 0.21)  # fmt: skip


class Signs(NamedTuple):
    """What speaks for a lens, and what against. Each is of order one."""

    over_blobs: float  # the gain in chi squared over unlensed blobs
    over_symmetry: float  # and over all that is alike on opposite sides, as rings and arms are
    counter_image: float  # the signal-to-noise found where the far side's images should be
    brightness: float
    left_over: float  # the residual under the arcs, against the arcs
    unclaimed: float  # the light among the arcs that is left to neighbours
    source_size: float
    source_offset: float
    strain: float  # the chi squared of the priors
    inside_galaxy: float  # the galaxy's light under the arcs, against theirs
    same_colour: float  # as the galaxy
    resolution: float  # the Einstein radius against the PSF
    misfit: float  # the reduced chi squared under the arcs, and at least 1

    @property
    def evidence(self) -> float:
        """The natural logarithm of the odds for a lens, among as many lenses as impostors."""
        return max(float(WEIGHTS[0] + np.dot(WEIGHTS[1:], self.terms)), LOWEST)

    @property
    def terms(self) -> list[float]:
        """What the weights multiply."""
        return [*self[:-1], math.log(self.misfit)]


def signs_of(
    search: Search, best: Candidate, arcs: Pixels, neighbours: Pixels, residual: Pixels
) -> Signs:
    """Return the signs of a fit, from the light (band, pixel) of its parts."""
    observation, weight, whole = search.observation, search.field.weight, search.field.window()
    parameters, radius = best.solution.parameters, best.radius_pix
    x, y = whole.x - parameters[5], whole.y - parameters[6]
    scaled, left = arcs * weight, residual * weight
    power = float((scaled**2).sum()) + 1
    profile = np.sqrt((scaled**2).sum(axis=0))
    under = profile > 0.1 * profile.max()
    brightest = int(profile.argmax())

    far = scaled * (x * x[brightest] + y * y[brightest] < 0)
    far_left = search.field.left(far)
    expected = math.sqrt(abs((far * far_left).sum())) + 1e-6
    found = expected + float((far * left).sum()) / expected

    # The bands in the arcs' own colour, and the same turned half round the galaxy.
    colour = best.fluxes.sum(axis=1).astype(np.float32)[:, None] * weight**2
    depth = (colour * best.fluxes.sum(axis=1)[:, None]).sum(axis=0) + 1e-30
    among = np.abs(np.hypot(x, y) / radius - 1) < 0.6 + observation.fwhm_pix / radius
    seen = observation.smoothed(
        ((colour * (arcs + residual + neighbours)).sum(axis=0) / depth).astype(np.float32)
    )
    missed = observation.smoothed(((colour * residual).sum(axis=0) / depth).astype(np.float32))
    odd = (seen - _turned(seen, observation.shape, *search.galaxy.centre)) / 2
    either = under | (
        _turned(under.astype(np.float32), observation.shape, *search.galaxy.centre) > 0.5
    )
    floor = observation.fwhm_pix**2
    asymmetry = ((odd**2 * depth)[either].sum() + floor) / (
        (missed**2 * depth)[either].sum() + floor
    )

    source, fluxes = source_of(parameters), best.fluxes.sum(axis=0) + 1e-30
    middle = np.average(source[:, :2], axis=0, weights=fluxes)
    spread = np.exp(2 * source[:, 2]) + ((source[:, :2] - middle) ** 2).sum(axis=1) / 2
    stray = float(((neighbours * weight)[:, among] ** 2).sum())
    return Signs(
        over_blobs=math.asinh((search.unlensed().cost - best.cost) / 10),
        over_symmetry=math.log(asymmetry),
        counter_image=math.asinh(min(found, expected) / 2),
        brightness=math.log(power) / 2,
        left_over=math.log((float((missed**2 * depth)[under].sum()) + 1) / power),
        unclaimed=stray / (stray + power),
        source_size=math.log(math.sqrt(np.average(spread, weights=fluxes)) / radius + 0.03),
        source_offset=math.log(math.hypot(*middle) / radius + 0.05),
        strain=math.log1p(best.solution.prior),
        inside_galaxy=math.asinh(float((search.galaxy.light * weight * scaled).sum()) / power),
        same_colour=search.galaxy.shares_colour(best.fluxes.sum(axis=1)),
        resolution=-observation.fwhm_pix / radius,
        misfit=max(float((left[:, under] ** 2).mean()), 1.0) if under.any() else 1.0,
    )


def _turned(image: Pixels, shape: tuple[int, int], x: float, y: float) -> Pixels:
    """Return an image (pixel) turned half round a place."""
    down, across = (
        np.maximum(1 - np.abs(np.add.outer(np.arange(size), np.arange(size)) - 2 * middle), 0)
        for size, middle in zip(shape, (y, x), strict=True)
    )
    return np.asarray((down @ image.reshape(shape) @ across).ravel(), np.float32)
