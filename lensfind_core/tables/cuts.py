"""Cuts on a table's columns, such as ``MAG_GAAP_g - MAG_GAAP_i > 1`` or ``kind == "spiral"``."""

import operator
import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from lensfind_core.errors import LensfindError
from lensfind_core.runtime.arrays import Flags, Floats
from lensfind_core.tables.cut_syntax import Node, parse_cut
from lensfind_core.tables.roles import ROLES, plain
from lensfind_core.tables.table import BLANKS, WORDS, Table
from lensfind_resources import presets

MAX_LENGTH = 2000
_ARITHMETIC: dict[str, Callable[..., Any]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "**": np.power,
}
_COMPARISONS: dict[str, Callable[..., Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {"abs": np.abs, "log10": np.log10, "sqrt": np.sqrt}
_MIRRORED = str.maketrans("<>", "><")
_MAGNITUDE = re.compile(r"mag(?!e(?!rr)|ing|nif)|colou?r", re.IGNORECASE)
_BAND_OR_COLOUR = re.compile(r"([ugrizyjh]|ks?){1,2}")


class Removed(NamedTuple):
    """What one cut did to the rows that had passed those before it."""

    cut: str
    rows: int


class NoSuchColumnError(LensfindError):
    """A cut names a column that the table lacks."""


def passing(table: Table, cut: str) -> Flags:
    """Return which rows pass. A blank fails any comparison, as does a magnitude of 99 or -99.

    ``x is blank`` asks for one, and ``not`` gives exactly the other rows. A column by itself passes
    where it is neither blank nor 0.
    """
    try:
        if len(cut) > MAX_LENGTH:
            raise SyntaxError
        with np.errstate(all="ignore"):
            test = _Evaluator(table).test(parse_cut(cut))
    except (SyntaxError, RecursionError):
        raise LensfindError(
            f'Cannot make sense of the cut {cut[:80]!r}; write it like "MAG_AUTO < 22 and A / B < 3".'
        ) from None
    return np.broadcast_to(test, len(table))


def select(table: Table, cuts: Sequence[str]) -> tuple[Table, list[Removed]]:
    """Return the rows that pass every cut, and how many each removed in its turn."""
    kept, removed = np.ones(len(table), bool), []
    for cut in cuts:
        passed = passing(table, cut)
        removed.append(Removed(cut, int(np.count_nonzero(kept & ~passed))))
        kept &= passed
    return table.take(kept), removed


def preset_cuts(name: str, table: Table) -> list[str]:
    """Return the cuts of ``selections.toml``, each in the spelling that ``table`` has columns for."""
    known = presets("selections")
    if name.lower() not in known:
        raise LensfindError(f"There is no preset {name!r}; choose from {', '.join(known)}.")
    empty = table.take(np.arange(0))
    chosen = []
    for spellings in known[name.lower()]["cuts"]:
        for cut in spellings:
            try:
                passing(empty, cut)
            except NoSuchColumnError:
                continue
            chosen.append(cut)
            break
        else:
            raise LensfindError(
                f"{table.name} lacks the columns for {' or '.join(spellings[:2])}; "
                "write the cuts for its own columns with `cuts`."
            )
    return chosen


def _holds_magnitudes(table: Table, name: str, values: Floats) -> bool:
    """Tell whether 99 means "not measured". A letter is a band unless it is plainly a length."""
    if _MAGNITUDE.search(name):
        return True
    letters = plain(name)
    beside_x = letters == "y" and "x" in map(plain, table.columns)
    if beside_x or not _BAND_OR_COLOUR.fullmatch(letters):
        return False
    large = np.floor(values[(values >= 99) & (values < 1e5)])
    return bool(np.isin(large, (99, 999, 9999, 99999)).all())


def _says_something(cell: str) -> bool:
    return cell.casefold() not in BLANKS and WORDS.get(cell.casefold()) != 0


class _Evaluator:
    """Walks a parsed cut. Nothing but arithmetic on columns is ever run."""

    def __init__(self, table: Table) -> None:
        self.table = table

    def test(self, node: Node) -> Any:
        match node:
            case Node("sign", "and" | "or" as sign, parts):
                both = np.logical_and if sign == "and" else np.logical_or
                return reduce(both, map(self.test, parts))
            case Node("sign", "not", [part]):
                return ~np.asarray(self.test(part))
            case Node("sign", "is blank", [part]):
                return self._blank(part)
            case Node("name", name):
                if self._is_text(column := self._column(name)):
                    return self.table.each(column, _says_something) == 1
                return np.nan_to_num(self._values(column)) != 0
            case Node(
                "sign", "in" | "not in" as sign, [Node("name" | "text", word), Node("name", name)]
            ):
                found = self.table.each(
                    self._column(name), lambda cell: word.casefold() in cell.casefold()
                )
                return found == (sign == "in")
            case Node("sign", sign, [left, right]) if sign in _COMPARISONS:
                if left.kind in ("text", "number") and right.kind == "name":
                    return self._compare(right, sign.translate(_MIRRORED), left)
                return self._compare(left, sign, right)
        raise SyntaxError

    def _blank(self, node: Node) -> Any:
        if node.kind == "name" and self._is_text(name := self._column(node.text)):
            return self.table.each(name, lambda cell: cell.casefold() in BLANKS) == 1
        return np.isnan(self._number(node))

    def _compare(self, left: Node, sign: str, right: Node) -> Any:
        compare = _COMPARISONS[sign]
        if right == Node("text", "") and sign in ("==", "!="):
            return self._blank(left) == (sign == "==")
        if left.kind == "name":
            name = self._column(left.text)
            right = self._as_meant_for(name, sign, right)
            if right.kind == "text":
                wanted = right.text.casefold()
                return (
                    self.table.each(name, lambda c: c != "" and compare(c.casefold(), wanted)) == 1
                )
            if right.kind == "number":
                return self._compare_with_number(name, compare, right.text)
        one, other = self._number(left), self._number(right)
        return compare(one, other) & ~np.isnan(one) & ~np.isnan(other)

    def _as_meant_for(self, name: str, sign: str, node: Node) -> Node:
        """Settle what a column is compared with: quotes may be left off a word, or put on a number."""
        equality = sign in ("==", "!=")
        if node.kind == "name" and equality and self._is_text(name) and not self._find(node.text):
            return Node("text", node.text)
        if node.kind == "text" and re.fullmatch(r"-?\d+(\.\d*)?", node.text):
            is_text = self._is_text(name) or (equality and plain(name) in ROLES["id"])
            return node if is_text else Node("number", node.text)
        if node.kind == "number" and equality and plain(name) in ROLES["id"]:
            return Node("text", node.text) if self._is_text(name) else node  # 007 is not 7
        return node

    def _compare_with_number(self, name: str, compare: Callable[..., Any], text: str) -> Any:
        """Compare as exactly as the column is stored: long IDs in full, and 0.3 with a 32-bit 0.3."""
        values, stored = self._values(name), self.table.columns[name].dtype
        number = float(stored.type(text)) if stored.kind == "f" else float(text)
        passed = compare(values, number) & ~np.isnan(values)
        if abs(number) >= 2**53 and stored.kind != "f":
            rows = np.flatnonzero(values == number)
            cells = Table({name: self.table.columns[name][rows]}).text(name)
            for row, cell in zip(rows, cells, strict=True):
                if cell.lstrip("+-").isdecimal():
                    passed[row] = compare(int(cell), Decimal(text))
        return passed

    def _number(self, node: Node) -> Any:
        match node:
            case Node("number", text):
                return float(text)
            case Node("name", name):
                return self._values(self._column(name))
            case Node("sign", sign, parts) if sign in _ARITHMETIC:
                return _ARITHMETIC[sign](*map(self._number, parts))
            case Node("call", function, parts) if function in _FUNCTIONS:
                return _FUNCTIONS[function](*map(self._number, parts))
        raise SyntaxError

    def _values(self, name: str) -> Floats:
        values = self.table.numbers(name)
        if values.ndim > 1:
            raise LensfindError(f"{name} has several values in each row; cut on another.")
        if _holds_magnitudes(self.table, name, values):
            return np.where(np.abs(values) < 99, values, np.nan)
        return values

    def _is_text(self, name: str) -> bool:
        return bool(self.table.typed(name).dtype == object)

    def _find(self, wanted: str) -> str | None:
        """Return the column spelt exactly so, as r may stand beside R, or else in any letter case."""
        names = list(self.table.columns)
        exact = wanted in names and f"{wanted}#2" not in names
        return wanted if exact else self.table.named(wanted)

    def _column(self, wanted: str) -> str:
        if (name := self._find(wanted)) is None:
            raise NoSuchColumnError(f"{self.table.name} has no column {wanted}; check the cut.")
        return name
