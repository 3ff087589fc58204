"""Delimited text, as programs write it and as people save it."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TextIO

from lensfind_core.errors import LensfindError
from lensfind_core.tables.roles import KNOWN_NAMES, plain
from lensfind_core.tables.table import Table, distinct, text_column

DELIMITERS = (";", "\t", "|", ",", " ")  # in a tie, commas are more likely to be decimal
NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
# A spreadsheet would run these as formulas, or lensfind read them as comments. They are written
# behind an apostrophe, which the reader takes off again.
NEEDS_GUARD = re.compile(r"'*[=+\-@#\t\r]")
UNIT = re.compile(r"-*|\[.*\]|\(.*\)|deg|rad|arcsec|arcmin|mag|pix|[hd]:m:s")
PREVIEW = 200


def parse_delimited(text: str, name: str) -> Table:
    """Return the table in ``text``, every cell as text. Titles and comments are passed over."""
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
    guarded = "'" in text
    columns = {}
    for index, heading in enumerate(distinct(header)):
        cells = [row[index] for row in kept]
        if header[index] or any(cells):
            column = text_column([*map(_unguard, cells)] if guarded else cells)
            columns[_unguard(heading) if header[index] else f"column{index + 1}"] = column
    return Table(columns, name, units)


def write_delimited(table: Table, file: TextIO, delimiter: str = ",") -> None:
    """Write ``table`` with a header."""
    writer = csv.writer(file, delimiter=delimiter, lineterminator="\n")
    first, *others = table.columns  # only a line's first cell can open a comment
    writer.writerow(
        [_guard(first), *(name if name.startswith("#") else _guard(name) for name in others)]
    )
    columns = [
        map(_guard, cells) if cells.dtype == object else table.text(name)
        for name, cells in table.columns.items()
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


def _guard(cell: str) -> str:
    return f"'{cell}" if NEEDS_GUARD.match(cell) and not NUMBER.fullmatch(cell) else cell


def _unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and NEEDS_GUARD.match(cell) else cell
