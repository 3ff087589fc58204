"""Results on disk."""

import hashlib
import json
import sqlite3
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from lensfind_core.analysis.results import Results
from lensfind_core.migrations.scores import rows_of_format_2
from lensfind_core.runtime.arrays import AnyArray, Indices
from lensfind_core.runtime.database import Schema, UnusableError
from lensfind_core.runtime.files import check_replaceable
from lensfind_core.tables.index import Index

KEPT_KEYS = 12
ROWS = b"\x93lensfind rows\n"  # begins a block; then come a line of JSON with its columns, and the rows
SCHEMA = Schema(
    name="score file",
    application_id=0x4C465343,
    version=3,
    oldest=2,
    # Features come last: SQLite reads a row only as far as the columns that are asked for.
    tables="""
    CREATE TABLE blocks (key TEXT, layout TEXT, rows BLOB, problems TEXT, ids TEXT, features BLOB);
    CREATE INDEX blocks_by_key ON blocks (key)""",
)


class ResultFile:
    """Blocks of results under any number of keys, for a collection with these ``ids``.

    Each block says what its columns are. A later block overrides an earlier one. Blocks that were
    written for the same list of IDs are read by position, which takes milliseconds for a million
    objects; others are matched by ID. With no path, nothing is kept.
    """

    def __init__(self, path: Path | None, ids: Sequence[str]) -> None:
        self._path, self._ids = path, ids
        try:
            self._db = SCHEMA.connect(path)
        except UnusableError:
            if not path or not path.is_file():
                raise
            check_replaceable(path)
            path.unlink()  # all that it held can be worked out again
            self._db = SCHEMA.connect(path)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._db.close()

    def read(self, key: str, kind: "np.dtype[Any]") -> Results:
        """Return a row for every object."""
        found = Results.blank(len(self._ids), kind)
        for _, block in self._blocks(key, kind):
            found.update(block)
        return found

    def features(self, key: str, kind: "np.dtype[Any]") -> Iterator[tuple[Indices, AnyArray]]:
        """Yield the places and the features of the objects that have some, a block at a time."""
        for _, block in self._blocks(key, kind, features=True):
            if block.features is not None:
                usable = ~np.isin(block["place"], list(block.problems))
                yield block["place"][usable], block.features[usable]

    def add(self, key: str, block: Results) -> None:
        """Keep some rows."""
        row = (
            key,
            self._layout,
            b"%s%s\n%s" % (ROWS, json.dumps(block.rows.dtype.descr).encode(), block.rows.tobytes()),
            json.dumps(list(block.problems.items())),
            json.dumps([self._ids[place] for place in block["place"].tolist()]),
            None if block.features is None else block.features.astype("<f2").tobytes(),
        )
        with SCHEMA.explaining(self._path, "write"):
            SCHEMA.mark_as_current(self._db)
        self._write("INSERT INTO blocks VALUES (?, ?, ?, ?, ?, ?)", [row])

    def drop(self, key: str) -> None:
        """Remove all that is under a key."""
        self._write("DELETE FROM blocks WHERE key = ?", [(key,)])

    def tidy(self, key: str, kind: "np.dtype[Any]", *, features: bool) -> None:
        """Bound the file before ``key`` is written to.

        Its blocks that later ones override are dropped, and so are the oldest keys. Features are
        large, so if ``key`` is to have them, no other key keeps any.
        """
        keys = self._read("SELECT key FROM blocks GROUP BY key ORDER BY max(rowid) DESC")
        for old in [other for (other,) in keys if other != key][KEPT_KEYS - 1 :]:
            self.drop(old)
        if features:
            self._write("DELETE FROM blocks WHERE key = ? AND typeof(features) = 'null'", [(key,)])
            others = "key != ? AND typeof(features) != 'null'"
            self._write(f"UPDATE blocks SET features = NULL WHERE {others}", [(key,)])
        owners, numbers = np.zeros(len(self._ids), np.int64), set()
        for number, block in self._blocks(key, kind):
            owners[block["place"]] = number
            numbers.add(number)
        dead = numbers - set(np.unique(owners).tolist())
        self._write("DELETE FROM blocks WHERE rowid = ?", [(number,) for number in dead])

    def _blocks(
        self, key: str, kind: "np.dtype[Any]", *, features: bool = False
    ) -> Iterator[tuple[int, Results]]:
        """Yield one at a time, so that a writer never waits long."""
        wanted = f"rows, problems, CASE WHEN layout != ? THEN ids END, {'features' if features else 'NULL'}"
        for (number,) in self._read("SELECT rowid FROM blocks WHERE key = ? ORDER BY rowid", key):
            for rows, problems, ids, values in self._read(
                f"SELECT {wanted} FROM blocks WHERE rowid = ?", self._layout, number
            ):
                block = Results(self._rows(rows, number), dict(json.loads(problems))).as_type(kind)
                if values is not None:
                    block.features = np.frombuffer(values, "<f2").reshape(len(block), -1)
                if ids is not None:
                    block = block.moved_to(self._index.places(json.loads(ids)))
                yield number, block

    def _rows(self, block: bytes, number: int) -> AnyArray:
        if block.startswith(ROWS):
            start = block.index(b"\n", len(ROWS)) + 1
            return np.frombuffer(block, _row_type(block[len(ROWS) : start]), offset=start)
        ((count,),) = self._read(
            "SELECT json_array_length(ids) FROM blocks WHERE rowid = ?", number
        )
        return rows_of_format_2(block, count)

    @cached_property
    def _layout(self) -> str:
        return hashlib.sha256("\0".join(self._ids).encode(errors="surrogatepass")).hexdigest()[:24]

    @cached_property
    def _index(self) -> Index:
        return Index(self._ids)

    def _read(self, query: str, *values: object) -> list[sqlite3.Row]:
        with SCHEMA.explaining(self._path, "read"):
            return self._db.execute(query, values).fetchall()

    def _write(self, query: str, rows: Sequence[Sequence[object]]) -> None:
        with SCHEMA.explaining(self._path, "write"), self._db:
            self._db.executemany(query, rows)


@cache
def _row_type(described: bytes) -> "np.dtype[Any]":
    fields = json.loads(described)
    return np.dtype([(name, kind, *map(tuple, shape)) for name, kind, *shape in fields])
