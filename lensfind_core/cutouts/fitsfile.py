"""FITS files: which extensions are images of the sky, and their pixels."""

import gzip
import io
import os
import re
import shutil
import tempfile
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import fitsio
import numpy as np

from lensfind_core.arrays import AnyArray, Pixels
from lensfind_core.cutouts.bands import band_in, spelt
from lensfind_core.cutouts.header import Header
from lensfind_core.cutouts.limits import check_size
from lensfind_core.cutouts.naming import names_a_sidecar
from lensfind_core.cutouts.planes import Plane, as_pixels
from lensfind_core.cutouts.wcs import Wcs, read_wcs
from lensfind_core.errors import UnreadableError

BAND_CARDS = ("FILTER", "BAND", "FILT_ID", "FPA.FILTER", "FILTNAM1", "FILTER1", "FILTER2")
BAD_MASK_CARDS = ("MP_BAD", "MP_SAT", "MP_NO_DATA", "MP_UNMASKEDNAN")
# CFITSIO reads these as its extended file name syntax, and fitsio expands variables.
_SPECIAL = re.compile(r"[\[$%]")


@dataclass(slots=True)
class FitsImage:
    """An image extension. Indexing it with slices reads only that part, bad pixels as NaN."""

    hdu: Any
    header: Header
    primary: Header
    shape: tuple[int, ...]
    name: str
    lock: threading.Lock
    band: str | None = None
    mask: "tuple[FitsImage, int] | None" = None  # with the bits that mean a bad pixel
    mapped: AnyArray | None = field(default=None, repr=False)

    def __getitem__(self, part: tuple[slice, ...]) -> Pixels:
        values = self.raw(part)
        pixels = as_pixels(values)
        if (blank := self.header.number("BLANK")) is not None and self._holds_integers():
            step = self.header.number("BSCALE") or 1.0
            level = blank * step + (self.header.number("BZERO") or 0.0)
            pixels[np.abs(values - np.float64(level)) < abs(step) / 2] = np.nan
        if self.mask:
            pixels[self.mask[0].raw(part).astype(np.int64) & self.mask[1] != 0] = np.nan
        return pixels

    def raw(self, part: tuple[slice, ...]) -> AnyArray:
        """Return the stored values of a part, or of the whole for ``()``."""
        if self.mapped is not None:
            return self.mapped[part].astype(np.float32)
        whole = tuple(slice(0, size) for size in self.shape)
        inside = tuple(
            slice(*cut.indices(size)) for cut, size in zip(part, self.shape, strict=False)
        )
        if any(cut.start >= cut.stop for cut in inside):
            return np.empty((0,) * len(self.shape), np.float32)
        with self.lock:
            values: AnyArray = self.hdu[inside + whole[len(part) :]] if part else self.hdu.read()
        return values

    @property
    def wcs(self) -> Wcs | None:
        """The extension's WCS, or else the primary header's."""
        return read_wcs(self.header) or read_wcs(self.primary)

    def pixel_scale_arcsec(self, wcs: Wcs | None) -> float | None:
        """Return the scale of the WCS, or else of the PIXSCALE card."""
        if wcs:
            return wcs.pixel_scale_arcsec
        return self.header.number("PIXSCALE") or self.primary.number("PIXSCALE")

    def cube_bands(self, count: int) -> Sequence[str | None]:
        """Return the bands of a cube's planes, or None for each unless the header names all."""
        for header in (self.header, self.primary):
            listed = header.string("BANDS", "FILTERS", "FILTER")
            for names in (
                [header.string(f"BAND{at}") for at in range(count)],
                [header.string(f"BAND{at + 1}", f"FILTER{at + 1}") for at in range(count)],
                re.split(r"[,; ]+", listed),
                [letter for letter in listed if band_in(letter) and len(listed) == count],
            ):
                if len(names) == count and all(names):
                    return [spelt(name) for name in names]
        return [self.band] if count == 1 else [None] * count

    def _holds_integers(self) -> bool:
        return bool(self.hdu.get_info()["img_type"] > 0)


class FitsFile:
    """An open FITS file, with its images of the sky in `images`."""

    def __init__(self, path: str) -> None:
        self.path = path
        with open(path, "rb", buffering=0) as file:
            start = file.read(2880)
            self._zipped = start.startswith(b"\x1f\x8b")
            if not self._zipped and not start.startswith(b"SIMPLE"):
                raise UnreadableError("is not a FITS file" if start else "is empty")
            self._size = file.seek(0, io.SEEK_END)
            self._fits = _open(path)
            try:
                self.images = _sky_images(self._extensions(file))
            except BaseException:
                self.close()
                raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Release the file."""
        self._fits.close()

    def check_whole(self, image: FitsImage) -> None:
        """Refuse an image that the file ends in the middle of."""
        end = image.hdu.get_offsets()["data_end"]
        if not self._zipped and self._size <= end - 2880:
            raise UnreadableError(f"is truncated, at {self._size:,} of {end:,} bytes")

    def map_large(self) -> None:
        """Map plain floating-point images into memory: their parts then read ten times faster."""
        for image in self.images:
            self.check_whole(image)
            info, number = image.hdu.get_info(), image.header.number
            scaled = number("BZERO") or number("BSCALE") not in (None, 1)
            if info["img_type"] < 0 and not (scaled or self._zipped or info["is_compressed_image"]):
                kind = f">f{-info['img_type'] // 8}"
                mapped = np.memmap(self.path, kind, "r", info["data_start"], image.shape)
                image.mapped = np.asarray(mapped)

    def _extensions(self, file: io.FileIO) -> list[FitsImage]:
        file.seek(0)
        stream = gzip.GzipFile(fileobj=file) if self._zipped else file
        lock, found, primary = threading.Lock(), [], None
        for hdu in self._fits:
            if hdu.get_exttype() != "IMAGE_HDU":
                continue
            offsets = hdu.get_offsets()
            stream.seek(offsets["header_start"])
            text = stream.read(offsets["data_start"] - offsets["header_start"])
            header = Header(text.decode("latin-1"))
            primary = primary or header
            if len(shape := tuple(hdu.get_dims())) >= 2:
                found.append(FitsImage(hdu, header, primary, shape, hdu.get_extname(), lock))
        return found


def _open(path: str) -> Any:
    if not _SPECIAL.search(path):
        return fitsio.FITS(path)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        alias = os.path.join(folder, "alias")
        (os.symlink if os.name == "posix" else shutil.copyfile)(os.path.abspath(path), alias)
        return fitsio.FITS(alias)


def _sky_images(extensions: list[FitsImage]) -> list[FitsImage]:
    """Leave out weights, PSFs and masks; give each image its band and its mask."""
    images: list[FitsImage] = []
    for image in extensions:
        if len(extensions) > 1:
            cards = (image.header.number(card) for card in BAD_MASK_CARDS)
            bits = {int(bit) for bit in cards if bit is not None and 0 <= bit < 63}
            if bits and images and images[-1].shape == image.shape and image._holds_integers():
                images[-1].mask = image, sum(1 << bit for bit in bits)
                continue
            if names_a_sidecar(image.name) or names_a_sidecar(image.header.string("EXTTYPE")):
                continue
        image.band = _band_of(image)
        images.append(image)
    bands = [image.band for image in images]
    if len(images) > 1 and any(bands):
        # Under a band's own name stands an image; of those that inherit one, only the first is.
        named = [image for image in images if band_in(image.name)]
        firsts = {image.band: image for image in reversed(images) if image.band}
        images = named or list(reversed(firsts.values()))
        for image in named:
            if sum(band_in(other.name) == band_in(image.name) for other in named) > 1:
                image.band = image.name  # such as DES_G beside HSC_G
    return images


def _band_of(image: FitsImage) -> str | None:
    if band := band_in(image.name):
        return band
    for header in (image.header, image.primary)[: 1 + (image.header is not image.primary)]:
        if "FILT" in header.text or "BAND" in header.text:
            for card in BAND_CARDS:
                if band := band_in(header.string(card)):
                    return band
    return None


def read_fits(path: str, band: str | None) -> list[Plane]:
    """Return the planes of a file that holds one object; ``band`` is what its name says."""
    with FitsFile(path) as file:
        if not file.images:
            raise UnreadableError("holds no image")
        planes = []
        for image in file.images[:1] if band and not file.images[-1].band else file.images:
            first = file.images[0]
            if image.band is None and image.shape != first.shape:
                continue
            check_size(_bands_first(image.shape))
            file.check_whole(image)
            wcs, pixels = image.wcs, image[()]
            scale = image.pixel_scale_arcsec(wcs)
            if pixels.ndim == 2:
                planes.append(Plane(pixels, image.band, wcs, scale))
                continue
            if _bands_first(image.shape) != image.shape:
                pixels = np.moveaxis(pixels, -1, 0)
            layers = pixels.reshape(-1, *pixels.shape[-2:])
            names = image.cube_bands(len(layers))
            planes += [
                Plane(layer, name, wcs, scale) for layer, name in zip(layers, names, strict=True)
            ]
        return planes


def _bands_first(shape: tuple[int, ...]) -> tuple[int, ...]:
    bands_last = len(shape) == 3 and shape[2] <= 12 < min(shape[:2])
    return (shape[2], *shape[:2]) if bands_last else shape
