"""One list of all the objects that several reviews and tables speak of."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from lensfind_core.errors import LensfindError
from lensfind_core.identity.ids import ids_in, places_in, respelt
from lensfind_core.identity.objects import Objects, match
from lensfind_core.runtime.arrays import Floats, Indices
from lensfind_core.tables import spelling
from lensfind_core.tables.meanings import has_positions, positions_deg
from lensfind_core.tables.sky import separations_arcsec
from lensfind_core.tables.table import Table

APART_ARCSEC = 360  # more than any rounding: one ID at positions so far apart is two objects


class Roster:
    """Every object of some inputs, under the ID that it was first given.

    Add the reviews before the tables, so that a table may use the IDs of any review.
    """

    def __init__(self, ids: Sequence[str] = ()) -> None:
        self.objects = Objects.of([], on_tiles=True)
        self.notes: list[str] = []
        self._places: dict[str, int] = {}
        self._aliases: dict[str, int] = {}  # what an object was called before, or in a later review
        self._renumbered = ""  # a review whose IDs mean other objects than the same IDs before
        self._data: set[str] = set()
        self._append(Objects.named(ids))

    @property
    def ids(self) -> list[str]:
        """The ID of each place."""
        return list(self.objects.ids.tolist())

    @property
    def agrees(self) -> bool:
        """Whether all the reviews call each object by the same ID."""
        return not self._aliases and not self._renumbered

    def add_review(self, objects: Objects, name: str, data: str = "") -> Indices:
        """Return the place of each object of the review ``name``.

        ``data`` names the cutouts that its IDs were just checked against. Within one collection,
        two IDs are two objects even if their pixels are the same.
        """
        self._data.add(data or name)
        named = places_in(self._places, objects.ids.tolist())
        places = match(self.objects, objects, named, renamed=len(self._data) > 1)
        clashing, renamed = (named >= 0) & (places != named), (places >= 0) & (places != named)
        self._aliases.update(zip(objects.ids[renamed], places[renamed].tolist(), strict=True))
        if count := np.count_nonzero(renamed):
            self.notes.append(
                f"{count:,} objects of {name} have other IDs in an earlier review; they are matched "
                f"by their {'positions' if objects.on_tiles else 'pixels'}, and go by the earlier IDs."
            )
        new = objects.take(places < 0)
        mostly_renamed = 2 * count > np.count_nonzero(places >= 0)
        if mostly_renamed and (clashing.any() or all(map(str.isdigit, objects.ids))):
            self._renumbered = name
            new = replace(new, ids=new.ids + f"~{Path(name).stem}")
        elif (unknown := clashing & (places < 0)).any():
            raise LensfindError(
                f"{name} has other pixels under the ID {objects.ids[unknown.argmax()]!r} than an "
                "earlier review; give only reviews of the same data, or exports to go by ID."
            )
        elif clashing.any():
            self._renumbered = name
        places[places < 0] = self._append(new)
        self.objects = replace(self.objects, on_tiles=self.objects.on_tiles and objects.on_tiles)
        self.objects.fingerprints[places] = objects.fingerprints
        self._fill_positions(places, objects.positions_deg)
        return places

    def add_aliases(self, ids: list[str], places: Indices) -> None:
        """Let tables use IDs that some objects had before their files were renamed."""
        self._aliases.update(zip(ids, places.tolist(), strict=True))

    def add_table(self, table: Table) -> Indices:
        """Return the place of each row of a table, or -1 where it has no ID."""
        if self._renumbered:
            raise LensfindError(
                f"{self._renumbered} numbers its objects unlike an earlier review, so the IDs of "
                f"{table.name} could mean either; open both reviews on one copy of the data."
            )
        written = ids_in(table)
        rows = spelling.without_floats(written)
        ids = list(dict.fromkeys(filter(None, rows)))
        places = places_in(self._places, ids)
        if (places < 0).any() or len(ids) < len(rows):
            spelling.refuse_damaged(written, table.name)
        if (places < 0).any() and self._places:
            self._respell(ids, places, table.name)
        places[places < 0] = self._append(Objects.named(ids).take(places < 0))
        if len(ids) < len(rows):
            places = places_in(dict(zip(ids, places.tolist(), strict=True)), rows)
        known, positions = places[places >= 0], positions_in(table)[places >= 0]
        apart = separations_arcsec(positions, self.objects.positions_deg[known]) > APART_ARCSEC
        if apart.any():
            raise LensfindError(
                f"{table.name} has {self.objects.ids[known[apart.argmax()]]!r} elsewhere on the sky "
                "than an earlier input, so the ID names two objects; give each an ID of its own."
            )
        self._fill_positions(known, positions)
        return places

    def ids_at(self, places: Indices) -> list[str]:
        """Return the ID of each place; nothing for -1."""
        return list(np.append(self.objects.ids, "")[places].tolist())

    def _append(self, new: Objects) -> Indices:
        old = self.objects
        places = np.arange(len(old), len(old) + len(new))
        self._places.update(zip(new.ids.tolist(), places.tolist(), strict=True))
        self.objects = replace(
            old,
            ids=np.append(old.ids, new.ids),
            fingerprints=np.append(old.fingerprints, new.fingerprints),
            positions_deg=np.vstack([old.positions_deg, new.positions_deg]),
        )
        return places

    def _respell(self, ids: list[str], places: Indices, source: str) -> None:
        """Fill in the places of IDs that are known by another spelling, or to a later review."""
        names = [*self._places, *self._aliases]
        meant = np.array([*self._places.values(), *self._aliases.values()], np.intp)
        if self._aliases:
            aliased = places_in(self._aliases, ids)
            free = (places < 0) & ~np.isin(aliased, places)
            places[free] = aliased[free]
        wanting = np.flatnonzero(~np.isin(meant, places)).tolist()
        spare = np.flatnonzero(places < 0).tolist()
        for at, row in respelt(names, wanting, ids, spare, source).items():
            places[row] = meant[at]

    def _fill_positions(self, places: Indices, given_deg: Floats) -> None:
        known = self.objects.positions_deg
        lacking = np.isfinite(given_deg).all(axis=1) & np.isnan(known[places, 0])
        known[places[lacking]] = given_deg[lacking]


def positions_in(table: Table) -> Floats:
    """Return right ascension and declination, shape (row, 2); NaN where there are none."""
    with suppress(LensfindError):  # a table with senseless positions still has its grades
        if has_positions(table):
            return np.transpose(positions_deg(table))
    return np.full((len(table), 2), np.nan)
