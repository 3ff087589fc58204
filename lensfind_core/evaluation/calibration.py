"""From scores to probabilities."""

import numpy as np

from lensfind_core.errors import LensfindError
from lensfind_core.runtime.arrays import Floats


def chance(logits: Floats) -> Floats:
    """Return the probabilities of log-odds. NaN stays."""
    return np.asarray(1 / (1 + np.exp(-logits.clip(-700, 700))))


def log_odds(chances: Floats) -> Floats:
    """Return the inverse of `chance`, short of infinity."""
    chances = chances.clip(1e-15, 1 - 1e-15)
    return np.asarray(np.log(chances / (1 - chances)))


def at_base_rate(scores: Floats, base_rate: float) -> Floats:
    """Return the chance that each object is a lens: ``k odds / (1 + k odds)``.

    Bayes' theorem would take ``k`` from the base rate alone, but only for data just like the training
    set; on real KiDS data it made half of all galaxies lenses (Hartley et al. 2017, section 4). So
    ``k`` is the factor that makes the probabilities average to the base rate.

    Parameters
    ----------
    scores : ndarray, shape (object,)
        From 0 to 1; NaN stays NaN.
    base_rate : float
        The share of lenses among them.

    Returns
    -------
    ndarray, shape (object,)
        All NaN if the scores are on another scale.
    """
    if not 0 < base_rate < 1:
        raise LensfindError(
            "A base rate is the share of lenses, such as 0.001; give one between 0 and 1."
        )
    scored = scores[~np.isnan(scores)]
    if ((scored < 0) | (scored > 1)).any():  # somebody else's, on another scale: they have no odds
        return np.full(len(scores), np.nan)
    odds = np.clip(scores, 1e-15, 1 - 1e-15)
    odds /= 1 - odds
    low, high = -80.0, 80.0
    for _ in range(45 if scored.size else 0):
        middle = (low + high) / 2
        too_many = np.nanmean(odds / (odds + np.exp(-middle))) > base_rate
        low, high = (low, middle) if too_many else (middle, high)
    return np.asarray(odds / (odds + np.exp(-low)))
