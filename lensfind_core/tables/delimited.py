"""Reading delimited text, as programs write it and as people save it. Arrow reads the rows."""

import codecs
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as arrow
from pyarrow import compute, csv

from lensfind_core.errors import LensfindError
from lensfind_core.runtime.arrays import AnyArray
from lensfind_core.tables.roles import ROLES, plain
from lensfind_core.tables.table import BLANKS, THOUSANDS, Table, distinct, text_column
from lensfind_core.tables.text_layout import Layout, layout_of
from lensfind_core.tables.text_rows import regular_rows
from lensfind_core.tables.text_writing import unguarded

# These stay text even where every cell is a number.
TEXT_NAMES = frozenset([*ROLES["id"], *ROLES["object"], "comment", "tags", "grader"])


def read_delimited(content: bytes, name: str, wanted_as_text: Collection[str] = ()) -> Table:
    """Return the table in UTF-8 ``content``. Titles and comments are passed over.

    A column of plain numbers holds numbers, unless it is of IDs. All others hold text.
    """
    content = content.removeprefix(codecs.BOM_UTF8)
    if not content.isascii():
        content.decode()  # for its error, which Arrow would not give
    if b"\r" in content:
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if content.count(b"\n#Table\t") > 1:
        raise LensfindError(f"{name} holds several of VizieR's tables; download one at a time.")
    layout = layout_of(content, name)
    rows, texts = (
        _rows(content[layout.start :], layout, name),
        TEXT_NAMES.union(map(plain, wanted_as_text)),
    )

    def column(at: int) -> AnyArray:
        return _typed(rows.column(at), as_text=plain(layout.header[at]) in texts)

    with ThreadPoolExecutor(arrow.cpu_count()) as threads:
        columns = list(threads.map(column, range(len(layout.header))))
    rows = None
    arrow.default_memory_pool().release_unused()
    last = str(columns[0][-1]) if len(columns[0]) else ""
    if plain(last) in ("total", "totals", "grandtotal", "sum"):
        raise LensfindError(f"{name} ends in a row {last!r}, which is no object; remove that row.")
    named, guarded = {}, b"'" in content
    for at, (heading, cells) in enumerate(zip(distinct(layout.header), columns, strict=True)):
        if guarded and cells.dtype == object:
            cells = text_column([*map(unguarded, cells)])
        if layout.header[at] or cells.dtype != object or cells.any():
            named[unguarded(heading) if layout.header[at] else f"column{at + 1}"] = cells
    return Table(named, name, layout.units)


def _rows(body: bytes, layout: Layout, name: str) -> Any:
    """Return the rows as an Arrow table of text, less empty ones and repeats of the header."""
    delimiter, header = layout.delimiter, layout.header
    rows = None
    if delimiter != " " and not any(mark in body for mark in (b'"', b"#", b"`")):
        with suppress(arrow.ArrowInvalid):  # a row has too few cells, or too many
            rows = _split(body, delimiter, len(header))
    if rows is None:
        rows = _split(
            regular_rows(body, delimiter, header, layout.sample, name), delimiter, len(header)
        )
    first = compute.utf8_trim_whitespace(rows.column(0)).fill_null("")
    suspects = np.flatnonzero(compute.is_in(first, arrow.array(["", header[0]])).to_numpy())
    kept = np.ones(len(rows), bool)
    for at, row in zip(
        suspects, rows.take(suspects).to_pylist() if suspects.size else (), strict=True
    ):
        cells = [(cell or "").strip() for cell in row.values()]
        kept[at] = any(cells) and cells != header
    return rows if kept.all() else rows.filter(kept)


def _split(body: bytes, delimiter: str, width: int) -> Any:
    names = [str(at) for at in range(width)]
    return csv.read_csv(
        arrow.BufferReader(body or b"\n"),
        csv.ReadOptions(column_names=names, block_size=2**23),
        csv.ParseOptions(delimiter=delimiter, newlines_in_values=True),
        csv.ConvertOptions(
            column_types=dict.fromkeys(names, arrow.string()),
            strings_can_be_null=True,
            null_values=[""],
        ),
    )


def _typed(cells: Any, *, as_text: bool) -> AnyArray:
    """Return a column as numbers where `Table.typed` would, and its first rows show it."""

    def text(some: Any) -> AnyArray:
        return np.array(compute.utf8_trim_whitespace(some).fill_null("").to_numpy(), object)

    kind = "O" if as_text else Table({"": text(cells[:200])}).typed("").dtype.kind
    if kind != "O":
        with suppress(arrow.ArrowInvalid):
            return _numbers(cells, kind)
        with suppress(arrow.ArrowInvalid):
            return _numbers(_cleaned(cells), kind)
    return text(cells)


def _numbers(cells: Any, kind: str) -> AnyArray:
    if kind == "i":
        padded = compute.and_(
            compute.starts_with(cells, "0"), compute.greater(compute.binary_length(cells), 1)
        )
        with suppress(arrow.ArrowInvalid):
            if not compute.any(padded).as_py():
                values = cells.cast(arrow.int64()).fill_null(-1).to_numpy()
                return np.ma.array(values.copy(), mask=cells.is_null().to_numpy(), fill_value=-1)
        if compute.any(compute.match_substring_regex(cells, r"^[+-]?(0\d|\d{16,}$)")).as_py():
            raise arrow.ArrowInvalid("as floats they would lose digits")
    return np.array(cells.cast(arrow.float64()).to_numpy())


def _cleaned(cells: Any) -> Any:
    """Return cells without spaces and words for a blank; with points, where commas are surely decimal."""
    cells = compute.utf8_trim_whitespace(cells)
    blank = compute.is_in(compute.utf8_lower(cells), arrow.array(sorted(BLANKS)))
    cells = compute.if_else(blank, None, cells)
    with_commas = cells.filter(compute.match_substring(cells, ","))
    thousands = compute.match_substring_regex(with_commas, f"^{THOUSANDS.pattern}$")
    return (
        cells
        if compute.all(thousands).as_py() is not False
        else compute.replace_substring(cells, ",", ".")
    )
