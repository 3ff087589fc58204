"""Pixels of a tile that hold no data, though no mask says so."""

import numpy as np

from lensfind_core.imaging.sky import sky_and_noise
from lensfind_core.runtime.arrays import Flags, Pixels

NO_VALUE = 1e30
FIELD_RUN_PIX, CUTOUT_RUN_PIX = 32, 16  # so many equal pixels in a line are a fill value
MOST_FILL_VALUES = 4
COUNTS_BLOCK_PIX = 16


def gaps_in(image: Pixels) -> Flags:
    """Return where a part of a field has NaN, zeros, or a wide patch of any one value.

    Where photons are counted, zero is a value, and only wide areas of it are gaps.
    """
    zero = image == 0
    gaps = ~(np.abs(image) < NO_VALUE)
    if zero.any():
        gaps |= _empty_blocks(zero | gaps) if has_true_zeros(image) else zero
    if (filled := _filled(image, FIELD_RUN_PIX)).any():
        # A binned pixel at the edge of the patch is partly fill.
        filled[1:] |= filled[:-1]
        filled[:-1] |= filled[1:]
        filled[:, 1:] |= filled[:, :-1]
        filled[:, :-1] |= filled[:, 1:]
    return np.asarray(gaps | filled)


def has_true_zeros(image: Pixels) -> bool:
    """Tell whether an image has no negative value, and zeros scattered all over its sky."""
    rows = image[::4]
    if (rows < 0).any():
        return False
    lit = rows[:, 1:] > 0
    return bool(np.count_nonzero(lit & (rows[:, :-1] == 0)) > 0.03 * np.count_nonzero(lit))


def without_fill(cutout: Pixels) -> Pixels:
    """Return a cutout with NaN for a fill value such as -999; the same array if it has none.

    A bright value counts only if it reaches a corner, since a saturated star is flat too.
    """
    edge = np.concatenate([cutout[0], cutout[-1], cutout[:, 0], cutout[:, -1]])
    if not ((edge[2:] == edge[1:-1]) & (edge[2:] == edge[:-2]) & (edge[2:] != 0)).any():
        return cutout
    filled = _filled(cutout, CUTOUT_RUN_PIX)
    if filled.all() or not filled.any():
        return cutout
    sky, noise = sky_and_noise(np.where(filled, np.float32(np.nan), cutout))
    corners = cutout[[0, 0, -1, -1], [0, -1, 0, -1]]
    filled &= (cutout < sky - 10 * noise) | (np.isin(cutout, corners) & (cutout > sky + 10 * noise))
    return np.where(filled, np.float32(np.nan), cutout) if filled.any() else cutout


def _filled(image: Pixels, run_pix: int) -> Flags:
    """Return the pixels in runs of one value other than 0, and the others with that value.

    If most with that value lie outside the runs, it is also a true one, and those are left.
    """
    filled = _in_runs(image, run_pix) | _in_runs(image.T, run_pix).T
    if filled.any():
        filled &= image != 0
        values, counts = np.unique(image[filled], return_counts=True)
        for at in np.argsort(-counts)[:MOST_FILL_VALUES]:
            same = image == values[at]
            if np.count_nonzero(same & ~filled) < min(counts[at], 0.01 * image.size):
                filled |= same
    return filled


def _in_runs(image: Pixels, run_pix: int) -> Flags:
    """Return the pixels in a row of over ``run_pix`` equal ones; that is a power of 2."""
    steps = [2**power for power in range(run_pix.bit_length() - 1)]
    starts = image[:, 1:] == image[:, :-1]
    for step in steps:
        starts = starts[:, :-step] & starts[:, step:]
    inside = np.zeros_like(image, bool)
    if starts.any():
        inside[:, : starts.shape[1]] = starts
        for step in (*steps, 1):
            inside[:, step:] |= inside[:, :-step]
    return inside


def _empty_blocks(empty: Flags) -> Flags:
    whole = empty
    for axis, size in enumerate(empty.shape):
        starts = np.arange(0, size, COUNTS_BLOCK_PIX)
        whole = np.logical_and.reduceat(whole, starts, axis).repeat(COUNTS_BLOCK_PIX, axis)
    return whole[: empty.shape[0], : empty.shape[1]]
