"""The noise, the PSF and the zero point that a file gives for a plane, read when asked for.

They are found in the image's own file, as extensions or arrays, and in the files beside it. What
cannot be read, or does not fit the image, is left out.
"""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from lensfind_core.cutouts.bands import band_in
from lensfind_core.cutouts.formats.arrayfiles import ArrayFile
from lensfind_core.cutouts.formats.cards import fwhm_in, zero_point_in
from lensfind_core.cutouts.formats.containers import DAMAGE, kind_of, open_array
from lensfind_core.cutouts.formats.facts import Fact
from lensfind_core.cutouts.formats.fitsbands import sky_images
from lensfind_core.cutouts.formats.fitsfile import FitsFile, FitsImage
from lensfind_core.cutouts.formats.header import Header
from lensfind_core.cutouts.formats.naming import LAYOUTS
from lensfind_core.cutouts.formats.planes import Place, Plane, as_pixels, padded_section
from lensfind_core.cutouts.formats.psf_cells import psf_of_cell
from lensfind_core.cutouts.formats.sidecars import (
    FWHM,
    NOISE_POWERS,
    PSF,
    ZERO_POINT,
    named_kind,
    sidecars_of,
)
from lensfind_core.cutouts.wcs import read_wcs
from lensfind_core.errors import UnreadableError
from lensfind_core.runtime.arrays import AnyArray, Pixels

MOST_PSF_PIX = 1024
PSF_STEPS = (0.02, 20)  # a PSF's pixel over the image's; beyond these, its WCS is a dummy
NO_DATA_NOISE = 1e15  # Euclid marks pixels with no data by such a noise
_UNREADABLE = (UnreadableError, *DAMAGE)


class FoundMap(NamedTuple):
    """An extension or an array that goes with an image."""

    kind: str
    values: Any  # has a shape, and is read by indexing
    detail: str
    file: FitsFile | ArrayFile | None = None  # which stays open as long as this is kept


class SampledPsf(NamedTuple):
    """A PSF as its file has it."""

    kernel: Pixels
    step: float  # the side of its pixels, in the plane's pixels


def noise_of(plane: Plane) -> Fact[Pixels] | None:
    """Return the standard deviation of each pixel; NaN where the map says that there is no data."""
    for found in _maps(plane, *NOISE_POWERS):
        with suppress(*_UNREADABLE):
            if (values := _map_values(found, plane)) is not None:
                noise = _as_noise(values, NOISE_POWERS[found.kind])
                return Fact(np.broadcast_to(noise, plane.pixels.shape), detail=found.detail)
    return None


def psf_of(plane: Plane) -> Fact[SampledPsf] | None:
    """Return the PSF at the middle of a plane."""
    for found in _maps(plane, PSF):
        with suppress(*_UNREADABLE):
            if (kernel := _kernel(found, plane)) is not None:
                kernel = np.nan_to_num(as_pixels(kernel), posinf=0, neginf=0)
                if kernel.sum() > 0:
                    return Fact(SampledPsf(kernel, _psf_step(found, plane)), detail=found.detail)
    return None


def fwhm_of(plane: Plane) -> Fact[float] | None:
    """Return the width of the PSF in the plane's pixels, for data that states only that."""
    if (stated := _number(plane, FWHM)) and stated.value > 0 and plane.pixel_scale_arcsec:
        return stated._replace(value=stated.value / plane.pixel_scale_arcsec)
    return fwhm_in(_headers(plane), plane.pixel_scale_arcsec)


def zero_point_of(plane: Plane) -> Fact[float] | None:
    """Return the AB magnitude of a pixel whose value is 1."""
    stated = zero_point_in(_headers(plane), plane.unit, plane.band, plane.pixel_scale_arcsec)
    return stated or (None if _headers(plane) else _number(plane, ZERO_POINT))


def entry_of(values: Any, axes: int, index: tuple[int, ...], counts: tuple[int, ...]) -> Any:
    """Return one plane's part of an array, which has ``axes`` axes; None if the array does not fit.

    The plane is at ``index`` among ``counts``, such as (objects, bands). The array may hold one entry
    for each plane, for each band, for each object, or for all.
    """
    at = matching_index(values.shape[: len(values.shape) - axes], index, counts)
    if at is None:
        return None
    if not at:
        return np.asarray(values[(slice(None),) * axes])
    return np.asarray(values[slice(at[0], at[0] + 1),])[(0, *at[1:])]


def matching_index(
    leading: tuple[int, ...], index: tuple[int, ...], counts: tuple[int, ...]
) -> tuple[int, ...] | None:
    """Return the index into an array's ``leading`` axes; see `entry_of`."""
    if math.prod(leading) == 1:
        return (0,) * len(leading)
    for axes in (slice(-len(leading), None), slice(len(leading))):
        if len(leading) <= len(counts) and all(
            size in (1, count) for size, count in zip(leading, counts[axes], strict=True)
        ):
            return tuple(at % size for at, size in zip(index[axes], leading, strict=True))
    return None


def _as_noise(values: Pixels, power: float) -> Pixels:
    noise = np.array(values)
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        if power < 0:
            np.reciprocal(noise, out=noise)
        if power != 1:
            np.sqrt(noise, out=noise)
    if not 0 < noise.min() <= noise.max() < NO_DATA_NOISE:
        noise[~((noise > 0) & (noise < NO_DATA_NOISE))] = np.nan
    return noise


def _headers(plane: Plane) -> list[Header]:
    image = plane.place.image if plane.place else None
    return [image.header, image.primary] if isinstance(image, FitsImage) else []


def _number(plane: Plane, kind: str) -> Fact[float] | None:
    for found in _maps(plane, kind):
        assert plane.place is not None
        with suppress(*_UNREADABLE):
            value = entry_of(found.values, 0, plane.place.index, plane.place.counts)
            if value is not None and np.isfinite(value):
                return Fact(float(value), detail=found.detail)
    return None


def _map_values(found: FoundMap, plane: Plane) -> Pixels | None:
    """Return a map's values for the pixels of a plane, or its one value for all of them."""
    place, values = plane.place, found.values
    assert place is not None
    if place.bands_last and values.shape == place.image.shape:
        layers = entry_of(values, 3, place.index[:-1], place.counts[:-1])
        return as_pixels(layers[..., place.index[-1]])
    is_image = tuple(values.shape[-2:]) == place.sides
    if not isinstance(values, FitsImage):
        if not (is_image or found.kind in LAYOUTS["arrays"]["noise_levels"]):
            return None
        if (entry := entry_of(values, 2 * is_image, place.index, place.counts)) is None:
            return None
        own = as_pixels(np.asarray(entry))
        return (
            padded_section(own, place.corner[1], place.corner[0], plane.pixels.shape)
            if is_image
            else own
        )
    at = matching_index(values.shape[:-2], place.index, place.counts)
    if at is None or not is_image:
        return None
    return values.linear(values.section(at, place.corner, plane.pixels.shape))


def _kernel(found: FoundMap, plane: Plane) -> AnyArray | None:
    place, shape = plane.place, found.values.shape
    assert place is not None
    if len(shape) < 2:
        return None
    if place.bands_last and len(shape) > 2 and shape[-1] == place.counts[-1] < shape[-3]:
        kernels = entry_of(found.values, 3, place.index[:-1], place.counts[:-1])
        return None if kernels is None else np.asarray(kernels[..., place.index[-1]])
    if not 2 < min(shape[-2:]) <= max(shape[-2:]) <= MOST_PSF_PIX:
        return None
    if len(shape) == 4 and not place.counts and isinstance(found.file, FitsFile):
        x, y = np.add(place.corner, plane.centre_pix)
        return psf_of_cell(found.values, found.file, x, y, place.sides)
    kernel: AnyArray | None = entry_of(found.values, 2, place.index, place.counts)
    return kernel


def _psf_step(found: FoundMap, plane: Plane) -> float:
    """Return the side of a PSF's pixels in the plane's, from its scale or else its oversampling."""
    names = LAYOUTS["psf"]
    if not isinstance(found.values, FitsImage):
        arrays = found.file.arrays if isinstance(found.file, ArrayFile) else {}
        factors = (arrays[name][()] for name in names["oversampling_arrays"] if name in arrays)
        return 1 / (float(np.max(next(factors, 1))) or 1)
    header = found.values.header

    def first(cards: str) -> float | None:
        return next(filter(None, map(header.number, names[cards])), None)

    scale = first("scale_cards") or ((wcs := read_wcs(header)) and wcs.pixel_scale_arcsec)
    step = scale / plane.pixel_scale_arcsec if scale and plane.pixel_scale_arcsec else 1.0
    if abs(step - 1) > 0.01 and PSF_STEPS[0] < step < PSF_STEPS[1]:
        return step
    # A scale that is the image's may have been copied with its header.
    return abs((first("step_cards") or 1) / (first("oversampling_cards") or 1))


def _maps(plane: Plane, *kinds: str) -> list[FoundMap]:
    """Return the maps of some kinds. Those of a tile or a stack are looked for only once."""
    if plane.place is None:
        return []
    image = plane.place.image
    if (key := (plane.band, kinds)) not in image.maps:
        inside = sorted(
            _inside(plane.place, plane.band, kinds), key=lambda one: kinds.index(one.kind)
        )
        image.maps[key] = [*inside, *_beside(plane.place, plane.band, kinds)]
    found: list[FoundMap] = image.maps[key]
    return found


def _inside(place: Place, band: str | None, kinds: tuple[str, ...]) -> Iterator[FoundMap]:
    image = place.image
    if isinstance(image, ArrayFile):
        # A copy without `maps`, so that the file does not come to refer to itself.
        yield from _arrays(
            ArrayFile(image.shape, image.read, arrays=image.arrays), band, kinds, "array "
        )
    elif not image.alone:
        with suppress(*_UNREADABLE):
            yield from _extensions(FitsFile(image.path), image, band, kinds)


def _arrays(
    file: ArrayFile, band: str | None, kinds: tuple[str, ...], prefix: str
) -> Iterator[FoundMap]:
    for name, values in file.arrays.items():
        kind, rest = named_kind(name) or ("", "")
        if kind in kinds and values.dtype.kind in "iuf" and _suits(rest, band):
            yield FoundMap(kind, values, prefix + name, file)


def _suits(name: str, band: str | None) -> bool:
    """Tell whether a name speaks of a band, or of none."""
    named = band_in(name)
    return named is None or named.casefold() == str(band).casefold()


def _extensions(
    file: FitsFile, image: FitsImage, band: str | None, kinds: tuple[str, ...]
) -> Iterator[FoundMap]:
    """Yield an image's maps: those named for its band, or else those that follow it."""
    images = [one.number for one in sky_images(file, None if image.among_others else image.band)]
    latest, own = images[0], (named_kind(f"{image.name}_psf") or ("", ""))[1]
    for other in file.extensions:
        name = other.name or other.header.string("EXTTYPE")
        if not name and image.band and image.mask and other.number == image.mask[0].number + 1:
            name, latest = "VARIANCE", image.number  # HSC's follows the mask
        elif other.number in images or other.number == image.number:
            latest = other.number
            continue
        if (named := named_kind(name)) and named[0] in kinds:
            kind, rest = named
            if band_in(rest) and (len(images) > 1 or len(image.shape) > 2):
                fits = rest == own or _suits(rest, band)
            else:  # VAR_POISSON and its like are only a part of the noise
                fits = latest == image.number and not (kind == "var" and rest and not band_in(rest))
            if fits:
                file.map_large(other)
                yield FoundMap(kind, other, f"extension {name}", file)


def _beside(place: Place, band: str | None, kinds: tuple[str, ...]) -> Iterator[FoundMap]:
    image = place.image
    named = [one for one in sidecars_of(image.path, band) if one[0] in kinds] if image.path else []
    for kind, path in sorted(named, key=lambda one: kinds.index(one[0])):
        name = os.path.basename(path)
        with suppress(*_UNREADABLE):
            if kind_of(path) != "fits":
                arrays = open_array(path)
                found = [*_arrays(arrays, band, kinds, f"{name}, ")]
                yield from found or [FoundMap(kind, arrays.images, name, arrays)]
                continue
            file = FitsFile(path)
            if other := _counterpart(file.extensions, image):
                file.map_large(other)
                yield FoundMap(kind, other, name, file)


def _counterpart(maps: list[FitsImage], image: FitsImage | ArrayFile) -> FitsImage | None:
    """Return the extension of a sidecar that goes with one image of a file, such as one chip."""
    if isinstance(image, ArrayFile) or not image.among_others:
        return next(iter(maps), None)
    if len(same := [one for one in maps if one.name == image.name]) == 1 and image.name:
        return same[0]
    return next((one for one in maps if one.number == image.number and len(maps) > 1), None)
