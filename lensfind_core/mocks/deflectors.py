"""Which galaxies could be deflectors. The rule sees only the pixels, and never a score.

Most lenses are massive ellipticals at redshifts of 0.2 to 1, which are a survey's reddest galaxies.
Spirals and nearby giants are bluer.
"""

import numpy as np

from lensfind_core.cutouts.collection import Cutout
from lensfind_core.mocks.painting import signal_of
from lensfind_core.runtime.arrays import Flags, Floats

COLOUR_RADIUS_ARCSEC = 2.0
RED_SHARE = 0.2  # in the Legacy Surveys `train` part, this parts red galaxies from nearby ones


def central_colour(cutout: Cutout | None, scale_arcsec: float) -> float:
    """Return the reddest band's flux over the bluest's, which of four or more is the second.

    It is NaN with one band or no light, and infinite if only the red band has any.
    """
    if cutout is None or len(cutout.bands) < 2:
        return np.nan
    signal, _ = signal_of(cutout)
    y, x = (np.arange(size) - (size - 1) / 2 for size in signal.shape[1:])
    fluxes = signal[:, np.hypot(y[:, None], x) * scale_arcsec <= COLOUR_RADIUS_ARCSEC].sum(axis=1)
    blue, red = float(fluxes[int(len(fluxes) > 3)]), float(fluxes[-1])
    if red <= 0 or cutout.missing_bands:
        return np.nan
    return red / blue if blue > 0 else np.inf


def could_be_deflectors(colours: Floats) -> Flags:
    """Return the reddest `RED_SHARE` of some galaxies; all of them, if none has a colour."""
    if not len(known := colours[~np.isnan(colours)]):
        return np.ones(len(colours), bool)
    return np.asarray(colours >= np.quantile(known, 1 - RED_SHARE, method="lower"))
