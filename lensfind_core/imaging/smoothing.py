"""Gaussian smoothing, and filling gaps with it."""

import math

import numpy as np

from lensfind_core.runtime.arrays import Pixels


def smooth(pixels: Pixels, sigma_pix: float) -> Pixels:
    """Return ``pixels`` (..., y, x) under a Gaussian cut at 3 sigma, with edges repeated.

    This is ``scipy.ndimage.gaussian_filter``, whose import would delay the first page by 0.15 s.
    """
    reach = int(3 * sigma_pix + 0.5)
    if not reach:
        return pixels.copy()
    weights = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma_pix) ** 2).astype(np.float32)
    weights /= weights.sum()
    *_, height, width = pixels.shape
    rows, columns = (np.arange(-reach, size + reach) for size in (height, width))
    padded = pixels.take(rows, axis=-2, mode="clip").take(columns, axis=-1, mode="clip")
    flat = padded.reshape(-1)  # shifts of a flat array are contiguous, and so fast
    for stride in (1, len(columns)):
        count = flat.size - 2 * reach * stride
        total = weights[reach] * flat[reach * stride :][:count]
        for tap in range(reach):
            pair = flat[tap * stride :][:count] + flat[(2 * reach - tap) * stride :][:count]
            pair *= weights[tap]
            total += pair
        flat[:count] = total
    return padded[..., :height, :width]


def fill_gaps(signal: Pixels) -> Pixels:
    """Return ``signal`` (band, y, x), whose sky is zero, with each NaN replaced.

    A gap takes the weighted mean of the nearest good pixels; a wide one fades to the sky.
    """
    gaps = np.isnan(signal)
    if not gaps.any():
        return signal
    filled = np.where(gaps, np.float32(0), signal)
    for plane, bad in zip(filled, gaps, strict=True):
        if bad.any() and not bad.all():
            known = np.stack([plane, ~bad], dtype=np.float32)
            light, weight = smooth(known, 0.8) + np.float32(1e-2) * smooth(known, 2.5)
            plane[bad] = light[bad] / (weight[bad] + 1e-4)
    return filled


def shrink(pixels: Pixels, *, max_side_pix: int) -> Pixels:
    """Return ``pixels`` (band, y, x) averaged in square blocks until no side is too long."""
    block = math.ceil(max(pixels.shape[1:]) / max_side_pix)
    if block == 1 or block > min(pixels.shape[1:]):
        return pixels
    from skimage.measure import block_reduce

    height, width = (size - size % block for size in pixels.shape[1:])
    return np.asarray(
        block_reduce(pixels[:, :height, :width], (1, block, block), np.mean), np.float32
    )
