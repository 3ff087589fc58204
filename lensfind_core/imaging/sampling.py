"""Reading an image between its pixels, on polar and other grids."""

import numpy as np

from lensfind_core.arrays import Floats, Pixels
from lensfind_core.imaging.compiled import compiled


def polar_offsets(radii_pix: Floats, angles: int) -> tuple[Floats, Floats]:
    """Return y and x from the origin, shape (radius, angle); angles run from +x towards +y."""
    angle_rad = 2 * np.pi * np.arange(angles) / angles
    return np.outer(radii_pix, np.sin(angle_rad)), np.outer(radii_pix, np.cos(angle_rad))


def sample(pixels: Pixels, y_pix: Floats, x_pix: Floats) -> Pixels:
    """Return ``pixels`` (band, y, x) at the given places, bilinearly; outside they are zero."""
    values = np.zeros((len(pixels), y_pix.size), np.float32)
    _bilinear(np.ascontiguousarray(pixels), y_pix.ravel(), x_pix.ravel(), values)
    return values.reshape(len(pixels), *y_pix.shape)


@compiled
def _bilinear(pixels: Pixels, ys: Floats, xs: Floats, values: Pixels) -> None:
    bands, height, width = pixels.shape
    for place in range(ys.size):
        y, x = ys[place], xs[place]
        if not (-0.5 <= y <= height - 0.5 and -0.5 <= x <= width - 0.5):
            continue
        y, x = min(max(y, 0.0), height - 1.0), min(max(x, 0.0), width - 1.0)
        y0, x0 = int(y), int(x)
        y1, x1 = min(y0 + 1, height - 1), min(x0 + 1, width - 1)
        up, right = y - y0, x - x0
        for band in range(bands):
            below = (1 - right) * pixels[band, y0, x0] + right * pixels[band, y0, x1]
            above = (1 - right) * pixels[band, y1, x0] + right * pixels[band, y1, x1]
            values[band, place] = (1 - up) * below + up * above
