"""Which rows of several inputs are one object: by pixels where they are known, and else by ID."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from lensfind_core.cutouts.fingerprints import parts, same_object
from lensfind_core.errors import LensfindError
from lensfind_core.runtime.arrays import AnyArray, Floats, Indices
from lensfind_core.tables import spelling
from lensfind_core.tables.matching import ids_in, places_in, respelt
from lensfind_core.tables.meanings import has_positions, positions_deg
from lensfind_core.tables.table import Table, text_column

APART_DEG = 0.1  # more than any rounding: one ID at positions so far apart is two objects


class Roster:
    """Every object that some inputs speak of, under the ID that it was first given.

    Add the reviews before the tables, so that a table may use the IDs of any review.
    """

    def __init__(self, ids: Sequence[str] = ()) -> None:
        self.ids: list[str] = []
        self.notes: list[str] = []
        self._places: dict[str, int] = {}
        self._aliases: dict[str, int] = {}  # what an object was called before, or in a later review
        self._renumbered = ""  # a review whose IDs mean other objects than the same IDs before
        self._data: set[str] = set()
        self._fingerprints: AnyArray = np.empty(0, object)
        self._bands: dict[bytes, int] = {}
        self._banded: set[int] = set()
        self._positions_deg: Floats = np.empty((0, 2))
        self._enrol(ids)

    @property
    def agrees(self) -> bool:
        """Whether all the reviews call each object by the same ID."""
        return not self._aliases and not self._renumbered

    def add_review(self, review: Table) -> Indices:
        """Return the place of each row of a table with ``id`` and ``fingerprint``.

        Its ``data``, among the meta, names the cutouts that its IDs were just checked against, and
        a column ``former_id`` has any IDs that those cutouts no longer use.
        """
        ids, fingerprints = ids_in(review), review.columns["fingerprint"]
        named = places_in(self._places, ids)
        places, known = named.copy(), np.append(self._fingerprints, np.full(1, None))[named]
        for row in np.flatnonzero((named >= 0) & (known != fingerprints)).tolist():
            if known[row] and not same_object(known[row], fingerprints[row]):
                places[row] = -1
        clashing, kept = (named >= 0) & (places < 0), np.count_nonzero(places >= 0)
        self._data.add(review.meta.get("data") or review.name)
        # Within one collection, two IDs are two objects even if their pixels are the same.
        renamed = self._by_pixels(fingerprints, places) if len(self._data) > 1 else {}
        for row, place in renamed.items():
            places[row] = self._aliases[ids[row]] = place
        if renamed:
            self.notes.append(
                f"{len(renamed):,} objects of {review.name} have other IDs in an earlier review; "
                "they are matched by their pixels, and go by the earlier IDs."
            )
        new = np.flatnonzero(places < 0)
        new_ids = [ids[row] for row in new.tolist()]
        if len(renamed) > kept and (clashing.any() or all(map(str.isdigit, ids))):
            self._renumbered = review.name
            new_ids = [f"{name}~{Path(review.name).stem}" for name in new_ids]
        elif clashing[new].any():
            raise LensfindError(
                f"{review.name} has other pixels under the ID {new_ids[clashing[new].argmax()]!r} "
                "than an earlier review; give only reviews of the same data, or exports to go by ID."
            )
        elif clashing.any():
            self._renumbered = review.name
        places[new] = self._enrol(new_ids)
        self._fingerprints[places] = fingerprints
        if (former := review.columns.get("former_id")) is not None:
            self._aliases.update(zip(former[former != ""], places[former != ""], strict=True))
        self._place_on_sky(places, review)
        return places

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
        if (places < 0).any() and self.ids:
            self._respell(ids, places, table.name)
        new = np.flatnonzero(places < 0)
        places[new] = self._enrol([ids[at] for at in new.tolist()])
        if len(ids) < len(rows):
            places = places_in(dict(zip(ids, places.tolist(), strict=True)), rows)
        self._refuse_apart(places, table)
        self._place_on_sky(places, table)
        return places

    def named(self, table: Table, places: Indices) -> Table:
        """Return a table that was added, with the roster's IDs for its own."""
        ids = text_column([*self.ids, ""])[places]
        return replace(table, columns={**table.columns, table.require("id"): ids})

    def positions_deg(self, ids: Sequence[str]) -> dict[str, Floats]:
        """Return the columns ``ra`` and ``dec`` of some objects, if any input had a position."""
        if np.isnan(self._positions_deg).all():
            return {}
        ra, dec = self._positions_deg[places_in(self._places, ids)].T
        return {"ra": ra, "dec": dec}

    def _enrol(self, ids: Sequence[str]) -> Indices:
        places = np.arange(len(self.ids), len(self.ids) + len(ids))
        self._places.update(zip(ids, places.tolist(), strict=True))
        self.ids += ids
        self._fingerprints = np.append(self._fingerprints, np.full(len(ids), None))
        self._positions_deg = np.vstack([self._positions_deg, np.full((len(ids), 2), np.nan)])
        return places

    def _by_pixels(self, fingerprints: AnyArray, places: Indices) -> dict[int, int]:
        """Return the place of each row without one, whose pixels are known under another ID."""
        if (places >= 0).all():
            return {}
        for place in set(np.flatnonzero(self._fingerprints).tolist()) - self._banded:
            self._bands.update(dict.fromkeys(parts(self._fingerprints[place]), place))
            self._banded.add(place)
        taken, found = set(places.tolist()), {}
        for row in np.flatnonzero(places < 0).tolist():
            alike = {self._bands.get(band, -1) for band in parts(fingerprints[row])} - taken
            if alike:
                found[row] = min(alike)
                taken.add(found[row])
        return found

    def _respell(self, ids: list[str], places: Indices, source: str) -> None:
        """Fill in the places of IDs that are known by another spelling, or to a later review."""
        names = [*self.ids, *self._aliases]
        meant = np.append(np.arange(len(self.ids)), list(self._aliases.values())).astype(np.intp)
        if self._aliases:
            aliased = places_in(self._aliases, ids)
            free = (places < 0) & ~np.isin(aliased, places)
            places[free] = aliased[free]
        wanting = np.flatnonzero(~np.isin(meant, places)).tolist()
        spare = np.flatnonzero(places < 0).tolist()
        for at, row in respelt(names, wanting, ids, spare, source).items():
            places[row] = meant[at]

    def _place_on_sky(self, places: Indices, table: Table) -> None:
        given = positions_in(table)
        lacking = np.isfinite(given).all(axis=1) & (places >= 0)
        lacking[lacking] = np.isnan(self._positions_deg[places[lacking], 0])
        self._positions_deg[places[lacking]] = given[lacking]

    def _refuse_apart(self, places: Indices, table: Table) -> None:
        given, places = positions_in(table)[places >= 0], places[places >= 0]
        east, north = (given - self._positions_deg[places]).T
        east = ((east + 180) % 360 - 180) * np.cos(np.radians(given[:, 1]))
        if (apart := np.flatnonzero(np.hypot(east, north) > APART_DEG)).size:
            raise LensfindError(
                f"{table.name} has {self.ids[places[apart[0]]]!r} elsewhere on the sky than an "
                "earlier input, so the ID names two objects; give each an ID of its own."
            )


def positions_in(table: Table) -> Floats:
    """Return right ascension and declination, shape (row, 2); NaN where there are none."""
    with suppress(LensfindError):  # a table with senseless positions still has its grades
        if has_positions(table):
            return np.transpose(positions_deg(table))
    return np.full((len(table), 2), np.nan)
