"""Rankings and the truth, from tables."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from lensfind_core.arrays import Flags, Floats
from lensfind_core.errors import LensfindError
from lensfind_core.tables import meanings
from lensfind_core.tables.matching import match_rows
from lensfind_core.tables.table import Table


@dataclass(frozen=True, eq=False)
class Truth:
    """Which objects are lenses."""

    table: Table
    labels: Floats  # 1, 0 or NaN

    @classmethod
    def of(cls, table: Table) -> Self:
        """Return the truth in a table of labels."""
        rows = match_rows(table.text(table.require("id")), table, using=[table.require("label")])
        once = rows == np.arange(len(table))  # a repeated row counts once
        return cls(table, np.where(once, meanings.labels(table), np.nan))

    @cached_property
    def ids(self) -> list[str]:
        """The objects."""
        return self.table.text(self.table.require("id"))

    @cached_property
    def radii_arcsec(self) -> Floats:
        """The Einstein radii, NaN where unknown."""
        return meanings.einstein_radii_arcsec(self.table)


@dataclass(frozen=True, eq=False)
class Ranking:
    """A value for each object of the truth; NaN where there is none."""

    name: str
    values: Floats
    trained_on: Flags  # these objects cannot judge it
    is_grade: bool = False

    @property
    def count(self) -> int:
        """The number of objects that it ranks."""
        return int(np.count_nonzero(~np.isnan(self.values)))


def rankings_in(table: Table, ids: list[str], name: str) -> list[Ranking]:
    """Return the rankings of ``ids`` in a table: its grades, its scores, or both."""
    columns = {role: column for role in ("grade", "score") if (column := table.find(role))}
    if table.chosen.keys() & columns.keys():
        columns = {role: column for role, column in columns.items() if role in table.chosen}
    if not columns:
        others = [column for column in table.columns if column != table.require("id")]
        columns = {"score": others[0] if len(others) == 1 else table.require("score")}
    rows = match_rows(ids, table, using=list(columns.values()))
    found = {
        role: meanings.at_rows(
            meanings.grades(table) if role == "grade" else table.numbers(column), rows
        )
        for role, column in columns.items()
    }
    found = {role: values for role, values in found.items() if not np.isnan(values).all()}
    if not found:
        raise LensfindError(f"{table.name} has no grade or score yet for any object of the truth.")
    seen = table.find("trained_on")
    trained_on = (
        meanings.at_rows(table.numbers(seen), rows) == 1 if seen else np.zeros(len(ids), bool)
    )
    return [
        Ranking(
            name if len(found) == 1 else f"{name} ({role})",
            values,
            trained_on & (role == "score"),
            is_grade=role == "grade",
        )
        for role, values in found.items()
    ]
