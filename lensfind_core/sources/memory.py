"""Sources that Python hands over: arrays, open cutouts, and tables in memory."""

import copy
import os
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from lensfind_core.cutouts.collection import Cutouts
from lensfind_core.cutouts.fields.detection import FieldSearch
from lensfind_core.cutouts.fields.tiles import TileCutouts
from lensfind_core.cutouts.layouts.memory import ArrayCutouts
from lensfind_core.runtime.arrays import AnyArray
from lensfind_core.runtime.files import PathLike
from lensfind_core.sources.source import Source
from lensfind_core.tables.reading import TableLike, read_table
from lensfind_core.tables.table import Table

Data: TypeAlias = Cutouts | PathLike | AnyArray | Source
IN_MEMORY = "cutouts in memory"  # in place of a path


@dataclass(frozen=True, kw_only=True)
class MemorySource(Source):
    """A source whose ``cutouts`` are open already, or whose tables have no files."""

    cutouts: Cutouts | None = field(default=None, compare=False, repr=False)
    rows: Sequence[Table] = field(default=(), compare=False, repr=False)

    @property
    def has_table(self) -> bool:
        return bool(self.rows) or super().has_table

    @property
    def vanished(self) -> bool:
        return self.name != IN_MEMORY and super().vanished

    @cached_property
    def calibrated_reading(self) -> str:
        given = None if self.cutouts is None else self.cutouts.given
        has_arrays = given and (given.noise is not None or given.psf is not None)
        return super().calibrated_reading + (f" {uuid.uuid4().hex}" if has_arrays else "")

    @cached_property
    def given_tables(self) -> list[Table]:
        return self._with_choices([*self.rows]) or super().given_tables

    @cached_property
    def detects(self) -> bool:
        if self.cutouts is None:
            return super().detects
        return bool(self.detect) and isinstance(self.cutouts, TileCutouts)

    @cached_property
    def search(self) -> FieldSearch:
        # Cutouts that are open already were found without any review's catalogue.
        return (
            super().search
            if self.cutouts is None
            else FieldSearch(Path(self.path), self.assembler, given=self.given)
        )

    def open(self, rows: Table | None = None) -> Cutouts:
        if self.cutouts is None:
            return super().open(rows)
        given = self.cutouts.given
        if (given.fwhm_arcsec, given.zero_point) == (self.fwhm_arcsec, self.zero_point):
            return self.cutouts
        other = copy.copy(self.cutouts)  # the user's own stay as they are
        other.root = self.cutouts.root
        return self.calibrate(other)


def source_of(
    data: Data, table: "TableLike | Sequence[TableLike] | None" = None, **said: Any
) -> Source:
    """Return the source of whatever Python gives as data; ``said`` is as for `Source.of`."""
    if isinstance(data, Source):
        return data
    if isinstance(data, Cutouts):
        origin = data.source if isinstance(data.source, Source) else Source(path=IN_MEMORY)
        described = origin.record
        described |= {"fwhm_arcsec": data.given.fwhm_arcsec, "zero_point": data.given.zero_point}
        described["detect"] = origin.detects or (origin.detect and None)
        return MemorySource(**described, cutouts=data, rows=origin.given_tables)
    if hasattr(data, "shape"):
        assembler = Source.of(IN_MEMORY, **said).assembler
        said["cutouts"] = ArrayCutouts(np.asanyarray(data), assembler)
        data = IN_MEMORY
    tables = [] if table is None else list(table) if isinstance(table, list | tuple) else [table]
    if all(isinstance(one, str | os.PathLike) for one in tables):
        said["table"] = tables
    else:
        said["rows"] = [read_table(one, said.get("columns")) for one in tables]
    return (MemorySource if said.keys() & {"cutouts", "rows"} else Source).of(data, **said)
