"""The table that is attached to a review."""

from contextlib import suppress
from functools import cached_property

import numpy as np

from lensfind_core.analysis.epochs import Epochs
from lensfind_core.cutouts.collection import Cutouts
from lensfind_core.errors import LensfindError
from lensfind_core.review.findings import COLUMNS, YIELDING
from lensfind_core.runtime.arrays import Floats, Indices
from lensfind_core.sources.source import Source
from lensfind_core.tables.meanings import at_rows
from lensfind_core.tables.roles import plain
from lensfind_core.tables.table import Table, blank_at

# An attached column of one of these names gains a prefix.
OWN_COLUMNS = {
    *("id", "ra", "dec", "state", "grade", "rank", "trainedon", "problem", "grader"),
    *("probability", "tags", "comment", "rejected", *map(plain, COLUMNS.keys() - YIELDING)),
}


class Attachment:
    """What the table says of each object. Arrays follow the collection's IDs."""

    def __init__(self, source: Source, cutouts: Cutouts) -> None:
        self._catalogue, self._ids = source.catalogue, cutouts.ids
        self.rows: Indices | None = source.catalogue_rows(cutouts)

    @cached_property
    def table(self) -> Table:
        """Its columns, but for the ID."""
        table, rows = self._catalogue, self.rows
        if table is None or rows is None:
            return Table({})
        names = {
            name: f"table_{name}" if plain(name) in OWN_COLUMNS else name
            for name in table.columns
            if name != table.find("id")
        }
        columns = {new: blank_at(table.typed(name), rows) for name, new in names.items()}
        units = {names[name]: unit for name, unit in table.units.items() if name in names}
        return Table(columns, table.name, units)

    @cached_property
    def epochs(self) -> Epochs:
        """Which cutouts show one object, and in what seeing."""
        with suppress(LensfindError):  # screening says what is wrong with those columns
            return Epochs.listed(self._ids, self._catalogue, self.rows)
        return Epochs.listed(self._ids, None, None)

    @cached_property
    def scores(self) -> Floats:
        """Its scores, which rank the objects until a finder does."""
        return self.numbers("score")

    def numbers(self, role: str) -> Floats:
        """Return the column that plays ``role``; NaN if there is none."""
        table, rows = self._catalogue, self.rows
        if table is None or rows is None or not (column := table.find(role)):
            return np.full(len(self._ids), np.nan)
        return at_rows(table.numbers(column), rows)
