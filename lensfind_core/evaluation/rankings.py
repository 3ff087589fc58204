"""Rankings and the truth, each with a value for every one of the same objects."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from lensfind_core.errors import LensfindError
from lensfind_core.identity.ids import ids_in, labels_for, match_rows
from lensfind_core.runtime.arrays import Flags, Floats, Indices
from lensfind_core.tables import meanings
from lensfind_core.tables.index import all_differ
from lensfind_core.tables.spelling import refuse_damaged, without_floats
from lensfind_core.tables.table import Table

RADIUS, RADIUS_PIX = "Einstein radius (arcsec)", "Einstein radius (pixels)"


@dataclass(frozen=True, eq=False)
class Ranking:
    """A value for each object; NaN where there is none."""

    name: str
    values: Floats
    trained_on: Flags  # these objects cannot judge it
    is_grade: bool = False

    @classmethod
    def of_grades(cls, name: str, grades: Floats) -> Self:
        """Return a grader's ranking."""
        return cls(name, grades, np.zeros(len(grades), bool), is_grade=True)

    @property
    def count(self) -> int:
        """The number of objects that it ranks."""
        return int(np.count_nonzero(~np.isnan(self.values)))


@dataclass(frozen=True, eq=False)
class Truth:
    """Which objects are lenses, and what else is known of them."""

    ids: Sequence[str]
    labels: Floats  # 1, 0 or NaN
    table: Table = field(default_factory=lambda: Table({}))
    rows: Indices | None = None  # of the table, for each object
    stand_in: str = ""  # whose grades serve as the reference, where nobody knows the truth
    # The network's `RADIUS` and `RADIUS_PIX`, for the lenses that the table gives no radius.
    estimates: Mapping[str, Floats] = field(default_factory=dict)

    @classmethod
    def of(cls, table: Table, ids: Sequence[str] | None = None) -> Self:
        """Return the truth about ``ids``; by default, about the table's own objects."""
        if ids is None:
            ids = ids_in(table)
            refuse_damaged(ids, table.name)
            ids = without_floats(ids)
            if not (all(ids) and all_differ(ids)):
                ids = list(dict.fromkeys(filter(None, ids)))
        if not table.find("label") and table.find("grade"):
            return cls(ids, labels_for(ids, table)[0], table, match_rows(ids, table), table.name)
        rows = match_rows(ids, table, using=[table.require("label")])
        return cls(ids, meanings.at_rows(meanings.labels(table), rows), table, rows)

    @classmethod
    def from_grades(cls, ids: Sequence[str], grades: Ranking) -> Self:
        """Return a grader's verdicts as the reference."""
        return cls(ids, meanings.labels_from_grades(grades.values), stand_in=grades.name)

    @cached_property
    def quantities(self) -> list[str]:
        """The names that `quantity` takes."""
        roles = {self.table.find(role) for role in ("id", "label", "radius", "ra", "dec")}
        head = self.table.take(np.arange(min(len(self.table), 200)))
        others = [
            n
            for n, c in head.columns.items()
            if n not in roles and c.ndim == 1 and head.typed(n).dtype != object
        ]
        return [self.radius] * bool(self.table.find("radius") or self.estimates) + others

    @property
    def radius(self) -> str:
        """The name of the Einstein radius: in pixels, if no lens has one in arcseconds."""
        in_pixels = RADIUS_PIX in self.estimates and np.isnan(self.quantity(RADIUS)).all()
        return RADIUS_PIX if in_pixels else RADIUS

    @property
    def lenses_without_radius(self) -> Flags:
        """Which objects are lenses with neither a true nor an estimated radius."""
        return np.asarray((self.labels == 1) & np.isnan(self.quantity(self.radius)))

    def quantity(self, name: str = RADIUS) -> Floats:
        """Return the Einstein radius or another column for each object, NaN where unknown."""
        values = self._listed(name)
        return np.where(np.isnan(values), self.estimates.get(name, np.nan), values)

    def origins(self, name: str, places: Indices) -> str:
        """Say how many of some objects' values are estimated or unknown, if any are."""
        listed, known = (
            np.isfinite(of(name)[places]).sum() for of in (self._listed, self.quantity)
        )
        counts = {"true": listed, "estimated": known - listed, "unknown": len(places) - known}
        said = ", ".join(f"{count:,} {origin}" for origin, count in counts.items() if count)
        return f": {said}" if listed < len(places) else ""

    def _listed(self, name: str) -> Floats:
        if self.rows is None or name == RADIUS_PIX:
            return np.full(len(self.ids), np.nan)
        if name not in self._read:
            column = self.table.named(name)
            if name != RADIUS and column is None:
                raise LensfindError(
                    f"{self.table.name} has no column {name}; choose from {', '.join(self.quantities)}."
                )
            values = (
                self.table.numbers(column)
                if column and name != RADIUS
                else meanings.einstein_radii_arcsec(self.table)
            )
            self._read[name] = meanings.at_rows(values, self.rows)
        return self._read[name]

    @cached_property
    def _read(self) -> dict[str, Floats]:
        return {}


def rankings_in(table: Table, ids: Sequence[str], name: str) -> list[Ranking]:
    """Return the rankings of ``ids`` in a table: its grades, its scores, or both."""
    columns = table.roles("grade", "score")
    if table.chosen.keys() & columns.keys():
        columns = {role: column for role, column in columns.items() if role in table.chosen}
    if not columns:
        others = [column for column in table.columns if column != table.require("id")]
        columns = {"score": others[0] if len(others) == 1 else table.require("score")}
    rows = match_rows(ids, table, using=list(columns.values())) if len(table) else None
    found = {
        role: meanings.at_rows(
            meanings.grades(table) if role == "grade" else table.numbers(column), rows
        )
        for role, column in columns.items()
        if rows is not None
    }
    found = {role: values for role, values in found.items() if not np.isnan(values).all()}
    if not found or rows is None:
        raise LensfindError(f"{table.name} has no grade or score yet for any of the objects.")
    seen = table.find("trained_on")
    trained_on = (
        meanings.at_rows(table.numbers(seen), rows) == 1 if seen else np.zeros(len(ids), bool)
    )
    return [
        Ranking(
            name if len(found) == 1 else f"{name} ({role})",
            values,
            trained_on & (role == "score"),
            role == "grade",
        )
        for role, values in found.items()
    ]
