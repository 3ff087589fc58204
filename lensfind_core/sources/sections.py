"""A survey in sections, so that the memory that scoring takes does not grow with its catalogue."""

import sqlite3
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

from lensfind_core.cutouts.collection import Cutouts
from lensfind_core.cutouts.fields.tiles import DEFAULT_SIZE_PIX, TileCutouts, row_names
from lensfind_core.errors import LensfindError
from lensfind_core.sources.memory import MemorySource
from lensfind_core.sources.source import Source, places_objects
from lensfind_core.tables.reading import read_parts
from lensfind_core.tables.table import Table, joined

SECTION_ROWS = 100_000
PLACING = ("id", "ra", "dec", "x", "y")


class Sections:
    """Tiles with a long catalogue come a stretch of its rows at a time; all other data comes whole."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.notes: list[str] = []
        self.whole = not self._has_long_catalogue()
        if self.whole:
            self.first: Cutouts = source.open()
            self.notes = source.notes(self.first)
            return
        on_tiles = (section for section in self._cut() if section.placed)
        if (first := next(on_tiles, None)) is None:
            raise LensfindError(
                f"No object of {source.tables[0]} lies on {source.path}; check that they belong together."
            )
        self.notes = [note for note in first.notes if note.startswith("Left out")]
        self.first = first.part(first.reading_order()[-min(first.placed, 50) :])

    def __iter__(self) -> Iterator[Cutouts]:
        return iter([self.first]) if self.whole else self._cut()

    def _has_long_catalogue(self) -> bool:
        source = self.source
        if len(source.tables) != 1 or isinstance(source, MemorySource):
            return False
        with closing(self._stretches()) as stretches:
            head, *more = islice(stretches, 2)
        if more and not places_objects(head):
            return False
        if more and source.size_pix is None:
            with suppress(LensfindError):
                return isinstance(source.open(head), TileCutouts)
            return False
        return bool(more)

    def _stretches(self) -> Generator[Table, None, None]:
        """Yield the columns that place the objects, about `SECTION_ROWS` rows at a time."""
        waiting: list[Table] = []
        for part in read_parts(self.source.tables[0], self.source.columns):
            if sum(map(len, waiting)) >= SECTION_ROWS:
                stretch, waiting = joined(waiting), []
                yield stretch
            names = [*part.roles(*PLACING).values()] or [*part.columns][:1]
            waiting.append(
                replace(part, columns={name: part.columns[name].copy() for name in names})
            )
        yield joined(waiting)

    def _cut(self) -> Iterator[TileCutouts]:
        source, start = self.source, 0
        with closing(
            sqlite3.connect("")
        ) as seen:  # a temporary file, where a set would fill memory
            seen.execute("CREATE TABLE ids (id TEXT PRIMARY KEY, times INTEGER) WITHOUT ROWID")
            for table in self._stretches():
                ids = [_distinct(name, seen) for name in row_names(table, start)]
                start += len(table)
                size = source.size_pix or DEFAULT_SIZE_PIX
                tiles = TileCutouts([Path(source.path)], table, size, source.assembler, ids)
                yield source.calibrate(tiles)


def _distinct(name: str, seen: sqlite3.Connection) -> str:
    """Number the repeats of a name, as `distinct` does in a whole catalogue."""
    if seen.execute("INSERT OR IGNORE INTO ids VALUES (?, 1)", (name,)).rowcount:
        return name
    seen.execute("UPDATE ids SET times = times + 1 WHERE id = ?", (name,))
    (times,) = seen.execute("SELECT times FROM ids WHERE id = ?", (name,)).fetchone()
    return f"{name}#{times}"
