"""Screening files as they arrive in a folder."""

import os
import time
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from lensfind_core.cutouts.formats.containers import split_suffix
from lensfind_core.cutouts.formats.naming import ImageFile, names_a_sidecar
from lensfind_core.cutouts.layouts.alerts import cutouts_in_files
from lensfind_core.cutouts.layouts.colour import separate_colour_pictures
from lensfind_core.cutouts.layouts.grouping import group_files
from lensfind_core.cutouts.layouts.scanning import Found
from lensfind_core.errors import LensfindError, reason
from lensfind_core.runtime.batches import finish
from lensfind_core.runtime.files import file_version
from lensfind_core.screening.applying import screen
from lensfind_core.screening.inputs import ScreeningInput
from lensfind_core.screening.model import Classifier
from lensfind_core.sources.source import Source
from lensfind_core.tables.table import Table
from lensfind_core.tables.writing import FORMATS

POLL_S = 0.1
RECENT_S = 60  # for so long after it was scored, a file is watched for growing further
FILES_AT_ONCE = 400


class NewFiles:
    """The files of a folder that are new or changed, once they have held still for one look."""

    def __init__(self, folder: Path, ignored: Collection[Path | None]) -> None:
        self._folder = folder
        self._ignored = {
            path.name for path in ignored if path and path.parent.resolve() == folder.resolve()
        }
        self._given: dict[str, int] = {}  # each file's inode
        self._watched: dict[str, tuple[str, float]] = {}  # its version, and when it was given, or 0

    def ready(self) -> list[str]:
        """Look at the folder again. The newest files come first, so that no backlog holds them up."""
        try:
            with os.scandir(self._folder) as entries:
                new = {e.name: e.inode() for e in entries if self._given.get(e.name) != e.inode()}
        except OSError as error:
            raise LensfindError(
                f"Cannot watch {self._folder} ({reason(error)}); give a folder."
            ) from error
        self._given |= new
        now, ready = time.monotonic(), list[str]()
        for name, (before, given_at) in reversed(list(self._watched.items())):
            if not given_at and len(ready) == FILES_AT_ONCE:
                continue
            if (version := file_version(os.path.join(self._folder, name))) != before:
                self._watched[name] = version, 0
            elif version == "absent" or 0 < given_at < now - RECENT_S:
                del self._watched[name]
            elif not given_at:
                self._watched[name] = version, now
                ready.append(name)
        for name in sorted(new, reverse=True):
            if name[0] != "." and name not in self._ignored:
                self._watched[name] = file_version(os.path.join(self._folder, name)), 0
        return ready


def watch(
    classifier: Classifier,
    source: Source,
    *,
    keep: float | None = None,
    ignored: Collection[Path | None] = (),
) -> Iterator[Table | str | None]:
    """Yield answers for what is in a folder and what comes; also notes, and None while nothing does.

    An object whose bands come one by one is answered again with each. A model for cutouts takes
    a file an object or a band, and one for tables takes tables.
    """
    folder = Path(source.path)
    arrivals, objects = NewFiles(folder, ignored), dict[str, list[ImageFile]]()
    while True:
        names = arrivals.ready()
        if classifier.on_cutouts:
            inputs = _cutouts(source, names, objects)
        else:
            tables = [folder / name for name in names if Path(name).suffix.lower() in FORMATS]
            inputs = [
                partial(ScreeningInput.open, replace(source, path=str(path))) for path in tables
            ]
        for open_input in inputs:
            try:
                yield finish(screen(classifier, open_input(), keep=keep))
            except LensfindError as error:
                yield str(error)
        if len(names) < FILES_AT_ONCE:
            yield None
            time.sleep(POLL_S)


def _cutouts(
    source: Source, names: list[str], objects: dict[str, list[ImageFile]]
) -> list[Callable[[], ScreeningInput]]:
    """Add new files to their objects, and return a way to open those objects."""
    changed = {}
    for name in names:
        stem, kind = split_suffix(name)
        if not kind:
            continue
        found = [Found((), [os.path.join(source.path, name)], [stem])]
        by_name = {} if names_a_sidecar(stem) else group_files(found)
        for (_, object_id), (file,) in separate_colour_pictures(by_name, found)[0].items():
            object_id = object_id or stem
            others = [
                old
                for old in objects.get(object_id, [])
                if old.band and file.band not in (None, old.band)
            ]
            changed[object_id] = objects[object_id] = [*others, file]

    def opened() -> ScreeningInput:
        cutouts = cutouts_in_files(Path(source.path), changed, source.assembler)
        return ScreeningInput(source, source.name, cutouts.ids, cutouts, [])

    return [opened] if changed else []
