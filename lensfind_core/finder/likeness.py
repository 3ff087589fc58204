"""Finding objects like one, by the features that were kept while scoring."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import numpy as np

from lensfind_core.arrays import Floats
from lensfind_core.errors import LensfindError
from lensfind_core.scores import ScoreFile


def likeness(keep_in: Path, key: str, object_id: str, ids: Sequence[str]) -> Floats:
    """Return the cosine between the features of one object and each of ``ids``, or NaN."""
    with closing(ScoreFile(keep_in)) as file:
        scored, standard = file.read_features(key)
    if object_id not in scored:
        raise LensfindError(
            f"{object_id} has no score from a finder yet; wait for it, or press Ctrl+R."
        )
    rows = standard.astype(np.float32)
    rows -= rows.mean(axis=0)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True) + 1e-9
    cosines = dict(zip(scored, (rows @ rows[scored.index(object_id)]).tolist(), strict=True))
    return np.array([cosines.get(name, np.nan) for name in ids])
