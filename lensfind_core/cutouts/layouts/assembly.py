"""From an object's planes to its cutout, the same for every layout."""

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np

from lensfind_core.cutouts.bands import PICTURE_BANDS, band_index, blue_to_red, numbered
from lensfind_core.cutouts.collection import Cutout
from lensfind_core.cutouts.formats.limits import check_size
from lensfind_core.cutouts.formats.planes import Plane
from lensfind_core.cutouts.layouts.alignment import aligned, reference_plane
from lensfind_core.errors import LensfindError, UnreadableError

NO_VALUE = 1e38  # some pipelines fill gaps with the largest float, and some with infinity


@dataclass(frozen=True, kw_only=True)
class Assembler:
    """Names, orders and aligns bands."""

    given_bands: tuple[str, ...] = ()  # by the user: names for unnamed planes, else a selection
    pixel_scale_arcsec: float | None = None  # by the user, for data that does not say
    bands: tuple[str, ...] = ()  # of the collection; an object that lacks one has NaN there

    def expecting(
        self, found: list[str], unnamed: int, is_picture: bool, path: object
    ) -> "Assembler":
        """Return an assembler for data with the bands ``found``, or else so many ``unnamed``."""
        given = self.given_bands
        if found and (lacking := [band for band in given if band_index(found, band) is None]):
            raise LensfindError(
                f"{path} has the bands {', '.join(blue_to_red(found))} and no {lacking[0]}; "
                "mend `bands` or leave it out."
            )
        if not found and given and unnamed and unnamed != len(given):
            raise LensfindError(
                f"{path} has {unnamed} band{'s' * (unnamed > 1)} but `bands` names {len(given)}; "
                "name each one, in the order of the file."
            )
        bands = blue_to_red(given or found or _default_names(unnamed, is_picture))
        return Assembler(given_bands=given, pixel_scale_arcsec=self.pixel_scale_arcsec, bands=bands)

    def cutout(
        self, object_id: str, planes: list[Plane], position: tuple[float, float] | None = None
    ) -> Cutout:
        """Return the cutout of ``planes``, which are used up."""
        bands, chosen = self._chosen(planes)
        present = [plane for plane in chosen if plane is not None]
        if not present:
            raise UnreadableError(f"has none of the bands {', '.join(bands)}")
        reference = reference_plane(present)
        shape = (len(bands), *reference.pixels.shape)
        check_size(shape)
        pixels = np.empty(shape, np.float32)
        for layer, plane in zip(pixels, chosen, strict=True):
            layer[:] = np.nan if plane is None else aligned(plane, reference)
        if not 0 < max(pixels.max(), -pixels.min()) < NO_VALUE:
            pixels[np.abs(pixels) >= NO_VALUE] = np.nan
            if np.isnan(pixels).all():
                raise UnreadableError("every pixel is NaN or masked")
            if not np.nan_to_num(pixels).any():
                raise UnreadableError("is blank: every pixel is zero")
        for at, corner in enumerate(
            pixels[:, 0, 0].tolist() if reference.full_scale is None else ()
        ):
            if not abs(corner) > 0 and not (abs(pixels[at]) > 0).any():
                pixels[at] = np.nan  # archives fill a band that was not observed with zeros
        position = position or reference.position_deg
        if position is None and reference.wcs:
            position = reference.wcs.to_sky(*reference.centre_pix)
        ra_deg, dec_deg = position if position and math.isfinite(sum(position)) else (None, None)
        repeats = len({str(plane.band).casefold() for plane in planes}) < len(planes)
        return Cutout(
            id=object_id,
            pixels=pixels,
            bands=bands,
            ra_deg=ra_deg,
            dec_deg=dec_deg,
            pixel_scale_arcsec=reference.pixel_scale_arcsec or self.pixel_scale_arcsec,
            wcs=reference.wcs,
            full_scale=reference.full_scale or 0.0,
            originals=[plane.pixels for plane in planes if not plane.shared]
            + [plane.stored for plane in planes if plane.stored is not None],
            remark=_left_out(planes) if repeats else "",
        )

    def by_band(self, planes: list[Plane]) -> dict[str, Plane]:
        """Return the planes that `cutout` would use, by the names that it would give them."""
        found = {band: one for band, one in zip(*self._chosen(planes), strict=True) if one}
        if len({plane.pixels.shape for plane in found.values()}) == 1:
            for plane in found.values():
                plane.pixel_scale_arcsec = plane.pixel_scale_arcsec or self.pixel_scale_arcsec
        return found

    def _chosen(self, planes: list[Plane]) -> tuple[tuple[str, ...], list[Plane | None]]:
        """Return the cutout's bands, and the first plane in each."""
        bands = self._name(planes)
        by_band = {str(plane.band).casefold(): plane for plane in reversed(planes)}
        return bands, [by_band.get(band.casefold()) for band in bands]

    def _name(self, planes: list[Plane]) -> tuple[str, ...]:
        """Give every plane a band, and return the cutout's bands."""
        own = [plane.band for plane in planes if plane.band]
        if len(own) == len(planes):
            return self.bands if self.given_bands else blue_to_red([*self.bands, *own])
        if len(self.given_bands) == len(planes):
            names = self.given_bands
        elif len(planes) == len(self.bands) == 1:
            names = self.bands
        else:  # no telling which of the collection's bands these are
            names = _default_names(len(planes), planes[0].full_scale is not None)
        for plane, name in zip(planes, names, strict=True):
            plane.band = name
        return blue_to_red(names)


def _left_out(planes: list[Plane]) -> str:
    band, count = Counter(str(plane.band) for plane in planes).most_common(1)[0]
    return f"has {count} images in {band}, and all but the first are left out"


def _default_names(count: int, is_picture: bool) -> tuple[str, ...]:
    return PICTURE_BANDS if is_picture and count == 3 else numbered(count)
