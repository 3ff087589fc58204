"""Which columns of a table a classifier may learn from, and their values as numbers."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from lensfind_core.errors import LensfindError
from lensfind_core.runtime.arrays import Floats
from lensfind_core.tables.roles import ROLES, plain
from lensfind_core.tables.table import Table
from lensfind_core.tables.text_rows import NUMBER

MAX_WORDS = 30  # in a column of text
MAX_PARAMETERS = 2000
MANY_ROWS = 200  # whole numbers that all differ, in so many rows, are IDs

# Reasons to leave a column out: by its role, its whole `plain` name, or a word of its name.
_BARRED = {
    "an ID": (
        ("id", "object"),
        r"(?!.*(valid|grid|centroid)$).*id|index|idx|row(num(ber)?)?|no|unnamed\d*|column1|(re)?run"
        r"|camcol|field|visit|exp(osure)?(num|no)|tile|brick|tract|patch|ccd(num)?|fold|split",
        {"id", "mjd", "jd"},
    ),
    "a position": (
        ("ra", "dec", "x", "y"),
        r"[xy](win|peak|psf|model|min|max|c|cen|cent(re|er|roid)|pos|coord)?(image|world|pix(el)?)?"
        r"|(cent(re|er|roid)|pos(ition)?|coord|pix(el)?)[xy]|(row|col)c|(ra|dec)(nr|j2000|deg)?"
        r"|(alpha|delta)(win|peak|psf|model)?(j2000|b1950|sky)|gal[lb]",
        {"ra", "dec", "glon", "glat", "elon", "elat", "lon", "lat", "healpix"},
    ),
    "a label": (
        ("label", "is_real", "is_star", "kind", "grade", "state", "trained_on"),
        r"preal|stellarity|rejected|is(bogus|artifact|galaxy|fake)",
        {"label", "truth"},
    ),
}


class Parameter(NamedTuple):
    """A column of numbers; or, with a ``word``, whether a column of text holds it."""

    column: str
    word: str | None = None

    def __str__(self) -> str:
        return self.column if self.word is None else f"{self.column} is {self.word}"


def choose(
    table: Table, labels: Floats, ignored: Collection[str | None] = ()
) -> tuple[list[Parameter], dict[str, str]]:
    """Return the parameters of labelled rows, and why each other column is left out."""
    chosen, reasons = [], {}
    for name in table.columns:
        found = (
            "as asked" if name in ignored else _barred(table, name) or _read(table, name, labels)
        )
        if isinstance(found, str):
            reasons[name] = found
        else:
            chosen += found
    if not 0 < len(chosen) <= MAX_PARAMETERS:
        raise LensfindError(
            f"{table.name} has {len(chosen):,} parameters besides IDs, positions and labels; "
            f"give from 1 to {MAX_PARAMETERS:,}, or give the cutouts."
        )
    return chosen, reasons


def values_of(table: Table, parameters: Sequence[Parameter]) -> list[Floats]:
    """Return each parameter in every row, NaN where it is blank."""
    found = []
    for column, word in parameters:
        if (name := column if column in table.columns else table.named(column)) is None:
            raise LensfindError(
                f"{table.name} has no column {column}, which the model learnt from; "
                "add it, or train on this table's columns."
            )
        if word is None:
            found.append(table.numbers(name))
        else:
            found.append(table.each(name, lambda cell, word=word: cell.casefold() == word))  # type: ignore[misc]
    return found


def _barred(table: Table, name: str) -> str:
    bare, others = plain(name), {plain(other) for other in table.columns}
    if bare == "y" and "x" not in others:
        return ""  # a band
    words = set(re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()))
    for reason, (roles, pattern, telling) in _BARRED.items():
        usual = {plain(table.chosen.get(role, "")) for role in roles}.union(
            *(ROLES[r] for r in roles)
        )
        if bare in usual or re.fullmatch(pattern, bare) or words & telling:
            return reason
    return "a position" if bare in "lb" and {"l", "b"} <= others else ""


def _read(table: Table, name: str, labels: Floats) -> list[Parameter] | str:
    """Return the parameters of a column, or why it has none."""
    if table.columns[name].ndim > 1:
        return "several values a row"
    try:
        values, found = table.numbers(name), [Parameter(name)]
    except LensfindError:
        counts = Counter(cell.casefold() for cell in table.text(name))
        if len(counts) > MAX_WORDS:
            if sum(bool(NUMBER.fullmatch(cell)) for cell in counts) > 0.9 * len(counts):
                raise  # numbers, and a slip of the pen
            return "free text"
        words = sorted(counts)
        values = table.each(name, lambda cell: words.index(cell.casefold()))
        found = [Parameter(name, word) for word in words if word]
    distinct, which = np.unique(values, return_inverse=True)
    if len(distinct) == 1:
        return "constant"
    if len(distinct) == len(values) >= MANY_ROWS and (values == values.round()).all():
        return "an ID"
    shares = np.bincount(which, labels) / np.bincount(which)
    few = len(distinct) <= min(MAX_WORDS, len(values) // 10)
    return "a label" if few and np.isin(shares, (0, 1)).all() else found
