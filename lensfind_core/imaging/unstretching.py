"""Going between stretched pictures and something like linear light."""

import numpy as np

from lensfind_core.runtime.arrays import Pixels

# Nobody records a picture's stretch. This is an asinh of usual strength, scaled so that white is
# about a hundred times the noise of a usual picture.
_STRENGTH, _SCALE = 3.0, 10.0
NOISE_RANGE = (1.5, 4)  # to assume in that light: pictures hide their noise


def unstretched(pixels: Pixels, full_scale: float) -> Pixels:
    """Return the light of a picture (band, y, x). One that is dark on white is turned over."""
    values = np.nan_to_num(pixels) / np.float32(full_scale)
    return np.asarray(
        _SCALE * np.sinh(_STRENGTH * (1 - values if _inverted(pixels, full_scale) else values))
    )


def restretched(light: Pixels, original: Pixels, full_scale: float) -> Pixels:
    """Return the picture that has ``light``, in the manner of ``original``."""
    values = np.clip(np.arcsinh(light / _SCALE) / _STRENGTH, 0, 1)
    return np.asarray(
        np.round(full_scale * (1 - values if _inverted(original, full_scale) else values))
    )


def _inverted(pixels: Pixels, full_scale: float) -> bool:
    return bool((pixels > 0.6 * full_scale).mean() > 0.7)
