"""FITS files: their image extensions, and parts of those."""

import bz2
import gzip
import io
import math
import os
import re
import shutil
import tempfile
import threading
import weakref
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Self

import numpy as np

from lensfind_core.cutouts.formats.header import BLOCK, CARD, Header
from lensfind_core.cutouts.formats.mapping import Mapped
from lensfind_core.cutouts.formats.planes import Place, Plane, as_pixels, padded_section
from lensfind_core.cutouts.wcs import Wcs, read_wcs
from lensfind_core.errors import UnreadableError
from lensfind_core.runtime.arrays import AnyArray, Pixels

SMALL_BYTES = 2**20
MAX_UNPACKED_BYTES = 4 * 2**30  # of a bzip2 file
# CFITSIO reads these as its extended file name syntax, and fitsio expands variables.
_SPECIAL = re.compile(r"[\[$%]")
_FITSIO_LOCK = threading.Lock()  # threads share an open tile or stack, which has one position
_STRUCTURE = re.compile(r"BITPIX|NAXIS|BZERO|BSCALE")


@dataclass(slots=True)
class FitsImage:
    """An image extension. Indexing it with slices reads only that part, bad pixels as NaN."""

    header: Header
    primary: Header
    shape: tuple[int, ...]
    name: str = ""
    hdu: Any = None
    floats: AnyArray | Mapped | None = field(default=None, repr=False)  # if they need no decoding
    band: str | None = None
    mask: "tuple[FitsImage, int] | None" = None  # with the bits that mean a bad pixel
    # Masks that earlier releases did not apply, so an object is also known by its unmasked pixels.
    named_masks: "list[tuple[FitsImage, int]]" = field(default_factory=list)
    path: str = ""
    number: int = 0  # among the file's `extensions`
    alone: bool = True  # whether it is the only one of those
    among_others: bool = False  # whether the file has more images of the sky
    maps: dict[object, Any] = field(default_factory=dict, repr=False)  # kept by `formats.maps`

    def __getitem__(self, part: tuple[slice, ...]) -> Pixels:
        values = self._stored(part)
        pixels = as_pixels(values)
        if self.holds_integers and (blank := self.header.number("BLANK")) is not None:
            step = self.header.number("BSCALE") or 1.0
            level = blank * step + (self.header.number("BZERO") or 0.0)
            pixels[np.abs(values - np.float64(level)) < abs(step) / 2] = np.nan
        if self.mask:
            pixels[self.mask[0]._stored(part).astype(np.int64) & self.mask[1] != 0] = np.nan
        return pixels

    def section(
        self, index: tuple[int, ...], corner: tuple[int, int], shape: tuple[int, ...]
    ) -> Pixels:
        """Return the part of a plane that starts at x, y = ``corner``, with NaN beyond its edges."""
        part = self[_slices(index, corner, shape)]
        part = part.reshape(part.shape[-2:])
        return padded_section(part, min(corner[1], 0), min(corner[0], 0), shape)

    def linear(self, stored: Pixels) -> Pixels:
        """Return some of its values as flux: Pan-STARRS stores its skycells on an asinh scale."""
        if not (softening := self.header.number("BSOFTEN")):
            return stored
        with np.errstate(over="ignore"):
            flux = 2 * softening * np.sinh(0.4 * math.log(10) * stored.astype(np.float64))
        return as_pixels(flux + (self.header.number("BOFFSET") or 0.0))

    def plane(
        self, stored: Pixels, place: Place, band: str | None, wcs: Wcs | None, scale: float | None
    ) -> Plane:
        """Return the values at a place as a plane: linear, and with its bad pixels as NaN."""
        pixels = self.linear(stored)
        for mask, bits in () if place.bands_last else self.named_masks:
            flags = mask._stored(_slices(place.index, place.corner, stored.shape))
            if (bad := flags.astype(np.int64) & bits != 0).any():
                x, y = (min(at, 0) for at in place.corner)
                bad = padded_section(as_pixels(bad.reshape(bad.shape[-2:])), y, x, stored.shape)
                pixels = np.where(bad > 0, np.float32(np.nan), pixels)
        original = None if pixels is stored else stored
        return Plane(pixels, band, wcs, scale, stored=original, unit=self.unit, place=place)

    @property
    def unit(self) -> str:
        """The unit of its values, if a card names it."""
        return self.header.string("BUNIT") or self.primary.string("BUNIT")

    @property
    def holds_integers(self) -> bool:
        """Whether the file stores it as integers."""
        return self.floats is None and self.hdu.get_info()["img_type"] > 0

    @property
    def wcs(self) -> Wcs | None:
        """The extension's WCS, or else the primary header's."""
        return read_wcs(self.header) or read_wcs(self.primary)

    def pixel_scale_arcsec(self, wcs: Wcs | None) -> float | None:
        """Return the scale of the WCS, or else of the PIXSCALE card."""
        if wcs:
            return wcs.pixel_scale_arcsec
        return self.header.number("PIXSCALE") or self.primary.number("PIXSCALE")

    def _stored(self, part: tuple[slice, ...]) -> AnyArray:
        if self.floats is not None:
            return self.floats[part].astype(self.floats.dtype.char)
        inside = [slice(*cut.indices(size)) for cut, size in zip(part, self.shape, strict=False)]
        if any(cut.start >= cut.stop for cut in inside):
            return np.empty((0,) * len(self.shape), np.float32)
        inside += [slice(0, size) for size in self.shape[len(part) :]]
        if not part:
            return np.asarray(self.hdu.read())
        with _FITSIO_LOCK:
            return np.asarray(self.hdu[tuple(inside)])


class FitsFile:
    """An open FITS file, with every extension of two or more axes in `extensions`."""

    def __init__(self, path: str) -> None:
        self.path = self._plain_path = path
        self._fits: Any = None
        self._read(path)
        for number, image in enumerate(self.extensions):
            image.path, image.number, image.alone = path, number, len(self.extensions) == 1

    def _read(self, path: str) -> None:
        with open(path, "rb", buffering=0) as file:
            self._size = os.fstat(file.fileno()).st_size
            start = file.read(self._size if self._size <= SMALL_BYTES else BLOCK)
            if start.startswith(b"BZh") and self._plain_path == self.path:
                self._read(self._unpacked())
                return
            self._zipped = start.startswith(b"\x1f\x8b")
            if not self._zipped and not start.startswith(b"SIMPLE"):
                raise UnreadableError("is not a FITS file" if start else "is empty")
            if len(start) == self._size and not self._zipped and (images := _all_floats(start)):
                self.extensions = images
                return
            self._fits = _open(path)
            try:
                self.extensions = self._extensions(file)
            except BaseException:
                self.close()
                raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Release the file."""
        if self._fits is not None:
            self._fits.close()

    def check_whole(self, image: FitsImage) -> None:
        """Refuse an image that the file ends in the middle of."""
        end = 0 if image.hdu is None or self._zipped else image.hdu.get_offsets()["data_end"]
        if self._size <= end - BLOCK:
            raise UnreadableError(f"is truncated, at {self._size:,} of {end:,} bytes")

    def bytes_in(self, name: str) -> bytes:
        """Return the first cell of a table that holds a document; nothing if there is none."""
        with _FITSIO_LOCK:
            if self._fits is None or name not in self._fits:
                return b""
            cell = self._fits[name].read(rows=[0], vstorage="object")[0][0]
        return cell.encode() if isinstance(cell, str) else np.asarray(cell).tobytes().rstrip(b"\0")

    def map_large(self, image: FitsImage) -> None:
        """Map an image of plain floats into memory: its parts then read ten times faster."""
        self.check_whole(image)
        if image.floats is None and not self._zipped and (kind := _float_type(image.header)):
            start = image.hdu.get_offsets()["data_start"]
            image.floats = Mapped(self._plain_path, kind, start, image.shape)

    def _unpacked(self) -> str:
        """Unpack bzip2 to a file that lasts as long as this one; few builds of CFITSIO read it."""
        folder = tempfile.mkdtemp(prefix="lensfind")
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        self._plain_path = os.path.join(folder, "unpacked")
        with bz2.open(self.path) as packed, open(self._plain_path, "wb") as plain:
            while part := packed.read(SMALL_BYTES):
                plain.write(part)
                if plain.tell() > MAX_UNPACKED_BYTES:
                    raise UnreadableError("unpacks to over 4 GB; unpack it with bunzip2")
        return self._plain_path

    def _extensions(self, file: io.FileIO) -> list[FitsImage]:
        file.seek(0)
        stream = gzip.GzipFile(fileobj=file) if self._zipped else file
        found, primary = [], None
        for hdu in self._fits:
            if hdu.get_exttype() != "IMAGE_HDU":
                continue
            offsets = hdu.get_offsets()
            stream.seek(offsets["header_start"])
            header = Header(
                stream.read(offsets["data_start"] - offsets["header_start"]).decode("latin-1")
            )
            primary = primary or header
            if len(shape := tuple(hdu.get_dims())) >= 2:
                found.append(FitsImage(header, primary, shape, hdu.get_extname(), hdu))
        return found


def first_floats(content: bytes, offset: int = 0) -> tuple[FitsImage, int] | None:
    """Return the image at an offset in a file, if it is plain floats, and the offset of its end."""
    for start in range(offset + BLOCK, len(content), BLOCK):
        last = content[start - BLOCK : start].rstrip()
        if last.endswith(b"END") and len(last) % CARD == 3:
            header = Header(content[offset : start - BLOCK + len(last) - 3].decode("latin-1"))
            kind, shape = _structure(header.cards(_STRUCTURE))
            if not kind or (end := start + kind.itemsize * math.prod(shape)) > len(content):
                return None
            floats = np.ndarray(shape, kind, content, start)
            return FitsImage(header, header, shape, floats=floats), end + -end % BLOCK
    return None


def _all_floats(content: bytes) -> list[FitsImage]:
    """Return the images of a file that holds only plain floats, and nothing for any other file.

    Most cutouts are such files, and opening one with fitsio takes three times as long as this.
    """
    images: list[FitsImage] = []
    offset = 0
    while offset < len(content):
        if not (found := first_floats(content, offset)):
            return []
        images.append(found[0])
        offset = found[1]
    for image in images if len(images) > 1 else ():
        image.primary, image.name = images[0].header, image.header.string("EXTNAME", "HDUNAME")
    return images


def _slices(
    index: tuple[int, ...], corner: tuple[int, int], shape: tuple[int, ...]
) -> tuple[slice, ...]:
    inside = (
        slice(max(at, 0), max(at + size, 0)) for at, size in zip(corner[::-1], shape, strict=True)
    )
    return (*(slice(at, at + 1) for at in index), *inside)


@lru_cache(maxsize=16)
def _structure(cards: str) -> tuple["np.dtype[Any] | None", tuple[int, ...]]:
    header = Header(cards)
    axes = header.number("NAXIS")
    sizes = (
        [header.number(f"NAXIS{axis}") or 0 for axis in range(int(axes), 0, -1)]
        if axes in (2, 3)
        else [0]
    )
    if not all(0 < size < SMALL_BYTES for size in sizes):
        return None, ()
    return _float_type(header), tuple(map(int, sizes))


def _float_type(header: Header) -> "np.dtype[Any] | None":
    """Return the type of an image whose bytes are its values. A compressed one has BITPIX 8."""
    bits = header.number("BITPIX")
    scaled = header.number("BZERO") or header.number("BSCALE") not in (None, 1)
    return np.dtype(">f4" if bits == -32 else ">f8") if bits in (-32, -64) and not scaled else None


def _open(path: str) -> Any:
    import fitsio

    if not _SPECIAL.search(path):
        return fitsio.FITS(path)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        alias = os.path.join(folder, "alias")
        (os.symlink if os.name == "posix" else shutil.copyfile)(os.path.abspath(path), alias)
        return fitsio.FITS(alias)
