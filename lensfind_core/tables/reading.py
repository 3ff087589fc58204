"""The one reader of tables."""

import codecs
import csv
import gzip
import warnings
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from lensfind_core.arrays import AnyArray
from lensfind_core.errors import LensfindError, reason
from lensfind_core.tables.delimited import read_delimited
from lensfind_core.tables.roles import role_named
from lensfind_core.tables.table import Table, text_column

MAX_ROWS = 50_000_000
MAX_TEXT_BYTES = 2 * 2**30


def read_table(path: str | Path, columns: Mapping[str, str] | None = None) -> Table:
    """Read a table of any supported format; ``columns`` maps roles to unusual column names."""
    path = Path(path)
    try:
        with warnings.catch_warnings(action="ignore"):  # of units that break a standard
            table = _read(path, [*(columns or {}).values()])
    except UnicodeDecodeError as error:
        raise LensfindError(f"{path} is not UTF-8 text; save it as CSV UTF-8.") from error
    except (OSError, ValueError, TypeError, KeyError, IndexError, EOFError, csv.Error) as error:
        raise LensfindError(
            f"Cannot read {path} as a table ({reason(error)}); check the path and the file."
        ) from error
    return replace(
        table, name=str(path), chosen={role_named(r): n for r, n in (columns or {}).items()}
    )


def _read(path: Path, chosen: list[str]) -> Table:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    with opener(path, "rb") as file:
        start = file.read(2048)
    if start.startswith(b"SIMPLE  ="):
        return _read_fits(path)
    if start.startswith(b"PAR1"):
        return _read_parquet(path)
    if start.startswith(b"PK\x03\x04"):
        raise LensfindError(f"{path} is a spreadsheet or an archive; save it as CSV UTF-8.")
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise LensfindError(f"{path} is over 2 GB of text; split it, or use FITS or Parquet.")
    if b"<VOTABLE" in start.upper() or start.lstrip().startswith(b"<?xml"):
        return _read_by_astropy(path, format="votable", use_names_over_ids=True, table_id=0)
    with opener(path, "rb") as file:
        content = file.read()
    start = start.removeprefix(codecs.BOM_UTF8)
    if (ecsv := start.startswith(b"# %ECSV")) or start[:80].split()[:2] == [b"#", b"1"]:
        lines = content.decode("utf-8-sig").splitlines()
        return _read_by_astropy(lines, format="ascii.ecsv" if ecsv else "ascii.sextractor")
    return read_delimited(content, str(path), chosen)


def _read_fits(path: Path) -> Table:
    from astropy.io import fits

    with fits.open(path) as hdus:
        for index, hdu in enumerate(hdus):
            if not hdu.is_image and hdu.name not in ("LDAC_IMHEAD", "FIELDS"):
                _check_rows(hdu.header["NAXIS2"], path)
                return _read_by_astropy(path, format="fits", hdu=index)
    raise LensfindError(f"{path} holds images and no table; give the catalogue instead.")


def _read_by_astropy(source: Path | list[str], **options: Any) -> Table:
    import astropy.table

    found = astropy.table.Table.read(source, **options)
    return Table(
        {name: as_column(cells.value) for name, cells in found.columns.items()},
        units={name: str(cells.unit) for name, cells in found.columns.items() if cells.unit},
    )


def _read_parquet(path: Path) -> Table:
    from pyarrow import parquet

    with parquet.ParquetFile(path) as file:
        _check_rows(file.metadata.num_rows, path)
        found = file.read()
    columns = {}
    for name, cells in zip(found.column_names, found.columns, strict=True):
        if cells.null_count and "int" in str(cells.type):  # as floats, long IDs would lose digits
            values = np.ma.array(cells.fill_null(0).to_numpy(), mask=cells.is_null().to_numpy())
        else:
            values = cells.to_numpy()
        columns[name] = as_column(values)
    return Table(columns)


def as_column(values: AnyArray) -> AnyArray:
    """Return an array as a column: native numbers, or else text."""
    if values.dtype.kind in "biuf":
        return values.astype(values.dtype.newbyteorder("="), copy=False)
    if values.dtype.kind in "SU":  # many times faster than cell by cell
        with suppress(UnicodeDecodeError):
            return np.strings.strip(np.ma.filled(values, "").astype(str)).astype(object)
    cells = (
        cell.decode(errors="replace") if isinstance(cell, bytes) else cell
        for cell in values.tolist()
    )
    return text_column(["" if cell is None else str(cell).strip() for cell in cells])


def _check_rows(rows: int, path: Path) -> None:
    if rows > MAX_ROWS:
        raise LensfindError(f"{path} claims {rows:,} rows; split it into parts of {MAX_ROWS:,}.")
