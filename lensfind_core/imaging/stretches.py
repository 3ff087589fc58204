"""The stretch of a collection of pictures, found from their noise, and the light behind it."""

from collections.abc import Iterable

import numpy as np

from lensfind_core.imaging.smoothing import smooth
from lensfind_core.runtime.arrays import Flags, Pixels

USUAL_STRENGTH = 3.0
STRENGTHS = np.arange(0.2, 8, 0.05)
STEP, HIGHEST = 0.04, 0.56  # of white; above, photons and rounding add noise of their own
FEWEST_PIXELS = 60
RIM = 0.85  # of white: from here up, pixels give the colour of a burnt core
PALE, PALE_SHARE = 0.6, 0.7  # of white; of the pixels
BURNT = 0.97  # of white: a JPEG does not keep a flat top


def brightness(pixels: Pixels, full_scale: float) -> Pixels:
    """Return a picture (band, y, x) from 0 to 1. One that is dark on white is turned over."""
    values = np.nan_to_num(pixels) / np.float32(full_scale)
    return 1 - values if is_dark_on_white(values) else values


def is_dark_on_white(values: Pixels) -> bool:
    """Tell whether most of a picture, whose values run from 0 to 1, is pale."""
    return bool((values > PALE).mean() > PALE_SHARE)


def stretch_strength(pictures: Iterable[Pixels]) -> float:
    """Return k, for pictures whose mean brightness m is ``asinh(light) / k``.

    Noise is the same at all faint levels of light, so in a picture it falls as ``1 / cosh(k m)``.

    Parameters
    ----------
    pictures : iterable of ndarray, shape (band, y, x)
        As `brightness` gives them.

    Returns
    -------
    float
        4.47 is that of the Legacy Surveys' viewer. Pictures that show too little give 3.
    """
    levels, grains = [np.empty(0)], [np.empty(0)]
    for mean in (picture.mean(axis=0) for picture in pictures if min(picture.shape[1:]) > 8):
        level = smooth(mean, 1)[1:-1, 1:-1]
        grain = np.abs(np.diff(np.diff(mean, 2, axis=0), 2, axis=1))  # blind to smooth light
        sky = np.median(level)
        if on_sky := np.median(grain[level <= sky]):
            lit = level > sky + on_sky / 2  # clear of the clipping at black
            levels.append(level[lit])
            grains.append(grain[lit] / on_sky)
    bins, grain = (np.concatenate(levels) / STEP).astype(int), np.concatenate(grains)
    used = [at for at in range(2, round(HIGHEST / STEP)) if (bins == at).sum() >= FEWEST_PIXELS]
    noise = np.array([np.median(grain[bins == at]) for at in used])
    if len(used) < 4 or not noise.all():
        return USUAL_STRENGTH
    light_noise = noise * np.cosh(np.outer(STRENGTHS, STEP * (np.array(used) + 0.5)))
    return float(STRENGTHS[np.log(light_noise).std(axis=1).argmin()])


def light_of(values: Pixels, strength: float) -> Pixels:
    """Undo a stretch of the bands' mean (Lupton et al. 2004). Faint light keeps its value."""
    values = _unclipped(values)
    stretched = np.float32(strength) * np.maximum(values.mean(axis=0), 1e-4)
    return np.asarray(values * (np.sinh(stretched) / stretched))


def clipped_noise(signal: Pixels, noise: Pixels) -> Pixels:
    """Return each band's ``noise``, raised to what its emptiest corner shows above the sky.

    Many pictures clip the sky to black, and with it the half of the noise that is usually measured.
    """
    y, x = (max(size // 4, 1) for size in signal.shape[1:])
    corners = np.array(
        [signal[:, :y, :x], signal[:, :y, -x:], signal[:, -y:, :x], signal[:, -y:, -x:]]
    )
    above = np.quantile(corners, np.float32(0.84), axis=(2, 3)).min(axis=0)
    return np.asarray(np.maximum(noise, above))


def burnt(values: Pixels) -> Flags:
    """Return where a picture (band, y, x) is white in most bands, so that its light is unknown."""
    return np.asarray(2 * (values > BURNT).sum(axis=0) > len(values))


def _unclipped(values: Pixels) -> Pixels:
    """Where one band of three is white, carry on the colour that the central galaxy's rim has."""
    highest = values.max(axis=0)
    rows, columns = np.nonzero((highest > RIM) & (highest <= BURNT))
    if len(values) < 3 or not len(rows) or highest.max() <= BURNT:
        return values
    weights = (1 + (rows - len(highest) / 2) ** 2 + (columns - highest.shape[1] / 2) ** 2) ** -2
    colour = values[:, rows, columns] @ weights.astype(np.float32)
    top, second = np.argsort(-colour)[:2]
    values = values.copy()
    guess = np.maximum(
        values[top], values[second] * colour[top] / max(colour[second], colour[top] / 2)
    )
    values[top] = np.where(values[top] > BURNT, guess, values[top])
    return values
