"""Matching a table's IDs with those of objects or of another table."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from lensfind_core.arrays import Indices
from lensfind_core.errors import LensfindError
from lensfind_core.tables.index import all_differ
from lensfind_core.tables.table import Table

# A file's suffix, or the ".0" of an integer that has been through a float.
SUFFIX = re.compile(
    r"\.(?:(?:fits?|fts)(?:\.gz|\.fz)?|fz|npy|png|jpe?g|tiff?)$|(?<=\d)\.0$", re.IGNORECASE
)


def match_rows(ids: Sequence[str], table: Table, *, using: Sequence[str] = ()) -> Indices:
    """Return the row of ``table`` for each ID, or -1; refuse if there is none at all.

    IDs match as text. Failing that, they match without a file's suffix or folder, where that is
    unambiguous. An ID may stand in two rows only if they agree in the columns of ``using``.
    """
    theirs = table.text(table.require("id"))
    if not theirs:
        raise LensfindError(f"{table.name} has a header and no rows; give a table with some.")
    if theirs == ids and all_differ(theirs):
        return np.arange(len(theirs))
    row_of = _index(theirs, table, using, set(ids))
    rows = [row_of.get(name, -1) for name in ids]
    if -1 in rows and len(rows) - rows.count(-1) < len(row_of):
        taken = set(rows)
        spare = _by_bare_name({name: row for name, row in row_of.items() if row not in taken})
        wanting = _by_bare_name({ids[at]: at for at, row in enumerate(rows) if row < 0})
        for name in wanting.keys() & spare.keys():
            rows[wanting[name]] = spare[name]
    if max(rows, default=-1) < 0:
        raise LensfindError(
            f"No row of {table.name} matches an object: its IDs look like {_example(theirs)}, "
            f"theirs like {_example(ids)}; name the right column with --column id=NAME."
        )
    return np.array(rows, np.intp)


def matched_note(rows: Indices, table: Table) -> str:
    """Say how well a table matched."""
    count = np.count_nonzero(rows >= 0)
    return f"{count:,} of {len(table):,} rows of {table.name} match the {len(rows):,} objects."


def _index(
    names: list[str], table: Table, using: Sequence[str], wanted: set[str]
) -> dict[str, int]:
    row_of = dict(zip(names, range(len(names)), strict=True))
    if len(row_of) < len(names):
        repeats = [(row, row_of[name]) for row, name in enumerate(names) if row != row_of[name]]
        repeats = [rows for rows in repeats if not wanted.isdisjoint(_spellings(names[rows[0]]))]
        for column in using if repeats else ():
            cells = table.text(column)
            for first, last in repeats:
                if cells[first] != cells[last]:
                    raise LensfindError(
                        f"{table.name} gives {names[first]!r} both {cells[first]!r} and "
                        f"{cells[last]!r} under {column}; keep one row for each object."
                    )
    row_of.pop("", None)
    return row_of


def _spellings(name: str) -> tuple[str, str]:
    return name, SUFFIX.sub("", name.replace("\\", "/").rpartition("/")[2])


def _by_bare_name(numbered: dict[str, int]) -> dict[str, int]:
    bare = {_spellings(name)[1]: number for name, number in numbered.items()}
    if len(bare) == len(numbered):
        return bare
    counts = Counter(_spellings(name)[1] for name in numbered)
    return {name: number for name, number in bare.items() if counts[name] == 1}


def _example(ids: Sequence[str]) -> str:
    return repr(ids[0]) if ids else "nothing"
