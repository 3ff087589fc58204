"""The colour scaling of bigeye: Hartley et al. (2017), section 3.2."""

import numpy as np

from lensfind_core.cutouts.collection import Cutout
from lensfind_core.display.picture import Picture, Stretch, as_picture, finished
from lensfind_core.display.planes import MAX_SIDE_PIX, shown_places
from lensfind_core.display.signal import shown_signal
from lensfind_core.imaging.smoothing import shrink
from lensfind_core.runtime.arrays import Pixels


def burnout_levels(signal: Pixels, noise: Pixels, stretch: Stretch) -> Pixels:
    """Return each band's burnout: a percentile of the inner ninth, or the floor if that is higher.

    ``signal`` has shape (band, y, x), no sky and no NaN; ``noise`` has shape (band,).
    """
    _, height, width = signal.shape
    inner = signal[:, height // 3 : height - height // 3, width // 3 : width - width // 3]
    ordered = np.sort(inner.reshape(len(signal), -1))
    level = ordered[:, round(stretch.percentile / 100 * (ordered.shape[1] - 1))]
    levels: Pixels = np.maximum(level, np.float32(stretch.floor_sigma) * noise)
    return np.full_like(levels, levels.max()) if stretch.true_colours else levels


def bigeye(cutout: Cutout, stretch: Stretch) -> Picture:
    """Return the picture of Hartley et al. (2017), section 3.2: ``255 sqrt(signal / burnout)``.

    The paper scales from zero, since its data had no sky; we subtract the sky. The smoothing and the
    separate burnout of each band come from the authors' program. We also register the bands, and fade
    the colour of the sky.

    Parameters
    ----------
    cutout : Cutout
        In any unit. NaNs are filled from their surroundings, and pictures are shown as they are.
    stretch : Stretch

    Returns
    -------
    Picture
        Of shape (y, x, 3), or (y, x, 1) for one band, with the top row first.
    """
    if cutout.is_picture:
        pixels = shrink(cutout.pixels[shown_places(cutout, stretch)], max_side_pix=MAX_SIDE_PIX)
        return as_picture(np.nan_to_num(pixels) * np.float32(255.5 / cutout.full_scale))
    signal, noise = shown_signal(cutout, stretch)
    return square_root(signal, noise, burnout_levels(signal, noise, stretch), stretch)


def square_root(signal: Pixels, noise: Pixels, levels: Pixels, stretch: Stretch) -> Picture:
    """Return the picture of ``signal`` (band, y, x) that burns out at each band's level."""
    shown = 255 * np.sqrt(np.maximum(signal / levels[:, None, None], 0))
    return finished(shown, signal / noise[:, None, None], stretch)
