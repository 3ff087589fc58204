"""The one place where files are grouped into objects."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable

from lensfind_core.cutouts.bands import BAND_PATTERN, spelt
from lensfind_core.cutouts.formats.naming import ImageFile, read_names
from lensfind_core.cutouts.layouts.scanning import Found
from lensfind_core.tables.table import distinct

Key = tuple[tuple[str, ...], str]  # an object's folders, bands' folders left out, and its name
Groups = dict[Key, list[ImageFile]]

_BAND_FOLDER = re.compile(BAND_PATTERN, re.IGNORECASE)
NUMBERED_FOLDER = re.compile(r"(?:band|filter|channel|ch)[-_ ]?\w", re.IGNORECASE)


def group_files(folders: list[Found]) -> Groups:
    """Return each object's files."""
    read = read_names(list({stem: None for folder in folders for stem in folder.stems}))
    band_folders = _band_folders([folder.below for folder in folders])
    groups: Groups = {}
    for below, paths, stems in folders:
        steps = [(name, below[: at + 1] in band_folders) for at, name in enumerate(below)]
        folder_band = next((spelt(name) for name, is_band in steps if is_band), None)
        place = tuple(name for name, is_band in steps if not is_band)
        place_if_named = tuple(name for name in place if not NUMBERED_FOLDER.fullmatch(name))
        for path, stem in zip(paths, stems, strict=True):
            if told := read.get(stem):
                key, file = (place_if_named, told[0]), ImageFile(path, told[1], told[2])
            else:
                key, file = (place, stem.removesuffix("_sci")), ImageFile(path, folder_band)
            files = groups.setdefault(key, [])
            if files and not _joins(file, files):
                files = groups.setdefault((below, os.path.basename(path)), [])
            files.append(file)
    return groups


def name_objects(groups: Groups, root_name: str) -> dict[str, list[ImageFile]]:
    """Give each object an ID: its own name, with its folders only where that is not enough."""
    names = [name for _, name in groups]
    if "" in names or len(set(names)) < len(names):
        counts = Counter(names)
        unclear = [key for key in groups if not key[1] or counts[key[1]] > 1]
        paths = [(*below, name) for below, name in unclear]
        shared = set.intersection(*map(set, paths)) if len(paths) > 1 else set()
        if len(counts) > 1:
            shared -= set(counts)
        longer = {
            key: "/".join(step for step in path if step and step not in shared) or key[1]
            for key, path in zip(unclear, paths, strict=True)
        }
        names = distinct([longer.get(key, key[1]) or root_name for key in groups])
    named = dict(zip(names, groups.values(), strict=True))
    return {name: named[name] for name in in_natural_order(names)}


def in_natural_order(names: Iterable[str]) -> list[str]:
    """Return ``names`` sorted with 9 before 10."""
    ordered = sorted(names)
    if len(set(map(len, ordered))) > 1:
        split = re.compile(r"(\d+)").split
        ordered.sort(
            key=lambda name: "".join([p.zfill(20) if p.isdigit() else p for p in split(name)])
        )
    return ordered


def _joins(file: ImageFile, files: list[ImageFile]) -> bool:
    """Tell whether a file is another band of an object, and not a second copy of one."""
    if file.survey and file.survey.group_by_position:
        return True
    return bool(file.band and files[0].band) and file.band not in [other.band for other in files]


def _band_folders(places: list[tuple[str, ...]]) -> set[tuple[str, ...]]:
    """Return the folders named for a band. ``B`` between ``A`` and ``C`` is not."""
    siblings = defaultdict(set)
    for below in places:
        for at, name in enumerate(below):
            siblings[below[:at]].add(name)
    found = set()
    for parent, names in siblings.items():
        bands = list(filter(_BAND_FOLDER.fullmatch, names))
        if len(bands) > 0.6 * len(names):
            found |= {(*parent, name) for name in bands}
    return found
