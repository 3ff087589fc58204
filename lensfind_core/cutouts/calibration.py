"""What comes with a cutout's pixels: its noise, its PSF, its zero point and its unit.

``cutout.noise``, ``cutout.psf`` and ``cutout.zero_point`` are plain arrays with the bands first.
``cutout.calibration`` has the same with their origins, as a `Fact` for each band::

    psf = cutout.calibration.psfs[0]
    psf.value.kernel, psf.value.fwhm_pix  # on the cutout's pixels; odd sides and a sum of 1
    psf.origin is Origin.ESTIMATE  # or USER, or DATA
    psf.where  # "the data (extension PSF)"

Each is taken from the first of these that has it:

1. The user: ``cutouts.given``, which `Source.open` sets from `Source.fwhm_arcsec` and
   `Source.zero_point`, and `open_cutouts` from its arrays.
2. The data: see `formats.maps`. A PSF counts before a width in a header.
3. An estimate. The noise is that of the sky. The PSF is a Moffat profile with the width that
   `estimation.estimated_fwhms_pix` finds for the whole collection; call that before sending parts
   to other processes, so that they all use one. A zero point is never estimated.

Nothing is read until it is asked for, and then once for each cutout. The files are found through
``cutout.collection``, so a cutout without one has only estimates. Results that depend on any of
this are kept under `Source.calibrated_reading`.
"""

import math
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lensfind_core.cutouts.collection import Cutout
from lensfind_core.cutouts.estimation import estimated_fwhms_pix, fwhms_from, scale_or_usual
from lensfind_core.cutouts.formats import maps
from lensfind_core.cutouts.formats.facts import Fact, Origin
from lensfind_core.cutouts.formats.planes import Plane
from lensfind_core.cutouts.given import Given
from lensfind_core.cutouts.layouts.alignment import aligned, reference_plane
from lensfind_core.cutouts.psf import fwhm_of_kernel, moffat, rebinned
from lensfind_core.errors import UnreadableError
from lensfind_core.imaging.sky import sky_and_noise
from lensfind_core.runtime.arrays import AnyArray, Floats, Pixels


class Psf(NamedTuple):
    """A point spread function on a cutout's pixels."""

    kernel: Floats
    fwhm_pix: float
    from_width: bool  # only its width is known, and the kernel is a Moffat profile


class Calibration:
    """The calibration of one cutout. Each list has an entry for each of its bands."""

    def __init__(self, cutout: Cutout) -> None:
        self._cutout = replace(cutout)  # a copy, so that the two do not keep each other alive
        collection = cutout.collection
        self._given = Given() if collection is None else collection.given
        self._place = None if collection is None else collection.place(cutout.id)

    @cached_property
    def noise_maps(self) -> list[Fact[Pixels]]:
        """The standard deviation of each pixel, shape (y, x), in the cutout's units.

        It is NaN at a bad pixel, and where the data's map has no weight. A map is taken at its
        word, though some surveys' weights are only relative.
        """
        planes, facts = self._planes(), []
        for band, pixels in zip(self._cutout.bands, self._cutout.pixels, strict=True):
            fact = self._stated_noise(band, planes, pixels.shape) or Fact(
                np.array(sky_and_noise(pixels)[1]), Origin.ESTIMATE, "the sky"
            )
            noise = np.where(np.isnan(pixels) | ~(fact.value > 0), np.nan, fact.value)
            facts.append(Fact(noise.astype(np.float32), fact.origin, fact.detail))
        return facts

    @cached_property
    def psfs(self) -> list[Fact[Psf]]:
        """The PSF at the object's position."""
        return [
            stated or self._estimated_psf(band)
            for band, stated in zip(self._cutout.bands, self.stated_psfs, strict=True)
        ]

    @cached_property
    def stated_psfs(self) -> list[Fact[Psf] | None]:
        """Those of `psfs` that need no estimate, which would read more objects."""
        planes = self._planes()
        return [
            self._given_psf(band) or (self._own_psf(planes[band]) if band in planes else None)
            for band in self._cutout.bands
        ]

    @cached_property
    def zero_points(self) -> list[Fact[float] | None]:
        """The AB magnitude of a sum of 1 over the cutout's pixels, where it is known."""
        planes, facts = self._planes(), []
        for band in self._cutout.bands:
            plane, given = planes.get(band), self._given.number(self._given.zero_point, band)
            fact = Fact(given, Origin.USER) if given is not None else None
            if (
                plane
                and (fact := fact or maps.zero_point_of(plane))
                and plane.is_surface_brightness
            ):
                fact = fact._replace(value=fact.value + 5 * math.log10(self._zoom(plane)))
            facts.append(fact)
        return facts

    @cached_property
    def units(self) -> list[str]:
        """The unit of the pixels as the file names it, or the empty string."""
        planes = self._planes()
        return [planes[band].unit if band in planes else "" for band in self._cutout.bands]

    def _planes(self) -> dict[str, Plane]:
        """Read the object's planes again. They are not kept, since they hold its files open."""
        cutout = self._cutout
        if cutout.collection is None or self._place is None:
            return {}
        try:
            return cutout.collection.planes(cutout.id)
        except UnreadableError:
            return {}

    def _zoom(self, plane: Plane) -> float:
        """Return the side of a plane's pixels, in the cutout's pixels."""
        own, scale = plane.pixel_scale_arcsec, self._cutout.pixel_scale_arcsec
        return own / scale if own and scale else 1.0

    def _stated_noise(
        self, band: str, planes: dict[str, Plane], shape: tuple[int, ...]
    ) -> Fact[AnyArray] | None:
        given = self._given.image(self._given.noise, self._place, band)
        if given is not None and given.shape in (shape, (1, 1)):
            return Fact(given, Origin.USER)
        if band not in planes or not (found := maps.noise_of(planes[band])):
            return None
        noise = aligned(
            replace(planes[band], pixels=found.value), reference_plane([*planes.values()])
        )
        # Some services send a map that is empty.
        return found._replace(value=noise) if noise.shape == shape and (noise > 0).any() else None

    def _given_psf(self, band: str) -> Fact[Psf] | None:
        if fwhm_arcsec := self._given.number(self._given.fwhm_arcsec, band):
            return Fact(_of_width(fwhm_arcsec / scale_or_usual(self._cutout)), Origin.USER)
        kernel = self._given.image(self._given.psf, self._place, band)
        if kernel is None or not np.nansum(kernel) > 0:
            return None
        return Fact(_of_kernel(np.nan_to_num(kernel), 1), Origin.USER)

    def _own_psf(self, plane: Plane) -> Fact[Psf] | None:
        if found := maps.psf_of(plane):
            kernel, step = found.value
            return Fact(_of_kernel(kernel, step * self._zoom(plane)), detail=found.detail)
        if width := maps.fwhm_of(plane):
            return Fact(_of_width(width.value * self._zoom(plane)), detail=width.detail)
        return None

    def _estimated_psf(self, band: str) -> Fact[Psf]:
        cutout = self._cutout
        known = {} if cutout.collection is None else estimated_fwhms_pix(cutout.collection)
        width = known.get(band) or fwhms_from([None] * len(cutout.bands), cutout)[band]
        return Fact(_of_width(width.value), width.origin, width.detail)


def _of_width(fwhm_pix: float) -> Psf:
    return Psf(moffat(fwhm_pix), fwhm_pix, from_width=True)


def _of_kernel(kernel: AnyArray, step: float) -> Psf:
    """Return a PSF whose own pixels are ``step`` of the cutout's wide."""
    own = kernel.astype(np.float64)
    return Psf(rebinned(own, 1 / step), fwhm_of_kernel(own) * step, from_width=False)
