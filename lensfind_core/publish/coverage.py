"""Where a search's objects, candidates and known lenses are on the sky."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from lensfind_core.evaluation.exhibits import Plot, Series
from lensfind_core.review.positions import Positions
from lensfind_core.runtime.arrays import AnyArray, Flags, Floats, Indices
from lensfind_core.runtime.batches import Progress, Work
from lensfind_core.tables.known import KnownLenses

CELLS = 160  # along each side of the footprint; of the objects in one cell, one is drawn
NO_POSITIONS = "No object has a sky position. To see the sky, attach a table with ra and dec."


@dataclass(frozen=True)
class SkyCoverage:
    """The position of each object, NaN where it has none, and the known lens there."""

    ra_deg: Floats
    dec_deg: Floats
    known_lens: AnyArray | None  # names; None if no catalogue is matched

    @classmethod
    def find(cls, positions: Positions, known: KnownLenses | None) -> Work[Self]:
        """Read the positions that are not known yet, and match them."""
        yield Progress("Reading positions")
        ra, dec = (yield from positions.find(np.arange(len(positions.seen)))).T
        matched = known and np.isfinite(ra + dec).any()
        names = known.table(ra, dec).columns["known_lens"] if known and matched else None
        return cls(ra, dec, names)

    @property
    def columns(self) -> dict[str, AnyArray]:
        """The catalogue's columns that it holds."""
        known = {} if self.known_lens is None else {"known_lens": self.known_lens}
        return {"ra": self.ra_deg, "dec": self.dec_deg, **known}

    @cached_property
    def placed(self) -> Indices:
        """The objects that have a position."""
        return np.flatnonzero(np.isfinite(self.ra_deg + self.dec_deg))

    @cached_property
    def points(self) -> Floats:
        """Right ascension and declination, shape (object, 2).

        A field across 0° stays in one piece: right ascension is negative beyond the widest gap.
        """
        ra = self.ra_deg % 360
        if len(rising := np.sort(ra[self.placed])):
            last = rising[np.diff(rising, append=rising[0] + 360).argmax()]
            ra = np.where(ra > last, ra - 360, ra)
        return np.column_stack([ra, self.dec_deg])

    @property
    def aspect(self) -> float:
        """The length on the sky of a degree of right ascension, over that of one of declination."""
        dec = self.dec_deg[self.placed]
        return max(float(np.cos(np.radians((dec.min() + dec.max()) / 2))), 0.05)

    def plot(self, is_candidate: Flags) -> Plot:
        """Return the footprint, with the candidates and the known lenses on it."""
        placed = self.placed
        known = np.zeros_like(is_candidate) if self.known_lens is None else self.known_lens != ""
        kinds = (
            ("objects", -1, np.ones_like(known)),
            ("known lenses that are not candidates", 1, known & ~is_candidate),
            ("known lenses that are candidates", 2, known & is_candidate),
            ("new " * (self.known_lens is not None) + "candidates", 0, is_candidate & ~known),
        )
        series = []
        for name, colour, among in kinds:
            if len(places := placed[among[placed]]):
                x, y = self.points[self._sample if colour < 0 else places].T
                series.append(Series(f"{name} ({len(places):,})", x, y, "dots", colour))
        return Plot("The sky", "right ascension (°)", "declination (°)", series, note=NO_POSITIONS)

    @cached_property
    def _sample(self) -> Indices:
        """Enough objects to show the footprint's shape, however many there are."""
        points = self.points[self.placed]
        if len(points) <= CELLS**2 // 4:
            return self.placed
        cells = ((points - points.min(axis=0)) / (np.ptp(points, axis=0) + 1e-9) * CELLS).astype(
            int
        )
        return self.placed[np.unique(cells @ [CELLS, 1], return_index=True)[1]]
