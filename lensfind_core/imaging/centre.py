"""The centre of the galaxy in the middle of a cutout."""

import math

import numpy as np

from lensfind_core.imaging.compiled import compiled
from lensfind_core.runtime.arrays import Pixels

OVERSHOOT = 1.8  # a plain step to the centroid goes only about half of the way to the peak
TOLERANCE_PIX = 0.003
CENTRAL_PREFERENCE = 0.75  # a peak at the limit of the search counts exp(-0.75), or about a half


@compiled
def find_centre(
    plane: Pixels, sigma_pix: float, max_shift_pix: float, start: tuple[float, float] | None = None
) -> tuple[float, float]:
    """Return the peak that is reached by climbing, each step to the centroid under a Gaussian.

    Parameters
    ----------
    plane : ndarray, shape (y, x)
        With no sky and no NaN.
    sigma_pix : float
        Of the Gaussian window.
    max_shift_pix : float
        The climb ends so far from its start, so that no neighbour can take it away.
    start : tuple
        Its y and x; the middle by default.

    Returns
    -------
    y, x : float
        In pixels from the first.
    """
    height, width = plane.shape
    start_y, start_x = ((height - 1) / 2, (width - 1) / 2) if start is None else start
    y, x, reach = start_y, start_x, 3.5 * sigma_pix
    for _ in range(20):
        left, right = max(math.ceil(x - reach), 0), min(math.floor(x + reach) + 1, width)
        across = np.arange(left, right) - x
        window = np.exp(-0.5 * (across / sigma_pix) ** 2)
        total = along_y = along_x = 0.0
        for row in range(max(math.ceil(y - reach), 0), min(math.floor(y + reach) + 1, height)):
            weight = math.exp(-0.5 * ((row - y) / sigma_pix) ** 2)
            for at in range(right - left):
                light = weight * window[at] * max(plane[row, left + at], 0)
                total += light
                along_y += light * (row - y)
                along_x += light * across[at]
        if total <= 0:
            break
        step_y, step_x = OVERSHOOT * along_y / total, OVERSHOOT * along_x / total
        y, x = y + step_y - start_y, x + step_x - start_x
        back = min(1.0, max_shift_pix / max(math.hypot(y, x), 1e-9))
        y, x = start_y + back * y, start_x + back * x
        if math.hypot(step_y, step_x) < TOLERANCE_PIX:
            break
    return y, x


@compiled
def brightest_near(
    plane: Pixels, sigma_pix: float, reach_pix: float, trust: float
) -> tuple[float, float]:
    """Return y and x of the brightest peak within ``reach_pix`` of the middle, or the middle.

    ``plane`` is as for `find_centre`, and is smoothed by ``sigma_pix``. A peak at the limit must
    be about twice as bright as one in the middle, so that a neighbour rarely wins. A peak within
    two sigma of the very middle, where a catalogue puts its object, counts ``trust`` times.
    """
    height, width = plane.shape
    middle_y, middle_x = (height - 1) / 2, (width - 1) / 2
    best, place = 0.0, (middle_y, middle_x)
    if reach_pix == 0:
        return place
    half = reach_pix + 2.5 * sigma_pix + 1
    bottom, left = max(int(middle_y - half), 0), max(int(middle_x - half), 0)
    part = plane[bottom : height - bottom, left : width - left]
    smooth = _blur_down(_blur_down(part, sigma_pix).T, sigma_pix).T
    for row in range(1, smooth.shape[0] - 1):
        for column in range(1, smooth.shape[1] - 1):
            away = math.hypot(bottom + row - middle_y, left + column - middle_x) / reach_pix
            light = smooth[row, column]
            if away > 1 or trust * light <= best:
                continue
            favoured = light * math.exp(-CENTRAL_PREFERENCE * away**2)
            favoured *= trust if away * reach_pix < 2 * sigma_pix else 1
            if (
                favoured > best
                and light >= smooth[row - 1 : row + 2, column - 1 : column + 2].max()
            ):
                best, place = favoured, (float(bottom + row), float(left + column))
    return place


@compiled
def _blur_down(plane: Pixels, sigma_pix: float) -> Pixels:
    plane = np.ascontiguousarray(plane)
    blurred, reach = np.zeros_like(plane), int(2.5 * sigma_pix) + 1
    for offset in range(-reach, reach + 1):
        weight = np.float32(math.exp(-0.5 * (offset / sigma_pix) ** 2))
        for row in range(max(-offset, 0), min(len(plane) - offset, len(plane))):
            for column in range(plane.shape[1]):
                blurred[row, column] += weight * plane[row + offset, column]
    return blurred
