"""A PSF that is given for each cell of a grid, as in Rubin's coadds from DP2 on."""

import json
from typing import Any

import numpy as np

from lensfind_core.cutouts.formats.fitsfile import FitsFile, FitsImage
from lensfind_core.runtime.arrays import Pixels


def psf_of_cell(
    cells: FitsImage, file: FitsFile, x: float, y: float, sides: tuple[int, ...]
) -> Pixels | None:
    """Return the PSF at a pixel of an image, or that of the nearest cell which has one.

    ``cells`` has the shape (cell's y, cell's x, y, x). The extension JSON says where the image and
    the cells start on the tract. Without it, the cells are taken to cover the image's ``sides``.
    """
    counts = np.array(cells.shape[:2])
    if text := file.bytes_in("JSON"):
        try:
            tree = json.loads(text)
            bounds = tree["psf"]["bounds"]
            start = [bounds["bbox"][axis]["start"] for axis in "yx"]
            offset = np.subtract(_y_and_x(tree["image"]["yx0"]), start)
            size = np.array(_y_and_x(bounds["grid"]["cell_shape"]))
        except (KeyError, TypeError):
            return None
    else:
        offset, size = np.zeros(2), sides / counts
    place = (offset + np.array([y, x]) + 0.5) / size - 0.5
    grid = np.indices(cells.shape[:2]).reshape(2, -1).T
    for row, column in grid[
        np.argsort(np.square(grid - place).sum(axis=1), kind="stable")
    ].tolist():
        kernel = cells[slice(row, row + 1), slice(column, column + 1)][0, 0]
        if np.nansum(kernel) > 0:
            return np.asarray(kernel)
    return None


def _y_and_x(pair: Any) -> list[float]:
    return [pair["y"], pair["x"]] if isinstance(pair, dict) else list(pair)
