"""What is screened: a table of parameters, or cutouts with a table about them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from pathlib import Path
from typing import Self

import numpy as np

from lensfind_core.analysis.epochs import Epochs
from lensfind_core.cutouts.collection import Cutouts
from lensfind_core.cutouts.formats.containers import split_suffix
from lensfind_core.cutouts.formats.fitsfile import FitsFile
from lensfind_core.errors import LensfindError, UnreadableError
from lensfind_core.identity.ids import match_rows, matched_note
from lensfind_core.runtime.arrays import AnyArray, Floats
from lensfind_core.screening.questions import Question
from lensfind_core.sources.attached import Attached, Matched
from lensfind_core.sources.source import MOCK_SUFFIX, Source
from lensfind_core.tables import meanings
from lensfind_core.tables.meanings import at_rows
from lensfind_core.tables.reading import TableLike, read_table
from lensfind_core.tables.roles import plain
from lensfind_core.tables.spelling import DoubtfulIdsError
from lensfind_core.tables.table import Table, blank_at, text_column

PLAIN_LABELS = ("label", "labels", "class", "target")


@dataclass(frozen=True, eq=False)
class ScreeningInput:
    """Rows or cutouts. ``tables`` tell of them, each with the row that it has for every ID."""

    source: Source
    name: str
    ids: Sequence[str]
    cutouts: Cutouts | None
    tables: list[Matched]
    notes: Sequence[str] = ()

    @classmethod
    def open(
        cls,
        source: Source,
        labels: "TableLike | None" = None,
        parameters: "TableLike | None" = None,
    ) -> Self:
        """Open the path of ``source``, whichever it is, or else ``parameters``; with any labels."""
        opened = cls._open(source, parameters)
        opened = opened._with(read_table(labels, source.columns)) if labels is not None else opened
        if lacking := [
            n for n in source.columns.values() if not any(t.named(n) for t, _ in opened.tables)
        ]:
            raise LensfindError(f"No table has a column {lacking[0]}; check `columns`.")
        return opened

    @classmethod
    def _open(cls, source: Source, parameters: "TableLike | None") -> Self:
        path = Path(source.path)
        if parameters is not None or holds_a_table(path):
            table = read_table(path if parameters is None else parameters, source.columns)
            table = table.with_choices_it_has()
            column = table.find("id") or table.find("object")
            ids = table.text(column) if column else [""] * len(table)
            ids = ids if all(ids) else [name or f"row {at + 1}" for at, name in enumerate(ids)]
            opened = cls(source, path.name, ids, None, [Matched(table, np.arange(len(table)))])
            return reduce(cls._with, source.given_tables[::-1], opened)
        cutouts = source.open()
        tables = [
            Matched(t.with_choices_it_has(), rows) for t, rows in source.attached(cutouts).tables
        ]
        return cls(source, source.name, cutouts.ids, cutouts, tables, source.notes(cutouts))

    def _with(self, table: Table) -> Self:
        """Return the input with another table, of rows or of whole objects, which counts first."""
        table = table.with_choices_it_has()
        named = list(table.roles("is_real", "is_star").values())
        objects, matches, failure = self.epochs, [], None
        ways = [(self.ids, np.arange(len(self.ids))), (objects.names, objects.owners)]
        # Small numbers may be the IDs of both rows and objects, so a column object_id settles it.
        for ids, owners in ways[table.find("id") == table.find("object") :]:
            try:
                matches.append(match_rows(ids, table, using=named)[owners])
            except DoubtfulIdsError:
                raise
            except LensfindError as error:
                failure = failure or error
        if failure and not matches:
            raise failure
        rows = max(matches, key=lambda rows: len(np.unique(rows[rows >= 0])))
        notes = [*self.notes, matched_note(rows, table)]
        return replace(self, tables=[Matched(table, rows), *self.tables], notes=notes)

    @property
    def parameters(self) -> Table:
        """The table that was opened in place of cutouts."""
        return self.tables[-1][0]

    @cached_property
    def epochs(self) -> Epochs:
        """Each ID's object and seeing."""
        return Epochs.listed(self.ids, Attached(self.tables, len(self.ids)))

    def labels(self, question: Question) -> Floats:
        """Return 1, 0 or NaN for each ID."""
        for table, rows in self.tables:
            others = (name for name in table.columns if plain(name) in PLAIN_LABELS)
            if name := table.find(question.label) or next(others, None):
                words = dict.fromkeys(question.yes, "1") | dict.fromkeys(question.no, "0")
                cells = table.columns[name]
                if cells.dtype == object:
                    cells = text_column([words.get(cell.casefold(), cell) for cell in cells])
                return at_rows(
                    meanings.labels(Table({name: cells}, table.name, chosen={"label": name})), rows
                )
        raise LensfindError(
            f"Nothing gives {self.name} a column {question.label}; give a table that has one with "
            f"`labels`, or name it with `columns` {question.label}=NAME."
        )

    @property
    def kinds(self) -> AnyArray:
        """What kind of artifact each ID is, where a table says."""
        if not (found := Attached(self.tables, len(self.ids)).having("kind")):
            return np.full(len(self.ids), "", object)
        return blank_at(text_column(found.table.text(found.table.require("kind"))), found.rows)


def holds_a_table(path: Path) -> bool:
    """Tell a table from cutouts."""
    kind = split_suffix(path.name)[1]
    if not path.is_file() or path.suffix == MOCK_SUFFIX or kind not in (None, "fits"):
        return False
    try:
        with FitsFile(str(path)) as file:
            return not file.extensions
    except (UnreadableError, OSError):
        return kind is None
