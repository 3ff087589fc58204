"""Knowing an object again by what 0.1.0 read for it, where that was the wrong part of its files.

Most misreadings share a band with the right one, and so a fingerprint. These are the others: a map
of exposure in place of the image, a brick's model, and a tile's WCS that was understood in part.
"""

import math
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache, partial

import numpy as np

from lensfind_core.cutouts.collection import CutoutInfo, Cutouts
from lensfind_core.cutouts.fields.tiles import Layer, TileCutouts
from lensfind_core.cutouts.fingerprints import fingerprint, same_object
from lensfind_core.cutouts.formats.arrayfiles import ArrayFile
from lensfind_core.cutouts.formats.containers import (
    FORMATS,
    kind_of,
    naming_file,
    open_array,
    read_planes,
    split_suffix,
)
from lensfind_core.cutouts.formats.fitsfile import FitsFile
from lensfind_core.cutouts.formats.header import Header
from lensfind_core.cutouts.formats.limits import check_size
from lensfind_core.cutouts.formats.naming import ImageFile, subject_of
from lensfind_core.cutouts.layouts.folders import FolderCutouts
from lensfind_core.cutouts.layouts.stacks import StackCutouts
from lensfind_core.cutouts.wcs import read_wcs
from lensfind_core.errors import UnreadableError
from lensfind_core.runtime.arrays import Pixels

_VERSION = re.compile(r"[0-9a-f]+\.[0-9a-f]+\.-?[0-9a-f]+(?:[ @]|$)")  # with no READING before it
_WCS_CARDS = re.compile(
    r"(?:CTYPE|CRVAL|CRPIX|CUNIT|CDELT|CROTA)[12] |(?:CD|PC)[12]_[12] |PC00[12]00[12]|PV[12]_\d+ "
    r"|[AB]P?_(?:ORDER|\d)|(?:RADESYS|RADECSYS|EQUINOX|LONPOLE|LATPOLE) *="
)
BRICK = "Legacy Surveys brick"


def is_of_format_1(seen: CutoutInfo) -> bool:
    """Tell whether an object was last seen by 0.1.0."""
    return bool(_VERSION.match(seen.version))


def was_misread(seen: CutoutInfo, cutouts: Cutouts) -> bool:
    """Tell whether what 0.1.0 saw under an ID is the object that is there now."""
    if not is_of_format_1(seen) or seen.id not in cutouts:
        return False
    with suppress(UnreadableError):
        if isinstance(cutouts, TileCutouts):
            return _was_cut_here(seen, cutouts)
        return any(_among(plane, seen) for plane in _all_planes(seen.id, cutouts))
    return False


def _among(plane: Pixels, seen: CutoutInfo) -> bool:
    return same_object(fingerprint([plane]), seen.fingerprint)


def _all_planes(object_id: str, cutouts: Cutouts) -> Iterator[Pixels]:
    if isinstance(cutouts, StackCutouts):
        stack, index = cutouts.row_of(object_id)
        for file, array in stack:
            if kind_of(file.path) == "fits":
                yield from naming_file(file.path, partial(_extensions, file.path, index))
            yield from _other_arrays(file.path, array, index)
    elif isinstance(cutouts, FolderCutouts):
        for path, _, _ in cutouts.files_of(object_id):
            if kind_of(path) == "fits":
                yield from naming_file(path, partial(_extensions, path, None))
                yield from _previews(path, object_id) if path.lower().endswith(".bz2") else ()
            elif FORMATS[kind_of(path)].open_array:
                yield from _other_arrays(path, open_array(path), None)


def _extensions(path: str, index: int | None) -> list[Pixels]:
    planes: list[Pixels] = []
    with FitsFile(path) as file:
        for image in file.extensions:
            with suppress(UnreadableError):
                if index is None:
                    check_size(image.shape)
                    planes += list(image[()].reshape(-1, *image.shape[-2:]))
                elif len(image.shape) > 2 and index < image.shape[0]:
                    planes += list(image[slice(index, index + 1),].reshape(-1, *image.shape[-2:]))
    return planes


def _previews(path: str, object_id: str) -> Iterator[Pixels]:
    """Yield the pictures beside a file in bzip2, which were all that 0.1.0 saw."""
    for suffix in FORMATS["picture"].suffixes:
        with suppress(UnreadableError):
            picture = ImageFile(os.path.join(os.path.dirname(path), f"{object_id}.{suffix}"))
            yield from (plane.pixels for plane in read_planes(picture))


def _other_arrays(path: str, array: ArrayFile, index: int | None) -> Iterator[Pixels]:
    for other in array.others:
        with suppress(UnreadableError):
            yield from (plane.pixels for plane in naming_file(path, partial(other.planes, index)))


def _was_cut_here(seen: CutoutInfo, tiles: TileCutouts) -> bool:
    """Tell whether a row was cut from its tile or a map of it, with the object well in view."""
    place, files = tiles.position_deg(seen.id), tiles.files_of(seen.id)
    same_row = seen.version.rpartition("@")[2] == tiles.version(seen.id).rpartition("@")[2]
    if not (place and files and same_row):
        return False
    if files[0].survey and files[0].survey.name == BRICK:  # whose models may be deleted by now
        return True
    for file in files:
        for layer in _layers_beside(file.path):
            if layer.wcs and (right := layer.image.wcs):
                x, y = layer.wcs.to_pixel(*place)
                if math.dist((x, y), right.to_pixel(*place)) < tiles.size_pix / 4:
                    cut = naming_file(layer.file.path, partial(layer.cut, x, y, tiles.size_pix))
                    if _among(cut[0].pixels, seen):
                        return True
    return False


@lru_cache(maxsize=16)
def _layers_beside(path: str) -> list[Layer]:
    """Return every image of a file and of its maps, each with the WCS that 0.1.0 gave it."""
    folder, own = os.path.split(path)
    subject, layers = subject_of(split_suffix(own)[0]), []
    for name in os.listdir(folder):
        stem, kind = split_suffix(name)
        if kind == "fits" and subject_of(stem) == subject:
            with suppress(UnreadableError):
                file = naming_file(name, partial(FitsFile, os.path.join(folder, name)))
                for image in file.extensions:
                    headers = (Header(h.cards(_WCS_CARDS)) for h in (image.header, image.primary))
                    wcs = next(filter(None, map(read_wcs, headers)), None)
                    for plane in np.ndindex(image.shape[:-2]):
                        part = tuple(slice(at, at + 1) for at in plane)
                        layers.append(Layer(file, image, part, None, wcs, None))
    return layers
