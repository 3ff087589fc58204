"""Cutouts that lie along the first axis of large arrays."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Self

import numpy as np

from lensfind_core.cutouts.collection import Cutout, Cutouts
from lensfind_core.cutouts.formats.arrayfiles import ArrayFile
from lensfind_core.cutouts.formats.containers import naming_file, open_array, version_of
from lensfind_core.cutouts.formats.handles import OpenFiles
from lensfind_core.cutouts.formats.naming import ImageFile
from lensfind_core.cutouts.formats.planes import Plane
from lensfind_core.cutouts.layouts.assembly import Assembler
from lensfind_core.errors import LensfindError, UnreadableError
from lensfind_core.runtime.arrays import Indices
from lensfind_core.tables.table import distinct

MAX_OBJECTS = 50_000_000
STACKS_IN_WORKER = 4
Stack = list[tuple[ImageFile, ArrayFile]]  # one file, or a file a band


class StackCutouts(Cutouts):
    """The objects of one or more stacks. A stack without IDs counts from 0."""

    open_files: OpenFiles

    def __init__(self, path: Path, stacks: dict[str, Stack], assembler: Assembler) -> None:
        self._files = [tuple(file for file, _ in stack) for stack in stacks.values()]
        self._versions = [version_of(files) for files in self._files]
        self._shapes = [[array.shape for _, array in stack] for stack in stacks.values()]
        self._starts = [0, *accumulate(map(_length, stacks.values()))]
        self.open_files = OpenFiles(len(stacks), in_worker=STACKS_IN_WORKER)
        for which, stack in enumerate(stacks.values()):
            self.open_files.get((self._files[which], self._versions[which]), stack.copy)
        if self._starts[-1] > MAX_OBJECTS:
            raise LensfindError(f"{path} claims over {MAX_OBJECTS:,} objects; open it in parts.")
        ids: list[str] = []
        for name, stack in stacks.items():
            prefix = f"{name}/" if len(stacks) > 1 else ""
            ids += stack[0][1].ids or [f"{prefix}{at}" for at in range(_length(stack))]
        self.ids = distinct(ids)
        self._rows: Sequence[int] = range(len(ids))  # through all the stacks
        firsts = [_planes(stack, 0) for stack in stacks.values() if _length(stack)]
        found = [plane.band for planes in firsts for plane in planes if plane.band]
        is_picture = any(planes[0].full_scale for planes in firsts)
        unnamed = max(map(len, firsts), default=0)
        self._assembler = assembler.expecting(found, unnamed, is_picture, path)
        self.bands = self._assembler.bands

    def version(self, object_id: str) -> str:
        which, index = self._locate(object_id)
        return f"{self._versions[which]}@{index}"

    def versions_at(self, places: Indices) -> Iterator[str]:
        rows = np.fromiter(map(self._rows.__getitem__, places.tolist()), np.intp, len(places))
        which = np.searchsorted(self._starts, rows, "right") - 1
        indices = rows - np.take(self._starts, which)
        return map(
            "{}@{}".format, map(self._versions.__getitem__, which.tolist()), indices.tolist()
        )

    def files(self, object_id: str) -> tuple[ImageFile, ...]:
        return self._files[self._locate(object_id)[0]]

    def part(self, places: Indices) -> Self:
        part = super().part(places)
        part._rows = [self._rows[place] for place in places.tolist()]
        return part

    def row_of(self, object_id: str) -> tuple[Stack, int]:
        """Return the stack that holds an object, and its place there."""
        which, index = self._locate(object_id)
        key = self._files[which], self._versions[which]
        return self.open_files.get(key, partial(self._reopened, which)), index

    def planes(self, object_id: str) -> dict[str, Plane]:
        return self._assembler.by_band(_planes(*self.row_of(object_id)))

    def _reopened(self, which: int) -> Stack:
        files = self._files[which]
        stack = [(file, open_array(file.path)) for file in files]
        # On another machine, a version may differ though the file does not.
        changed = self.open_files.is_original and version_of(files) != self._versions[which]
        if changed or [array.shape for _, array in stack] != self._shapes[which]:
            raise UnreadableError(f"{Path(files[0].path).name} has changed; open it again")
        return stack

    def _read(self, object_id: str) -> Cutout:
        stack, index = self.row_of(object_id)
        places = stack[0][1].positions_deg
        position = (float(places[0][index]), float(places[1][index])) if places else None
        return self._assembler.cutout(object_id, _planes(stack, index), position)

    def _locate(self, object_id: str) -> tuple[int, int]:
        place = self._rows[self._places[object_id]]
        which = bisect_right(self._starts, place) - 1
        return which, place - self._starts[which]


def _length(stack: Stack) -> int:
    (first, array), *others = stack
    for file, other in others:
        if other.shape[0] != array.shape[0]:
            raise LensfindError(
                f"{first.path} has {array.shape[0]:,} objects but {file.path} has "
                f"{other.shape[0]:,}; every band must list the same objects."
            )
    return array.shape[0]


def _planes(stack: Stack, index: int) -> list[Plane]:
    planes = []
    for file, array in stack:
        found = naming_file(file.path, partial(array.planes, index))
        if file.band and len(found) == 1:
            found[0].band = file.band
        planes += found
    return planes
