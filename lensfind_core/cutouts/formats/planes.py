"""One band of one object, as every kind of file hands it over."""

from dataclasses import dataclass

import numpy as np

from lensfind_core.cutouts.wcs import Wcs
from lensfind_core.runtime.arrays import AnyArray, Pixels


@dataclass(slots=True)
class Plane:
    """An image, shape (y, x), with whatever its file says about it."""

    pixels: Pixels
    band: str | None = None
    wcs: Wcs | None = None
    pixel_scale_arcsec: float | None = None
    full_scale: float | None = None
    position_deg: tuple[float, float] | None = None  # of the centre, where there is no WCS
    stored: Pixels | None = None  # the file's own values, where they are not yet the flux
    shared: bool = False  # other objects may have the same pixels, so they identify none

    @property
    def centre_pix(self) -> tuple[float, float]:
        """The x and y of the true centre."""
        height, width = self.pixels.shape
        return (width - 1) / 2, (height - 1) / 2


def as_pixels(values: AnyArray) -> Pixels:
    """Return ``values`` as native float32; those too large for it become infinite."""
    if values.dtype == np.float32:
        return values
    with np.errstate(over="ignore", invalid="ignore"):
        return np.asarray(values, np.float32)
