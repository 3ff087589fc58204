"""Labels, Einstein radii and positions, from the ways that tables spell them."""

import re
from dataclasses import replace

import numpy as np

from lensfind_core.errors import LensfindError
from lensfind_core.runtime.arrays import Floats, Indices
from lensfind_core.tables.angles import (
    ARCSEC_DEG,
    HOUR_DEG,
    RADIAN_DEG,
    named_unit_deg,
    stated_unit_deg,
)
from lensfind_core.tables.roles import plain
from lensfind_core.tables.table import BLANKS, Table, text_column

LETTER_GRADES = {"a": 4, "b": 3, "c": 2, "x": 0}
SEXAGESIMAL = re.compile(r"([+\-−]?)(\d+)[:hd° ]\s*(\d+)[:m' ]\s*(\d+(?:[.,]\d*)?)[s\"]?")


def labels(table: Table) -> Floats:
    """Return 1 for a lens, 0 for a non-lens and NaN for a blank."""
    name = table.require("label")
    values = table.numbers(name)
    if (wrong := np.flatnonzero(~np.isin(values, (0, 1)) & ~np.isnan(values))).size:
        raise LensfindError(
            f"Row {wrong[0] + 1} of {table.name} has {values[wrong[0]]:g} under {name}; "
            "a label is 1, 0 or blank."
        )
    return 1 - values if plain(name) == "nosource" else values


def grades(table: Table) -> Floats:
    """Return the grades; NaN for an object that nobody has seen, whatever its cell says."""
    name = table.require("grade")
    if (cells := table.columns[name]).dtype == object:
        digits = {cell: str(LETTER_GRADES.get(cell.casefold(), cell)) for cell in set(cells)}
        table = replace(
            table, columns={**table.columns, name: text_column([*map(digits.__getitem__, cells)])}
        )
    values = table.numbers(name)
    if state := table.find("state"):
        states = np.char.lower(table.columns[state].astype(str))
        values = np.where(np.isin(states, ("unseen", "unreadable")), np.nan, values)
    return values


def labels_from_grades(values: Floats) -> Floats:
    """Return grades 3 and 4 as lenses, and 0 and 1 as non-lenses. A 2 says neither."""
    return np.select([values >= 3, values <= 1], [1.0, 0.0], np.nan)


def einstein_radii_arcsec(table: Table) -> Floats:
    """Return the Einstein radii, NaN where unknown. The challenge gives areas in steradians."""
    name = table.find("radius")
    if name is None:
        return np.full(len(table), np.nan)
    values = table.numbers(name)
    values = np.where(values > 0, values, np.nan)
    unit_deg = stated_unit_deg(table, name) or named_unit_deg(table, name)
    if "area" in plain(name):
        return np.sqrt(values / np.pi) * ((unit_deg or RADIAN_DEG) / ARCSEC_DEG)
    if name.casefold().endswith("rad") and name not in table.units and (values > 0.01).any():
        return values  # short for radius: no lens is half a degree wide
    return values * ((unit_deg or ARCSEC_DEG) / ARCSEC_DEG)


def has_positions(table: Table) -> bool:
    """Tell whether the table has sky positions."""
    return bool(table.find("ra") and table.find("dec"))


def positions_deg(table: Table) -> tuple[Floats, Floats]:
    """Return right ascension and declination, from whatever unit the table states.

    With no unit, they are in degrees, but for sexagesimal right ascension, which is in hours.
    """
    ra, dec = (
        _degrees(table, table.require("ra"), HOUR_DEG),
        _degrees(table, table.require("dec"), 1),
    )
    wrong = (np.abs(dec) > 90) | (np.abs(ra) > 360)  # such as -999, for "not measured"
    return np.where(wrong, np.nan, ra % 360), np.where(wrong, np.nan, dec)


def at_rows(values: Floats, rows: Indices) -> Floats:
    """Return ``values`` at the rows from `match_rows`, NaN where there is none."""
    return np.where(rows >= 0, values[rows], np.nan)


def _degrees(table: Table, name: str, sexagesimal_unit_deg: float) -> Floats:
    cells = table.columns[name]
    unit_deg = stated_unit_deg(table, name) or named_unit_deg(table, name)
    filled = (cell for cell in cells if cell.casefold() not in BLANKS)
    if cells.dtype == object and SEXAGESIMAL.fullmatch(next(filled, "")):
        return _from_sexagesimal(table, name, unit_deg or sexagesimal_unit_deg)
    values = table.numbers(name)
    if unit_deg is None or unit_deg == 1:
        return values
    like_degrees = (values * unit_deg > 360.001) & (values <= 360) & (np.floor(values) != 99)
    if like_degrees.any():
        raise _out_of_range(table, name, int(like_degrees.argmax()))
    return values * unit_deg


def _out_of_range(table: Table, name: str, row: int) -> LensfindError:
    return LensfindError(
        f"Row {row + 1} of {table.name} has {table.brief(name, row)} under {name}, which is over "
        "a full turn; if the column is in degrees, make deg its unit."
    )


def _from_sexagesimal(table: Table, name: str, unit_deg: float) -> Floats:
    cells = table.columns[name]
    angles = np.full(len(cells), np.nan)
    for row, cell in enumerate(cells):
        if parts := SEXAGESIMAL.fullmatch(cell):
            size = int(parts[2]) + int(parts[3]) / 60 + float(parts[4].replace(",", ".")) / 3600
            unit = 1 if "d" in cell or "°" in cell else HOUR_DEG if "h" in cell else unit_deg
            if unit * size > 360 and parts[2] != "99":
                raise _out_of_range(table, name, row)
            angles[row] = unit * (-size if parts[1] in ("-", "−") else size)
        elif cell.casefold() not in BLANKS:
            raise LensfindError(
                f"Row {row + 1} of {table.name} has {cell!r} under {name}; "
                "write every position in the same way."
            )
    return angles
