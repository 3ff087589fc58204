"""Telling arcs and rings from the errors of a galaxy's model in a picture.

A wrong stretch or profile leaves a complete ring in the residual. So a ring is judged by the
picture itself, in two ways that hardly depend on the stretch or the model: the light rises
outwards, or the ring is bluer than the light both inside and outside it.
"""

import numpy as np
from scipy.ndimage import maximum_filter1d

from lensfind_core.imaging.centre import find_centre
from lensfind_core.imaging.sampling import polar_offsets, sample
from lensfind_core.runtime.arrays import Flags, Floats, Pixels

STEP_PIX, ANGLES = 0.7, 36
FADE_PIX = 7  # so that the last ring leaves no edge
CORE_PIX = 3.0  # no ring is resolved within it
# The rest were tuned on the `train` part of the Legacy Surveys pictures, with rings painted on.
# Shares of the model's light: a pixel's error in colour, in brightness, and in both at the centre.
COLOUR_ERROR, SHAPE_ERROR, CORE_ERROR = 0.03, 0.08, 0.5
RISE_ERROR, BLUE_ERROR = 0.05, 0.02  # shares of a ring's light, by which it must stand out
RING_NOISE, CLIP = 0.5, 1.0  # in the noise: a ring's error, and the reach of its mean
RING_QUANTILE = 0.35  # under the median, since a long arc may cover half of a ring
SIDE_STEPS = 4  # from a ring to the radii that its colour is compared with
RING_STEPS = 9  # the width that is kept of a true ring


def without_blemishes(residual: Pixels, model: Pixels, known: Flags) -> Pixels:
    """Return what a galaxy's model leaves of a picture, without false rings and faint blemishes.

    Parameters
    ----------
    residual, model : ndarray, shape (band, y, x)
        From blue to red, in units of the noise, with no NaN.
    known : ndarray of bool, shape (y, x)
        False in the galaxy's burnt core. The result is 0 there.

    Returns
    -------
    ndarray, shape (band, y, x)
    """
    model = np.maximum(model, 1e-3)
    centre = find_centre(model.sum(axis=0), 1.5, 5.0)
    y, x = (np.arange(size, dtype=np.float32) for size in known.shape)
    radius = np.sqrt((y[:, None] - centre[0]) ** 2 + (x - centre[1]) ** 2)
    radii = np.arange(0, min(known.shape) / 2, STEP_PIX)
    offsets = polar_offsets(radii, ANGLES)
    around, galaxy = (sample(image, *offsets, centre) for image in (residual, model))
    (seen,) = sample(known[None].astype(np.float32), *offsets, centre) > 0.99
    false = _false_rings(around, galaxy.mean(axis=2), seen, radii)
    left = known * (residual - np.array([np.interp(radius, radii, one) for one in false]))
    core = CORE_ERROR * np.exp(-(np.minimum(radius / CORE_PIX, 5) ** 2))
    blue = _blue_excess(left, model) / (model[0] * (COLOUR_ERROR + core))
    bright = np.abs(left / model).max(axis=0) / (SHAPE_ERROR + core)
    return np.asarray(left * _belief(np.maximum(blue, bright)), np.float32)


def _false_rings(around: Pixels, galaxy: Pixels, seen: Flags, radii: Floats) -> Floats:
    """Return the light (band, radius) to take from a residual (band, radius, angle).

    A ring's light is a mean that is clipped close to a low quantile, so arcs and neighbours hardly
    count. ``seen`` (radius, angle) tells which cells are known.
    """
    cells = np.where(seen | ~seen.any(axis=1, keepdims=True), around, np.nan)
    rank = (RING_QUANTILE * np.isfinite(cells).sum(axis=2, keepdims=True)).astype(int)
    level = np.take_along_axis(np.sort(cells, axis=2), rank, axis=2)
    rings = np.nanmean(level + np.clip(cells - level, -CLIP, CLIP), axis=2)
    first, evidence = int(np.argmax(seen.mean(axis=1) > 0.9)), np.zeros(len(radii))
    # The colour is that of the plain mean, so that no part of an arc is taken for a false ring.
    light, with_arcs = ((galaxy + more)[:, first:] for more in (rings, np.nanmean(cells, axis=2)))
    rise = (light - np.minimum.accumulate(light, axis=1)) / (RING_NOISE + RISE_ERROR * abs(light))
    evidence[first:] = np.maximum(rise.max(axis=0), _blue_bump(with_arcs.clip(0)))
    true = _belief(maximum_filter1d(evidence * (radii > CORE_PIX), RING_STEPS) ** 2)
    false = rings - rings.clip(0) * true
    return np.asarray(false * np.clip((radii[-1] - radii) / FADE_PIX, 0, 1))


def _blue_bump(light: Floats) -> Floats:
    """Return by how many errors each ring (band, radius) is bluer than those on either side.

    A galaxy's colour changes steadily with radius, so the ratio of blue to red that is expected
    is the geometric mean of the inner and the outer one. Where the outer light is lost in the
    noise, the inner ratio stands for both.
    """
    if len(light) == 1:
        return np.zeros(light.shape[1])
    blue, red, at = light[0], light[1:].mean(axis=0), np.arange(light.shape[1])
    inside, outside = np.maximum(at - SIDE_STEPS, 0), np.minimum(at + SIDE_STEPS, at[-1])
    inner = blue[inside] / (red[inside] + 0.1)
    outer = np.maximum((blue[outside] + inner) / (red[outside] + 1), inner)
    return np.asarray((blue - red * np.sqrt(inner * outer)) / (RING_NOISE + BLUE_ERROR * blue))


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
