"""Telling arcs and rings from the blemishes that a galaxy's model leaves in a picture.

Whatever is wrong with the stretch or the model's profile leaves rings in the galaxy's own colour.
So light that is bluer than the galaxy stays, and it stays whole, in every band.
"""

import numpy as np
from scipy.ndimage import maximum_filter1d

from lensfind_core.imaging.centre import find_centre
from lensfind_core.imaging.misfit import without_burnt_core
from lensfind_core.imaging.sampling import polar_offsets, sample
from lensfind_core.runtime.arrays import Flags, Floats, Pixels

STEP_PIX, ANGLES = 0.7, 36
FADE_PIX = 7  # so that the last ring leaves no edge
CORE_PIX = 3.0  # no ring is resolved within it
# Of the model's light: how far a pixel errs in colour, in brightness, and in both at the very centre.
COLOUR_ERROR, SHAPE_ERROR, CORE_ERROR = 0.03, 0.08, 0.5
RING_ERROR, RISE_ERROR = 0.8, 0.12  # likewise: a ring in the galaxy's colour, and a rise outwards
RING_TINT = 0.15  # of a false ring's own light: its excess of blue
RING_NOISE, CLIP = 0.7, 1.0  # in the noise: a ring's error, and the reach of its mean


def without_blemishes(residual: Pixels, model: Pixels, known: Flags) -> Pixels:
    """Return what a galaxy's model leaves of a picture, without false rings and faint blemishes.

    Parameters
    ----------
    residual, model : ndarray, shape (band, y, x)
        From blue to red, in units of the noise, with no NaN.
    known : ndarray of bool, shape (y, x)
        False where the picture is burnt.

    Returns
    -------
    ndarray, shape (band, y, x)
    """
    model = np.maximum(model, 1e-3)
    residual = without_burnt_core(residual, model, known)
    centre = find_centre(model.sum(axis=0), 1.5, 5.0)
    y, x = (np.arange(size, dtype=np.float32) for size in known.shape)
    radius = np.sqrt((y[:, None] - centre[0]) ** 2 + (x - centre[1]) ** 2)
    radii = np.arange(0, min(known.shape) / 2, STEP_PIX)
    offsets = polar_offsets(radii, ANGLES)
    around, galaxy = (sample(image, *offsets, centre) for image in (residual, model))
    burnt = not known[radius < CORE_PIX].all()
    false = _false_rings(around, galaxy.mean(axis=2).clip(1e-3), radii, burnt=burnt)
    left = residual - known * np.array([np.interp(radius, radii, one) for one in false], np.float32)
    core = CORE_ERROR * np.exp(-(np.minimum(radius / CORE_PIX, 5) ** 2))
    blue = _blue_excess(left, model) / (model[0] * (COLOUR_ERROR + core))
    bright = np.abs(left / model).max(axis=0) / (SHAPE_ERROR + core)
    return np.asarray(left * _belief(np.maximum(blue, bright)), np.float32)


def _false_rings(around: Pixels, galaxy: Pixels, radii: Floats, *, burnt: bool) -> Floats:
    """Return the light (band, radius) to take from a residual (band, radius, angle).

    A ring's light is a mean that is clipped close to the median, so arcs and neighbours hardly count.
    One in the galaxy's colour is true if it rivals the galaxy. But round a ``burnt`` core the model
    may be that far out, so there the light must rise outwards.
    """
    median = np.median(around, axis=2, keepdims=True)
    rings = np.mean(median + np.clip(around - median, -CLIP, CLIP), axis=2)
    tint = RING_NOISE + RING_TINT * rings[0].clip(0)
    mean = around.mean(axis=2)  # with its arcs, so that none of an arc is taken for a false ring
    blue = _blue_excess(mean, galaxy) / tint
    if burnt:
        light = galaxy + rings
        lowest = np.minimum.accumulate(light, axis=1)
        bright = (light - lowest) / (RING_NOISE + RISE_ERROR * galaxy)
    else:
        bright = mean / (RING_NOISE + RING_ERROR * galaxy)
    clear = np.maximum(blue, bright.max(axis=0)) * (radii > CORE_PIX)
    false = rings - rings.clip(0) * _belief(maximum_filter1d(clear, 7) ** 2)
    return np.asarray(false * np.clip((radii[-1] - radii) / FADE_PIX, 0, 1))


def _blue_excess(light: Pixels, galaxy: Pixels) -> Pixels:
    """Return the light in the first band beyond what the others would have in the galaxy's colour."""
    if len(light) == 1:
        return np.zeros(light.shape[1:], np.float32)
    share = light[1:].sum(axis=0) / galaxy[1:].sum(axis=0)
    return np.asarray(light[0] - galaxy[0] * share.clip(0))


def _belief(errors: Pixels) -> Pixels:
    """Return 0 for what is well within its error, and 1 for what is well beyond it."""
    power = np.square(np.square(errors.clip(0, 100)))
    return np.asarray(power / (1 + power))
