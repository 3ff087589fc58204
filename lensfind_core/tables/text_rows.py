"""Splitting text into rows, so that none is swallowed, passed over or shifted in silence."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import chain

from lensfind_core.errors import LensfindError
from lensfind_core.tables.roles import ROLES, plain
from lensfind_core.tables.table import BLANKS, WORDS

NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
_PLAIN_COMMENT = re.compile(r"#+( |\W*$)")
_AS_GOOD_AS_NUMBERS = BLANKS.union(WORDS)
_NAMES_OF_NUMBERS = frozenset(
    name for role in ("ra", "dec", "label", "score", "grade", "radius") for name in ROLES[role]
)


class Comment(list[str]):
    """The cells of a line that starts with a bare ``#``."""


def split_rows(lines: Iterable[str], delimiter: str, name: str) -> Iterator[list[str]]:
    """Yield the cells of each row. A quoted cell may run over lines, but not over other rows."""
    lines = iter(lines)
    for line in lines:
        if "#" in line and line.lstrip(" ").startswith("#"):
            yield Comment(_unquoted_cells(line, delimiter))
        elif '"' in line:
            yield _quoted_row(line, lines, delimiter, name)
        elif delimiter == " ":
            yield line.split()
        elif not line.startswith("```"):
            yield [cell.strip() for cell in line.split(delimiter)]


def csv_rows(lines: Iterable[str], delimiter: str, *, strict: bool = False) -> Iterator[list[str]]:
    """Yield rows as `csv` splits them, with no checks of their own."""
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    elif strict:  # which would mind a space after the last quote
        lines = (line.rstrip(" \n") + "\n" for line in lines)
    for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict):
        yield [cell.strip() for cell in row]


def regular_rows(
    body: bytes, delimiter: str, header: list[str], sample: list[list[str]], name: str
) -> bytes:
    """Return the text under a header with no comments, and a cell for each heading in every row.

    Stretches of regular lines are kept as they are. Only the others are split here.
    """
    mark, stream, parts = re.escape(delimiter), io.BytesIO(body), []
    cell = rf'(?:(?:"[^"\n]*+")++|[^"\n{mark}]*+)'
    line = rf"(?! *#|```){cell}(?:{mark}{cell}){{{len(header) - 1}}}\n"
    if delimiter == " ":
        line = rf'(?![ \t]*#|```)(?:[ \t]*+[^"\s]++){{{len(header)}}}[ \t]*+\n'
    regular = re.compile(f"(?:{line})*+".encode())
    others = split_rows(map(bytes.decode, stream), delimiter, name)
    last, ends_in_numbers = (
        _last_column_of_numbers(header, sample),
        all(NUMBER.fullmatch(row[-1]) for row in sample),
    )
    while stream.tell() < len(body):
        stretch = regular.match(body, stream.tell())
        assert stretch is not None
        lines = stretch[0]
        parts.append(
            b"\n".join(b" ".join(one.split()) for one in lines.split(b"\n"))
            if delimiter == " "
            else lines
        )
        stream.seek(stretch.end())
        if type(row := next(others, [])) is Comment:
            _check_comment(row, header, delimiter, name)
        elif any(row):
            _check_width(row, len(header), delimiter, last, ends_in_numbers, name)
            cells = (cell.replace('"', '""') for cell in [*row, *[""] * len(header)][: len(header)])
            parts.append((delimiter.join(f'"{cell}"' for cell in cells) + "\n").encode())
    return b"".join(parts)


def _check_comment(comment: list[str], header: list[str], delimiter: str, name: str) -> None:
    """Refuse a comment that could as well be a row."""
    fits, numbers = len(comment) == len(header), has_number(comment[1:])
    like_a_row = fits and numbers if delimiter == " " else fits or numbers
    repeats_header = comment[0].lstrip("#") == header[0]
    if like_a_row and not repeats_header and not _PLAIN_COMMENT.match(comment[0]):
        raise row_or_comment(comment, name)


def row_or_comment(cells: list[str], name: str) -> LensfindError:
    """Return the error for a line such as ``#2,3``."""
    return LensfindError(
        f"The line of {name} that starts with {cells[0]!r} could be a row or a comment; "
        "quote its first cell to keep it, or put a space after the # to leave it out."
    )


def _check_width(
    row: list[str],
    width: int,
    delimiter: str,
    last_of_numbers: int,
    ends_in_numbers: bool,
    name: str,
) -> None:
    """Refuse a row that lacks or adds cells, unless they are blank and no number can have shifted."""
    if len(row) < width:
        shifted = delimiter == " " or _may_lack_a_number(row, last_of_numbers)
    else:
        pushed_along = not ends_in_numbers and bool(NUMBER.fullmatch(row[width - 1]))
        shifted = len(row) > width and (pushed_along or any(row[width:]))
    if shifted:
        raise LensfindError(
            f"The row of {name} that starts with {row[0]!r} has {len(row)} cells under "
            f"{width} headings; give it one for each, and quote cells that are empty or "
            "hold the separator."
        )


def has_number(row: list[str]) -> bool:
    """Tell whether any cell is a number."""
    return any(map(NUMBER.fullmatch, row))


def are_alike(row: list[str], other: list[str]) -> bool:
    """Tell whether ``other`` is as long as ``row``, with a number or nothing under each number."""
    return len(row) == len(other) and all(
        not theirs or NUMBER.fullmatch(theirs)
        for ours, theirs in zip(row, other, strict=True)
        if NUMBER.fullmatch(ours)
    )


def _last_column_of_numbers(header: list[str], rows: list[list[str]]) -> int:
    for at in reversed(range(len(header))):
        filled = [row[at] for row in rows if row[at].casefold() not in BLANKS]
        numbers = list(filter(NUMBER.fullmatch, filled))
        if plain(header[at]) in _NAMES_OF_NUMBERS or 2 * len(numbers) > len(filled):
            return at
    return 0


def _may_lack_a_number(row: list[str], last_of_numbers: int) -> bool:
    """Tell whether a short row has cells after its first, and no number where the last belongs."""
    if not last_of_numbers or not any(row[1:]):
        return False
    if len(row) <= last_of_numbers:
        return True
    cell = row[last_of_numbers]
    return not (NUMBER.fullmatch(cell) or len(cell) == 1 or cell.casefold() in _AS_GOOD_AS_NUMBERS)


def _unquoted_cells(line: str, delimiter: str) -> list[str]:
    cells = line.replace('"', "").split(None if delimiter == " " else delimiter)
    return [cell.strip() for cell in cells]


def _quoted_row(first: str, rest: Iterator[str], delimiter: str, name: str) -> list[str]:
    """Return the row that starts on a line, and take from ``rest`` any more lines that it spans."""
    taken: list[str] = []

    def taking() -> Iterator[str]:
        for line in chain([first], rest, ["\n"]):  # an open quote on the last line takes one more
            taken.append(line)
            yield line

    try:
        row = next(csv_rows(taking(), delimiter))
        if len(taken) == 1:
            return row
        next(csv_rows(taken, delimiter, strict=True))
        opening, *inside = (_unquoted_cells(line, delimiter) for line in taken)
        if not any(are_alike(row, cells) and are_alike(opening, cells) for cells in inside):
            return row
    except csv.Error:
        if len(taken) == 1:
            raise
    raise LensfindError(
        f"The row of {name} that starts with {first.strip()[:30]!r} opens a quote that it "
        "does not close; close the quote or remove it."
    )
