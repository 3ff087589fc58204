"""Point spread functions as kernels. Each has odd sides and a sum of 1."""

import math
from collections.abc import Sequence

import numpy as np

from lensfind_core.runtime.arrays import Floats

MOFFAT_BETA = 3.0


def moffat(fwhm_pix: float) -> Floats:
    """Return the kernel of a usual PSF of that width, averaged over each pixel."""
    side = 2 * math.ceil(min(4 * fwhm_pix, 100)) + 1
    fine = (np.arange(3 * side) - (3 * side - 1) / 2) / 3
    core = fwhm_pix**2 / (4 * (2 ** (1 / MOFFAT_BETA) - 1))
    kernel = (1 + (fine**2 + fine[:, None] ** 2) / core) ** -MOFFAT_BETA
    return np.asarray(kernel.reshape(side, 3, side, 3).sum(axis=(1, 3)) / kernel.sum())


def rebinned(kernel: Floats, factor: float) -> Floats:
    """Return any kernel on pixels ``factor`` times as wide, about the middle of its array."""

    def shares(size: int) -> Floats:
        half = max(round((size / factor - 1) / 2), 1)
        edges = (np.arange(-half, half + 2) - 0.5) * factor + size / 2
        return np.asarray(np.diff(np.clip(edges[:, None] - np.arange(size), 0, 1), axis=0))

    coarse = shares(kernel.shape[0]) @ kernel @ shares(kernel.shape[1]).T
    return np.asarray(coarse / coarse.sum())


def fwhm_of_kernel(kernel: Floats) -> float:
    """Return the diameter in pixels of a disc with the area that is above half the peak.

    The kernel is interpolated with sinc functions, to an eighth of a pixel.
    """
    reach = 2 + math.sqrt(np.count_nonzero(kernel > 0.3 * kernel.max()))
    steps = np.arange(-reach, reach, 1 / 8)
    peak = np.unravel_index(kernel.argmax(), kernel.shape)
    down, across = (
        np.sinc((at + steps)[:, None] - np.arange(size))
        for at, size in zip(peak, kernel.shape, strict=True)
    )
    fine = down @ kernel @ across.T
    return 2 * math.sqrt(np.count_nonzero(fine > fine.max() / 2) / math.pi) / 8


def stacked(kernels: Sequence[Floats]) -> Floats:
    """Return kernels as one array (kernel, y, x), the smaller ones padded with zeros."""
    sides = np.max([kernel.shape for kernel in kernels], axis=0)
    pads = ((sides - kernel.shape) // 2 for kernel in kernels)
    return np.array([np.pad(k, pad[:, None]) for k, pad in zip(kernels, pads, strict=True)])
