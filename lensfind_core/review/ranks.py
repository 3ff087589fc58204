"""The rank of single objects, without ranking them all."""

import numpy as np

from lensfind_core.runtime.arrays import Floats


class Ranks:
    """Agrees with the export's ``rank``: 1 is the best, and equal scores go by their place."""

    def __init__(self, scores: Floats) -> None:
        self._scores, self._ordered = scores, np.sort(-scores)

    def __getitem__(self, place: int) -> int:
        score = self._scores[place]
        better, level = (self._ordered.searchsorted(-score, side) for side in ("left", "right"))
        earlier = np.count_nonzero(self._scores[:place] == score) if level > better + 1 else 0
        return int(better + earlier + 1)
