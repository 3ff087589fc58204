"""Catalogues of lenses that have been found before."""

import os
import re
from collections.abc import Mapping, Sequence
from itertools import compress
from pathlib import Path
from typing import TypeAlias

import numpy as np

from lensfind_core.errors import LensfindError
from lensfind_core.runtime.arrays import AnyArray, Floats, Indices
from lensfind_core.tables.meanings import positions_deg
from lensfind_core.tables.reading import TableLike, read_table
from lensfind_core.tables.sky import SkyIndex, iau_names
from lensfind_core.tables.table import BLANKS, Table, blank_at, distinct, text_column

USUAL_RADIUS_ARCSEC, MAX_RADIUS_ARCSEC = 5.0, 3600.0
Catalogues: TypeAlias = "TableLike | Sequence[TableLike]"
OWN_COLUMNS = ("known_lens", "known_lens_distance", "known_in", "known_row")


def catalogues_in(given: "Catalogues | None") -> "list[TableLike]":
    """Return a list, whether the user gave none, one or several."""
    return [] if given is None else list(given) if isinstance(given, list | tuple) else [given]


def checked_radius(radius_arcsec: float) -> float:
    """Return a radius for matching, if it is one."""
    if not 0 < radius_arcsec <= MAX_RADIUS_ARCSEC:
        raise LensfindError(
            f"`known_radius_arcsec` is in arcseconds; give more than 0, up to {MAX_RADIUS_ARCSEC:g}."
        )
    return radius_arcsec


class KnownLenses:
    """One or more catalogues. ``columns`` names unusual columns by role, for those that have them."""

    def __init__(
        self,
        catalogues: Catalogues,
        columns: Mapping[str, str] | None = None,
        radius_arcsec: float = USUAL_RADIUS_ARCSEC,
    ) -> None:
        given, self.radius_arcsec = catalogues_in(catalogues), checked_radius(radius_arcsec)
        tables = [read_table(one, columns) for one in given]
        for role, name in (columns or {}).items():
            if not any(table.named(name) for table in tables):
                tables[0].require(role)
        self._tables = [table.with_choices_it_has() for table in tables]
        self._positions = [positions_deg(table) for table in self._tables]
        self.notes = [
            note
            for table, (ra, dec) in zip(self._tables, self._positions, strict=True)
            if (note := _unplaced_note(table, ra, dec))
        ]
        self._indexes = [SkyIndex(ra, dec) for ra, dec in self._positions]
        self.names = distinct(
            [Path(one).stem if isinstance(one, str | os.PathLike) else "table" for one in given]
        )

    def match(self, ra_deg: Floats, dec_deg: Floats) -> tuple[list[str], Floats]:
        """Return the nearest known lens at each position, or nothing, and its distance in arcseconds."""
        rows, distances = self._nearest(ra_deg, dec_deg)
        names = [self._lens_names(at, some) for at, some in enumerate(rows)]
        return _of_nearest(names, distances).tolist(), np.fmin.reduce(distances)

    def table(self, ra_deg: Floats, dec_deg: Floats) -> Table:
        """Return the `OWN_COLUMNS` for some positions, and the catalogues' others after ``known_``.

        A column that several have is filled from the nearest lens for which it is not blank.
        ``known_row`` tells lenses apart: it counts from 1 through the catalogues, to the first match.
        """
        rows, distances = self._nearest(ra_deg, dec_deg)
        hits = np.flatnonzero((rows >= 0).any(axis=0))
        rows, distances = rows[:, hits], distances[:, hits]
        names, gaps = self.match(ra_deg[hits], dec_deg[hits])
        listed = [", ".join(compress(self.names, near)) for near in (rows >= 0).T]
        first = (rows >= 0).argmax(axis=0)
        starts = np.cumsum([1, *map(len, self._tables)])
        numbers = starts[first] + rows[first, np.arange(len(hits))]
        found = dict(
            zip(
                OWN_COLUMNS,
                (text_column(names), gaps.round(2), text_column(listed), numbers),
                strict=True,
            )
        )
        units = {"known_lens_distance": "arcsec"}
        for name, holders in self._carried().items():
            cells = [blank_at(self._tables[at].columns[n], rows[at]) for at, n in holders.items()]
            texts = [text_column(_without_blanks(Table({name: some}).text(name))) for some in cells]
            found[name] = Table({name: _of_nearest(texts, distances[list(holders)])}).typed(name)
            given = {self._tables[at].units.get(column) for at, column in holders.items()} - {None}
            units |= {name: str(given.pop())} if len(given) == 1 else {}
        places = np.full(len(ra_deg), -1)
        places[hits] = np.arange(len(hits))
        return Table({name: blank_at(cells, places) for name, cells in found.items()}, units=units)

    def _nearest(self, ra_deg: Floats, dec_deg: Floats) -> tuple[Indices, Floats]:
        """Return rows and distances, shape (catalogue, position)."""
        found = [index.nearest(ra_deg, dec_deg, self.radius_arcsec) for index in self._indexes]
        return np.array([rows for rows, _ in found]), np.array([gaps for _, gaps in found])

    def _lens_names(self, at: int, rows: Indices) -> AnyArray:
        """Return the names in some rows; a lens with none is called after its position."""
        table, near = self._tables[at], rows >= 0
        names = text_column(iau_names(*(axis[rows[near]] for axis in self._positions[at])))
        if column := table.find("id"):
            given = text_column(Table({column: table.columns[column][rows[near]]}).text(column))
            names = np.where(given == "", names, given)
        return blank_at(names, np.where(near, np.cumsum(near) - 1, -1))

    def _carried(self) -> dict[str, dict[int, str]]:
        """Return, for each column that is carried along, what each catalogue calls it."""
        carried: dict[str, dict[int, str]] = {}
        spellings: dict[str, str] = {}
        for at, table in enumerate(self._tables):
            used = table.roles("id", "ra", "dec").values()
            others = [n for n, cells in table.columns.items() if n not in used and cells.ndim == 1]
            words = (re.sub(r"\W+", "_", column).strip("_") for column in others)
            names = distinct([*OWN_COLUMNS, *(f"known_{word}" for word in words)])
            for column, name in zip(others, names[len(OWN_COLUMNS) :], strict=True):
                holders = carried.get(spellings.setdefault(name.casefold(), name), {})
                name = name if at in holders else spellings[name.casefold()]  # z beside Z
                carried.setdefault(name, {})[at] = column
        return carried


def _unplaced_note(table: Table, ra_deg: Floats, dec_deg: Floats) -> str:
    """Say how many lenses can match nothing for lack of a position, if any."""
    if not len(rows := np.flatnonzero(~np.isfinite(ra_deg + dec_deg))):
        return ""
    name = table.brief(table.find("id") or "", rows[0]) or f"in row {rows[0] + 1}"
    return (
        f"{len(rows):,} of the {len(table):,} known lenses in {table.name} have no position, so "
        f"no object is matched with them; the first is {name}."
    )


def _without_blanks(cells: list[str]) -> list[str]:
    return ["" if cell.casefold() in BLANKS else cell for cell in cells]


def _of_nearest(texts: Sequence[AnyArray], distances: Floats) -> AnyArray:
    """Return, of each catalogue's text for each position, the nearest that is not blank."""
    cells = np.array(texts, object).reshape(distances.shape)
    nearest = np.where(cells != "", distances, np.inf).argmin(axis=0)
    return np.asarray(cells[nearest, np.arange(len(nearest))])
