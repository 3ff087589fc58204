"""Results in memory, each with the pixels that it was given for."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from lensfind_core.cutouts.collection import CutoutInfo, Cutouts
from lensfind_core.cutouts.fingerprints import digest
from lensfind_core.runtime.arrays import AnyArray, Flags, Indices


def row_type(*values: str) -> "np.dtype[Any]":
    """Return the row of an object with some ``values``. A version of 0 means that it has none yet."""
    seen = [("place", "<i8"), ("version", "<u8"), ("digest", "<u8"), ("trained_on", "?")]
    return np.dtype([*seen, *((name, "<f8") for name in ("ra", "dec", *values))])


SEEN = row_type()  # of objects that were only read


@dataclass(eq=False)
class Results:
    """A row for each of some objects of a collection, with what was seen when it was made."""

    rows: AnyArray
    problems: dict[int, str] = field(default_factory=dict)  # by place
    features: AnyArray | None = None  # float16, a row each

    @classmethod
    def blank(cls, count: int, kind: "np.dtype[Any]" = SEEN) -> Self:
        """Return the rows of a whole collection, all NaN."""
        row = np.array(
            [tuple(np.nan if kind[n].kind == "f" else 0 for n in kind.names or ())], kind
        )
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


def _number(version: str) -> int:
    return 1 + zlib.crc32(version.encode(errors="replace"))


def _bytes(rows: AnyArray) -> AnyArray:
    """Return rows without their fields, which NumPy would copy one by one."""
    return rows.view((np.void, rows.itemsize))
