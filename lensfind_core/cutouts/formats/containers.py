"""The kinds of file that hold pixels, and the reader of each."""

import os
import zipfile
import zlib
from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeVar

from lensfind_core.cutouts.formats import arrayfiles
from lensfind_core.cutouts.formats.alerts import read_alert
from lensfind_core.cutouts.formats.arrayfiles import ArrayFile
from lensfind_core.cutouts.formats.fitsbands import read_fits
from lensfind_core.cutouts.formats.naming import ImageFile
from lensfind_core.cutouts.formats.pictures import read_picture
from lensfind_core.cutouts.formats.planes import Plane
from lensfind_core.errors import UnreadableError, reason
from lensfind_core.runtime.files import file_version

T = TypeVar("T")


class Format(NamedTuple):
    """A kind of file. It is read as one object's planes, or opened as an array, or either."""

    suffixes: tuple[str, ...]
    read: Callable[[str, str | None], list[Plane]] | None = None  # given the band in its name
    open_array: Callable[[str], ArrayFile] | None = None


FORMATS = {
    "fits": Format(("fits", "fit", "fts", "fz"), read_fits, arrayfiles.open_fits_stack),
    "picture": Format(("png", "jpg", "jpeg", "tif", "tiff"), read_picture),
    "alert": Format(("avro",), lambda path, _: read_alert(path)),
    "npy": Format(("npy",), open_array=arrayfiles.open_npy),
    "npz": Format(("npz",), open_array=arrayfiles.open_npz),
    "hdf5": Format(("h5", "hdf5", "hdf"), open_array=arrayfiles.open_hdf5),
    "zarr": Format(("zarr",), open_array=arrayfiles.open_zarr),
}
KINDS = {suffix: kind for kind, known in FORMATS.items() for suffix in known.suffixes}
# Raise a kind's number when a release reads it otherwise, so that reviews and scores look again.
READING = dict.fromkeys(FORMATS, "r3") | {"npy": "r2"}
# What the libraries raise for a damaged file.
DAMAGE = (
    OSError, ValueError, KeyError, IndexError, EOFError, RuntimeError, SyntaxError, MemoryError,
    OverflowError, zlib.error, zipfile.BadZipFile,
)  # fmt: skip


def split_suffix(name: str) -> tuple[str, str | None]:
    """Return a name without its suffix, and the kind of file that the suffix stands for."""
    stem, _, suffix = name.rpartition(".")
    if (suffix := suffix.lower()) in ("gz", "bz2", "fz"):
        inner, kind = split_suffix(stem)
        if kind == "fits":
            return inner, kind
    return stem, KINDS.get(suffix)


def kind_of(path: str) -> str:
    """Return the kind of a file; one that is given by a strange name is tried as FITS."""
    return split_suffix(path)[1] or "fits"


def version_of(files: Iterable[ImageFile]) -> str:
    """Return a token that changes with any of some files, and with the way that they are read."""
    paths = [file.path for file in files]
    return " ".join([READING[kind_of(paths[0]) if paths else "fits"], *map(file_version, paths)])


def naming_file(path: str, read: Callable[[], T]) -> T:
    """Return what ``read`` gives, or raise an `UnreadableError` that names the file."""
    try:
        return read()
    except UnreadableError as error:
        raise UnreadableError(f"{os.path.basename(path)} {error}") from error
    except FileNotFoundError as error:
        raise UnreadableError(f"{os.path.basename(path)} is gone") from error
    except DAMAGE as error:
        raise UnreadableError(f"{os.path.basename(path)} is damaged ({reason(error)})") from error


def open_array(path: str) -> ArrayFile:
    """Open any file but a picture as an array."""
    return naming_file(path, lambda: _open_array(path))


def read_planes(file: ImageFile) -> list[Plane]:
    """Return the planes of a file that holds one object, with its name and its survey applied."""
    path, band, survey = file
    planes = naming_file(path, lambda: _read(path, band))
    if band and len(planes) == 1:
        planes[0].band = band
    for plane in planes if survey else ():
        assert survey is not None
        if survey.masked_value is not None:
            for pixels in (one for one in (plane.pixels, plane.stored) if one is not None):
                pixels[pixels == survey.masked_value] = float("nan")
        if not survey.on_sky:
            plane.wcs = None
    return planes


def _read(path: str, band: str | None) -> list[Plane]:
    read = FORMATS[kind_of(path)].read
    return read(path, band) if read else _open_array(path).planes(None)


def _open_array(path: str) -> ArrayFile:
    opener = FORMATS[kind_of(path)].open_array
    if opener is None:
        raise UnreadableError("is no array like the others")
    opened = opener(path)
    opened.path = path
    return opened
