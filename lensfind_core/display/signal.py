"""The light that the views start from."""

from collections.abc import Sequence

import numpy as np

from lensfind_core.cutouts.collection import Cutout
from lensfind_core.display.palette import palette_of
from lensfind_core.display.picture import Stretch
from lensfind_core.display.planes import shown_places, smoothing_pix
from lensfind_core.imaging.registration import registered
from lensfind_core.imaging.smoothing import smooth
from lensfind_core.runtime.arrays import Pixels


def shown_signal(
    cutout: Cutout, stretch: Stretch, places: Sequence[int] = (), finer: float = 1
) -> tuple[Pixels, Pixels]:
    """Return the shown bands, or those at ``places``: linear, smoothed and registered, with no sky.

    With them comes their noise before the smoothing, which is ``finer`` times the usual.
    """
    signal, noise = palette_of(cutout).light(cutout, places or shown_places(cutout, stretch))
    signal = np.ascontiguousarray(smooth(signal, smoothing_pix(cutout, stretch) / finer))
    return registered(signal, noise), noise
