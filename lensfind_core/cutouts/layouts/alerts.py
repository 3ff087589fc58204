"""Alerts in Avro files, each of which holds one packet or a batch of them."""

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Self

from lensfind_core.cutouts.formats.alerts import PacketPlace, holds_batch, packets_in, read_alert
from lensfind_core.cutouts.formats.containers import kind_of, naming_file
from lensfind_core.cutouts.formats.naming import ImageFile
from lensfind_core.cutouts.formats.planes import Plane
from lensfind_core.cutouts.layouts.assembly import Assembler
from lensfind_core.cutouts.layouts.folders import FolderCutouts
from lensfind_core.cutouts.layouts.listings import Objects
from lensfind_core.errors import UnreadableError
from lensfind_core.runtime.arrays import Indices
from lensfind_core.tables.table import distinct

Entry = tuple[str, list[ImageFile], PacketPlace | None]  # an object's name, files and packet


class AlertCutouts(FolderCutouts):
    """A file with one packet goes by its name, and a packet of a batch by the alert's own ID."""

    def __init__(self, path: Path, objects: Objects, assembler: Assembler) -> None:
        entries: list[Entry] = []
        notes: list[str] = []
        for name, files in objects.items():
            batches = {file: _entries(name, file.path, notes) for file in files}
            if others := [file for file in files if not batches[file]]:
                entries.append((name, others, None))
            entries += [entry for batch in batches.values() for entry in batch]
        by_id = dict(zip(distinct([entry[0] for entry in entries]), entries, strict=True))
        self._packets = {name: place for name, (_, _, place) in by_id.items() if place}
        super().__init__(path, {name: entry[1] for name, entry in by_id.items()}, assembler)
        self.notes = [*notes, *self.notes]

    def version(self, object_id: str) -> str:
        place, of_file = self._packets.get(object_id), super().version(object_id)
        return f"{of_file}@{place.offset}.{place.row}" if place else of_file

    def part(self, places: Indices) -> Self:
        part = super().part(places)
        part._packets = {name: self._packets[name] for name in part.ids if name in self._packets}
        return part

    def _planes(self, object_id: str) -> list[Plane]:
        if place := self._packets.get(object_id):
            path = self.files(object_id)[0].path
            return naming_file(path, partial(read_alert, path, place))
        return super()._planes(object_id)


def cutouts_in_files(path: Path, objects: Objects, assembler: Assembler) -> FolderCutouts:
    """Return the objects of files that are no stacks."""
    alerts = kind_of(next(iter(objects.values()))[0].path) == "alert"
    return (AlertCutouts if alerts else FolderCutouts)(path, objects, assembler)


def _entries(name: str, path: str, notes: list[str]) -> list[Entry]:
    """Return the packets of a batch, as far as they can be read; nothing for any other file."""
    entries: list[Entry] = []
    files = [ImageFile(path)]

    def read() -> None:
        for alert_id, place in packets_in(path):
            entries.append((alert_id or f"{name}/{len(entries)}", files, place))

    with suppress(OSError):  # reading the file as one object then says what is wrong
        if holds_batch(path):
            try:
                naming_file(path, read)
            except UnreadableError as error:
                notes.append(f"{error}; only its first {len(entries):,} alerts can be read.")
    return entries
