"""Results in memory, each with the pixels that it was given for."""

import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np

from lensfind_core.cutouts.collection import CutoutInfo, Cutouts
from lensfind_core.cutouts.fingerprints import digest
from lensfind_core.runtime.arrays import AnyArray, Flags, Indices

TEXT_LETTERS = 100  # the most that a cell of text holds
# What was seen of an object. A version of 0 means that it has no result yet.
SEEN = np.dtype([
    ("place", "<i8"), ("version", "<u8"), ("digest", "<u8"), ("inputs", "<u8"),
    ("trained_on", "?"), ("ra", "<f8"), ("dec", "<f8"),
])  # fmt: skip
UNRECORDED = np.uint64(2**64 - 1)  # the digest of the inputs of a stored row that lacks one


class Column(NamedTuple):
    """A value that an analysis gives each object."""

    name: str
    description: str
    unit: str = ""
    digits: int = 3  # in captions
    kind: str = "f8"  # a NumPy type
    shape: tuple[int, ...] = ()  # of an array

    @property
    def field(self) -> str:
        """Its name in a row, where some names are taken."""
        return f"column {self.name}" if self.name in (SEEN.names or ()) else self.name

    def blank(self, count: int) -> AnyArray:
        """Return it for objects that have no value."""
        cells = np.zeros((count, *self.shape), self.kind)
        return cells + np.nan if cells.dtype.kind == "f" else cells


def row_type(columns: Iterable[Column]) -> "np.dtype[Any]":
    """Return the row of an object with some columns."""
    return np.dtype([*SEEN.descr, *((one.field, one.kind, one.shape) for one in columns)])


def input_digests(inputs: Mapping[str, AnyArray], count: int) -> AnyArray:
    """Return a number for each object's row of some columns; 0 where it is blank in all."""
    digests = np.zeros(count, np.uint64)
    for cells in inputs.values():
        given = np.flatnonzero(cells != "" if cells.dtype == object else ~np.isnan(cells))
        numbers = np.fromiter(map(_number, map(str, cells[given].tolist())), np.uint64, len(given))
        digests *= np.uint64(1_000_003)
        digests[given] += numbers
    return digests


@dataclass(eq=False)
class Results:
    """A row for each of some objects of a collection, with what was seen when it was made."""

    rows: AnyArray
    problems: dict[int, str] = field(default_factory=dict)  # by place
    features: AnyArray | None = None  # float16, a row each

    @classmethod
    def blank(cls, count: int, kind: "np.dtype[Any]" = SEEN) -> Self:
        """Return the rows of a whole collection, all NaN."""
        row = np.zeros(1, kind)
        for name in (name for name in kind.names or () if kind[name].base.kind == "f"):
            row[name] = np.nan
        rows = np.tile(_bytes(row), count).view(kind)
        rows["place"] = np.arange(count)
        return cls(rows)

    @classmethod
    def of(cls, infos: Sequence[CutoutInfo], kind: "np.dtype[Any]" = SEEN) -> Self:
        """Return rows for what was seen, at the places 0, 1, 2..., with their values still NaN."""
        made = cls.blank(len(infos), kind)
        made.rows["version"] = [_number(seen.version) for seen in infos]
        made.rows["digest"] = [digest(seen.fingerprint) for seen in infos]
        made.rows["ra"] = [seen.ra_deg for seen in infos]
        made.rows["dec"] = [seen.dec_deg for seen in infos]
        made.problems = {at: seen.problem for at, seen in enumerate(infos) if seen.problem}
        return made

    @classmethod
    def joined(cls, parts: "Sequence[Results]") -> Self:
        """Return the rows of several, one after another."""
        features = [part.features for part in parts if part.features is not None]
        return cls(
            np.concatenate([part.rows for part in parts]),
            {place: problem for part in parts for place, problem in part.problems.items()},
            np.concatenate(features) if features else None,
        )

    def __getitem__(self, name: str) -> AnyArray:
        return self.rows[name]

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def tried(self) -> Flags:
        """Which objects have a value or a problem."""
        return np.asarray(self.rows["version"] != 0)

    def only(self, kept: Flags) -> "Results":
        """Return some of the rows, at their places."""
        return self.moved_to(np.where(kept, self["place"], -1))

    def as_type(self, kind: "np.dtype[Any]") -> "Results":
        """Return the rows with other columns: those that they lack, or have otherwise, are blank."""
        if self.rows.dtype == kind:
            return self
        rows, own = Results.blank(len(self), kind).rows, self.rows.dtype
        rows["inputs"] = UNRECORDED
        for name in set(kind.names or ()).intersection(own.names or ()):
            if own[name] == kind[name]:
                rows[name] = self.rows[name]
        return Results(rows, self.problems, self.features)

    def moved_to(self, places: Indices) -> "Results":
        """Return the same rows at other ``places``; -1 drops a row."""
        new = (
            dict(zip(self["place"].tolist(), places.tolist(), strict=True)) if self.problems else {}
        )
        rows = self.rows[kept := places >= 0]
        rows["place"] = places[kept]
        problems = {new[old]: text for old, text in self.problems.items() if new[old] >= 0}
        return Results(rows, problems, None if self.features is None else self.features[kept])

    def update(self, some: "Results") -> None:
        """Put some rows into those of a whole collection."""
        _bytes(self.rows)[some["place"]] = _bytes(some.rows)
        for place in some["place"].tolist() if self.problems else ():
            self.problems.pop(place, None)
        self.problems |= some.problems

    def forget(self, places: Indices) -> None:
        """Blank some rows of a whole collection."""
        self.update(Results.blank(len(places), self.rows.dtype).moved_to(places))

    def outdated(self, cutouts: Cutouts) -> Indices:
        """Return the objects of a whole collection whose files may have changed since."""
        places = np.flatnonzero(self.tried)
        now = np.fromiter(map(_number, cutouts.versions_at(places)), np.uint64, len(places))
        return places.compress(now != self["version"][places])

    def made_of_other(self, inputs: Mapping[str, AnyArray], *, surely: bool = False) -> Indices:
        """Return the objects of a whole collection whose ``inputs`` may, or ``surely``, have changed."""
        then, now = self["inputs"], input_digests(inputs, len(self))
        unrecorded = then == UNRECORDED
        changed = np.where(unrecorded, (now != 0) & (not surely), then != now)
        return np.flatnonzero(changed & self.tried)


def _number(version: str) -> int:
    return 1 + zlib.crc32(version.encode(errors="replace"))


def _bytes(rows: AnyArray) -> AnyArray:
    """Return rows without their fields, which NumPy would copy one by one."""
    return rows.view((np.void, rows.itemsize))
