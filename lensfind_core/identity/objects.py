"""The rule by which an object is recognised."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from lensfind_core.cutouts.collection import CutoutInfo, Cutouts
from lensfind_core.cutouts.fields.tiles import TileCutouts
from lensfind_core.cutouts.fingerprints import SIZE, parts
from lensfind_core.runtime.arrays import AnyArray, Flags, Floats, Indices
from lensfind_core.tables.sky import SAME_WITHIN_ARCSEC, SkyIndex, nearest_pairs, separations_arcsec
from lensfind_core.tables.table import text_column


@dataclass(frozen=True, kw_only=True, eq=False)
class Objects:
    """What is known of some objects, a row for each."""

    ids: AnyArray
    fingerprints: AnyArray  # empty where the pixels are not known, as in a table
    positions_deg: Floats  # shape (object, 2): right ascension and declination, or NaN
    on_tiles: bool = False  # whether they are cut from tiles, and so are known by their positions

    @classmethod
    def of(cls, infos: Sequence[CutoutInfo], *, on_tiles: bool = False) -> Self:
        """Return the objects that were read."""
        return cls(
            ids=text_column([info.id for info in infos]),
            fingerprints=np.array([info.fingerprint for info in infos], object),
            positions_deg=np.array([(i.ra_deg, i.dec_deg) for i in infos], float).reshape(-1, 2),
            on_tiles=on_tiles,
        )

    @classmethod
    def named(cls, ids: Sequence[str]) -> Self:
        """Return objects of which only the IDs are known."""
        return cls(
            ids=text_column(ids),
            fingerprints=np.full(len(ids), b"", object),
            positions_deg=np.full((len(ids), 2), np.nan),
        )

    def __len__(self) -> int:
        return len(self.ids)

    def take(self, rows: Indices | Flags) -> Self:
        """Return some of the rows."""
        return replace(
            self,
            ids=self.ids[rows],
            fingerprints=self.fingerprints[rows],
            positions_deg=self.positions_deg[rows],
        )


def share_a_band(one: bytes, other: bytes) -> bool:
    """Tell whether two fingerprints are of one object, which may have gained or lost a band."""
    return one == other or not set(parts(one)).isdisjoint(parts(other))


def are_same(known: Objects, seen: Objects) -> Flags:
    """Tell, row by row, whether what is under an ID now is the object that was under it before."""
    same = np.asarray(known.fingerprints == seen.fingerprints)
    if known.on_tiles and seen.on_tiles:
        same |= separations_arcsec(known.positions_deg, seen.positions_deg) <= SAME_WITHIN_ARCSEC
    for row in np.flatnonzero(~same).tolist():
        one, other = known.fingerprints[row], seen.fingerprints[row]
        same[row] = not (one and other) or share_a_band(one, other)
    return same


def match(
    known: Objects, seen: Objects, named_rows: Indices | None = None, *, renamed: bool = True
) -> Indices:
    """Return the row of ``known`` for each of ``seen``, or -1. No row is given twice.

    An object keeps the row that has its ID, given in ``named_rows``, if `are_same` agrees. Where
    objects may have been ``renamed``, the others are then matched by pixels, and on tiles by position.
    """
    rows = np.full(len(seen), -1) if named_rows is None else named_rows.copy()
    named = np.flatnonzero(rows >= 0)
    named = named[known.fingerprints[rows[named]] != seen.fingerprints[named]]  # nearly none
    rows[named[~are_same(known.take(rows[named]), seen.take(named))]] = -1
    searches = [_by_pixels, _by_position] if known.on_tiles and seen.on_tiles else [_by_pixels]
    for search in searches if renamed else ():
        free = np.ones(len(known), bool)
        free[rows[rows >= 0]] = False
        if free.any() and len(unmatched := np.flatnonzero(rows < 0)):
            found = search(known.take(free), seen.take(unmatched))
            rows[unmatched] = np.append(np.flatnonzero(free), -1)[found]
    return rows


def might_be(lost: Objects, cutouts: Cutouts) -> Sequence[str]:
    """Return the IDs that must be read to find some objects again: on tiles, only those nearby."""
    if not (
        isinstance(cutouts, TileCutouts)
        and cutouts.on_tiles
        and np.isfinite(lost.positions_deg).all()
    ):
        return cutouts.ids
    ra, dec = cutouts.positions_deg.T
    near, _ = SkyIndex(*lost.positions_deg.T).nearest(ra, dec, SAME_WITHIN_ARCSEC)
    return [cutouts.ids[at] for at in np.flatnonzero(near >= 0).tolist()]


def sample_agrees(known: Objects, cutouts: Cutouts, count: int = 20) -> Flags:
    """Tell, for a few objects spread over ``known``, whether ``cutouts`` has each under its ID."""
    sample = known.take(np.arange(0, len(known), 1 + len(known) // count))
    infos = [cutouts.info(name) for name in sample.ids]
    readable = np.array([not info.problem for info in infos], bool)
    return np.asarray(are_same(sample, Objects.of(infos, on_tiles=cutouts.on_tiles)) & readable)


def _by_pixels(known: Objects, seen: Objects) -> Indices:
    """Give each of ``seen`` the first free row of ``known`` with which it shares a band."""
    (our_bands, rows), (their_bands, askers) = _bands(known), _bands(seen)
    shared = np.isin(our_bands, their_bands)
    holders: dict[int, list[int]] = {}
    for band, row in zip(our_bands[shared].tolist(), rows[shared].tolist(), strict=True):
        holders.setdefault(band, []).append(row)
    found, taken = np.full(len(seen), -1), set[int]()
    shared = np.isin(their_bands, our_bands)
    for band, asker in zip(their_bands[shared].tolist(), askers[shared].tolist(), strict=True):
        if found[asker] < 0:
            found[asker] = row = next((one for one in holders[band] if one not in taken), -1)
            taken.add(row)
    return found


def _bands(objects: Objects) -> tuple[AnyArray, Indices]:
    """Return the fingerprint of every band as a number, and the row of each."""
    counts = np.fromiter(map(len, objects.fingerprints), np.intp, len(objects)) // SIZE
    bands = np.frombuffer(b"".join(objects.fingerprints), f"u{SIZE}")
    return bands, np.repeat(np.arange(len(objects)), counts)


def _by_position(known: Objects, seen: Objects) -> Indices:
    return nearest_pairs(known.positions_deg, seen.positions_deg)
