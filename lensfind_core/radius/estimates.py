"""Einstein radii and arc maps from the radius network. docs/finders.md describes the method."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lensfind_core.cutouts.collection import Cutout
from lensfind_core.radius.inputs import LOG_SPACING, RADII, PolarImage
from lensfind_core.radius.network import RadiusNetwork, shipped_network
from lensfind_core.runtime.arrays import Floats, Pixels

TARGET_WIDTH = 0.05  # the network learns a Gaussian of this sigma in the logarithm of the radius
PEAK_RINGS = 2  # on each side of the peak: about 20% in radius
ONE_SIGMA = 0.6827


class RadiusEstimates(NamedTuple):
    """A value for each object."""

    radius_arcsec: Floats
    error_arcsec: Floats  # one sigma
    peak_share: Floats  # of the probability, within about 20% of the radius


def estimate_radii(
    cutouts: Iterable[Cutout],
    *,
    assumed_scale_arcsec: float | None = None,
    network: RadiusNetwork | None = None,
) -> RadiusEstimates:
    """Return the Einstein radius that each object would have if it were a lens.

    Parameters
    ----------
    cutouts : iterable of Cutout
        From space, from the ground or pictures, in any bands. NaN pixels are filled in.
    assumed_scale_arcsec : float, optional
        The pixel scale of the cutouts that state none. Without it, their radius and error are NaN.
    network : RadiusNetwork, optional
        The shipped one by default.

    Returns
    -------
    RadiusEstimates
        Arrays of the shape (object,). All three are NaN for a cutout that is blank or under 12
        pixels wide. A result depends only on the object's own pixels.
    """
    network, rows = network or shipped_network(), []
    for cutout in cutouts:
        scale = cutout.pixel_scale_arcsec or assumed_scale_arcsec
        image = PolarImage.of(replace(cutout, pixel_scale_arcsec=scale))
        if image is None:
            rows.append((np.nan, np.nan, np.nan))
            continue
        radius, spread, share = summarise(network.run(image.channels)[0])
        radius *= image.step_pix * (scale or np.nan)
        rows.append((radius, radius * float(np.hypot(spread, network.error_floor)), share))
    return RadiusEstimates(*np.reshape(rows, (-1, 3)).T)


def arc_map(cutout: Cutout, *, network: RadiusNetwork | None = None) -> Pixels:
    """Return where the network sees lensed light.

    Returns
    -------
    ndarray, shape (y, x)
        On the cutout's pixels, from 0 to 1; above 0.5 is an arc. It is a probability and not an
        image of the light. It is 0 on bad pixels, outside the grid, and for a blank cutout.
    """
    image, shape = PolarImage.of(cutout), cutout.pixels.shape[1:]
    if image is None:
        return np.zeros(shape, np.float32)
    _, logits = (network or shipped_network()).run(image.channels)
    probability = image.to_pixels((1 + np.tanh(logits / 2)) / 2, shape)
    return np.where(np.isnan(cutout.pixels).all(axis=0), np.float32(0), probability)


def summarise(logits: Pixels) -> tuple[float, float, float]:
    """Return the radius in grid steps, its relative spread, and the probability near the peak.

    The radius is the mean logarithm near the peak. The spread is the half-width of the interval
    round it that holds 68% of the probability, less in quadrature that of a certain answer.
    """
    probability = np.exp(logits - logits.max(), dtype=float)
    probability /= probability.sum()
    peak, rings = np.convolve(probability, [1, 2, 1], "same").argmax(), np.arange(len(logits))
    near = np.where(abs(rings - peak) <= PEAK_RINGS, probability, 0)
    ring = near @ rings / near.sum()
    edges, below = np.arange(len(rings) + 1) - 0.5, np.append(0, probability.cumsum())
    widths = np.arange(0, len(rings), 0.1)
    within = np.interp(ring + widths, edges, below) - np.interp(ring - widths, edges, below)
    width = LOG_SPACING * np.interp(ONE_SIGMA, within, widths)
    variance = width**2 - TARGET_WIDTH**2 - LOG_SPACING**2 / 6
    radius = RADII[0] * np.exp(LOG_SPACING * ring)
    return float(radius), float(np.sqrt(max(variance, 0))), float(near.sum())
