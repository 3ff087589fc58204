"""Mappings that hold a sitting's work in a few bytes an object, so that memory stays flat."""

import sqlite3
from collections.abc import Callable, Iterator, MutableMapping
from functools import lru_cache
from itertools import chain
from typing import Generic, TypeVar

import numpy as np

from lensfind_core.cutouts.collection import Cutouts

Row = TypeVar("Row")


class Rows(MutableMapping[int, Row], Generic[Row]):
    """A table's rows by a key that counts from 0. One that is added singly stays on the disk."""

    def __init__(self, db: sqlite3.Connection, table: str, make: Callable[..., Row]) -> None:
        self._db, self._make, self._query = db, make, f"SELECT * FROM {table} WHERE key = ?"
        self._held = {row[0]: make(row) for row in db.execute(f"SELECT * FROM {table}")}
        self._count = len(self._held)

    def __getitem__(self, key: int) -> Row:
        if key in self._held or not 0 <= key < self._count:
            return self._held[key]
        return self._make(self._db.execute(self._query, (int(key),)).fetchone())

    def __setitem__(self, key: int, row: Row) -> None:
        """Take note of a row that has been written."""
        if key in self._held:
            self._held[key] = row
        self._count = max(self._count, key + 1)

    def __delitem__(self, key: int) -> None:
        raise TypeError("no row is ever removed")

    def __iter__(self) -> Iterator[int]:
        return iter(range(self._count))

    def __len__(self) -> int:
        return self._count

    def hold(self, rows: dict[int, Row]) -> None:
        """Keep some new rows in memory, since all of them will be needed."""
        self._held |= rows
        self._count += len(rows)


class Keys(MutableMapping[str, int]):
    """A number for some IDs. New ones that are in the collection go into an array."""

    def __init__(self, known: dict[str, int], cutouts: Cutouts) -> None:
        self._known, self._cutouts = known, cutouts
        self._place = lru_cache(256)(cutouts.place)  # a page's are asked for again and again
        self._new = np.full(len(cutouts), -1, np.int32)

    def __getitem__(self, name: str) -> int:
        if name in self._known:
            return self._known[name]
        if (place := self._place(name)) is None or self._new[place] < 0:
            raise KeyError(name)
        return int(self._new[place])

    def __setitem__(self, name: str, key: int) -> None:
        if name in self._known or (place := self._place(name)) is None:
            self._known[name] = key
        else:
            self._new[place] = key

    def __delitem__(self, name: str) -> None:
        if self._known.pop(name, None) is None:
            self._new[self._place(name)] = -1

    def __iter__(self) -> Iterator[str]:
        places = np.flatnonzero(self._new >= 0).tolist()
        return chain(self._known, map(self._cutouts.ids.__getitem__, places))

    def __len__(self) -> int:
        return len(self._known) + int(np.count_nonzero(self._new >= 0))
