"""The text formats of archives and journals, which astropy reads: telling them from CSV."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from lensfind_core.tables.table import Table

# Each of astropy's formats, with what its first lines hold.
SIGNS = {
    "mrt": rb"(?im)^Byte-by-byte Description",
    "ipac": rb"\A(?:(?:\\.*)?\r?\n)*\|.*\|[ \t]*\r?\n(?:\|.*\|[ \t]*\r?\n){0,3}(?: [^|]*?(?:\n|\Z)|\s*\Z)",
    "aastex": rb"(?m)^\s*\\begin\{deluxetable",
    "latex": rb"(?m)^\s*\\begin\{tabular",
    "daophot": rb"(?m)\A#K .*=",
    "rdb": rb"\A(?:#.*\n)*[^#\n].*\t.*\n(?:\d*[NS]\t)+\d*[NS]\r?\n.*\d",
    "rst": rb"\A\s*=+(?: +=+)+ *\r?\n",
}
_SEXAGESIMAL = {"RAdeg": ("RAh", "RAm", "RAs"), "DEdeg": ("DEd", "DEm", "DEs")}


def archive_format(head: bytes) -> str | None:
    """Return astropy's name for the format of a text that starts with ``head``, unless it is plain."""
    return next((name for name, sign in SIGNS.items() if re.search(sign, head)), None)


def readme_of(path: Path) -> Path | None:
    """Return the ``ReadMe`` that gives the columns of a table from the CDS, if it lies beside it."""
    readme = path.with_name("ReadMe")
    if path.suffix.lower() in (".dat", ".gz") and readme.is_file():
        name = re.escape(path.name.removesuffix(".gz"))
        if re.search(rf"(?im)^Byte-by-byte.*[ :]{name}\b", readme.read_text("latin-1")):
            return readme
    return None


def without_markup(lines: list[str]) -> list[str]:
    """Return the lines of a LaTeX table without what only sets its type."""
    rules = r"\\(?:top|mid|bottom)rule|\\hline|\\noalign\{.*?\}|\\tablenotemark\{.*?\}"
    bare = (re.sub(rf"{rules}|\\nodata|\\[lc]?dots|\\ph[nd]\b|\$", "", line) for line in lines)
    return [line.replace("\\_", "_") for line in bare if line.strip()]


def with_positions(table: Table) -> Table:
    """Add degrees to a journal's table that has hours, minutes and seconds in a column each."""
    if not {"RAh", "RAm", "DEd", "DEm"} <= table.columns.keys() or table.find("ra"):
        return table
    added = {
        name: sum(
            np.abs(table.numbers(part)) / 60**at
            for at, part in enumerate(parts)
            if part in table.columns
        )
        for name, parts in _SEXAGESIMAL.items()
    }
    signs = table.text("DE-" if "DE-" in table.columns else "DEd")
    south = [sign.startswith("-") for sign in signs]
    columns = {
        "RAdeg": np.asarray(15 * added["RAdeg"]),
        "DEdeg": np.where(south, -1, 1) * added["DEdeg"],
    }
    units = {**table.units, **dict.fromkeys(columns, "deg")}
    return replace(table, columns={**table.columns, **columns}, units=units)
