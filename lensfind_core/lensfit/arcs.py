"""A source of a few clumps behind an isothermal ellipsoid with shear, as a model to be solved.

The parameters are the Einstein radius, two of ellipticity, two of shear and two of the centre; then
five for each clump, whose place is counted from the centre. Lengths are in pixels.
"""

import math

import numpy as np

from lensfind_core.lensfit.clumps import DISC, bent_rays, draw
from lensfind_core.lensfit.galaxy import Galaxy
from lensfind_core.lensfit.solver import PixelWindow, Slopes
from lensfind_core.lensing.equation import Lens
from lensfind_core.runtime.arrays import Floats, Pixels

MASS = 7  # parameters
STEP = 0.002  # of each, for its derivative
# The widths of the priors. Mass is rounder than light, and lies along it.
FOLLOWS_LIGHT, ELLIPTICITY, SHEAR = 0.8, 0.09, 0.05
# These are in Einstein radii.
OFF_CENTRE, SOURCE_OFFSET, SOURCE_SIZE, CLUMPS_APART = 0.02, 0.5, 0.08, 0.2


def lens_of(parameters: Floats) -> Lens:
    """Return the lens, in pixels. Its ellipticity is ``(1 - q) / (1 + q)`` at twice its angle."""
    radius, e1, e2, g1, g2, x, y = parameters[:MASS].tolist()
    flat = math.hypot(e1, e2)
    return Lens(
        einstein_radius_arcsec=radius,
        axis_ratio=(1 - flat) / (1 + flat),
        angle_rad=math.atan2(e2, e1) / 2,
        shear=(g1, g2),
        centre_arcsec=(x, y),
    )


def source_of(parameters: Floats) -> Floats:
    """Return the clumps (clump, 5) of the source."""
    return parameters[MASS:].reshape(-1, 5)


def likely_mass(galaxy: Galaxy, radius_pix: float) -> Floats:
    """Return the parameters of the mass that a galaxy's light suggests."""
    stretch = galaxy.stretch_at(radius_pix)
    ellipticity = FOLLOWS_LIGHT * stretch / (1 + math.hypot(1, *stretch))
    return np.array([radius_pix, *ellipticity, 0, 0, *galaxy.centre])


class Arcs:
    """The model, with priors that suit the Einstein radius of ``start``."""

    def __init__(self, galaxy: Galaxy, start: Floats) -> None:
        radius, count = start[0], len(source_of(start))
        clump = [0, 0, math.log(SOURCE_SIZE * radius), 0, 0]
        self.mean = np.concatenate([likely_mass(galaxy, radius), np.tile(clump, count)])
        centre = math.hypot(OFF_CENTRE * radius, 0.07)
        widths = [radius, ELLIPTICITY, ELLIPTICITY, SHEAR, SHEAR, centre, centre]
        for apart in (SOURCE_OFFSET, *[CLUMPS_APART] * (count - 1)):
            widths += [apart * radius, apart * radius, 0.8, 0.5, 0.5]
        measured = np.eye(len(widths))
        for at in range(MASS + 5, len(widths), 5):
            measured[[at, at + 1], [MASS, MASS + 1]] = -1
        self.precision = measured.T @ (measured / np.square(widths)[:, None])
        reach = [0.6 * radius, 0.45, 0.45, 0.3, 0.3, 8 * centre, 8 * centre]
        reach += [2 * radius, 2 * radius, 1.9, 3, 3] * count
        self._low, self._high = self.mean - reach, self.mean + reach
        self._low[1:3], self._high[1:3] = -0.45, 0.45
        self._low[MASS + 2 :: 5] -= 1  # down to a point

    def draw(self, parameters: Floats, window: PixelWindow) -> tuple[Pixels, Slopes]:
        """See `Model`."""
        rays = bent_rays(lens_of(parameters), window.x, window.y)
        drawn = draw(rays, source_of(parameters), DISC)

        def slopes(fluxes: Pixels) -> Pixels:
            lenses = map(lens_of, parameters[:MASS] + STEP * np.eye(MASS))
            moved = np.array([bent_rays(lens, window.x, window.y) for lens in lenses]) - rays
            by_ray = np.tensordot(fluxes / np.float32(STEP), drawn[:, [1, 2, 6, 7, 8]], 1)
            by_ray[:, :2] *= -1
            by_mass = np.einsum("brp,mrp->bmp", by_ray, moved)
            by_clump = fluxes[..., None, None] * drawn[:, 1:6]
            return np.concatenate([by_mass, by_clump.reshape(len(fluxes), -1, len(window.x))], 1)

        return drawn[:, 0], slopes

    def allowed(self, parameters: Floats) -> Floats:
        """See `Model`."""
        return np.clip(parameters, self._low, self._high)
