"""The centre of the galaxy in the middle of a cutout."""

import math

import numpy as np

from lensfind_core.arrays import Pixels
from lensfind_core.imaging.compiled import compiled


@compiled
def find_centre(plane: Pixels, sigma_pix: float, max_shift_pix: float) -> tuple[float, float]:
    """Return y and x of the peak that is reached by climbing from the middle of ``plane``.

    ``plane`` has shape (y, x), no sky and no NaN. Each step goes to the centroid under a Gaussian
    window. The climb ends ``max_shift_pix`` from the middle, so no neighbour can take it away.
    """
    height, width = plane.shape
    middle_y, middle_x = (height - 1) / 2, (width - 1) / 2
    y, x, reach = middle_y, middle_x, 3.5 * sigma_pix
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
        step_y, step_x = 1.8 * along_y / total, 1.8 * along_x / total  # a plain step falls short
        y, x = y + step_y - middle_y, x + step_x - middle_x
        back = min(1.0, max_shift_pix / max(math.hypot(y, x), 1e-9))
        y, x = middle_y + back * y, middle_x + back * x
        if math.hypot(step_y, step_x) < 0.003:
            break
    return y, x
