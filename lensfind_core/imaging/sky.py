"""The level and the noise of the sky."""

import math

import numpy as np

from lensfind_core.imaging.smoothing import fill_gaps
from lensfind_core.runtime.arrays import Pixels

SAMPLE = 2500  # pixels: enough for the noise to about 3%
BELOW_ONE_SIGMA = 0.1587  # the share of a Gaussian
CLIP_SIGMAS = 2.5  # pixels so far above the sky are taken for sources
PADDING_SHARE = 0.02  # with fewer exact zeros than this, none is taken for padding


def sky_and_noise(plane: Pixels) -> tuple[float, float]:
    """Return the sky level and the noise of a pixel.

    Sources only add light. So the sky is a median from which pixels over 2.5 sigma are clipped, and
    the noise is its distance from the 16th percentile of the rest.

    Parameters
    ----------
    plane : ndarray, shape (y, x)
        NaNs are ignored, and so is a padding of zeros.

    Returns
    -------
    sky, noise : float
        In the units of ``plane``. The noise is positive even where the sky is flat.
    """
    step = max(1, math.isqrt(plane.size // SAMPLE))
    values = np.sort(plane[::step, ::step], axis=None)
    values = values[: values.searchsorted(np.float32(np.inf))]  # NaNs sort last
    if not values.size:
        return 0.0, 1.0
    first, last = values.searchsorted(np.float32(0)), values.searchsorted(np.float32(0), "right")
    if last - first > PADDING_SHARE * values.size and _zeros_are_padding(values, first, last):
        values = np.concatenate([values[:first], values[last:]])
    count = values.size
    for _ in range(3):
        sky = float(values[count // 2])
        noise = sky - float(values[int(BELOW_ONE_SIGMA * count)])
        count = int(values.searchsorted(np.float32(sky + CLIP_SIGMAS * noise), "right"))
    return sky, noise or float(np.std(values, dtype=np.float64)) or 1.0


def _zeros_are_padding(values: Pixels, first: np.intp, last: np.intp) -> bool:
    """Tell padding from the zeros of counts, clipped images and noiseless simulations."""
    rest = np.concatenate([values[:first], values[last:]])
    if rest.size < 50:
        return False
    low, middle = rest[int(BELOW_ONE_SIGMA * rest.size)], rest[rest.size // 2]
    continuous = np.count_nonzero(np.diff(rest)) > rest.size // 2
    return bool((first > 0 and continuous) or middle > 10 * (middle - low))


def above_sky(pixels: Pixels) -> tuple[Pixels, Pixels]:
    """Return ``pixels`` (band, y, x) less their sky and with gaps filled, and each band's noise."""
    sky, noise = np.array([sky_and_noise(plane) for plane in pixels], np.float32).T
    return fill_gaps(pixels - sky[:, None, None]), noise


def in_noise_units(pixels: Pixels) -> Pixels:
    """Return the signal-to-noise of ``pixels`` (band, y, x): free of flux unit, sky and NaN."""
    signal, noise = above_sky(pixels)
    signal /= noise[:, None, None]
    return signal
