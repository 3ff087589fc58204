"""Reading an image between its pixels, on polar and other grids."""

import numpy as np

from lensfind_core.imaging.compiled import compiled
from lensfind_core.runtime.arrays import Floats, Pixels


def polar_offsets(radii_pix: Floats, angles: int) -> tuple[Floats, Floats]:
    """Return y and x from the origin, shape (radius, angle); angles run from +x towards +y."""
    angle_rad = 2 * np.pi * np.arange(angles) / angles
    return np.outer(radii_pix, np.sin(angle_rad)), np.outer(radii_pix, np.cos(angle_rad))


def sample(
    pixels: Pixels, y_pix: Floats, x_pix: Floats, origin_pix: tuple[float, float] = (0, 0)
) -> Pixels:
    """Return an image between its pixels, by bilinear interpolation.

    Parameters
    ----------
    pixels : ndarray, shape (band, y, x)
        With no NaN. Outside it the values are zero.
    y_pix, x_pix : ndarray, shape (rows, columns) or (rows, columns, k)
        The places; with k, a cell is the mean of so many samples.
    origin_pix : tuple
        The y and x from which the places are counted.

    Returns
    -------
    ndarray, shape (band, rows, columns)
    """
    rows, columns = y_pix.shape[:2]
    values = np.zeros((len(pixels), rows * columns), np.float32)
    ys, xs = (axis.reshape(rows * columns, -1) for axis in (y_pix, x_pix))
    _bilinear(
        np.ascontiguousarray(pixels), ys, xs, float(origin_pix[0]), float(origin_pix[1]), values
    )
    return values.reshape(-1, rows, columns)


@compiled
def _bilinear(
    pixels: Pixels, ys: Floats, xs: Floats, y_origin: float, x_origin: float, values: Pixels
) -> None:
    bands, height, width = pixels.shape
    flat, share = pixels.reshape(bands, -1), np.float32(1 / ys.shape[1])
    for cell in range(len(ys)):
        for place in range(ys.shape[1]):
            y, x = ys[cell, place] + y_origin, xs[cell, place] + x_origin
            if not (-0.5 <= y <= height - 0.5 and -0.5 <= x <= width - 0.5):
                continue
            y, x = min(max(y, 0.0), height - 1.0), min(max(x, 0.0), width - 1.0)
            row, column = int(y), int(x)
            up, right = np.float32(y - row), np.float32(x - column)
            # Unsigned, so that Numba does not look for negative indices.
            low, high = (
                np.uintp(row * width + column),
                np.uintp(min(row + 1, height - 1) * width + column),
            )
            step = np.uintp(column + 1 < width)
            for band in range(bands):
                below = flat[band, low] + right * (flat[band, low + step] - flat[band, low])
                above = flat[band, high] + right * (flat[band, high + step] - flat[band, high])
                values[band, cell] += share * (below + up * (above - below))
