"""The layout of delimited text, from its first rows: the delimiter, the header and any units."""

import io
import re
from collections import Counter
from itertools import islice
from typing import NamedTuple

from lensfind_core.errors import LensfindError
from lensfind_core.tables.angles import DEGREES_IN, NOT_ANGLES
from lensfind_core.tables.roles import KNOWN_NAMES, plain
from lensfind_core.tables.text_rows import (
    NUMBER,
    Comment,
    are_alike,
    csv_rows,
    has_number,
    row_or_comment,
    split_rows,
)

DELIMITERS = (";", "\t", "|", ",", " ")  # in a tie, commas are more likely to be decimal
UNIT = re.compile(r"-*|\[[^]]*\]|\([^)]*\)|mag|km/s|[hd]+:m+:s+(\.s+)?", re.IGNORECASE)
FRAMES = ("J2000", "J2000.0", "ICRS")  # which journals print among the units
PREVIEW = 200  # rows


class Layout(NamedTuple):
    """How a text is a table."""

    delimiter: str
    header: list[str]
    units: dict[str, str]
    start: int  # the byte at which the rows begin, after any titles, the header and the units
    sample: list[list[str]]  # the first rows that have a cell for each heading


def layout_of(content: bytes, name: str) -> Layout:
    """Return the layout of UTF-8 text whose lines end in a line feed."""
    lines = (line.decode() for line in io.BytesIO(content) if line.strip())
    first = list(islice(lines, 5 * PREVIEW))
    uncommented = [line for line in first if not line.lstrip().startswith("#")][:PREVIEW]
    delimiter = max(DELIMITERS, key=lambda one: _regularity(uncommented or first, one))
    stream, rows, ends, count = io.BytesIO(content), list[list[str]](), [0], 0
    for row in filter(any, split_rows(map(bytes.decode, stream), delimiter, name)):
        rows.append(row)
        ends.append(stream.tell())
        if (count := count + (type(row) is not Comment)) > PREVIEW:
            break
    if not rows:
        raise LensfindError(f"{name} is empty; give a table with a header and rows.")
    header, start = _header(rows, delimiter, name)
    below = [
        (at, row)
        for at, row in enumerate(rows[start:], start)
        if type(row) is not Comment and row != header
    ]
    units = {}
    # VizieR has a row of units, which may be any, and then one of dashes.
    ruled = len(below) > 1 and _is_rule(below[1][1]) and not has_number(below[0][1])
    while below and (ruled or _holds_units(below[0][1])):
        (at, row), ruled = below.pop(0), False
        start = at + 1
        for heading, cell in zip(header, row, strict=False):
            if re.search(r"[^-\d]", unit := cell.strip("[]()")) and unit not in FRAMES:
                units[heading] = unit
    return Layout(
        delimiter, header, units, ends[start], [row for _, row in below if len(row) == len(header)]
    )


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


def _is_rule(row: list[str]) -> bool:
    return all(set(cell) == {"-"} for cell in row)


def _holds_units(row: list[str]) -> bool:
    if row[0].isalpha() and not any(row[1:]):
        return False  # an ID such as h, with nothing known of it
    angles = {*DEGREES_IN, *NOT_ANGLES} - {"d"}
    return all(UNIT.fullmatch(cell) or cell.casefold() in angles for cell in row)
