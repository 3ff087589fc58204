"""Writing a catalogue: as a table, for a paper, for DS9, or for the challenge."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from lensfind_core.display.marks import GRADE_COLOURS
from lensfind_core.errors import LensfindError
from lensfind_core.runtime.files import replacing
from lensfind_core.tables.table import Table
from lensfind_core.tables.writing import FORMATS, write_table

PAPER_COLUMNS = {
    "name": ("Name", "{}"),
    "id": ("ID", "{}"),
    "ra": ("R.A.", "{:.5f}"),
    "dec": ("Decl.", "{:+.5f}"),
    "grade": ("Grade", "{}"),
    "score": ("Score", "{:.3f}"),
    "measured_radius_arcsec": ("Radius", "{:.2f}"),
    "known_lens": ("Known as", "{}"),
    "tags": ("Tags", "{}"),
    "comment": ("Comment", "{}"),
}
_LATEX = str.maketrans(
    {c: f"\\{c}" for c in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "[": "{[}",
        "]": "{]}",
        "*": "{*}",
    }
    | dict.fromkeys("\r\n", " ")
)


def aastex(table: Table) -> Iterator[str]:
    """Yield the lines of an AASTeX ``deluxetable``, with the columns that have something in them."""
    names = [name for name in PAPER_COLUMNS if name in table.columns and any(table.text(name))] or [
        "id"
    ]
    yield from (f"% {key}: {' '.join(value.split())}" for key, value in table.meta.items())
    yield rf"\begin{{deluxetable*}}{{{''.join('l' if table.columns[n].dtype == object else 'r' for n in names)}}}"
    yield r"\tablecaption{Lens candidates}"
    headings = " & ".join(rf"\colhead{{{PAPER_COLUMNS[name][0]}}}" for name in names)
    units = " & ".join(
        rf"\colhead{{({table.units[name]})}}" if name in table.units else r"\colhead{}"
        for name in names
    )
    yield rf"\tablehead{{{headings} \\ {units}}}"
    yield r"\startdata"
    for row, cells in enumerate(
        zip(*(table.columns[name].tolist() for name in names), strict=True), start=1
    ):
        texts = (
            _latex_cell(cell, PAPER_COLUMNS[name][1])
            for name, cell in zip(names, cells, strict=True)
        )
        yield " & ".join(texts) + (r" \\" if row < len(table) else "")
    yield r"\enddata"
    yield r"\end{deluxetable*}"


def regions(table: Table) -> Iterator[str]:
    """Yield the lines of a DS9 region file: a circle for each object, coloured by grade."""
    ra, dec, grades = (table.numbers(name) for name in ("ra", "dec", "grade"))
    if len(table) and not np.isfinite(ra + dec).any():
        raise LensfindError("No object has a sky position; attach a table with ra and dec.")
    yield "# Region file format: DS9 version 4.1"
    yield "icrs"
    for at in np.flatnonzero(np.isfinite(ra + dec)).tolist():
        colour = "white" if np.isnan(grades[at]) else GRADE_COLOURS[int(grades[at])]
        label = re.sub(r"[{};\r\n]", " ", table.columns["id"][at])
        yield f'circle({ra[at]:.7f},{dec[at]:.7f},5") # color={colour} text={{{label}}}'


def submission(table: Table) -> Iterator[str]:
    """Yield the challenge's lines of ID and confidence: the score, or with none, the grade over 4."""
    scores = table.numbers("score")
    values = table.numbers("grade") / 4 if np.isnan(scores).all() else scores
    if ((values < 0) | (values > 1)).any():
        raise LensfindError("A submission needs scores from 0 to 1; score with a finder first.")
    for name, value in zip(table.text("id"), values.tolist(), strict=True):
        if value == value:
            yield f"{name} {value:.8g}"


WRITERS: dict[str, Callable[[Table], Iterator[str]]] = {
    ".tex": aastex,
    ".reg": regions,
    ".sub": submission,
}


def check_format(path: Path) -> None:
    """Refuse a name whose suffix is no format of a catalogue."""
    if path.suffix.lower() not in FORMATS | WRITERS:
        raise LensfindError(f"{path} names no format; end it in {', '.join(FORMATS | WRITERS)}.")


def write_catalogue(table: Table, path: Path) -> None:
    """Write a catalogue atomically, in the format of the suffix."""
    if writer := WRITERS.get(path.suffix.lower()):
        with replacing(path) as scratch:
            scratch.write_text("".join(f"{line}\n" for line in writer(table)), "utf-8")
    else:
        write_table(table, path)


def _latex_cell(cell: object, pattern: str) -> str:
    if cell is None or cell != cell or cell == "":
        return r"\nodata"
    return cell.translate(_LATEX) if isinstance(cell, str) else f"${pattern.format(cell)}$"
