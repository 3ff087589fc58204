"""The lens model and its priors: a source of a few clumps behind an isothermal ellipsoid with shear.

A massive companion adds an isothermal sphere. All lengths are in pixels of the observation's grid.
"""

import math
from typing import NamedTuple

import numpy as np

from lensfind_core.lensfit.clumps import DISC, bent_rays, draw
from lensfind_core.lensfit.galaxy import Galaxy
from lensfind_core.lensfit.guess import Guess
from lensfind_core.lensfit.likelihood import Region
from lensfind_core.lensfit.solver import Jacobian
from lensfind_core.lensing.equation import Lens
from lensfind_core.runtime.arrays import Floats, Pixels

# The vector of parameters. The ellipticity is (1 - q) / (1 + q) at twice the major axis's angle.
RADIUS, ELLIPTICITY, SHEAR, CENTRE, COMPANION_RADIUS = 0, slice(1, 3), slice(3, 5), slice(5, 7), 7
MASS_COUNT = 8  # then five for each clump of the source, whose place is counted from the centre
DIFFERENCE_STEP = 0.002  # for the derivatives by the mass

# The priors are Gaussian. The radius has the guess's as its mean, and this multiple of its error.
GUESS_ERRORS = 3.0  # wide, since the network has seen the same pixels
MASS_FOLLOWS_LIGHT = 0.8  # the mean ellipticity of the mass, over that of the light
ELLIPTICITY_SIGMA, SHEAR_SIGMA, LOG_SIZE_SIGMA, STRETCH_SIGMA = 0.09, 0.05, 0.8, 0.5
# These are in Einstein radii.
CENTRE_SIGMA, SOURCE_OFFSET_SIGMA, CLUMPS_APART_SIGMA = 0.02, 0.3, 0.2
USUAL_CLUMP_SIZE, LARGEST_CLUMP_SIZE = 0.08, 0.35
PLAUSIBLE_PRIOR_CHI2 = 15.0  # a fit above this has an unusual mass or source


class Companion(NamedTuple):
    """A neighbour that may bend the light too."""

    x_pix: float
    y_pix: float
    radius_sigma_pix: float  # the width of the half-Gaussian prior on its Einstein radius


def lens_of(parameters: Floats) -> Lens:
    """Return the main mass. The lens equation holds in any unit, and here its lengths are pixels."""
    radius, e1, e2, g1, g2, x, y = parameters[:COMPANION_RADIUS].tolist()
    ellipticity = math.hypot(e1, e2)
    return Lens(
        einstein_radius_arcsec=radius,
        axis_ratio=(1 - ellipticity) / (1 + ellipticity),
        angle_rad=math.atan2(e2, e1) / 2,
        shear=(g1, g2),
        centre_arcsec=(x, y),
    )


def source_of(parameters: Floats) -> Floats:
    """Return the clumps (clump, 5) of the source."""
    return parameters[MASS_COUNT:].reshape(-1, 5)


def mass_from_light(galaxy: Galaxy, radius_pix: float) -> Floats:
    """Return the prior mean of the mass's parameters."""
    stretch = galaxy.stretch_within(radius_pix)
    ellipticity = MASS_FOLLOWS_LIGHT * stretch / (1 + math.hypot(1, *stretch))
    return np.array([radius_pix, *ellipticity, 0, 0, *galaxy.centre_pix, 0])


def companion_deflection(
    companion: Companion | None, centre: Floats, x: Pixels, y: Pixels
) -> Pixels:
    """Return the deflection (2, pixel) by a sphere of unit Einstein radius, less that at ``centre``.

    The constant part would only move the source.
    """
    if companion is None:
        return np.zeros((2, len(x)), np.float32)
    offsets = np.array([np.append(x, centre[0]), np.append(y, centre[1])]) - np.c_[[*companion[:2]]]
    directions = offsets / (np.hypot(*offsets) + 1e-6)
    return np.asarray(directions[:, :-1] - directions[:, -1:], np.float32)


def rays_of(parameters: Floats, x: Pixels, y: Pixels, deflection: Pixels) -> Pixels:
    """Return the rays (5, pixel) behind both masses. ``deflection`` is `companion_deflection`."""
    rays = bent_rays(lens_of(parameters), x, y)
    rays[:2] -= float(parameters[COMPANION_RADIUS]) * deflection
    return rays


class LensModel:
    """A `Model` with a given number of clumps in its source."""

    def __init__(
        self, galaxy: Galaxy, guess: Guess, companion: Companion | None, clump_count: int
    ) -> None:
        radius, self._companion = guess.radius_pix, companion
        clump = [0, 0, math.log(USUAL_CLUMP_SIZE * radius), 0, 0]
        self.prior_mean = np.array([*mass_from_light(galaxy, radius), *clump * clump_count])
        centre_sigma = math.hypot(CENTRE_SIGMA * radius, 0.07)
        companion_sigma = companion.radius_sigma_pix if companion else 1.0
        sigmas = [GUESS_ERRORS * guess.relative_error * radius]
        sigmas += [
            *[ELLIPTICITY_SIGMA] * 2,
            *[SHEAR_SIGMA] * 2,
            *[centre_sigma] * 2,
            companion_sigma,
        ]
        for offset in (SOURCE_OFFSET_SIGMA, *[CLUMPS_APART_SIGMA] * (clump_count - 1)):
            sigmas += [*[offset * radius] * 2, LOG_SIZE_SIGMA, *[STRETCH_SIGMA] * 2]
        # The prior on the place of each later clump is on its offset from the first.
        differences = np.eye(len(sigmas))
        for at in range(MASS_COUNT + 5, len(sigmas), 5):
            differences[[at, at + 1], [MASS_COUNT, MASS_COUNT + 1]] = -1
        self.prior_precision = differences.T @ (differences / np.square(sigmas)[:, None])

        self._low, self._high = (self.prior_mean + side * np.array(sigmas) * 6 for side in (-1, 1))
        self._low[RADIUS], self._high[RADIUS] = guess.bounds_pix
        self._low[ELLIPTICITY], self._high[ELLIPTICITY] = -0.45, 0.45
        self._low[COMPANION_RADIUS] = 0
        source_of(self._high)[:, 2] = math.log(LARGEST_CLUMP_SIZE * radius)
        source_of(self._low)[:, 2] = math.log(0.005 * radius)  # a point

    def draw(self, parameters: Floats, region: Region) -> tuple[Pixels, Jacobian]:
        """See `Model`."""
        x, y = region.x, region.y
        deflection = companion_deflection(self._companion, self.prior_mean[CENTRE], x, y)
        rays = rays_of(parameters, x, y, deflection)
        drawn = draw(rays, source_of(parameters), DISC)

        def jacobian(fluxes: Pixels) -> Pixels:
            masses = parameters[:MASS_COUNT] + DIFFERENCE_STEP * np.eye(MASS_COUNT)
            moved = np.array([rays_of(mass, x, y, deflection) for mass in masses]) - rays
            by_ray = np.tensordot(
                fluxes / np.float32(DIFFERENCE_STEP), drawn[:, [1, 2, 6, 7, 8]], 1
            )
            by_ray[:, :2] *= -1
            by_mass = np.einsum("brp,mrp->bmp", by_ray, moved)
            by_clump = fluxes[..., None, None] * drawn[:, 1:6]
            return np.concatenate([by_mass, by_clump.reshape(len(fluxes), -1, len(x))], axis=1)

        return drawn[:, 0], jacobian

    def bounded(self, parameters: Floats) -> Floats:
        """See `Model`."""
        return np.clip(parameters, self._low, self._high)
