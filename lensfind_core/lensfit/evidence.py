"""The evidence for a lens: five tests of a fit, and their sum.

The sum orders objects, and it is 0 at the limit for stating a radius. It is not calibrated as odds.
"""

import math
from typing import NamedTuple

import numpy as np

from lensfind_core.lensfit.search import Candidate, Search
from lensfind_core.runtime.arrays import Pixels

LOWEST = -20.0  # for an object with nothing that could be an arc
# What a clear lens reaches. More than these two earns nothing, since a neighbour is asymmetric too.
CLEAR_ASYMMETRY, CLEAR_ODD_SHARE = 20.0, 0.5
USUAL_GAIN_SHARE = 0.1
# A clean fit is plausible, resolved, has a counter-image and leaves little light near its ring.
CLEAN_RADIUS_FWHMS, CLEAN_COUNTER_IMAGE_SNR, CLEAN_NEIGHBOUR_SHARE = 1.2, 6.0, 0.4
CLEAN_BONUS = 2.0


class Evidence(NamedTuple):
    """The odd part of an image is that which changes sign when it is turned round the galaxy.

    Rings, bars and pairs of arms have none. Images of a source behind a lens nearly always do.
    """

    confidence: float  # the radius network's; see `Guess`
    gain_share: float  # the lens's gain in chi squared over unlensed blobs, over that of its arcs
    asymmetry: float  # the power in the odd part of the data, over that in the residual
    odd_share: float  # the share of the power of the model's arcs that is in their odd part
    clean: bool

    @property
    def total(self) -> float:
        """The sum of the logarithms of the first four, each against its usual value, and the bonus."""
        confidence = np.clip(self.confidence, 0.05, 0.995)
        return (
            math.log(confidence / (1 - confidence))
            + 2 * math.log(np.clip(self.gain_share / USUAL_GAIN_SHARE, 0.05, 2))  # as snr squared
            + math.log(np.clip(self.asymmetry / CLEAR_ASYMMETRY, 0.02, 1))
            + math.log(np.clip(self.odd_share / CLEAR_ODD_SHARE, 0.04, 1))
            + CLEAN_BONUS * self.clean
        )


def evidence_of(search: Search, best: Candidate, galaxy: Pixels, neighbours: Pixels) -> Evidence:
    """Return the evidence of a fit, given the light (band, pixel) of its galaxy and neighbours."""
    observation, centre = search.observation, search.galaxy.centre_pix
    residual = observation.light - galaxy - neighbours - best.arcs
    # The bands are joined by the matched filter for the colour of the arcs, and smoothed by the PSF.
    colour = best.selection.source_fluxes.sum(axis=1)[:, None]
    band_weights = colour * search.weight**2
    inverse_variance = (colour * band_weights).sum(axis=0) + 1e-30
    data, arcs, left = (
        observation.smoothed(((band_weights * light).sum(axis=0) / inverse_variance).astype("f4"))
        for light in (observation.light - galaxy, best.arcs, residual)
    )
    arcs_snr = np.linalg.norm(best.arcs * search.weight, axis=0)
    on_arcs = (arcs_snr > 0.1 * arcs_snr.max()).astype(np.float32)
    used = on_arcs + observation.opposite(on_arcs, centre) > 0.5

    def power(image: Pixels) -> float:
        return float((image**2 * inverse_variance)[used].sum())

    def odd(image: Pixels) -> Pixels:
        return (image - observation.opposite(image, centre)) / 2

    floor = observation.fwhm_pix**2  # so that noise alone gives about 1
    return Evidence(
        confidence=search.guess.confidence,
        gain_share=(search.without_lens().cost - best.cost) / (float(arcs_snr @ arcs_snr) + 1),
        asymmetry=(power(odd(data)) + floor) / (power(left) + floor),
        odd_share=power(odd(arcs)) / (power(arcs) + 1e-9),
        clean=_is_clean(search, best, arcs_snr, neighbours),
    )


def _is_clean(search: Search, best: Candidate, arcs_snr: Pixels, neighbours: Pixels) -> bool:
    grid, fwhm_pix = search.likelihood.region(), search.observation.fwhm_pix
    offsets = np.column_stack([grid.x, grid.y]) - search.galaxy.centre_pix
    far_side = offsets @ offsets[arcs_snr.argmax()] < 0
    near_ring = np.abs(np.hypot(*offsets.T) - best.radius_pix) < 0.6 * best.radius_pix + fwhm_pix
    neighbours_power = np.square(neighbours * search.weight)[:, near_ring].sum()
    return bool(
        best.plausible
        and best.radius_pix > CLEAN_RADIUS_FWHMS * fwhm_pix
        and np.linalg.norm(arcs_snr[far_side]) > CLEAN_COUNTER_IMAGE_SNR
        and neighbours_power < CLEAN_NEIGHBOUR_SHARE * (arcs_snr @ arcs_snr)
    )
