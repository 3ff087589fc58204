"""The long, regular body of a large delimited file, read by Arrow."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as arrow
from pyarrow import compute, csv

from lensfind_core.runtime.arrays import AnyArray
from lensfind_core.tables.table import BLANKS, Table, text_column


def with_body(
    header: list[str],
    head: list[list[str]],
    body: memoryview,
    delimiter: str,
    stays_text: Callable[[str], bool],
    *,
    quoted: bool,
) -> list[AnyArray] | None:
    """Return the columns of ``head``, continued by ``body``; None if its rows are irregular.

    A column that `Table.typed` would make numbers of is made numbers at once.
    """
    names = [str(at) for at in range(len(header))]
    try:
        rest = csv.read_csv(
            arrow.BufferReader(arrow.py_buffer(body)),
            csv.ReadOptions(column_names=names, block_size=2**23),
            csv.ParseOptions(delimiter=delimiter, newlines_in_values=True),
            csv.ConvertOptions(
                column_types=dict.fromkeys(names, arrow.string()),
                strings_can_be_null=True,
                null_values=[""],
            ),
        )
    except arrow.ArrowInvalid:
        return None
    first = compute.utf8_trim_whitespace(rest.column(0)).fill_null("")
    if _has_comment(rest.column(0), first) or (quoted and _may_swallow_rows(rest, delimiter)):
        return None
    rest = _without_empty_rows_and_headers(rest, first, header)

    def whole(at: int) -> AnyArray:
        first = arrow.array([cell or None for cell in head[at]], arrow.string())
        cells = arrow.chunked_array([first, *rest.column(at).chunks])
        kind = Table({"": text_column(head[at])}).typed("").dtype.kind
        if kind != "O" and not stays_text(header[at]):
            with suppress(arrow.ArrowInvalid):
                return _numbers(cells, kind)
            with suppress(arrow.ArrowInvalid):
                return _numbers(_cleaned(cells, decimal_commas="," in "".join(head[at])), kind)
        text: AnyArray = compute.utf8_trim_whitespace(cells).fill_null("").to_numpy()
        return text

    with ThreadPoolExecutor(arrow.cpu_count()) as threads:
        columns = list(threads.map(whole, range(len(header))))
    rest = first = None
    arrow.default_memory_pool().release_unused()
    return columns


def _has_comment(cells: Any, trimmed: Any) -> bool:
    """Tell whether a ``#`` opens a line after some spaces."""
    hashed = cells.filter(compute.starts_with(trimmed, "#"))
    return bool(compute.any(compute.starts_with(hashed, " ")).as_py())


def _may_swallow_rows(rows: Any, delimiter: str) -> bool:
    """Tell whether a cell of several lines ends in a line break, or has a row's worth of delimiters."""
    for cells in (chunk for column in rows.columns for chunk in column.chunks):
        letters = cells.buffers()[2]
        if letters is None or b"\n" not in letters.to_pybytes():  # far quicker than cell by cell
            continue
        for cell in cells.filter(compute.match_substring(cells, "\n")).to_pylist():
            if cell.endswith("\n") or cell.count(delimiter) >= rows.num_columns - 1:
                return True
    return False


def _without_empty_rows_and_headers(rows: Any, first: Any, header: list[str]) -> Any:
    suspects = np.flatnonzero(compute.is_in(first, arrow.array(["", header[0]])).to_numpy())
    if not suspects.size:
        return rows
    kept = np.ones(len(rows), bool)
    for at, row in zip(suspects, rows.take(suspects).to_pylist(), strict=True):
        cells = [(cell or "").strip() for cell in row.values()]
        kept[at] = any(cells) and cells != header
    return rows.filter(kept)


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


def _cleaned(cells: Any, *, decimal_commas: bool) -> Any:
    """Return cells without spaces, words for a blank, and decimal commas."""
    cells = compute.utf8_trim_whitespace(cells)
    blank = compute.is_in(compute.utf8_lower(cells), arrow.array(sorted(BLANKS)))
    cells = compute.if_else(blank, None, cells)
    return compute.replace_substring(cells, ",", ".") if decimal_commas else cells
