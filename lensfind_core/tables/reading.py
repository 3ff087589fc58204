"""The one reader of tables."""

import codecs
import csv
import gzip
import io
import os
import warnings
import zlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from lensfind_core.errors import LensfindError, reason
from lensfind_core.runtime.arrays import AnyArray
from lensfind_core.runtime.database import REVIEW_ID, application_id
from lensfind_core.runtime.files import PathLike
from lensfind_core.runtime.offline import links_to_remote_rows
from lensfind_core.tables.archives import archive_format, latex_as_tabs, readme_of, with_positions
from lensfind_core.tables.fits_nulls import null_cells
from lensfind_core.tables.roles import role_named
from lensfind_core.tables.table import MODEL_KEY, Table, text_column

if TYPE_CHECKING:
    import astropy.table

TableLike: TypeAlias = "PathLike | Table | astropy.table.Table"

HEAD_BYTES = 2**17
PART_BYTES = 2 * 2**20
MAX_ROWS = 50_000_000
MAX_TEXT_BYTES = 2 * 2**30
UNCOUNTED_BYTES = 2**28  # more text than this is counted before it is unpacked into memory
MAX_PACKING = 1032  # no gzip file unpacks to more times its size


def read_table(given: "TableLike", columns: Mapping[str, str] | None = None) -> Table:
    """Read a file of any supported format, or take a table in memory.

    ``columns`` maps roles to unusual column names.
    """
    if isinstance(given, str | os.PathLike):
        (table,) = read_parts(Path(given).expanduser(), columns, part_bytes=None)
        return table
    if not isinstance(given, Table) and not hasattr(given, "colnames"):
        raise LensfindError(
            f"A {type(given).__name__} is no table; give a path or an astropy Table."
        )
    table = given if isinstance(given, Table) else _from_astropy(given)
    return replace(table, chosen={role_named(r): name for r, name in (columns or {}).items()})


def read_parts(
    path: str | Path, columns: Mapping[str, str] | None = None, part_bytes: int | None = PART_BYTES
) -> Iterator[Table]:
    """Yield a table's rows about ``part_bytes`` at a time. Only text, FITS and Parquet come in parts."""
    chosen = {role_named(role): name for role, name in (columns or {}).items()}
    try:
        for part in _read(Path(path), [*chosen.values()], part_bytes):
            yield replace(part, name=str(path), chosen=chosen)
    except UnicodeDecodeError as error:
        raise LensfindError(f"{path} is not UTF-8 text; save it as CSV UTF-8.") from error
    except (
        OSError,
        ValueError,
        TypeError,
        KeyError,
        IndexError,
        EOFError,
        csv.Error,
        zlib.error,
    ) as error:
        raise LensfindError(
            f"Cannot read {path} as a table ({reason(error)}); check the path and the file."
        ) from error


def _read(path: Path, chosen: list[str], part_bytes: int | None) -> Iterator[Table]:
    if application_id(path) == REVIEW_ID:
        raise LensfindError(f"{path} is a review, where a table is needed; give its export.")
    with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
        start = file.read(HEAD_BYTES).removeprefix(codecs.BOM_UTF8)
        file.seek(0)
        if start.startswith(b"SIMPLE  ="):
            yield from _read_fits(path, part_bytes)
        elif start.startswith(b"PAR1"):
            yield from _read_parquet(path, part_bytes)
        elif start.startswith(b"PK\x03\x04"):
            raise LensfindError(f"{path} is a spreadsheet or an archive; save it as CSV UTF-8.")
        elif _stated_bytes(path) > MAX_TEXT_BYTES:
            raise _too_large(path)
        elif b"<VOTABLE" in start[:2048].upper() or start.lstrip().startswith(b"<?xml"):
            if links_to_remote_rows(content := _all_text(file, path)):
                raise LensfindError(
                    f"{path} has only a link in place of its rows; download the table as one file."
                )
            yield _read_votable(content)
        elif start.startswith(b"# %ECSV"):
            yield _read_ecsv(_lines(_all_text(file, path)))
        elif start[:80].split()[:2] == [b"#", b"1"]:
            yield _read_by_astropy(_lines(_all_text(file, path)), format="ascii.sextractor")
        elif (kind := "cds" if readme_of(path) else archive_format(start)) is not None:
            yield _read_from_archive(path, _lines(_all_text(file, path)), kind)
        else:
            yield from _read_text(file, path, chosen, part_bytes)


def _read_text(file: Any, path: Path, chosen: list[str], part_bytes: int | None) -> Iterator[Table]:
    from lensfind_core.tables.delimited import read_delimited

    # Every part is read under the file's first lines, which settle its layout.
    head = _all_text(file, path) if part_bytes is None else _whole_rows(file, HEAD_BYTES)
    yield (first := read_delimited(head, str(path), chosen))
    while part_bytes and (more := _whole_rows(file, part_bytes)):
        if file.tell() > MAX_TEXT_BYTES:
            raise _too_large(path)
        yield read_delimited(head + more, str(path), chosen).take(slice(len(first), None))


def _stated_bytes(path: Path) -> int:
    """Return a file's size unpacked. Gzip states only that of its last member, modulo 4 GB."""
    size = path.stat().st_size
    if path.suffix.lower() != ".gz" or size < 4:
        return size
    with path.open("rb") as file:
        file.seek(-4, io.SEEK_END)
        return max(size, min(int.from_bytes(file.read(), "little"), MAX_PACKING * size))


def _all_text(file: io.BufferedIOBase, path: Path) -> bytes:
    if not isinstance(file, gzip.GzipFile):
        return file.read()
    content = file.read(UNCOUNTED_BYTES)
    if len(content) < UNCOUNTED_BYTES:
        return content
    while file.read(2**20):
        if file.tell() > MAX_TEXT_BYTES:
            raise _too_large(path)
    file.seek(0)
    return file.read()


def _too_large(path: Path) -> LensfindError:
    return LensfindError(
        f"{path} holds over 2 GB; split it, or save it as plain FITS or as Parquet."
    )


def _lines(content: bytes) -> list[str]:
    return [line.decode("utf-8-sig") for line in content.splitlines()]


def _whole_rows(file: io.BufferedIOBase, size: int) -> bytes:
    """Read on to the end of a line that is not inside quotes."""
    content = file.read(size) + file.readline()
    quotes, lines = content.count(b'"'), []
    while quotes % 2 and (line := file.readline()):
        lines.append(line)
        quotes += line.count(b'"')
    return b"".join([content, *lines]) if lines else content


def _read_fits(path: Path, part_bytes: int | None) -> Iterator[Table]:
    from astropy.io import fits

    with warnings.catch_warnings(action="ignore"), fits.open(path) as hdus:
        tables = (
            (index, hdu.header["NAXIS1"], hdu.header["NAXIS2"])
            for index, hdu in enumerate(hdus)
            if not hdu.is_image and hdu.name not in ("LDAC_IMHEAD", "FIELDS")
        )
        index, width, rows = next(tables, (None, 0, 0))
    if index is None:
        raise LensfindError(f"{path} holds images and no table; give the catalogue instead.")
    _check_rows(rows, path)
    if path.suffix.lower() == ".gz" and rows * width > MAX_TEXT_BYTES:
        raise _too_large(path)
    whole = not part_bytes or rows * width <= part_bytes or path.suffix.lower() == ".gz"
    step = 1 + (rows if whole else (part_bytes or 0) // width)
    for start in range(0, max(rows, 1), step):
        # Opened anew each time, which lets go of the pages that were read.
        with (
            warnings.catch_warnings(action="ignore"),
            fits.open(path, memmap=not whole, character_as_bytes=True) as hdus,
        ):
            part = _fits_rows(hdus[index], slice(start, start + step))
        yield part


def _fits_rows(hdu: Any, rows: slice) -> Table:
    """Return some rows of a table HDU, with every null as a blank."""
    import astropy.table

    nulls = null_cells(hdu, rows)
    if len(data := hdu.data[rows]) < len(hdu.data):
        hdu = type(hdu)(data.copy(), hdu.header)
    for column in hdu.data.columns:
        if column.null is not None:
            hdu.data.field(column.name)  # an ASCII table needs its TNULL for this conversion
            column.null = None
    found = astropy.table.Table.read(hdu, format="fits")
    for at, name in enumerate(hdu.columns.names, 1):
        if name in found.colnames and (text := hdu.header.get(f"TCOMM{at}")):
            found[name].info.description = found[name].info.description or str(text)
    for name in nulls.keys() & found.colnames:
        found[name] = astropy.table.MaskedColumn(found[name], mask=nulls[name])
    return _from_astropy(found)


def _read_votable(content: bytes) -> Table:
    from astropy.io import votable

    with warnings.catch_warnings(action="ignore"):
        first = votable.parse(io.BytesIO(content), table_number=0).get_first_table()
        found = first.to_table(use_names_over_ids=True)
    found.meta.update({info.name: info.value for info in first.infos})
    return _from_astropy(found)


def _read_by_astropy(source: object, **options: Any) -> Table:
    import astropy.table

    with warnings.catch_warnings(action="ignore"):  # of units that break a standard
        return _from_astropy(astropy.table.Table.read(source, **options))


def _read_from_archive(path: Path, lines: list[str], kind: str) -> Table:
    if kind == "html":
        raise LensfindError(f"{path} is a web page; download the table as CSV or VOTable.")
    if kind == "latex":
        from lensfind_core.tables.delimited import read_delimited

        return read_delimited(latex_as_tabs("\n".join(lines)).encode(), str(path))
    from astropy.io import ascii

    untyped = kind in ("rst", "fixed_width_two_line")  # so that 007 would become 7
    options = {"converters": {"*": str}} if untyped else {}
    reader = ascii.get_reader(ascii.core.FORMAT_CLASSES[kind], fill_values=[("", "0")], **options)
    if kind == "cds":
        reader = ascii.get_reader(ascii.Cds, readme=str(readme_of(path)))
        reader.data.table_name = path.name.removesuffix(".gz")
    with warnings.catch_warnings(action="ignore"):
        return with_positions(_from_astropy(reader.read(lines)))


def _read_ecsv(lines: list[str]) -> Table:
    from astropy.io.ascii import Ecsv, get_reader

    reader = get_reader(Ecsv, fill_values=[("", "0")])
    reader.data.comment = r"\s*#(\s|#|$)"  # astropy writes an ID such as #2 with no quotes
    with warnings.catch_warnings(action="ignore"):
        return _from_astropy(reader.read(lines))


def _from_astropy(found: Any) -> Table:
    columns = {name: cells for name, cells in found.columns.items() if hasattr(cells, "dtype")}
    values = {name: cells.value for name, cells in columns.items()}
    if len({cells.shape[:2] for cells in values.values()}) == 1 and all(
        cells.ndim > 1 and len(cells) == 1 for cells in values.values()
    ):  # a column-oriented table, as TOPCAT's colfits: one row, whose cells are the columns
        values = {name: cells[0] for name, cells in values.items()}
    return Table(
        {name: as_column(cells) for name, cells in values.items()},
        units={name: str(cells.unit) for name, cells in columns.items() if cells.unit},
        descriptions={n: text for n, cells in columns.items() if (text := cells.info.description)},
        meta=_model_in(found.meta),
    )


def _model_in(meta: Mapping[Any, Any]) -> dict[str, str]:
    """Return the one part of a file's meta that is passed on: the checksum of its scores' model."""
    checksum = meta.get(MODEL_KEY) or meta.get(MODEL_KEY.upper())
    return {MODEL_KEY: str(checksum)} if checksum else {}


def _read_parquet(path: Path, part_bytes: int | None) -> Iterator[Table]:
    from pyarrow import parquet

    with parquet.ParquetFile(path) as file:
        _check_rows(rows := file.metadata.num_rows, path)
        step = 1 + (part_bytes or 0) // (8 * file.metadata.num_columns)
        units, descriptions = (_of_columns(file.schema_arrow, f) for f in ("unit", "description"))
        model = (file.schema_arrow.metadata or {}).get(MODEL_KEY.encode())
        for found in file.iter_batches(step) if part_bytes and rows else [file.read()]:
            columns = {name: as_column(_from_arrow(found[name])) for name in found.column_names}
            meta = {MODEL_KEY: model.decode()} if model else {}
            yield Table(columns, units=units, descriptions=descriptions, meta=meta)


def _of_columns(schema: Any, fact: str) -> dict[str, str]:
    """Return each column's unit or description, wherever lensfind, astropy or a column's own metadata has it."""
    about, by_astropy = schema.metadata or {}, {}
    if header := about.get(b"table_meta_yaml"):
        from astropy.table.meta import get_header_from_yaml

        described = get_header_from_yaml(_lines(header))["datatype"]
        by_astropy = {column["name"]: column.get(fact) for column in described}
    found = {}
    for column in schema:
        own, key = column.metadata or {}, fact.encode()
        stated = own.get(key) or own.get(key + b"s") or about.get(f"{fact}.{column.name}".encode())
        if text := stated.decode() if stated else by_astropy.get(column.name):
            found[column.name] = text
    return found


def _from_arrow(cells: Any) -> AnyArray:
    if cells.null_count and "int" in str(cells.type):  # as floats, long IDs would lose digits
        blank = cells.is_null().to_numpy(zero_copy_only=False)
        return np.ma.array(cells.fill_null(0).to_numpy(), mask=blank)
    return np.asarray(cells.to_numpy(zero_copy_only=False))


def as_column(values: AnyArray) -> AnyArray:
    """Return an array as a column: native numbers, or else one text for each row."""
    if values.ndim > 1 and values.size == len(values):
        values = values.reshape(-1)
    if values.dtype.kind in "biuf":
        return values.astype(values.dtype.newbyteorder("="), copy=False)
    if values.ndim > 1:
        return text_column([", ".join(filter(None, as_column(row.ravel()))) for row in values])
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
