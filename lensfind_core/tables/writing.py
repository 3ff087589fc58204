"""The one writer of tables."""

import csv
import unicodedata
import warnings
from collections import ChainMap
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

import numpy as np

from lensfind_core.errors import LensfindError
from lensfind_core.runtime.arrays import AnyArray
from lensfind_core.runtime.files import replacing
from lensfind_core.tables.angles import named_unit_deg, stated_unit_deg
from lensfind_core.tables.table import Table, distinct, joined
from lensfind_core.tables.text_writing import write_delimited

if TYPE_CHECKING:
    import astropy.table

FITS_NAME_LETTERS = 60  # a card holds 68, and a repeat needs room for its number
_SIGNS = {"°": "deg", "\N{PRIME}": "'", "−": "-"}
UCDS = {
    "id": "meta.id;meta.main",
    "ra": "pos.eq.ra;meta.main",
    "dec": "pos.eq.dec;meta.main",
    "x": "pos.cartesian.x;instr.det",
    "y": "pos.cartesian.y;instr.det",
    "grade": "meta.code.qual",
    "score": "stat.likelihood",
    "label": "meta.code.class",
    "radius": "phys.angSize",
    "state": "meta.code.status",
    "seeing": "instr.obsty.seeing",
}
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


def to_astropy(table: Table) -> "astropy.table.Table":
    """Return a table with its units, descriptions and meta. Blank numbers are NaN or masked."""
    import astropy.table
    import astropy.units

    columns = {n: c.astype(str) if c.dtype == object else c for n, c in table.columns.items()}
    made = astropy.table.Table(columns, meta=dict(table.meta))
    for name in columns:
        made[name].description = table.descriptions.get(name)
        if origin := table.origins.get(name):
            made[name].meta["origin"] = origin
        if unit := table.units.get(name):
            made[name].unit = astropy.units.Unit(unit, parse_strict="silent")
    return made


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

    columns = {name: _storable(cells, kind) for name, cells in table.columns.items()}
    described = {name: text for name, text in table.descriptions.items() if name in columns}
    write = {"fits": _write_fits, "votable": _write_votable}.get(kind, _write_ecsv)
    with warnings.catch_warnings(action="ignore"):  # of names and units from the user's own table
        write(astropy.table.Table(columns, descriptions=described), table, path)


def _write_fits(written: Any, table: Table, path: Path) -> None:
    """Headers take only ASCII, so a name that had to change is kept in the column's comment."""
    from astropy.io import fits

    names = distinct([in_ascii(name)[:FITS_NAME_LETTERS] or "column" for name in table.columns])
    hdu = fits.table_to_hdu(type(written)(list(written.itercols()), names=names, copy=False))
    cards = {}
    for at, (name, stored) in enumerate(zip(table.columns, names, strict=True), 1):
        if unit := table.units.get(name):  # astropy would drop one that FITS lacks, as hourangle
            hdu.columns[at - 1].unit = in_ascii(unit)[:FITS_NAME_LETTERS]
        if comment := table.descriptions.get(name, name if name != stored else ""):
            cards[f"TCOMM{at}"] = comment
        if origin := table.origins.get(name):
            cards[f"TORIG{at}"] = origin
    for key, text in (cards | dict(table.meta)).items():
        hdu.header[key] = " ".join(text.split()).encode("ascii", "backslashreplace").decode()
    hdu.writeto(path, overwrite=True)


def _write_votable(written: Any, table: Table, path: Path) -> None:
    from astropy import units
    from astropy.io import votable

    document = votable.from_table(written)
    for field, name in zip(document.get_first_table().fields, table.columns, strict=True):
        if name in table.units:  # as it is spelt, even if the standard lacks it
            field.unit = units.UnrecognizedUnit(table.units[name])
    _say_what_columns_mean(document, table)
    for key, text in (dict(table.meta) | _by_column(table, "origin", table.origins)).items():
        document.get_first_table().infos.append(votable.tree.Info(name=key, value=text))
    document.to_xml(str(path))


def _say_what_columns_mean(document: Any, table: Table) -> None:
    """Give a VOTable's columns their UCDs, and its positions their frame."""
    from astropy.io.votable.tree import CooSys

    fields = dict(zip(table.columns, document.get_first_table().fields, strict=True))
    for role, ucd in UCDS.items():
        with suppress(LensfindError):  # two columns could play it
            if name := table.find(role):
                fields[name].ucd = fields[name].ucd or ucd
                if role in ("ra", "dec"):
                    fields[name].ref = "ICRS"
                    numbers = table.columns[name].dtype != object
                    stated = stated_unit_deg(table, name) or named_unit_deg(table, name)
                    if numbers and name not in table.units and stated in (None, 1):
                        fields[name].unit = "deg"
    if any(field.ref for field in fields.values()):
        document.resources[0].coordinate_systems.append(CooSys(ID="ICRS", system="ICRS"))


def _write_ecsv(written: Any, table: Table, path: Path) -> None:
    from astropy.io.ascii import Ecsv

    written.meta.update(table.meta)
    for name in table.units.keys() & table.columns.keys():
        written[name].unit = table.units[name]
    for name in table.origins.keys() & table.columns.keys():
        written[name].meta["origin"] = table.origins[name]
    writer, first = Ecsv(), written.columns[0]
    if first.name.startswith("#") or (
        first.dtype.kind == "U" and np.strings.startswith(first, "#").any()
    ):
        writer.header.splitter.quoting = writer.data.splitter.quoting = (
            csv.QUOTE_ALL
        )  # or a comment
    path.write_text("\n".join(writer.write(written)) + "\n", "utf-8", newline="")


def in_ascii(text: str) -> str:
    """Spell out Greek letters, drop accents, and give any other letter by its code."""
    letters = []
    for letter in unicodedata.normalize("NFKD", " ".join(text.split())):
        name = unicodedata.name(letter, "")
        if " " <= letter <= "~":
            letters.append(letter)
        elif letter in _SIGNS:
            letters.append(_SIGNS[letter])
        elif name.startswith("GREEK"):
            word = name.split()[-1].replace("LAMDA", "LAMBDA")
            letters.append(word.title() if letter.isupper() else word.lower())
        elif not unicodedata.combining(letter):
            letters.append(f"u{ord(letter):04x}")
    return "".join(letters)


def _about(table: Table) -> dict[str, str]:
    """Return the provenance, units and descriptions, for a format that has only a dictionary."""
    facts = {"unit": table.units, "description": table.descriptions, "origin": table.origins}
    return dict(ChainMap(*(_by_column(table, *fact) for fact in facts.items()), dict(table.meta)))


def _by_column(table: Table, fact: str, texts: Mapping[str, str]) -> dict[str, str]:
    return {f"{fact}.{name}": text for name, text in texts.items() if name in table.columns}


def _storable(cells: AnyArray, kind: str) -> AnyArray:
    if cells.dtype == object:
        text = cells.astype(str)
        return np.char.encode(text, "utf-8") if kind == "fits" else text
    if np.ma.is_masked(cells) and cells.dtype.kind == "b" and kind == "fits":
        cells = cells.astype(np.int16)  # astropy would write a blank as true
    if np.ma.is_masked(cells) and cells.dtype.kind in "iu":  # FITS spells a blank as one value
        if cells.dtype.kind == "u" and (cells.itemsize < 8 or not (cells >= 2**63).any()):
            cells = cells.astype(np.int64)
        cells = cells.astype(np.int16) if cells.itemsize == 1 else cells
        limits = np.iinfo(cells.dtype)
        return np.ma.array(cells, fill_value=limits.min or limits.max)
    return np.ma.masked_invalid(cells) if cells.dtype.kind == "f" and kind != "fits" else cells
