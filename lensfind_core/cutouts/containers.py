"""The kinds of file that hold pixels, and the reader of each."""

import os
import zipfile
import zlib
from collections.abc import Callable
from typing import TypeVar

from lensfind_core.cutouts import arrayfiles
from lensfind_core.cutouts.alerts import read_alert
from lensfind_core.cutouts.arrayfiles import ArrayFile
from lensfind_core.cutouts.fitsbands import read_fits
from lensfind_core.cutouts.naming import ImageFile, kind_of
from lensfind_core.cutouts.pictures import read_picture
from lensfind_core.cutouts.planes import Plane
from lensfind_core.errors import UnreadableError, reason

T = TypeVar("T")

ARRAY_OPENERS = {
    "fits": arrayfiles.open_fits_stack,
    "npy": arrayfiles.open_npy,
    "npz": arrayfiles.open_npz,
    "hdf5": arrayfiles.open_hdf5,
    "zarr": arrayfiles.open_zarr,
}
# What the libraries raise for a damaged file.
DAMAGE = (
    OSError, ValueError, KeyError, IndexError, EOFError, RuntimeError, SyntaxError, MemoryError,
    OverflowError, zlib.error, zipfile.BadZipFile,
)  # fmt: skip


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
    return naming_file(path, lambda: ARRAY_OPENERS[kind_of(path)](path))


def read_planes(file: ImageFile) -> list[Plane]:
    """Return the planes of a file that holds one object, with its name and its survey applied."""
    path, band, survey = file
    planes = naming_file(path, lambda: _read(path, band))
    if band and len(planes) == 1:
        planes[0].band = band
    for plane in planes if survey else ():
        assert survey is not None
        if survey.masked_value is not None:
            plane.pixels[plane.pixels == survey.masked_value] = float("nan")
        if not survey.on_sky:
            plane.wcs = None
    return planes


def _read(path: str, band: str | None) -> list[Plane]:
    kind = kind_of(path)
    if kind == "fits":
        return read_fits(path, band)
    if kind == "alert":
        return read_alert(path)
    if kind == "picture":
        return read_picture(path, band)
    return ARRAY_OPENERS[kind](path).planes(None)
