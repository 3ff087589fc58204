"""Delimited text, as programs write it and as people save it."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from typing import NamedTuple, TextIO

from lensfind_core.arrays import AnyArray
from lensfind_core.errors import LensfindError
from lensfind_core.tables.roles import KNOWN_NAMES, ROLES, plain
from lensfind_core.tables.table import Table, distinct, text_column

DELIMITERS = (";", "\t", "|", ",", " ")  # in a tie, commas are more likely to be decimal
NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
# A spreadsheet would run these as formulas, or lensfind read them as comments. They are written
# behind an apostrophe, which the reader takes off again.
NEEDS_GUARD = re.compile(r"'*[=+\-@#\t\r]")
UNIT = re.compile(r"-*|\[.*\]|\(.*\)|deg|rad|arcsec|arcmin|mag|pix|[hd]:m:s")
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
    if (
        len(content) > BULK_BYTES
        and end
        and not content.count(b'"', 0, end) % 2
        and not any(irregular)
    ):
        from lensfind_core.tables.bulk import with_body

        head, texts = (
            _cells(content[:end], name),
            {*ROLES["id"], *ROLES["object"], *map(plain, wanted_as_text)},
        )
        if head.delimiter != " " and (
            columns := with_body(
                *head[:2], memoryview(content)[end:], head.delimiter, lambda n: plain(n) in texts
            )
        ):
            return _table(head, columns, name, guarded=b"'" in content)
    cells = _cells(content, name)
    return _table(cells, [*map(text_column, cells.columns)], name, guarded=b"'" in content)


def _table(cells: Cells, columns: list[AnyArray], name: str, *, guarded: bool) -> Table:
    named = {}
    for at, (heading, column) in enumerate(zip(distinct(cells.header), columns, strict=True)):
        if guarded and column.dtype == object:
            column = text_column([*map(_unguard, column)])
        if cells.header[at] or column.dtype != object or column.any():
            named[_unguard(heading) if cells.header[at] else f"column{at + 1}"] = column
    return Table(named, name, cells.units)


def _cells(content: bytes, name: str) -> Cells:
    text = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig").read()
    lines = list(islice(filter(str.strip, io.StringIO(text)), 5 * PREVIEW))
    body = [line for line in lines if not line.lstrip().startswith("#")][:PREVIEW]
    delimiter = max(DELIMITERS, key=lambda candidate: _regularity(body or lines, candidate))
    rows = [row for row in _split(io.StringIO(text), delimiter) if any(row)]
    if not rows:
        raise LensfindError(f"{name} is empty; give a table with a header and rows.")
    header, start = _header(rows)
    width = len(header)
    kept = [row for row in rows[start:] if row != header and not row[0].startswith(("#", "```"))]
    units: dict[str, str] = {}
    while kept and all(map(UNIT.fullmatch, kept[0])):  # VizieR has a row of units and one of dashes
        units |= {
            name: "rad" for name, unit in zip(header, kept.pop(0), strict=False) if "rad" in unit
        }
    for row in (row for row in kept if len(row) != width):
        if any(row[width:]) or (delimiter == " " and len(row) < width):
            raise LensfindError(
                f"The row of {name} that starts with {row[0]!r} has {len(row)} cells under "
                f"{width} headings; quote cells that are empty or hold the separator."
            )
        row += [""] * (width - len(row))
    return Cells(header, [[row[at] for row in kept] for at in range(width)], delimiter, units)


def write_delimited(
    table: Table, file: TextIO, delimiter: str = ",", *, header: bool = True
) -> None:
    """Write ``table``."""
    writer = csv.writer(file, delimiter=delimiter, lineterminator="\n")
    first, *others = table.columns  # only a line's first cell can open a comment
    if header:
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


def _split(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    # A comment's quotes must not open a cell that swallows the rows below.
    lines = (line.replace('"', "") if line.startswith("#") else line for line in lines)
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True):
        yield [cell.strip() for cell in row]


def _regularity(lines: list[str], delimiter: str) -> tuple[bool, bool, float]:
    """Rate a delimiter: does it split every row alike, or most, and set a known heading apart?"""
    rows = list(_split(lines, delimiter))
    width, count = Counter(map(len, rows)).most_common(1)[0] if rows else (1, 0)
    if width == 1:
        return False, False, 0.5 if delimiter == "," else 0
    headed = any(len(row) > 1 and _names_a_role(row) for row in rows)
    spaces = delimiter == " "  # which also stand between words
    return count == len(rows) and not spaces, headed, count / len(rows) - 0.3 * spaces


def _header(rows: list[list[str]]) -> tuple[list[str], int]:
    """Return the headings, and the index of the first row under them."""
    start = next((at for at, row in enumerate(rows) if not row[0].startswith("#")), len(rows))
    top = [(at, row) for at, row in enumerate(rows[start : start + PREVIEW], start)]
    if start:  # the last comment may be the header
        first, *rest = rows[start - 1]
        uncommented = first.lstrip("# ")
        heading = [uncommented, *rest] if uncommented else rest
        if not top or (len(heading) == len(top[0][1]) and _has_number(top[0][1])):
            return heading, start
    top = [(at, row) for at, row in top if not row[0].startswith("#")]
    width = Counter(len(row) for _, row in top).most_common(1)[0][0]
    filled = max(sum(map(bool, row)) for _, row in top if len(row) == width)
    full = [(at, row) for at, row in top if sum(map(bool, row)) >= max(filled - 1, min(filled, 2))]
    named = [(at, row) for at, row in full if _names_a_role(row) and not _has_number(row[:1])]
    at, row = (named or full)[0]
    if named or not _has_number(row):
        return row, at + 1
    # No header, as in the challenge's submissions: an ID, then a score.
    return ["id", "score"] if width == 2 else ["id", *[""] * (len(row) - 1)], at


def _names_a_role(row: list[str]) -> bool:
    words = [plain(cell) in KNOWN_NAMES for cell in row if cell]
    return any(words) and (sum(words) > 1 or not _has_number(row))


def _has_number(row: list[str]) -> bool:
    return any(map(NUMBER.fullmatch, row))


def _guarded(cells: list[str]) -> list[str]:
    risky = {cell[:1] for cell in cells} & set("'=+-@#\t\r")
    return [*map(_guard, cells)] if risky else cells


def _guard(cell: str) -> str:
    return f"'{cell}" if NEEDS_GUARD.match(cell) and not NUMBER.fullmatch(cell) else cell


def _unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and NEEDS_GUARD.match(cell) else cell
