"""Cuts on a table's columns, such as ``MAG_GAAP_g - MAG_GAAP_i > 1`` or ``kind == "spiral"``."""

import ast
import operator
import re
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from lensfind_core.arrays import Flags
from lensfind_core.errors import LensfindError
from lensfind_core.tables.table import Table
from lensfind_resources import presets

MAX_LENGTH = 2000
_ARITHMETIC: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
}
_COMPARISONS: dict[type, Callable[..., Any]] = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {"abs": np.abs, "log10": np.log10, "sqrt": np.sqrt}
_MAGNITUDE = re.compile(r"(?<!i)mag(?!nif)|colou?r|^[ugrizyjhk]s?$", re.IGNORECASE)


class Removed(NamedTuple):
    """What one cut did to the rows that had passed those before it."""

    cut: str
    rows: int


class NoSuchColumnError(LensfindError):
    """A cut names a column that the table lacks."""


def passing(table: Table, cut: str) -> Flags:
    """Return which rows pass. A blank never does, nor does a magnitude of 99 or -99."""
    source = re.sub(r"(?<![<>=!])=(?!=)", "==", cut.strip().replace("−", "-"))
    names: dict[str, str] = {}  # `odd names` in backticks stand in as plain ones
    source = re.sub(r"`([^`]+)`", lambda m: names.setdefault(m[1], f"_column{len(names)}_"), source)
    try:
        if len(cut) > MAX_LENGTH:
            raise SyntaxError
        with np.errstate(all="ignore"):
            test = _Evaluator(table, {v: k for k, v in names.items()}).test(
                ast.parse(source, mode="eval").body
            )
    except (SyntaxError, TypeError, RecursionError, OverflowError):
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
                "write the cuts for its own columns with --cut."
            )
    return chosen


class _Evaluator:
    """Walks a parsed cut. Nothing but arithmetic on columns is ever run."""

    def __init__(self, table: Table, aliases: dict[str, str]) -> None:
        self.table, self.aliases = table, aliases

    def test(self, node: ast.expr) -> Any:
        match node:
            case ast.BoolOp(op, parts):
                both = np.logical_and if isinstance(op, ast.And) else np.logical_or
                return reduce(both, map(self.test, parts))
            case ast.Compare(
                ast.Name(word) | ast.Constant(str(word)),
                [ast.In() | ast.NotIn() as op],
                [ast.Name() as column],
            ):
                found = self.table.each(
                    self._column(column), lambda c: word.casefold() in c.casefold()
                )
                return found == isinstance(op, ast.In)
            case ast.Compare(left, ops, rights) if all(type(op) in _COMPARISONS for op in ops):
                steps = zip([left, *rights], ops, rights, strict=False)
                return reduce(np.logical_and, (self._compare(*step) for step in steps))
        raise SyntaxError

    def _compare(self, left: ast.expr, op: ast.cmpop, right: ast.expr) -> Any:
        compare = _COMPARISONS[type(op)]
        if isinstance(left, ast.Name) and (word := self._word(left, op, right)) is not None:
            wanted = word.casefold()
            return (
                self.table.each(
                    self._column(left), lambda c: c != "" and compare(c.casefold(), wanted)
                )
                == 1
            )
        one, other = self._number(left), self._number(right)
        return compare(one, other) & ~np.isnan(one) & ~np.isnan(other)

    def _word(self, left: ast.Name, op: ast.cmpop, right: ast.expr) -> str | None:
        """Return the text that a column is compared with; quotes may be left off a single word."""
        if isinstance(right, ast.Constant) and isinstance(right.value, str):
            return right.value
        if not isinstance(right, ast.Name) or not isinstance(op, ast.Eq | ast.NotEq):
            return None
        is_text = self.table.typed(self._column(left)).dtype == object
        return (
            right.id
            if is_text and not self.table.named(self.aliases.get(right.id, right.id))
            else None
        )

    def _number(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(int() | float() as value):
                return float(value)
            case ast.Name():
                name = self._column(node)
                values = self.table.numbers(name)
                if values.ndim > 1:
                    raise LensfindError(f"{name} has several values in each row; cut on another.")
                return (
                    np.where(np.abs(values) < 99, values, np.nan)
                    if _MAGNITUDE.search(name)
                    else values
                )
            case ast.BinOp(left, op, right) if type(op) in _ARITHMETIC:
                return _ARITHMETIC[type(op)](self._number(left), self._number(right))
            case ast.UnaryOp(sign, operand) if type(sign) in _ARITHMETIC:
                return _ARITHMETIC[type(sign)](self._number(operand))
            case ast.Call(ast.Name(function), [argument], []) if function in _FUNCTIONS:
                return _FUNCTIONS[function](self._number(argument))
        raise SyntaxError

    def _column(self, node: ast.Name) -> str:
        wanted = self.aliases.get(node.id, node.id)
        if (name := self.table.named(wanted)) is None:
            raise NoSuchColumnError(f"{self.table.name} has no column {wanted}; check the cut.")
        return name
