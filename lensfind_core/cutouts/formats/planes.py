"""One band of one object, as every kind of file hands it over."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from lensfind_core.cutouts.formats.cards import is_surface_brightness
from lensfind_core.cutouts.wcs import Wcs
from lensfind_core.runtime.arrays import AnyArray, Pixels


@dataclass(slots=True)
class Place:
    """Where in its file a plane lies, so that its noise and its PSF can be found."""

    image: Any  # a `FitsImage` or an `ArrayFile`
    index: tuple[int, ...] = ()  # along the axes of objects and bands
    corner: tuple[int, int] = (0, 0)  # x and y of its first pixel
    bands_last: bool = False

    @property
    def counts(self) -> tuple[int, ...]:
        """The lengths of the axes of `index`."""
        shape = tuple(self.image.shape)
        return (*shape[:-3], shape[-1]) if self.bands_last else shape[:-2]

    @property
    def sides(self) -> tuple[int, ...]:
        """The height and width of the whole image."""
        return tuple(self.image.shape[-3:-1] if self.bands_last else self.image.shape[-2:])


@dataclass(slots=True)
class Plane:
    """An image, shape (y, x), with whatever its file says about it."""

    pixels: Pixels
    band: str | None = None
    wcs: Wcs | None = None
    pixel_scale_arcsec: float | None = None
    full_scale: float | None = None
    position_deg: tuple[float, float] | None = None  # of the centre, where there is no WCS
    stored: Pixels | None = None  # the file's own values, before they were masked or made linear
    shared: bool = False  # other objects may have the same pixels, so they identify none
    unit: str = ""  # as the file names it
    place: Place | None = None

    @property
    def is_surface_brightness(self) -> bool:
        """Whether its values are per solid angle, and so the same on pixels of any size."""
        return is_surface_brightness(self.unit)

    @property
    def centre_pix(self) -> tuple[float, float]:
        """The x and y of the true centre."""
        height, width = self.pixels.shape
        return (width - 1) / 2, (height - 1) / 2


def padded_section(image: Pixels, y: int, x: int, shape: tuple[int, ...]) -> Pixels:
    """Return the part of ``image`` that starts at ``y``, ``x``, with NaN beyond its edges."""
    part = image[max(y, 0) : max(y + shape[0], 0), max(x, 0) : max(x + shape[1], 0)]
    if part.shape == shape:
        return part
    whole = np.full(shape, np.nan, np.float32)
    whole[max(-y, 0) :, max(-x, 0) :][: part.shape[0], : part.shape[1]] = part
    return whole


def as_pixels(values: AnyArray) -> Pixels:
    """Return ``values`` as native float32; those too large for it become infinite."""
    if values.dtype == np.float32:
        return values
    with np.errstate(over="ignore", invalid="ignore"):
        return np.asarray(values, np.float32)
