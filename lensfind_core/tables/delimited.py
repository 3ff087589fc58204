"""Delimited text, as programs write it and as people save it."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from itertools import islice
from typing import NamedTuple, TextIO

from lensfind_core.errors import LensfindError
from lensfind_core.runtime.arrays import AnyArray
from lensfind_core.tables.angles import ARCSEC_DEG, DEGREES_IN, NOT_ANGLES, stated_unit_deg
from lensfind_core.tables.roles import KNOWN_NAMES, ROLES, plain
from lensfind_core.tables.rows import NUMBER as NUMBER
from lensfind_core.tables.rows import (
    Comment,
    are_alike,
    as_columns,
    csv_rows,
    has_number,
    row_or_comment,
    split_rows,
    without_comments,
)
from lensfind_core.tables.table import Table, distinct, text_column

DELIMITERS = (";", "\t", "|", ",", " ")  # in a tie, commas are more likely to be decimal
# A spreadsheet would run these as formulas, or lensfind read them as comments. They are written
# behind an apostrophe, which the reader takes off again.
NEEDS_GUARD = re.compile(r"'*[=+\-@#\t\r]")
UNIT = re.compile(r"-*|\[[^]]*\]|\([^)]*\)|mag|km/s|[hd]+:m+:s+(\.s+)?", re.IGNORECASE)
FRAMES = ("J2000", "J2000.0", "ICRS")  # which journals print among the units
PREVIEW = 200
ROWS_AT_ONCE = 20_000
HEAD_BYTES = 2**17
BULK_BYTES = 2**20  # below this, importing Arrow takes longer than it saves


class Cells(NamedTuple):
    """Text as it was split, a list for each column."""

    header: list[str]
    columns: list[list[str]]
    delimiter: str
    units: dict[str, str]


def read_delimited(content: bytes, name: str, wanted_as_text: Collection[str] = ()) -> Table:
    """Return the table in UTF-8 ``content``. Titles and comments are passed over.

    Cells are text. In a large file, columns of plain numbers other than IDs are numbers.
    """
    end = content.find(b"\n", HEAD_BYTES) + 1
    irregular = (  # one byte is found many times faster than two
        content.find(mark[1:], end) >= 0 and content.find(mark, end - 1) >= 0
        for mark in (b"\n#", b"\n`", b' "')
    )
    if len(content) > BULK_BYTES and end and not any(irregular):
        from lensfind_core.tables.bulk import with_body

        texts = {*ROLES["id"], *ROLES["object"], *map(plain, wanted_as_text)}
        with suppress(LensfindError):  # the head may end inside a cell; the plain way will tell
            head, body = _cells(content[:end], name), memoryview(content)[end:]
            if head.delimiter != " " and (
                columns := with_body(
                    head.header,
                    head.columns,
                    body,
                    head.delimiter,
                    lambda n: plain(n) in texts,
                    quoted=content.find(b'"', end) >= 0,
                )
            ):
                return _table(head, columns, name, guarded=b"'" in content)
    cells = _cells(content, name)
    return _table(cells, [*map(text_column, cells.columns)], name, guarded=b"'" in content)


def _table(cells: Cells, columns: list[AnyArray], name: str, *, guarded: bool) -> Table:
    last = str(columns[0][-1]) if len(columns[0]) else ""
    if plain(last) in ("total", "totals", "grandtotal", "sum"):
        raise LensfindError(f"{name} ends in a row {last!r}, which is no object; remove that row.")
    named = {}
    for at, (heading, column) in enumerate(zip(distinct(cells.header), columns, strict=True)):
        if guarded and column.dtype == object:
            column = text_column([*map(_unguard, column)])
        if cells.header[at] or column.dtype != object or column.any():
            named[_unguard(heading) if cells.header[at] else f"column{at + 1}"] = column
    return Table(named, name, cells.units)


def _cells(content: bytes, name: str) -> Cells:
    text = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig").read()
    if text.count("\n#Table\t") > 1:
        raise LensfindError(f"{name} holds several of VizieR's tables; download one at a time.")
    lines = list(islice(filter(str.strip, io.StringIO(text)), 5 * PREVIEW))
    body = [line for line in lines if not line.lstrip().startswith("#")][:PREVIEW]
    delimiter = max(DELIMITERS, key=lambda candidate: _regularity(body or lines, candidate))
    rows = [row for row in split_rows(io.StringIO(text), delimiter, name) if any(row)]
    if not rows:
        raise LensfindError(f"{name} is empty; give a table with a header and rows.")
    header, start = _header(rows, delimiter, name)
    kept = without_comments(rows[start:], header, delimiter, name)
    units: dict[str, str] = {}
    # VizieR has a row of units, which may be any, and then one of dashes.
    ruled = len(kept) > 1 and _is_rule(kept[1]) and not has_number(kept[0])
    while kept and (ruled or _holds_units(kept[0])):
        ruled = False
        for heading, cell in zip(header, kept.pop(0), strict=False):
            if re.search(r"[^-\d]", unit := cell.strip("[]()")) and unit not in FRAMES:
                units[heading] = unit
    return Cells(header, as_columns(kept, header, delimiter, name), delimiter, units)


def _is_rule(row: list[str]) -> bool:
    return all(set(cell) == {"-"} for cell in row)


def _holds_units(row: list[str]) -> bool:
    if row[0].isalpha() and not any(row[1:]):
        return False  # an ID such as h, with nothing known of it
    angles = {*DEGREES_IN, *NOT_ANGLES} - {"d"}
    return all(UNIT.fullmatch(cell) or cell.casefold() in angles for cell in row)


def write_delimited(
    table: Table, file: TextIO, delimiter: str = ",", *, header: bool = True
) -> None:
    """Write ``table``."""
    writer = csv.writer(file, delimiter=delimiter, lineterminator="\n")
    if header:
        # Only a line's first cell can open a comment.
        first, *others = (_heading(table, name) for name in table.columns)
        writer.writerow(
            [_guard(first), *(name if name.startswith("#") else _guard(name) for name in others)]
        )
    for start in range(0, len(table), ROWS_AT_ONCE):
        some = table.take(slice(start, start + ROWS_AT_ONCE))
        columns = [
            _guarded(some.text(name)) if cells.dtype == object else some.text(name)
            for name, cells in some.columns.items()
        ]
        writer.writerows(zip(*columns, strict=True))


def _heading(table: Table, name: str) -> str:
    """Return a column's name, with its unit if that is not the one that a reader would assume."""
    for role, usual_deg in {"ra": 1.0, "dec": 1.0, "radius": ARCSEC_DEG}.items():
        if name in table.units and plain(name) in ROLES[role]:
            with suppress(LensfindError):  # not an angle at all
                if stated_unit_deg(table, name) in (None, usual_deg):
                    return name
            return name if table.units[name] in name else f"{name} [{table.units[name]}]"
    return name


def _regularity(lines: list[str], delimiter: str) -> tuple[bool, bool, float]:
    """Rate a delimiter: does it split every row alike, or most, and set a known heading apart?"""
    rows = list(csv_rows(lines, delimiter))
    width, count = Counter(map(len, rows)).most_common(1)[0] if rows else (1, 0)
    if width == 1:
        return False, False, 0.5 if delimiter == "," else 0
    headed = any(len(row) > 1 and _names_a_role(row) for row in rows)
    spaces = delimiter == " "  # which also stand between words
    return count == len(rows) and not spaces, headed, count / len(rows) - 0.3 * spaces


def _header(rows: list[list[str]], delimiter: str, name: str) -> tuple[list[str], int]:
    """Return the headings, and the index of the first row under them."""
    start = next((at for at, row in enumerate(rows) if type(row) is not Comment), len(rows))
    top = list(enumerate(rows[start : start + PREVIEW], start))
    top = [(at, row) for at, row in top if type(row) is not Comment]
    if start and (heading := _commented_header(rows[start - 1], rows[start:][:1], delimiter)):
        if NUMBER.fullmatch(heading[-1]) and not _names_a_role(heading):
            raise row_or_comment(rows[start - 1], name)
        return heading, start
    width = Counter(len(row) for _, row in top).most_common(1)[0][0]
    filled = max(sum(map(bool, row)) for _, row in top if len(row) == width)
    full = [(at, row) for at, row in top if sum(map(bool, row)) >= max(filled - 1, min(filled, 2))]
    named = [(at, row) for at, row in full if _names_a_role(row) and not has_number(row[:1])]
    at, row = (named or full)[0]
    if not named and has_number(row):  # as in the challenge's submissions: an ID, then a score
        return ["id", "score"] if width == 2 else ["id", *[""] * (len(row) - 1)], at
    below = next((other for place, other in top if place > at), None)
    for above in (other for place, other in full if place < at and len(other) == len(row)):
        if has_number(above) and (not below or (has_number(below) and are_alike(below, above))):
            raise LensfindError(
                f"The row of {name} that starts with {above[0]!r} stands above the header; "
                "move the header to the top, or put # and a space before that row."
            )
    return row, at + 1


def _commented_header(comment: list[str], below: list[list[str]], delimiter: str) -> list[str]:
    """Return the headings in the last comment above the rows; nothing if it is only a comment."""
    first, *rest = comment
    uncommented = first.lstrip("# ")
    heading = rest if delimiter == " " and not uncommented else [uncommented, *rest]
    for row in below:
        is_data = has_number(row) or (_names_a_role(heading) and not _names_a_role(row))
        left_out_row = has_number(heading[-1:]) and (first != f"#{uncommented}" or not uncommented)
        if len(heading) != len(row) or not is_data or left_out_row:
            return []
    return heading or [first]


def _names_a_role(row: list[str]) -> bool:
    roles = [word for word in map(plain, row) if word in KNOWN_NAMES]
    if len(roles) == 1:  # "lens" alone is more often a verdict than a heading
        return roles != ["lens"] and (not has_number(row) or plain(row[0]) in ("id", "name"))
    return bool(roles)


def _guarded(cells: list[str]) -> list[str]:
    risky = {cell[:1] for cell in cells} & set("'=+-@#\t\r")
    return [*map(_guard, cells)] if risky else cells


def _guard(cell: str) -> str:
    return f"'{cell}" if NEEDS_GUARD.match(cell) and not NUMBER.fullmatch(cell) else cell


def _unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and NEEDS_GUARD.match(cell) else cell
