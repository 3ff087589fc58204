"""Which Einstein radius is stated, if any."""

import math
from typing import Literal, NamedTuple

# No radius is stated outside these limits.
LEAST_ARC_SNR, LEAST_EVIDENCE, LEAST_RADIUS_FWHMS, MOST_ERROR = 8.0, 0.0, 0.5, 0.15
MOST_BLANK_SHARE = 0.25
AGREEMENT = 0.08  # in the logarithm of the radius, between the fit and the network
LEAST_CONFIDENCE = 0.8  # for the network's radius alone
# No mass is exactly an isothermal ellipsoid. These are for a plausible fit, and for another.
MODEL_ERROR, UNUSUAL_MODEL_ERROR = 0.01, 0.035


class Radius(NamedTuple):
    """An Einstein radius, in pixels of the observation's grid."""

    pix: float
    relative_error: float
    origin: Literal["fit", "network", "clicks"]


class Diagnostics(NamedTuple):
    """All that decides on the radius."""

    fitted: Radius  # with the error of the fit alone
    guessed: Radius
    confidence: float
    plausible: bool  # see `Candidate`
    evidence: float
    arc_snr: float
    fwhm_pix: float
    blank_share: float  # of the ring or of the arcs, on pixels that are bad, masked or burnt out


def stated_radius(found: Diagnostics) -> Radius | str:
    """Return the radius to be stated, or else why there is none."""
    model_error = MODEL_ERROR if found.plausible else UNUSUAL_MODEL_ERROR
    error = math.hypot(found.fitted.relative_error, model_error)
    fitted, guessed = found.fitted._replace(relative_error=error), found.guessed
    if found.blank_share > MOST_BLANK_SHARE:
        return "has too much of its ring blank, masked or burnt out"
    if found.arc_snr < LEAST_ARC_SNR:
        return "has no arcs that are bright enough for a lens model"
    if fitted.pix < LEAST_RADIUS_FWHMS * found.fwhm_pix:
        return "has arcs too close to the galaxy to be told from it"
    if fitted.origin == "clicks":
        return fitted if error < MOST_ERROR else "has clicked images that leave its radius open"
    if not found.evidence >= LEAST_EVIDENCE:
        return "has too little evidence for a lens"
    allowed = max(AGREEMENT, 2 * guessed.relative_error * found.plausible)
    if abs(math.log(fitted.pix / guessed.pix)) < allowed and error < MOST_ERROR:
        return fitted
    if found.confidence > LEAST_CONFIDENCE and guessed.relative_error < MOST_ERROR:
        # That no model agrees makes it less certain too.
        error = math.hypot(guessed.relative_error, UNUSUAL_MODEL_ERROR)
        return guessed._replace(relative_error=error)
    return "has no radius on which the fit and the radius network agree"
