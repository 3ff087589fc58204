"""Finding the image files under a folder."""

import os
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from lensfind_core.cutouts.formats.containers import split_suffix
from lensfind_core.cutouts.formats.naming import LAYOUTS, names_a_sidecar, sidecars
from lensfind_core.errors import LensfindError, reason

MAX_DEPTH = 12


class Found(NamedTuple):
    """The image files of one folder. ``below`` leads to it from the folder that was opened."""

    below: tuple[str, ...]
    paths: list[str]
    stems: list[str]


def scan(root: Path, visited: set[str]) -> tuple[list[Found], list[str]]:
    """Return the images under ``root``, and notes on the files that were left out.

    ``visited`` gains every folder that was looked into.
    """
    by_kind: dict[str, list[Found]] = {}
    notes: list[str] = []
    _walk(str(root), (), by_kind, notes, visited)
    if not by_kind:
        raise LensfindError(
            f"{root} holds no FITS, NumPy, HDF5, Zarr, alert or picture files; "
            "choose the folder that has the cutouts."
        )
    counts = Counter({kind: sum(len(f.paths) for f in found) for kind, found in by_kind.items()})
    # Pictures beside data are previews, unless they are nearly all there is.
    kind = max(counts, key=lambda kind: (counts[kind] / (5 if kind == "picture" else 1), kind))
    notes += [
        f"Left out {n:,} {k} files beside the {kind} ones." for k, n in counts.items() if k != kind
    ]
    return by_kind[kind], notes


def without_sidecars(folders: list[Found]) -> list[Found]:
    """Leave out weights, masks and PSFs, unless there is nothing else."""
    folders = [f for f in folders if not any(map(names_a_sidecar, f.below))] or folders
    if not (marked := sidecars([stem for folder in folders for stem in folder.stems])):
        return folders
    kept = []
    for below, paths, stems in folders:
        if images := [at for at, stem in enumerate(stems) if stem not in marked]:
            kept.append(Found(below, [paths[at] for at in images], [stems[at] for at in images]))
    return kept or folders


def _walk(
    folder: str,
    below: tuple[str, ...],
    by_kind: dict[str, list[Found]],
    notes: list[str],
    visited: set[str],
) -> None:
    if (real := os.path.realpath(folder)) in visited or len(below) > MAX_DEPTH:
        return  # a link that leads in a circle
    visited.add(real)
    try:
        names = sorted(os.listdir(folder))
    except OSError as error:
        if not below:
            raise LensfindError(
                f"Cannot open {folder} ({reason(error)}); check the path."
            ) from error
        notes.append(f"Left out {folder} ({reason(error)}).")
        return
    here: dict[str, Found] = {}
    prefix = os.path.join(folder, "")
    for name in names:
        if name[0] == ".":
            continue
        stem, kind = split_suffix(name)
        if kind:
            found = here.get(kind) or here.setdefault(kind, Found(below, [], []))
            found.paths.append(prefix + name)
            found.stems.append(stem)
        elif name.lower() not in LAYOUTS["skipped_folders"] and os.path.isdir(prefix + name):
            _walk(prefix + name, (*below, name), by_kind, notes, visited)
    for kind, found in here.items():
        by_kind.setdefault(kind, []).append(found)
