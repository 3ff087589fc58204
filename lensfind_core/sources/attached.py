"""The tables that are attached to a collection."""

from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lensfind_core.runtime.arrays import AnyArray, Floats, Indices
from lensfind_core.tables.meanings import at_rows, has_positions, positions_deg
from lensfind_core.tables.roles import plain
from lensfind_core.tables.table import LazyColumns, Table, blank_at, distinct

# The columns that rank unasked, as `plain` spells them. docs/data.md lists them.
RANKING_NAMES = ("score", "plens", "probability")
# What a review says of its objects. An attached column of such a name gains the prefix "table_".
RESERVED = frozenset(
    [
        "id",
        "ra",
        "dec",
        "state",
        "grade",
        "score",
        "rank",
        "trainedon",
        "problem",
        "grader",
        "probability",
        "tags",
        "comment",
        "rejected",
    ]
)
DETECTION = "lensfind detect"  # the origin of what was found in a field


class Matched(NamedTuple):
    """A table, and its row for each object or -1."""

    table: Table
    rows: Indices

    @property
    def origin(self) -> str:
        """The name of its file."""
        return Path(self.table.name).name

    def numbers(self, name: str) -> Floats:
        """Return a column for each object."""
        return at_rows(self.table.numbers(name), self.rows)

    def cells(self, name: str) -> AnyArray:
        """Return a column for each object, as numbers if that loses nothing."""
        return blank_at(self.table.typed(name), self.rows)


class Attached:
    """What some tables say of ``count`` objects. Where several could answer, the first does."""

    def __init__(self, tables: Sequence[Matched], count: int) -> None:
        self.tables, self._count = tables, count
        self._numbers: dict[str, Floats] = {}

    def having(self, role: str) -> Matched | None:
        """Return the first table with a column for a role. One that the user has named comes first."""
        by_choice = sorted(self.tables, key=lambda one: role not in one.table.chosen)
        return next((one for one in by_choice if one.table.find(role)), None)

    def numbers(self, role: str) -> Floats:
        """Return the column that plays a role; NaN if there is none."""
        found = self.having(role)
        return found.numbers(found.table.require(role)) if found else np.full(self._count, np.nan)

    def positions_deg(self) -> Floats:
        """Return each object's position, shape (object, 2); NaN where no table has one."""
        known = np.full((self._count, 2), np.nan)
        for table, rows in (one for one in self.tables if has_positions(one.table)):
            given = np.transpose([at_rows(axis, rows) for axis in positions_deg(table)])
            known = np.where(np.isnan(known), given, known)
        return known

    @cached_property
    def table(self) -> Table:
        """All their columns but the IDs, a row for each object, with units, descriptions and origins."""
        columns = self.columns.items()
        return Table(
            LazyColumns({new: partial(one.cells, old) for new, (one, old) in columns}),
            ", ".join(one.origin for one in self.tables),
            {new: unit for new, (one, old) in columns if (unit := one.table.units.get(old))},
            {new: text for new, (one, old) in columns if (text := one.table.descriptions.get(old))},
            origins={new: one.origin for new, (one, _) in columns},
        )

    @cached_property
    def columns(self) -> dict[str, tuple[Matched, str]]:
        """The table and the own name of each column. A name that is taken gains its table's."""
        found, names, taken = [], [], set[str]()
        for one in self.tables:
            prefix = (
                "detection" if one.origin == DETECTION else "_".join(Path(one.origin).stem.split())
            )
            own = [name for name in one.table.columns if name != one.table.find("id")]
            found += [(one, name) for name in own]
            names += [
                f"{prefix}_{name}"
                if plain(name) in taken
                else f"table_{name}"
                if plain(name) in RESERVED
                else name
                for name in own
            ]
            taken.update(map(plain, own))
        return dict(zip(distinct(names), found, strict=True))

    @cached_property
    def ranking(self) -> str:
        """The column that ranks unless another is chosen: one named with ``score=``, or a usual one."""
        chosen = [
            (one, one.table.require("score")) for one in self.tables if "score" in one.table.chosen
        ]
        usual = [
            (one, name)
            for one in self.tables
            for u in RANKING_NAMES
            for name in one.table.columns
            if plain(name) == u
        ]
        for table, own in [*chosen, *usual][:1]:
            return next(
                (new for new, (one, old) in self.columns.items() if one is table and old == own), ""
            )
        return ""

    def may_rank(self, column: str) -> bool:
        """Tell from its first rows whether one of the `columns` holds a number in each."""
        (table, _), own = self.columns[column]
        first = Table({own: table.columns[own][:100]}).typed(own)
        return column == self.ranking or (first.dtype != object and first.ndim == 1)

    def scores(self, column: str) -> Floats:
        """Return one of the `columns` as numbers, at no cost after the first time."""
        if column not in self._numbers:
            table, own = self.columns[column]
            self._numbers[column] = table.numbers(own)
        return self._numbers[column]

    def title(self, column: str) -> str:
        """Return one of the `columns` as its file names it."""
        table, own = self.columns[column]
        return f"{own} of {table.origin}"
