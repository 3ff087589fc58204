"""Clumps of light, seen directly or through a lens: all that a model is made of.

A clump is five numbers: x, y, the logarithm of its size, and two of stretch. Its covariance is
``size^2 [[c + e1, e2], [e2, c - e1]]`` with ``c^2 = 1 + e1^2 + e2^2``, and its flux is 1.

A ray is five numbers too: its x and y in the source plane, and the covariance of its footprint there.
Each ray is a narrow Gaussian beam, and `psf.Blur` removes that beam from the PSF. So one ray for each
pixel is enough even for a point source.
"""

import math

import numpy as np

from lensfind_core.imaging.compiled import compiled
from lensfind_core.lensing.equation import Lens
from lensfind_core.runtime.arrays import AnyArray, Floats, Pixels

BEAM_PIX = 0.55  # the narrowest Gaussian whose sum does not depend on where it falls
# Profiles, as the share of the flux and of the variance of each of their Gaussians.
GAUSSIAN = np.array([[1.0, 1.0]])
DISC = np.array([[0.3, 0.25], [0.7, 1.6]])  # close to an exponential


def straight_rays(x: Pixels, y: Pixels) -> Pixels:
    """Return the rays (5, pixel) of places that no lens bends."""
    beam = np.full_like(x, BEAM_PIX**2)
    return np.stack([x, y, beam, np.zeros_like(x), beam])


def bent_rays(lens: Lens, x: Pixels, y: Pixels) -> Pixels:
    """Return the rays (5, pixel) of places behind a lens."""
    xx, xy, yy = lens.distortion(x, y)
    rays = np.stack(
        [*lens.source_plane(x, y), xx * xx + xy * xy, xy * (xx + yy), yy * yy + xy * xy]
    )
    rays[2:] *= BEAM_PIX**2
    return rays


def shape_of(clump: Floats) -> tuple[float, float]:
    """Return a clump's axis ratio, and the angle of its major axis in radians from +x to +y."""
    stretch = math.hypot(clump[3], clump[4])
    return math.hypot(1, stretch) - stretch, math.atan2(clump[4], clump[3]) / 2


@compiled
def draw(rays: Pixels, clumps: Floats, profile: Floats) -> AnyArray:
    """Return (clump, 9, pixel): an image, and its derivatives by a clump and by a ray's footprint."""
    drawn = np.zeros((len(clumps), 9, rays.shape[1]), np.float32)
    for at in range(len(clumps)):
        e1, e2 = clumps[at, 3], clumps[at, 4]
        c = math.sqrt(1 + e1 * e1 + e2 * e2)
        for part in range(len(profile)):
            variance = profile[part, 1] * math.exp(2 * clumps[at, 2])
            own_xx, own_xy, own_yy = variance * (c + e1), variance * e2, variance * (c - e1)
            for ray in range(rays.shape[1]):
                x, y = rays[0, ray] - clumps[at, 0], rays[1, ray] - clumps[at, 1]
                xx, xy, yy = own_xx + rays[2, ray], own_xy + rays[3, ray], own_yy + rays[4, ray]
                u, v, area = yy * x - xy * y, xx * y - xy * x, xx * yy - xy * xy
                if u * x + v * y >= 18 * area or area <= 0:
                    continue
                inverse = 1 / area
                u, v = u * inverse, v * inverse
                light = profile[part, 0] / (2 * math.pi) * math.sqrt(inverse)
                light *= math.exp(-0.5 * (u * x + v * y))
                by_xx, by_yy = 0.5 * (u * u - yy * inverse), 0.5 * (v * v - xx * inverse)
                by_xy = u * v + xy * inverse
                drawn[at, 0, ray] += light
                drawn[at, 1, ray] += light * u
                drawn[at, 2, ray] += light * v
                drawn[at, 3, ray] += light * 2 * (by_xx * own_xx + by_xy * own_xy + by_yy * own_yy)
                drawn[at, 4, ray] += light * variance * ((by_xx + by_yy) * e1 / c + by_xx - by_yy)
                drawn[at, 5, ray] += light * variance * ((by_xx + by_yy) * e2 / c + by_xy)
                drawn[at, 6, ray] += light * by_xx
                drawn[at, 7, ray] += light * by_xy
                drawn[at, 8, ray] += light * by_yy
    return drawn
