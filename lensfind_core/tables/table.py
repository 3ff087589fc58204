"""A table in memory, which knows what its columns mean."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Self

import numpy as np

from lensfind_core.errors import LensfindError
from lensfind_core.runtime.arrays import AnyArray, Flags, Floats, Indices
from lensfind_core.tables.index import all_differ
from lensfind_core.tables.roles import ROLES, plain

BLANKS = frozenset(["", "-", "--", "na", "n/a", "#n/a", "nan", "none", "null"])
MODEL_KEY = "modelsha"  # in the meta, for the SHA-256 of the model that scored the rows
THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
WORDS = {
    **dict.fromkeys(["true", "t", "yes", "y", "lens"], 1.0),
    **dict.fromkeys(["false", "f", "no", "n", "nonlens", "notlens", "nolens"], 0.0),
}


def text_column(cells: Sequence[str]) -> AnyArray:
    """Return a column that holds text."""
    return np.array(cells, dtype=object)


def integer_column(cells: Sequence[int | None]) -> AnyArray:
    """Return a column of whole numbers, blank where a cell is None."""
    values = np.array([-1 if cell is None else cell for cell in cells], np.int64)
    return np.ma.array(values, mask=[cell is None for cell in cells], fill_value=-1)


def blank_at(cells: AnyArray, rows: Indices) -> AnyArray:
    """Return ``cells[rows]``, blank where a row is -1."""
    if not len(cells):
        cells = np.zeros((1, *cells.shape[1:]), cells.dtype)
    taken, absent = cells[rows], rows < 0
    if absent.any():
        if cells.dtype != object:
            taken = np.ma.array(taken)
        taken[absent] = "" if cells.dtype == object else np.ma.masked
    return taken


def sparse_text(cells: Mapping[int, str], count: int) -> AnyArray:
    """Return a column that is blank but for some rows."""
    column = np.full(count, "", object)
    column[list(cells)] = text_column(list(cells.values()))
    return column


class LazyColumns(Mapping[str, AnyArray]):
    """Columns that are made when they are first used."""

    def __init__(self, makers: Mapping[str, Callable[[], AnyArray]]) -> None:
        self._makers = {name: cache(make) for name, make in makers.items()}

    def __getitem__(self, name: str) -> AnyArray:
        return self._makers[name]()

    def __contains__(self, name: object) -> bool:
        return name in self._makers

    def __iter__(self) -> Iterator[str]:
        return iter(self._makers)

    def __len__(self) -> int:
        return len(self._makers)


@dataclass(frozen=True)
class Table:
    """Columns of equal length. Text is an object array; a blank is "", NaN or masked."""

    columns: Mapping[str, AnyArray]
    name: str = "the table"
    units: Mapping[str, str] = field(default_factory=dict)
    descriptions: Mapping[str, str] = field(default_factory=dict)
    meta: Mapping[str, str] = field(default_factory=dict)  # where it came from
    chosen: Mapping[str, str] = field(default_factory=dict)  # role: the user's choice of column
    origins: Mapping[str, str] = field(default_factory=dict)  # the file or analysis of a column

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def take(self, rows: Indices | Flags | slice) -> Self:
        """Return some of the rows."""
        return replace(self, columns={name: cells[rows] for name, cells in self.columns.items()})

    def with_types(self, keeping: Sequence[str] = ()) -> Self:
        """Return the table with numbers as numbers. IDs stay text, as do the columns of ``keeping``."""
        text = {self.find("id"), *keeping}
        return replace(
            self, columns={n: c if n in text else self.typed(n) for n, c in self.columns.items()}
        )

    def with_choices_it_has(self) -> Self:
        """Drop the user's choices of column that were meant for another table."""
        return replace(
            self, chosen={role: name for role, name in self.chosen.items() if self.named(name)}
        )

    def named(self, wanted: str) -> str | None:
        """Return the column called ``wanted``, in any letter case."""
        if wanted in self.columns and wanted in self.chosen.values():
            return wanted
        names = [
            name for name in self.columns if plain(name.partition("#")[0] or name) == plain(wanted)
        ]
        if wanted in names and wanted != plain(wanted):
            return wanted
        if sorted(names) in (["RAJ2000", "_RAJ2000"], ["DEJ2000", "_DEJ2000"]):
            return max(names)  # VizieR adds these, in degrees, to a catalogue's own
        if len(names) > 1:
            raise LensfindError(
                f"{self.name} has both {names[0]} and {names[1]}; "
                "name the right one exactly, as `columns` ROLE=NAME."
            )
        return names[0] if names else None

    def find(self, role: str) -> str | None:
        """Return the column that plays ``role``, one of `ROLES`, if there is one."""
        if role in self.chosen:
            return self.named(self.chosen[role]) or self._lacks(repr(self.chosen[role]), role)
        spelt = {plain(name) for name in self.columns}
        return next((self.named(usual) for usual in ROLES[role] if usual in spelt), None)

    def roles(self, *wanted: str) -> dict[str, str]:
        """Return the column of each of some roles that has one."""
        found = {role: self.find(role) for role in wanted}
        return {role: name for role, name in found.items() if name}

    def require(self, role: str) -> str:
        """Return the column that plays ``role``, or say how to name it."""
        return self.find(role) or self._lacks(role, role)

    def text(self, name: str) -> list[str]:
        """Return a column as text, with whole numbers in full."""
        column = self.columns[name]
        if column.dtype == object or column.ndim > 1:
            return list(map(str, column.tolist()))
        values, cells = np.ma.getdata(column), np.full(len(column), "", object)
        given = ~np.ma.getmaskarray(column) & (values == values)
        if values.dtype.kind == "f":
            whole = given & (abs(values) < 2**53) & (values == np.trunc(values))
            cells[whole], given = (
                [*map(str, values[whole].astype(np.int64).tolist())],
                given & ~whole,
            )
        if values.dtype == np.float32:  # as a Python float, 0.1 would gain eight more digits
            cells[given] = values[given].astype(str)
        else:
            cells[given] = [*map(str, values[given].tolist())]
        return list(cells.tolist())

    def each(self, name: str, compute: Callable[[str], float]) -> Floats:
        """Return ``compute`` of each cell as text, which is called once for each distinct one."""
        cells = (
            self.columns[name].tolist() if self.columns[name].dtype == object else self.text(name)
        )
        results = {cell: compute(cell) for cell in set(cells)}
        return np.fromiter(map(results.__getitem__, cells), float, len(cells))

    def brief(self, name: str, row: int) -> str:
        """Return one cell, short enough to be read at a glance; nothing if there is no such column."""
        (cell,) = self.columns[name][row : row + 1].tolist() if name in self.columns else [None]
        if cell is None or cell != cell:
            return ""
        return f"{cell:.6g}" if isinstance(cell, float) else str(cell)

    def numbers(self, name: str) -> Floats:
        """Return a column as numbers, NaN where blank. Yes and no are 1 and 0."""
        column = self.columns[name]
        if column.ndim > 1:
            raise LensfindError(
                f"{self.name} has several numbers in each row under {name}, where one is needed; "
                "give each a column of its own."
            )
        if column.dtype != object:
            return np.asarray(np.ma.filled(column.astype(np.float64), np.nan))
        with suppress(ValueError):
            if "_" not in "".join(column):  # Python reads 1_2 as twelve
                return column.astype(np.float64)
        self._refuse_thousands(name)
        return np.array([self._number(cell, name, row) for row, cell in enumerate(column)], float)

    def typed(self, name: str) -> AnyArray:
        """Return a column as numbers if that loses nothing: ``007`` stays text."""
        column = self.columns[name]
        if column.dtype != object:
            return column
        if not column.any() or any(
            c[:1].isalpha() and c.casefold() not in BLANKS for c in column[:100]
        ):
            return column  # known without going through a long one
        cells = [cell for cell in column if cell.casefold() not in BLANKS]
        digits = [cell.lstrip("+-") for cell in cells]
        if not cells or any(
            text[:1].isalpha() or (text[:1] == "0" and text[1:2].isdigit()) for text in digits
        ):
            return column
        with suppress(LensfindError, OverflowError, ValueError):
            if all(map(str.isdigit, digits)):
                return integer_column([None if c.casefold() in BLANKS else int(c) for c in column])
            return self.numbers(name)
        return column

    def _refuse_thousands(self, name: str) -> None:
        """Refuse ``1,200`` beside ``999``, unless another cell shows that the comma is decimal."""
        column = self.columns[name]
        first = next((cell for cell in column if "," in cell), None)
        if first is None or not all(THOUSANDS.fullmatch(cell) for cell in column if "," in cell):
            return
        if any("," not in cell and cell[-1:].isdigit() for cell in column):
            raise LensfindError(
                f"{self.name} has {first!r} under {name}, where the comma could mark thousands or "
                "decimals; write the column with decimal points and no commas."
            )

    def _number(self, cell: str, name: str, row: int) -> float:
        if cell.casefold() in BLANKS:
            return np.nan
        with suppress(ValueError):
            if "_" not in cell:
                value = float(cell.replace(",", ".").replace("−", "-").removesuffix("%"))
                return value / 100 if cell.endswith("%") else value
        if (word := WORDS.get(plain(cell))) is not None:
            return word
        raise LensfindError(
            f"Row {row + 1} of {self.name} has {cell!r} under {name}; "
            "put a number there, or leave it blank."
        )

    def _lacks(self, what: str, role: str) -> str:
        shown = ", ".join(list(self.columns)[:12]) + (", ..." if len(self.columns) > 12 else "")
        raise LensfindError(
            f"{self.name} has no {what} column among {shown}; name it with `columns` {role}=NAME."
        )


def joined(parts: Sequence[Table]) -> Table:
    """Return the rows of tables with the same columns. Numbers beside text become text."""
    columns = {}
    for name in parts[0].columns:
        cells = [part.columns[name] for part in parts]
        if len({some.dtype == object for some in cells}) > 1:
            cells = [text_column(part.text(name)) for part in parts]
        columns[name] = (np.ma.concatenate if any(map(np.ma.is_masked, cells)) else np.concatenate)(
            cells
        )
    return replace(parts[0], columns=columns)


def distinct(names: Sequence[str]) -> list[str]:
    """Return ``names`` with ``#2``, ``#3``... after the repeats."""
    if all_differ(names):
        return list(names)
    seen: Counter[str] = Counter()
    numbered = []
    for name in names:
        seen[name] += 1
        numbered.append(name if seen[name] == 1 else f"{name}#{seen[name]}")
    return numbered
