"""The one writer of tables."""

import warnings
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import TextIO

import numpy as np

from lensfind_core.arrays import AnyArray
from lensfind_core.errors import LensfindError
from lensfind_core.files import replacing
from lensfind_core.tables.delimited import write_delimited
from lensfind_core.tables.table import Table, joined

FORMATS = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".txt": "tsv",
    ".ecsv": "ascii.ecsv",
    ".fits": "fits",
    ".fit": "fits",
    ".vot": "votable",
    ".votable": "votable",
    ".xml": "votable",
    ".parquet": "parquet",
}


def table_format(path: Path) -> str:
    """Return the format that the suffix of ``path`` asks for."""
    if path.suffix.lower() not in FORMATS:
        raise LensfindError(f"{path} names no table format; end it in {', '.join(FORMATS)}.")
    return FORMATS[path.suffix.lower()]


def write_table(table: Table, path: Path) -> None:
    """Write ``table`` atomically, in the format of the suffix."""
    write_parts([table], path)


def write_parts(parts: Iterable[Table], out: Path | TextIO) -> None:
    """Write the rows of one or more tables to a file, or as CSV to a stream.

    Delimited text and Parquet take one part at a time; other formats need them all in memory.
    """
    if not isinstance(out, Path):
        _write_text(parts, out, ",")
        return
    kind = table_format(out)
    with replacing(out) as scratch:
        if kind in ("csv", "tsv"):
            with scratch.open("w", encoding="utf-8", newline="") as file:
                _write_text(parts, file, "," if kind == "csv" else "\t")
        elif kind == "parquet":
            _write_parquet(parts, scratch)
        else:
            tables = list(parts)
            _write_by_astropy(joined(tables) if tables[1:] else tables[0], scratch, kind)


def _write_text(parts: Iterable[Table], file: TextIO, delimiter: str) -> None:
    for at, part in enumerate(parts):
        write_delimited(part, file, delimiter, header=not at)


def _write_parquet(parts: Iterable[Table], path: Path) -> None:
    import pyarrow.parquet

    with ExitStack() as stack:
        writer = None
        for part in parts:
            columns = {n: c if c.ndim == 1 else c.tolist() for n, c in part.columns.items()}
            rows = pyarrow.table(columns, metadata=_about(part))
            writer = writer or stack.enter_context(pyarrow.parquet.ParquetWriter(path, rows.schema))
            writer.write_table(rows)


def _write_by_astropy(table: Table, path: Path, kind: str) -> None:
    import astropy.table
    from astropy.io import fits, votable

    columns = {name: _storable(cells, kind) for name, cells in table.columns.items()}
    described = {name: text for name, text in table.descriptions.items() if name in columns}
    with warnings.catch_warnings(action="ignore"):  # of names and units from the user's own table
        written = astropy.table.Table(columns, units=dict(table.units), descriptions=described)
        if kind == "fits":
            hdu = fits.table_to_hdu(written)
            cards = {
                f"TCOMM{at}": described[name]
                for at, name in enumerate(columns, 1)
                if name in described
            }
            for key, text in (cards | dict(table.meta)).items():
                hdu.header[key] = (
                    " ".join(text.split()).encode("ascii", "backslashreplace").decode()
                )
            hdu.writeto(path, overwrite=True)
        elif kind == "votable":
            document = votable.from_table(written)
            for key, text in table.meta.items():
                document.get_first_table().infos.append(votable.tree.Info(name=key, value=text))
            document.to_xml(str(path))
        else:
            written.meta.update(table.meta)
            written.write(path, format=kind, overwrite=True)


def _about(table: Table) -> dict[str, str]:
    """Return the provenance, units and descriptions, for a format that has only a dictionary."""
    about = {f"unit.{name}": unit for name, unit in table.units.items()}
    about |= {
        f"description.{n}": text for n, text in table.descriptions.items() if n in table.columns
    }
    return dict(table.meta) | about


def _storable(cells: AnyArray, kind: str) -> AnyArray:
    if cells.dtype == object:
        text = cells.astype(str)
        return np.char.encode(text, "utf-8") if kind == "fits" else text
    if np.ma.is_masked(cells) and cells.dtype.kind == "i":  # FITS spells a blank as one value
        return np.ma.array(cells, fill_value=np.iinfo(cells.dtype).min)
    return np.ma.masked_invalid(cells) if cells.dtype.kind == "f" and kind != "fits" else cells
