"""Telling what a model leaves from what it gets wrong."""

import numpy as np

from lensfind_core.runtime.arrays import Flags, Pixels

SHAPE_OVER_COLOUR = 4  # a galaxy's shape errs so much more than its colour


def credible(residual: Pixels, model: Pixels, known: Flags, error: float) -> Pixels:
    """Return what a galaxy's model leaves, without what may be the galaxy itself.

    Galaxies are not quite smooth, but their blemishes have their own colour. So light in the model's
    colour must stand out much further than light of any other. Light that is not ``known`` is a
    lower limit: a burnt neighbour stays, and a burnt core goes.

    Parameters
    ----------
    residual, model : ndarray, shape (band, y, x)
        In units of the noise, with no NaN.
    known : ndarray of bool, shape (y, x)
    error : float
        The share of the model by which one band may differ from the others.

    Returns
    -------
    ndarray, shape (band, y, x)
    """
    model = np.maximum(model, 1e-3)
    shares = residual / model
    if len(model) == 1:
        left = model * _beyond(shares, error)
    else:
        common = np.minimum(shares.max(axis=0), np.maximum(shares.min(axis=0), 0))
        own = _beyond(shares - common, error)
        left = model * (_beyond(common, SHAPE_OVER_COLOUR * error) + own)
    return without_burnt_core(left, model, known)


def without_burnt_core(left: Pixels, model: Pixels, known: Flags) -> Pixels:
    """Return a residual that has, where the light is not ``known``, only what neighbours add."""
    if known.all():
        return left
    light = model.sum(axis=0)
    return np.where(known, left, left.clip(0) * (light < 0.5 * light.max(initial=0, where=known)))


def _beyond(residual: Pixels, error: float) -> Pixels:
    """Return ``residual``, faded to nothing below the model's ``error`` and whole well above it."""
    ratio = np.square(np.minimum(np.abs(residual) / error, 1e3)) ** 2
    return np.asarray(residual * ratio / (1 + ratio), np.float32)
