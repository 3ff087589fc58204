"""Going between stretched pictures and something like linear light."""

import numpy as np

from lensfind_core.imaging.stretches import brightness, is_dark_on_white
from lensfind_core.runtime.arrays import Pixels

# Nobody records a picture's stretch. This is an asinh of usual strength, scaled so that white is
# about a hundred times the noise of a usual picture.
_STRENGTH, _SCALE = 3.0, 10.0
NOISE_RANGE = (1.5, 4)  # to assume in that light: pictures hide their noise


def unstretched(pixels: Pixels, full_scale: float) -> Pixels:
    """Return the light of a picture (band, y, x). One that is dark on white is turned over."""
    return np.asarray(_SCALE * np.sinh(_STRENGTH * brightness(pixels, full_scale)))


def restretched(light: Pixels, original: Pixels, full_scale: float) -> Pixels:
    """Return the picture that has ``light``, in the manner of ``original``."""
    values = np.clip(np.arcsinh(light / _SCALE) / _STRENGTH, 0, 1)
    return np.asarray(
        np.round(full_scale * (1 - values if is_dark_on_white(original / full_scale) else values))
    )
