"""From a path to its cutouts."""

import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from lensfind_core.cutouts.collection import Cutouts
from lensfind_core.cutouts.formats.arrayfiles import ArrayFile
from lensfind_core.cutouts.formats.containers import FORMATS, kind_of, open_array, split_suffix
from lensfind_core.cutouts.formats.naming import ImageFile
from lensfind_core.cutouts.layouts.alerts import cutouts_in_files
from lensfind_core.cutouts.layouts.assembly import Assembler
from lensfind_core.cutouts.layouts.colour import separate_colour_pictures
from lensfind_core.cutouts.layouts.grouping import Groups, group_files, name_objects
from lensfind_core.cutouts.layouts.listings import Objects, keep_listing, kept_listing
from lensfind_core.cutouts.layouts.regrouping import (
    join_by_position,
    join_sets,
    may_be_sets,
    named_by_cards,
)
from lensfind_core.cutouts.layouts.scanning import Found, scan, without_sidecars
from lensfind_core.cutouts.layouts.stacks import Stack, StackCutouts
from lensfind_core.errors import LensfindError, UnreadableError

FEW_FILES = 8
TABLE_WORDS = ("cat", "table", "truth", "label", "score", "grade", "candidates", "export")


def open_images(path: Path, assembler: Assembler) -> Cutouts:
    """Open a folder or a single file."""
    objects, assembler, notes = find_objects([path], assembler)
    cutouts: Cutouts
    if stacks := _stacks(objects, notes):
        cutouts = StackCutouts(path, stacks, assembler)
    else:
        cutouts = cutouts_in_files(path, objects, assembler)
    cutouts.notes = [*notes, *cutouts.notes]
    return cutouts


def find_objects(
    paths: Sequence[Path], assembler: Assembler
) -> tuple[Objects, Assembler, list[str]]:
    """Return the files of each object, stack or tile, with notes on what was left out."""
    if len(paths) == 1 and (kept := kept_listing(paths[0])):
        return kept, assembler, list(kept.notes)
    folders, notes, visited, start_s = [], [], set[str](), time.time()
    for path in paths:
        stem, kind = split_suffix(path.name)
        if not path.exists():
            raise LensfindError(f"There is nothing at {path}; check the path.")
        if path.is_dir() and kind != "zarr":
            found, more = scan(path, visited)
            folders += found
            notes += more
        elif kind is None:
            raise LensfindError(
                f"{path} is no FITS, NumPy, HDF5, alert or picture file; open the cutouts."
            )
        else:
            folders.append(Found((), [str(path)], [stem]))
    groups = by_names = _without_tables(group_files(without_sidecars(folders)))
    if not groups:
        raise LensfindError(f"{paths[0]} holds tables but no images; open the cutouts.")
    groups, more = separate_colour_pictures(groups, folders)
    notes += more
    groups, used = join_sets(join_by_position(groups), paths[0], assembler.given_bands)
    groups = named_by_cards(groups)
    root_name = paths[0].name if paths[0].is_dir() else paths[0].parent.name
    assembler = replace(assembler, given_bands=()) if used else assembler
    objects = name_objects(groups, root_name)
    if len(paths) == 1 and groups is by_names and not used and not may_be_sets(groups):
        keep_listing(paths[0], objects, notes, visited, start_s)
    return objects, assembler, notes


def _without_tables(groups: Groups) -> Groups:
    """Leave out catalogues and arrays of labels, looking into the files that might be such."""
    suspects = list(groups)
    if len(groups) > FEW_FILES:
        everything = "\n".join([name for _, name in groups]).lower()
        words = [word for word in TABLE_WORDS if 0 < everything.count(word) <= FEW_FILES]
        suspects = (
            [key for key in groups if any(w in key[1].lower() for w in words)] if words else []
        )
    for key in suspects:
        if kind_of(path := groups[key][0].path) in ("fits", "npy"):
            try:
                open_array(path)
            except UnreadableError as error:
                if str(error).endswith("holds no image"):
                    del groups[key]
    return groups


def _stacks(objects: Objects, notes: list[str]) -> dict[str, Stack]:
    """Return the stacks, if that is what the files are."""
    kind = kind_of(next(iter(objects.values()))[0].path)
    alone = len(objects) == 1 and kind != "fits"
    stacks: dict[str, Stack] = {}
    problems = []
    for at, (name, files) in enumerate(objects.items()):
        if not FORMATS[kind].open_array or (at == FEW_FILES and not stacks):
            break
        try:
            stack = _open_stack(files, alone=alone)
        except UnreadableError as error:
            if alone:
                raise LensfindError(f"{error}; copy or save it again.") from error
            problems.append(f"Left out: {error}.")
            continue
        if stack:
            stacks[name] = stack
        else:
            problems.append(f"Left out {name}, which is no stack like the others.")
    if kind == "fits" and 2 * len(stacks) < len(objects):
        return {}  # an odd cube among cutouts is reported as one bad object
    notes += problems if stacks else []
    return stacks


def _open_stack(files: list[ImageFile], *, alone: bool) -> Stack:
    first: ArrayFile = open_array(files[0].path)
    if not first.holds_many(band=files[0].band, alone=alone):
        return []
    return [(files[0], first), *((file, open_array(file.path)) for file in files[1:])]
