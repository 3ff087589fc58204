"""The text formats of archives and journals, and what tells them from CSV."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from lensfind_core.tables.table import Table
from lensfind_core.tables.text_rows import has_number

_IPAC_TYPES = rb"\|(?:[ -]*[cdfilr][a-z]*[ -]*\|)+\s*?\n"
# Each of astropy's formats, with what its first lines hold. A line feed stands before the first.
SIGNS = {
    "mrt": rb"\nByte-by-[Bb]yte [Dd]escription",
    "ipac": rb"\A(?:\\.*|\s)*+\|.*+\n(?:%s(?:\|.*+\n){0,2})? +[^|\s]" % _IPAC_TYPES,
    "tdat": rb"\n<HEADER>\s",
    "html": rb"(?i)\A\s*<(?:!doctype )?html",
    "latex": rb"\n[ \t]*\\begin\{(?:tabular|deluxetable)",
    "daophot": rb"\A\n#K .*=",
    "rdb": rb"\A\n(?:#.*\n)*+.*+\n(?:\d*[NS]\t)+\d*[NS]\r?\n.*\d",
    "rst": rb"\A\s*=+(?: +=+)+ *\r?\n",
    "fixed_width_two_line": rb"\A\n(?:#.*\n)*+[^,;|\t\n]++\n *--+(?: +-+)+ *\r?\n",
}
_LATEX = {
    r"\\(?:noalign|tablenotemark|tnote)\{(?:[^{}]|\{.*?\})*\}": "",
    r"\\(?:(?:top|mid|bottom)rule|hline|colhead|math(?:rm|bf)|text(?:rm|bf|it)|rm|ph[nd])\b": "",
    r"\\(?:nodata|[lc]?dots)\b|[${}]": "",
    r"^\s*\^\\circ": "deg",
    r"\\[,; ]|~": " ",
    r"\\([_&%#])": r"\1",
}
_SEXAGESIMAL = {"RAdeg": ("RAh", "RAm", "RAs"), "DEdeg": ("DEd", "DEm", "DEs")}


def archive_format(head: bytes) -> str | None:
    """Return astropy's name for the format of a text that starts with ``head``, unless it is plain."""
    return next((name for name, sign in SIGNS.items() if re.search(sign, b"\n" + head)), None)


def readme_of(path: Path) -> Path | None:
    """Return the ``ReadMe`` that gives the columns of a table from the CDS, if it lies beside it."""
    readme = path.with_name("ReadMe")
    if path.suffix.lower() in (".dat", ".gz") and readme.is_file():
        name = re.escape(path.name.removesuffix(".gz"))
        if re.search(rf"(?im)^Byte-by-byte.*[ :]{name}\b", readme.read_text("latin-1")):
            return readme
    return None


def latex_as_tabs(text: str) -> str:
    """Return a LaTeX or AASTeX table as text with tabs. astropy's readers take no row of units."""
    text = re.sub(r"(?<!\\)%.*", "", text)
    body = re.search(
        r"(?s)(?:\\tablehead|\\begin\{tabular\*?\}.*?\n)(.*?)\\end(?:data|\{tabular)", text
    )
    if body is None:
        raise ValueError("no header, or no end")
    lines = re.split(r"\\\\(?:\[.*?\])?|\\startdata", body[1])
    rows = [[_bare(cell) for cell in re.split(r"(?<!\\)&", line)] for line in lines]
    rows = [row for row in rows if any(row)]
    if len(rows) > 1 and not has_number(rows[1]) and re.match(r"[(\[]|deg$|$", rows[1][0]):
        rows.insert(2, ["---"] * len(rows[0]))  # under the units, as VizieR has it
    return "\n".join(map("\t".join, rows))


def _bare(cell: str) -> str:
    for markup, text in _LATEX.items():
        cell = re.sub(markup, text, cell)
    return " ".join(cell.split())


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
