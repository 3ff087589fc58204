"""The null values of FITS tables (FITS standard 4.0, sections 7.2 and 7.3).

astropy masks only NaN and the ``TNULL`` of unscaled binary integers. It reads the others as 0, as
false or as a real value, so they are found here in the bytes as they are stored.
"""

from typing import Any

import numpy as np

from lensfind_core.runtime.arrays import AnyArray, Flags

# For unsigned columns astropy writes this TNULL, cut to the column's size, as a value after TZERO.
ASTROPY_NULL = 999_999


def null_cells(hdu: Any, rows: slice) -> dict[str, Flags]:
    """Return which cells of some rows are null, for each column of an astropy HDU that has any."""
    stored = hdu.data.view(np.ndarray)[rows]
    find = _in_ascii_table if hdu.header["XTENSION"] == "TABLE" else _in_binary_table
    found = {
        column.name: find(stored[field], column)
        for column, field in zip(hdu.columns, stored.dtype.names, strict=True)
    }
    return {name: nulls for name, nulls in found.items() if nulls is not None and nulls.any()}


def _in_ascii_table(cells: AnyArray, column: Any) -> Flags:
    """A null is the text of ``TNULL``. An empty field is taken for one too, and not for 0."""
    null = "" if column.null is None else str(column.null).strip()
    return np.isin(np.strings.strip(cells), [b"", null.encode()])


def _in_binary_table(cells: AnyArray, column: Any) -> Flags | None:
    """A null is a zero byte in a logical column, and ``TNULL`` before any scaling of integers."""
    if column.format.format == "L":
        return np.asarray(cells == 0)
    if column.format.format not in "BIJK" or column.null is None:
        return None
    null, bits = int(column.null), 8 * cells.itemsize
    if column.bzero == 2 ** (bits - 1) and (null == ASTROPY_NULL % 2**bits or null >= column.bzero):
        null -= 2 ** (bits - 1)
    return np.asarray(cells == null)
