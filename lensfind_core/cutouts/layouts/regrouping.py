"""Grouping that names cannot settle: by headers, by position, or by asking the user."""

import math
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

import numpy as np

from lensfind_core.cutouts.formats.containers import kind_of, naming_file, read_planes, split_suffix
from lensfind_core.cutouts.formats.fitsfile import FitsFile
from lensfind_core.cutouts.formats.naming import ImageFile, split_last_word
from lensfind_core.cutouts.formats.planes import Plane
from lensfind_core.cutouts.layouts.grouping import NUMBERED_FOLDER, Groups, Key, in_natural_order
from lensfind_core.errors import LensfindError, UnreadableError
from lensfind_core.runtime.arrays import Floats
from lensfind_core.tables.spelling import CUTANA_ENDING

SEPARATE = "separate"
SAME_PLACE_ARCSEC = 0.5


class AmbiguousError(LensfindError):
    """Files come in sets, and nothing says whether a set is one object's bands."""

    def __init__(self, path: Path, example: dict[str, ImageFile], objects: int) -> None:
        super().__init__(path, example, objects)
        self.path, self.example, self.objects = path, example, objects

    def __str__(self) -> str:
        return (
            f"The files of {self.path} come in {self.objects:,} sets of {', '.join(self.example)}; "
            "if those are bands name them in that order, as in `bands` g,r,i, and otherwise give "
            f"`bands` {SEPARATE}."
        )


def join_sets(groups: Groups, root: Path, given: tuple[str, ...]) -> tuple[Groups, bool]:
    """Join sets such as ``J01_1``, ``J01_2`` into objects where they are bands.

    Also return whether ``given``, the user's bands, was used up in doing so.
    """
    if given == (SEPARATE,):
        return groups, True
    sets = next(_regular_sets(groups), None)
    if sets is None:
        return groups, False
    example = max(sets.values(), key=len)
    example = {part: example[part] for part in in_natural_order(example)}
    planes = [plane for file in example.values() for plane in _planes(file)]
    if len(planes) > len(example) or not _at_one_place(planes):
        return groups, False
    told = {plane.band for plane in planes}
    if None not in told and told:
        if len(told) < len(planes):
            return groups, False
        return {key: list(files.values()) for key, files in sets.items()}, False
    if len(given) != len(example):
        raise AmbiguousError(root, example, len(sets))
    band_of = dict(zip(given if set(given) == set(example) else example, given, strict=True))
    joined = {
        key: [files[part]._replace(band=band) for part, band in band_of.items() if part in files]
        for key, files in sets.items()
    }
    return joined, True


def may_be_sets(groups: Groups) -> bool:
    """Tell whether `join_sets` has more to go by than the names."""
    return next(_regular_sets(groups), None) is not None


def join_by_position(groups: Groups) -> Groups:
    """Regroup the files of surveys whose names differ between one object's bands."""
    loose = {
        key: files
        for key, files in groups.items()
        if files[0].survey and files[0].survey.group_by_position
    }
    if not loose:
        return groups
    joined = {key: files for key, files in groups.items() if key not in loose}
    keys = sorted(loose, key=lambda key: (len(key[1]), key[1], key[0]))
    files = [(key, file) for key in keys for file in loose[key]]
    # A file without a position is placed far from every other, off the sphere.
    places = np.array([_direction_of(f) or (2 + at, 0, 0) for at, (_, f) in enumerate(files)])
    near = _neighbours(places, math.radians(SAME_PLACE_ARCSEC / 3600))
    taken: set[int] = set()
    for at, ((below, name), file) in enumerate(files):
        if at not in taken:
            bands = {files[other][1].band: other for other in sorted(set(near[at]) - taken)[::-1]}
            taken.update(bands.values())
            key = (below, name) if (below, name) not in joined else (below, Path(file.path).stem)
            joined[key] = [files[other][1] for other in bands.values()]
    return joined


def named_by_cards(groups: Groups) -> Groups:
    """Give Cutana's files the IDs of their ``SOURCE`` cards, which their names only start with."""
    key, files = next(iter(groups.items()))
    if not CUTANA_ENDING.search(key[1]) or kind_of(files[0].path) != "fits":
        return groups
    told = (
        _source_card(files[0].path) == CUTANA_ENDING.sub("", key[1])
        for key, files in groups.items()
    )
    if not any(islice(told, 3)):
        return groups
    renamed: Groups = {}
    for (below, name), files in groups.items():
        short = below, CUTANA_ENDING.sub("", name)
        renamed[(below, name) if short in renamed or short in groups else short] = files
    return renamed


def _source_card(path: str) -> str:
    with suppress(UnreadableError, IndexError), naming_file(path, lambda: FitsFile(path)) as file:
        image = file.extensions[0]
        return image.primary.as_text("SOURCE") or image.header.as_text("SOURCE")
    return ""


def _neighbours(places: Floats, reach: float) -> list[list[int]]:
    """Return the rows within ``reach`` of each row. SciPy's import would delay the first page."""
    along = places @ np.array([0.6, 0.48, 0.64])  # a slant that no survey's edge has
    order = np.argsort(along)
    near = [[at] for at in range(len(places))]
    for step in range(1, len(places)):
        close = along[order[step:]] - along[order[:-step]] <= reach
        if not close.any():
            break
        pairs = np.c_[order[:-step][close], order[step:][close]]
        apart = np.linalg.norm(places[pairs[:, 0]] - places[pairs[:, 1]], axis=1)
        for one, other in pairs[apart <= reach].tolist():
            near[one].append(other)
            near[other].append(one)
    return near


def _regular_sets(groups: Groups) -> Iterator[dict[Key, dict[str, ImageFile]]]:
    """Yield the ways in which every object of ``groups`` could be one part of a full set."""
    first = next(iter(groups.values()))[0]
    if kind_of(first.path) == "picture" or any(files[0].band for files in groups.values()):
        return
    for split in (_by_folder, _by_last_word):
        sets: dict[Key, dict[str, ImageFile]] = {}
        parts = set()
        for key, files in groups.items():
            whole, part = split(key)
            parts.add(part)
            if not part or len(parts) > 10:
                break
            sets.setdefault(whole, {})[part] = files[0]
        else:
            counting = split is _by_last_word and all(map(str.isdigit, parts))
            enough = len(sets) >= (len(parts) if counting else 1 if split is _by_folder else 2)
            full = len(groups) >= 0.8 * len(sets) * len(parts)
            if len(parts) == max(map(len, sets.values())) > 1 and enough and full:
                yield sets


def _by_folder(key: Key) -> tuple[Key, str]:
    part = next(filter(NUMBERED_FOLDER.fullmatch, key[0]), "")
    return (tuple(name for name in key[0] if name != part), key[1]), part


def _by_last_word(key: Key) -> tuple[Key, str]:
    name, part = split_last_word(key[1])
    return (key[0], name), part


def _planes(file: ImageFile) -> list[Plane]:
    try:
        return read_planes(file)
    except UnreadableError:
        return []


def _direction_of(file: ImageFile) -> tuple[float, float, float] | None:
    """Return a file's place on the sky, from its name if that has it."""
    assert file.survey is not None
    stem = split_suffix(os.path.basename(file.path))[0]
    if "<ra>" in file.survey.pattern and (told := re.fullmatch(file.survey.pattern, stem, re.I)):
        return _unit_vector(float(told["ra"]), float(told["dec"]))
    return _direction(_planes(file))


def _direction(planes: Sequence[Plane]) -> tuple[float, float, float] | None:
    if not planes or planes[0].wcs is None:
        return None
    return _unit_vector(*planes[0].wcs.to_sky(*planes[0].centre_pix))


def _unit_vector(ra_deg: float, dec_deg: float) -> tuple[float, float, float]:
    ra, dec = math.radians(ra_deg), math.radians(dec_deg)
    return math.cos(dec) * math.cos(ra), math.cos(dec) * math.sin(ra), math.sin(dec)


def _at_one_place(planes: list[Plane]) -> bool:
    places = list(filter(None, (_direction([plane]) for plane in planes)))
    return all(math.degrees(math.dist(place, places[0])) * 3600 < 2 for place in places)
