"""Grouping pictures. A colour picture is an object by itself, whatever its name suggests."""

import os
from collections import defaultdict

from lensfind_core.cutouts.formats.containers import kind_of
from lensfind_core.cutouts.formats.naming import ImageFile
from lensfind_core.cutouts.formats.pictures import is_colour_picture
from lensfind_core.cutouts.layouts.grouping import Groups
from lensfind_core.cutouts.layouts.scanning import Found

SAMPLE = 32
MAP = ""  # in place of a band, for a file that is named as a map


def separate_colour_pictures(groups: Groups, folders: list[Found]) -> tuple[Groups, list[str]]:
    """Make an object of each colour picture that its name had made a band or a map.

    ``groups`` is the grouping of ``folders`` by their names. Also return a note on the pictures
    that are left out as maps.
    """
    folders = [folder for folder in folders if kind_of(folder.paths[0]) == "picture"]
    if not folders:
        return groups, []
    bands = {file.path: file.band for files in groups.values() for file in files}
    named_as = defaultdict(list)
    for path in (path for folder in folders for path in folder.paths):
        if (band := bands.get(path, MAP)) is not None:
            named_as[band].append(path)
    colour = {path for paths in named_as.values() for path in _colour_among(paths)}
    maps = [path for path in named_as[MAP] if path not in colour]
    notes = [f"Left out {len(maps):,} grey pictures named as maps, such as {p}." for p in maps[:1]]
    if not colour:
        return groups, notes
    separated = {
        key: grey
        for key, files in groups.items()
        if (grey := [file for file in files if file.path not in colour])
    }
    for below, paths, stems in folders:
        for path, stem in zip(paths, stems, strict=True):
            if path in colour:
                name = os.path.basename(path) if (below, stem) in separated else stem
                separated[below, name] = [ImageFile(path)]
    return separated, notes


def _colour_among(paths: list[str]) -> list[str]:
    """Return the colour pictures. Of many with one band's name, a sample that agrees decides."""
    sample = paths[:: 1 + len(paths) // SAMPLE]
    colour = list(filter(is_colour_picture, sample))
    if len(colour) in (0, len(sample)):
        return paths if colour else []
    return list(filter(is_colour_picture, paths))
