"""Where a review's objects are on the sky."""

import numpy as np

from lensfind_core.arrays import Floats, Indices
from lensfind_core.batches import Work, gather
from lensfind_core.cutouts.collection import Sighting
from lensfind_core.review.review import Review
from lensfind_core.tables.meanings import at_rows, has_positions, positions_deg


class Positions:
    """What is known without reading any file, copied so that another thread can fill in the rest."""

    def __init__(self, review: Review) -> None:
        self._cutouts = review.cutouts
        self.seen = {
            name: scored.sighting
            for name, scored in review.scored.items()
            if scored.sighting.fingerprint
        }
        self.seen |= {
            name: Sighting(*review.registry.records[key][1:6])
            for name, key in review.registry.keys.items()
        }
        self._listed = listed_positions(review)

    def find(self, places: Indices) -> Work[Floats]:
        """Return right ascension and declination, shape (object, 2), reading objects not yet met."""
        ids = [self._cutouts.ids[place] for place in places.tolist()]
        unmet = [name for name in ids if name not in self.seen]
        if unmet:
            self.seen |= {
                s.id: s
                for s in (yield from gather("Reading positions", self._cutouts.sight, unmet))
            }
        own = np.array([self.seen[name][3:5] for name in ids], np.float64).reshape(-1, 2)
        return np.where(np.isnan(own), self._listed[places], own)


def listed_positions(review: Review) -> Floats:
    """Return the attached table's position of each object, shape (object, 2); NaN where none."""
    table, rows = review.source.catalogue, review.catalogue_rows
    if table is None or rows is None or not has_positions(table):
        return np.full((len(review.cutouts), 2), np.nan)
    return np.transpose([at_rows(axis, rows) for axis in positions_deg(table)])
