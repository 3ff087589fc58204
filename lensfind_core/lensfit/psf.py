"""Convolution with the PSF, as a few products of matrices."""

import math
from collections.abc import Sequence

import numpy as np

from lensfind_core.lensfit.clumps import BEAM_PIX
from lensfind_core.runtime.arrays import Floats, Pixels

FWHM_SIGMAS = 2.3548
MOST_TERMS, LEAST_TERM = 3, 0.012  # of a kernel's singular values, against the first


def effective_fwhm_pix(kernel: Floats) -> float:
    """Return the FWHM in pixels of the Moffat profile with the same effective area of its core."""
    core = np.maximum(kernel - 0.1 * kernel.max(), 0)
    return float(1.29 * core.sum() / math.sqrt(math.pi * (core**2).sum()))


def before_pixels(kernel: Floats) -> Floats:
    """Return a kernel for light that is averaged over each pixel already, as that blurs it too."""
    return _deconvolved(kernel, np.array([1, 22, 1]) / 24)


class Blur:
    """Each band's kernel as a few separable terms, less the beam with which clumps are drawn."""

    def __init__(self, kernels: Sequence[Floats]) -> None:
        self._terms = []
        for kernel in kernels:
            sharper = _deconvolved(kernel, np.exp(-0.5 * (np.arange(-2, 3) / BEAM_PIX) ** 2))
            left, values, right = np.linalg.svd(sharper, full_matrices=False)
            self._terms.append((left.T * values[:, None], right, values / values[0]))
        needed = max(int((values > LEAST_TERM).sum()) for *_, values in self._terms)
        self._count = min(needed, MOST_TERMS)
        self._matrices: dict[tuple[int, int], tuple[Pixels, Pixels]] = {}

    def __call__(self, images: Pixels) -> Pixels:
        """Return images (band or 1, any, y, x) as each band sees them."""
        bands, count, height, width = images.shape
        if (height, width) not in self._matrices:
            self._matrices[height, width] = self._products(height, width)
        down, across = self._matrices[height, width]
        rows = images.reshape(bands, count * height, width) @ across
        return down @ rows.reshape(len(across), count, -1, width)

    def _products(self, height: int, width: int) -> tuple[Pixels, Pixels]:
        downs, acrosses = [], []
        for down, across, _ in self._terms:
            down, across = down[: self._count], across[: self._count]
            down = down / (down.sum(axis=1) @ across.sum(axis=1))
            downs.append(_convolving(down, height).transpose(1, 2, 0).reshape(1, height, -1))
            acrosses.append(_convolving(across, width).transpose(2, 0, 1).reshape(width, -1))
        return np.array(downs, np.float32), np.array(acrosses, np.float32)


def _convolving(taps: Floats, size: int) -> Floats:
    """Return the matrices (term, to, from) that convolve with each row of ``taps``."""
    padded = np.zeros((len(taps), taps.shape[1] + 2 * size))
    padded[:, size:-size] = np.where(np.abs(taps) > 1e-9, taps, 0)  # no slow, denormal products
    return padded[:, np.subtract.outer(np.arange(size), np.arange(size)) + padded.shape[1] // 2]


def _deconvolved(kernel: Floats, taps: Floats) -> Floats:
    """Return what gives ``kernel`` when it is convolved with ``taps`` along both axes."""
    down, across = (_convolving(taps[None] / taps.sum(), size)[0] for size in kernel.shape)
    return np.asarray(np.linalg.solve(across, np.linalg.solve(down, kernel).T).T)
