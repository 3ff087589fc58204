"""What the user has said about the PSF, the noise and the zero point. It overrides the files."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from lensfind_core.cutouts.bands import band_index
from lensfind_core.errors import LensfindError
from lensfind_core.runtime.arrays import AnyArray, Indices


@dataclass(frozen=True, kw_only=True, eq=False)
class Given:
    """Each has one entry for all bands, or one for each of `bands`."""

    bands: tuple[str, ...] = ()  # in the order in which the user named them
    fwhm_arcsec: tuple[float, ...] = ()
    zero_point: tuple[float, ...] = ()
    # An entry for each object, or one for all. Each entry has the shape (band or 1, y, x).
    noise: AnyArray | None = None
    psf: AnyArray | None = None

    def __post_init__(self) -> None:
        count = len(self.bands)
        for name in ("fwhm_arcsec", "zero_point"):
            if len(values := getattr(self, name)) not in (0, 1, count):
                each = f", or one for each of {', '.join(self.bands)}" if count > 1 else ""
                raise LensfindError(f"`{name}` has {len(values)} values; give one{each}.")

    def number(self, values: tuple[float, ...], band: str) -> float | None:
        """Return a band's entry of `fwhm_arcsec` or `zero_point`."""
        at = 0 if len(values) == 1 else band_index(self.bands, band)
        return values[at] if values and at is not None else None

    def image(self, images: AnyArray | None, place: int | None, band: str) -> AnyArray | None:
        """Return the entry of `noise` or `psf` for the object at a place, in one band."""
        if images is None or place is None:
            return None
        planes = images[place % len(images)]
        at = 0 if len(planes) == 1 else band_index(self.bands, band)
        return None if at is None else np.asarray(planes[at])

    def part(self, places: Indices) -> Self:
        """Return what holds for some of the objects."""
        if self.noise is None and self.psf is None:
            return self
        noise, psf = (a if a is None or len(a) == 1 else a[places] for a in (self.noise, self.psf))
        return replace(self, noise=noise, psf=psf)


def by_object_and_band(
    name: str, values: AnyArray, count: int, bands: int, sides: tuple[int, ...] | None
) -> AnyArray:
    """Return the user's ``noise`` or ``psf`` in the form that `Given` has, or refuse it.

    ``sides`` are those of the cutouts if the values are a noise, which may be plain numbers.
    """
    if values.dtype == object:  # a list, whose images may differ in size
        if len({image.shape for image in values}) == 1:
            return by_object_and_band(name, np.array([*values]), count, bands, sides)
        if len(values) == count:
            entries = np.empty(count, object)
            for at, image in enumerate(values):
                entries[at] = by_object_and_band(name, image, 1, bands, None)[0]
            return entries
        if len(values) == bands and sides is None and all(one.ndim == 2 for one in values):
            entries = np.empty((1, bands), object)
            for at, image in enumerate(values):
                entries[0, at] = image
            return entries
    elif values.dtype.kind in "iuf":
        shaped = np.ma.filled(values.astype(np.float32), np.nan) if np.ma.isMA(values) else values
        if shaped.ndim > 2 and shaped.shape[-1] == bands < min(shaped.shape[-3:-1]) > 3:
            shaped = np.moveaxis(shaped, -1, -3)
        if sides and shaped.shape[-2:] != sides:
            shaped = shaped[..., None, None]
        fitting = {(): (1, 1), (1,): (1, 1), (count,): (count, 1), (bands,): (1, bands)}
        fitting |= {(n, b): (n, b) for n in (1, count) for b in (1, bands)}
        is_image = sides or (shaped.ndim > 1 and min(shaped.shape[-2:]) > 2)
        if is_image and shaped.shape[:-2] in fitting:
            return shaped.reshape(*fitting[shaped.shape[:-2]], *shaped.shape[-2:])
    image = (
        f"a number or an image of {sides[0]} × {sides[1]} pixels" if sides else "a kernel (y, x)"
    )
    raise LensfindError(
        f"`{name}` has the shape {values.shape}; give {image}: one for all, one for each of the "
        f"{bands} bands, or one for each of the {count:,} objects and each band."
    )
