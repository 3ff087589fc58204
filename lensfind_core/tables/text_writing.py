"""Writing delimited text, in which the user's text stays text."""

import csv
import re
from contextlib import suppress
from typing import TextIO

from lensfind_core.errors import LensfindError
from lensfind_core.tables.angles import ARCSEC_DEG, stated_unit_deg
from lensfind_core.tables.roles import ROLES, plain
from lensfind_core.tables.table import Table
from lensfind_core.tables.text_rows import NUMBER

ROWS_AT_ONCE = 20_000
# A spreadsheet would run these as formulas, or lensfind read them as comments. They are written
# behind an apostrophe, which the reader takes off again.
NEEDS_GUARD = re.compile(r"'*[=+\-@#\t\r]")


def write_delimited(
    table: Table, file: TextIO, delimiter: str = ",", *, header: bool = True
) -> None:
    """Write ``table``."""
    writer = csv.writer(file, delimiter=delimiter, lineterminator="\n")
    if header:
        # Only a line's first cell can open a comment.
        first, *others = (_heading(table, name) for name in table.columns)
        writer.writerow(
            [_guard(first), *(name if name.startswith("#") else _guard(name) for name in others)]
        )
    for start in range(0, len(table), ROWS_AT_ONCE):
        some = table.take(slice(start, start + ROWS_AT_ONCE))
        columns = [
            _guarded(some.text(name)) if cells.dtype == object else some.text(name)
            for name, cells in some.columns.items()
        ]
        writer.writerows(zip(*columns, strict=True))


def _heading(table: Table, name: str) -> str:
    """Return a column's name, with its unit if that is not the one that a reader would assume."""
    for role, usual_deg in {"ra": 1.0, "dec": 1.0, "radius": ARCSEC_DEG}.items():
        if name in table.units and plain(name) in ROLES[role]:
            with suppress(LensfindError):  # not an angle at all
                if stated_unit_deg(table, name) in (None, usual_deg):
                    return name
            return name if table.units[name] in name else f"{name} [{table.units[name]}]"
    return name


def unguarded(cell: str) -> str:
    """Return a cell as it was before it was written."""
    return cell[1:] if cell.startswith("'") and NEEDS_GUARD.match(cell) else cell


def _guarded(cells: list[str]) -> list[str]:
    risky = {cell[:1] for cell in cells} & set("'=+-@#\t\r")
    return [*map(_guard, cells)] if risky else cells


def _guard(cell: str) -> str:
    return f"'{cell}" if NEEDS_GUARD.match(cell) and not NUMBER.fullmatch(cell) else cell
