"""What comes with an object's pixels: its PSF, its noise map, its seeing and its zero point."""

import math
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

import numpy as np

from lensfind_core.cutouts.bands import band_in, band_index
from lensfind_core.cutouts.collection import Cutout
from lensfind_core.cutouts.formats.fitsbands import cube_bands, sky_images
from lensfind_core.cutouts.formats.fitsfile import FitsFile, FitsImage
from lensfind_core.cutouts.formats.naming import LAYOUTS, ImageFile
from lensfind_core.cutouts.formats.planes import Plane
from lensfind_core.cutouts.layouts.alignment import aligned
from lensfind_core.errors import UnreadableError
from lensfind_core.runtime.arrays import Pixels

# The words that name a noise map, and the power of its values that is the noise.
POWERS = {
    **dict.fromkeys(("rms", "noise_map", "noisemap", "noise", "sigma", "err", "error", "unc"), 1.0),
    **dict.fromkeys(("variance", "var"), 0.5),
    **dict.fromkeys(("invvar", "ivar", "weight", "weightmap", "wht", "wei"), -0.5),
}
ZERO_POINT_CARDS = ("MAGZERO", "MAGZP", "ZEROPT", "ZP_AB", "ABMAGZP", "PHOTZP", "ZP")
MOST_PSF_PIX = 1024
MOST_ZIPPED_BYTES = 2**24  # a larger file is a tile or a stack, too slow to unpack for each object
_FITS = re.compile(r"\.(?:fits?|fts)(?:\.fz|\.gz)?$", re.IGNORECASE)
_SEEING_CARDS = re.compile(r"(?:FWHM|PSF_?FWHM|SEEING) *=")


@dataclass
class Calibration:
    """Each is by band, for the bands that have it."""

    psf: dict[str, tuple[Pixels, float]] = field(
        default_factory=dict
    )  # with its pixel's size, in the cutout's pixels
    noise: dict[str, Pixels] = field(default_factory=dict)  # on the cutout's grid
    fwhm_pix: dict[str, float] = field(default_factory=dict)  # from a card that names its unit
    zero_point: dict[str, float] = field(default_factory=dict)  # the AB magnitude of a flux of 1


def calibration_of(cutout: Cutout) -> Calibration:
    """Read what a cutout's FITS files and their sidecars say. What cannot be read is left out."""
    found = Calibration()
    collection = cutout.collection
    for file in collection.files(cutout.id) if collection and cutout.id in collection else ():
        if _FITS.search(file.path):
            with suppress(UnreadableError, OSError), ExitStack() as opened:
                _read(file, cutout, found, opened)
    return found


def _read(file: ImageFile, cutout: Cutout, found: Calibration, opened: ExitStack) -> None:
    if file.path.lower().endswith(".gz") and os.path.getsize(file.path) > MOST_ZIPPED_BYTES:
        return
    fits = opened.enter_context(FitsFile(file.path))
    images = sky_images(fits, file.band)
    beside = {}
    for word, path in _sidecars(Path(file.path), file.band):
        with suppress(UnreadableError, OSError):
            beside[word] = opened.enter_context(FitsFile(path)).extensions[:1]
    for order, image in enumerate(images):
        others = [*_extensions_of(image, fits, images)]
        others += [(word, one) for word, some in beside.items() for one in some if len(images) == 1]
        wcs = image.wcs
        own_scale = image.pixel_scale_arcsec(wcs)
        scale = cutout.pixel_scale_arcsec
        zoom = own_scale / scale if own_scale and scale else 1.0
        for plane, band in _bands_of(image, cutout, order):
            _read_cards(image, band, scale, zoom, found)
            for word, other in others:
                if word == "psf" and max(other.shape) <= MOST_PSF_PIX:
                    kernel = np.nan_to_num(_layer(other, plane))
                    stated = other.header.number("PIXSCALE")
                    step = stated / scale if stated and scale else zoom
                    if min(kernel.shape) > 2 and kernel.sum() > 0:
                        found.psf.setdefault(
                            band, (kernel, step * (other.header.number("PSF_SAMP") or 1))
                        )
                elif (
                    word in POWERS
                    and other.shape[-2:] == image.shape[-2:]
                    and _is_cutout(image, cutout)
                ):
                    values = _layer(other, plane)
                    noise = np.asarray(
                        np.where(values > 0, values, np.nan) ** POWERS[word], np.float32
                    )
                    grid = Plane(cutout.pixels[0], None, cutout.wcs, scale)
                    if np.isfinite(noise).mean() > 0.3:
                        found.noise.setdefault(
                            band, aligned(Plane(noise, band, wcs, own_scale or scale), grid)
                        )


def _is_cutout(image: FitsImage, cutout: Cutout) -> bool:
    """Tell an object's own image from a tile or a stack, whose maps are not read."""
    own = [plane.shape for plane in cutout.originals or cutout.pixels]
    return image.shape[-2:] in own and math.prod(image.shape[:-2]) <= len(own)


def _layer(image: FitsImage, plane: int) -> Pixels:
    layers = image[()].reshape(-1, *image.shape[-2:])
    return np.asarray(layers[plane if plane < len(layers) else 0])


def _bands_of(image: FitsImage, cutout: Cutout, order: int) -> Iterator[tuple[int, str]]:
    """Yield the planes of an image that are bands of the cutout, with their names there."""
    names = (
        cube_bands(image, math.prod(image.shape[:-2]))
        if _is_cutout(image, cutout)
        else [image.band]
    )
    for plane, name in enumerate(names):
        if name is None and len(cutout.bands) > 1 and len(cutout.originals) > order + plane:
            # The user may have named them in another order, so their pixels tell.
            own = cutout.originals[order + plane]
            same = (np.array_equal(own, one, equal_nan=True) for one in cutout.pixels)
            name = next(
                (band for band, is_it in zip(cutout.bands, same, strict=True) if is_it), None
            )
        elif name is None and len(cutout.bands) == 1:
            name = cutout.bands[0]
        if name is not None and (at := band_index(cutout.bands, name)) is not None:
            yield plane, cutout.bands[at]


def _read_cards(
    image: FitsImage, band: str, scale: float | None, zoom: float, found: Calibration
) -> None:
    for header in (image.header, image.primary):
        cards = header.cards(_SEEING_CARDS)
        for card in (cards[at : at + 80] for at in range(0, len(cards), 80)):
            width, comment = header.number(card[:8].strip()) or 0, card.partition("/")[2].lower()
            factor = 1 / scale if scale and "arcs" in comment else zoom * ("pix" in comment)
            if 0.5 < width * factor < 100:
                found.fwhm_pix.setdefault(band, width * factor)
        points = [header.number(card) for card in ZERO_POINT_CARDS]
        if (flux := header.number("FLUXMAG0") or 0) > 0:
            points.append(2.5 * math.log10(flux))
        if header.string("BUNIT").lower().startswith("nanomagg"):
            points.append(22.5)
        for point in points:
            if point is not None and math.isfinite(point):
                found.zero_point.setdefault(band, point)


def _extensions_of(
    image: FitsImage, file: FitsFile, images: list[FitsImage]
) -> Iterator[tuple[str, FitsImage]]:
    """Yield an image's PSF and noise maps: those named for its band, or else those that follow it."""
    latest, stem = images[0], image.name.upper().rpartition("_")[0]
    for other in file.extensions:
        if any(other is one for one in images):
            latest = other
            continue
        name = (other.name or other.header.string("EXTTYPE")).upper()
        for word in ("psf", *POWERS):
            if re.search(rf"(?:^|[-_. ]){word}(?:$|[-_. ])", name, re.IGNORECASE):
                rest = name.replace(word.upper(), "").strip("-_. ")
                named = rest == stem or band_in(rest) == image.band
                if named if rest and band_in(rest) and len(images) > 1 else latest is image:
                    yield word, other
                break


def _sidecars(path: Path, band: str | None) -> Iterator[tuple[str, str]]:
    """Yield the files beside an image that are named for its PSF or its noise, the closest first."""
    stem = _plain(path.name)
    bare = re.sub(rf"(?:^|_)(?:{'|'.join(LAYOUTS['science'])})$", "", stem)
    tail = f"_{_plain(band)}" if band else ""
    owner, names = bare.removesuffix(tail), _fits_in(path.parent)
    for word in ("psf", *POWERS):
        spellings = [f"{bare}_{word}", f"{stem}_{word}", f"{word}_{bare}", f"{owner}_{word}{tail}"]
        spellings += [f"{word}{tail}", f"{tail}_{word}"] if word == "psf" or not owner else []
        found = [names.get(name.strip("_")) for name in spellings]
        found += [_fits_in(folder / word).get(stem) for folder in (path.parent, path.parent.parent)]
        if first := next(filter(None, found), None):
            yield word, first


def _plain(name: str) -> str:
    return re.sub(r"[-. ]", "_", _FITS.sub("", name).lower())


def _fits_in(folder: Path) -> dict[str, str]:
    try:
        return _listing(str(folder), folder.stat().st_mtime_ns)
    except OSError:
        return {}


@lru_cache(maxsize=8)
def _listing(folder: str, _changed: int) -> dict[str, str]:
    return {
        _plain(name): os.path.join(folder, name)
        for name in os.listdir(folder)
        if _FITS.search(name)
    }
