"""Finding objects like one, by the features that were kept while scoring."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from lensfind_core.analysis.store import ResultFile
from lensfind_core.errors import LensfindError
from lensfind_core.finder.ranking import SCORING
from lensfind_core.runtime.arrays import Floats

FOR_THE_MEAN = 16  # every so many objects


def likeness(keep_in: Path, key: str, place: int, ids: Sequence[str]) -> Floats:
    """Return the cosine between the features of one object and each of ``ids``, or NaN."""
    cosines, own, sums, count = np.full(len(ids), np.nan), None, np.float32(0), 0
    with ResultFile(keep_in, ids) as file:
        for places, standard in file.features(key, SCORING.row_type):
            own = next(iter(standard[places == place]), own)
            sample = standard[:: FOR_THE_MEAN if count > 10_000 else 1]
            sums, count = sums + sample.sum(axis=0, dtype=np.float32), count + len(sample)
        if own is None:
            raise LensfindError(
                f"{ids[place]} has no score from a finder yet; wait for it, or press Ctrl+R."
            )
        mean = sums / count
        direction = (own - mean) / (np.linalg.norm(own - mean) + 1e-9)
        for places, standard in file.features(key, SCORING.row_type):
            rows = standard.astype(np.float32)
            rows -= mean
            cosines[places] = rows @ direction / (np.sqrt(np.einsum("ij,ij->i", rows, rows)) + 1e-9)
    return cosines
