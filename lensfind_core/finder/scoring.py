"""Scoring a collection."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from lensfind_core.batches import Work
from lensfind_core.cutouts.collection import Cutouts
from lensfind_core.evaluation.calibration import at_base_rate
from lensfind_core.finder.model import Finder
from lensfind_core.pools import Pool, on_threads
from lensfind_core.scores.rows import Scores
from lensfind_core.scores.runs import run_over
from lensfind_core.tables.table import Table, sparse_text, text_column


def score(
    finder: Finder,
    cutouts: Cutouts,
    *,
    keep_in: Path | None = None,
    key: str = "",
    keep_features: bool = False,
    pool: Pool = on_threads,
) -> Work[Scores]:
    """Return every object's ``"score"``, NaN for those with a problem; see `run_over`.

    Kept features allow learning from grades.
    """
    finder.check_fits(cutouts)
    return run_over(
        cutouts,
        partial(_score_batch, finder, keep_features),
        stage="Scoring",
        keep_in=keep_in,
        key=key or finder.id,
        features=keep_features,
        pool=pool,
    )


def score_table(ids: Sequence[str], scores: Scores, base_rate: float | None = None) -> Table:
    """Return ``id, score, problem``; then ``probability`` and ``trained_on`` where they apply."""
    columns = {
        "id": text_column(ids),
        "score": scores["score"],
        "problem": sparse_text(scores.problems, len(ids)),
    }
    if base_rate is not None:
        columns["probability"] = at_base_rate(columns["score"], base_rate)
    if scores["trained_on"].any():
        columns["trained_on"] = scores["trained_on"].astype(np.int64)
    return Table(columns)


def _score_batch(
    finder: Finder, keep_features: bool, cutouts: Cutouts, ids: Sequence[str]
) -> Scores:
    sightings, rows = finder.features.read(cutouts, ids)
    found, usable = Scores.of(sightings), [not seen.problem for seen in sightings]
    if keep_features:
        found.features = np.zeros((len(ids), len(finder.svm.mean)), np.float16)
    if len(rows):
        found["score"][usable] = finder.svm.score(rows)
        found["trained_on"][:] = [
            not s.problem and finder.has_seen(s.fingerprint) for s in sightings
        ]
        if found.features is not None:
            found.features[usable] = finder.svm.standardised(rows).clip(-1e4, 1e4)
    return found
