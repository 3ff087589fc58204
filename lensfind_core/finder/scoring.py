"""Scoring a collection."""

import time
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np

from lensfind_core.batches import Progress, Work, in_batches
from lensfind_core.cutouts.collection import Cutouts
from lensfind_core.evaluation.calibration import at_base_rate
from lensfind_core.finder.model import Finder
from lensfind_core.scores import Scored, ScoreFile
from lensfind_core.sources import Source
from lensfind_core.tables.table import Table, text_column

SAVE_EVERY_S = 0.25


def scores_key(finder: Finder, source: Source) -> str:
    """Return the name under which scores are kept. How the data is read changes them too."""
    return f"{finder.id} {','.join(source.bands)} {source.pixel_scale_arcsec or ''}".strip()


def score_batch(
    finder: Finder, cutouts: Cutouts, ids: Sequence[str]
) -> tuple[list[Scored], dict[str, bytes]]:
    """Return the scores of some objects, NaN for those with a problem, and the others' features."""
    sightings, rows = finder.features.read(cutouts, ids)
    if not len(rows):
        return list(map(Scored, sightings)), {}
    scores = iter(finder.svm.score(rows).tolist())
    scored = [
        Scored(seen)
        if seen.problem
        else Scored(seen, next(scores), finder.has_seen(seen.fingerprint))
        for seen in sightings
    ]
    compact = finder.svm.standardised(rows).clip(-1e4, 1e4).astype("<f2")
    return scored, dict(
        zip((s.id for s in sightings if not s.problem), map(bytes, compact), strict=True)
    )


def score(
    finder: Finder,
    cutouts: Cutouts,
    *,
    keep_in: Path | None = None,
    key: str = "",
    keep_features: bool = False,
) -> Work[list[Scored]]:
    """Return every object's score. Each progress carries the newest scores in its ``batch``.

    Scores are saved in the file ``keep_in`` as they come. Those that it holds under ``key`` are
    used again, unless the object's files have changed. Kept features allow learning from grades.
    """
    finder.check_fits(cutouts)
    key = key or finder.id
    with closing(ScoreFile(keep_in)) as file:
        complete = file.keep_features_of(key) if keep_features else cutouts
        known = {
            name: old
            for name, old in file.read(key).items()
            if name in cutouts
            and name in complete
            and not old.sighting.problem
            and old.sighting.stamp == cutouts.stamp(name)
        }
        yield Progress("Scoring", len(known), len(cutouts), list(known.values()))
        wanted = [name for name in cutouts.ids if name not in known]
        fresh: list[Scored] = []
        features: dict[str, bytes] = {}
        saved_at = time.monotonic()
        for progress, (batch, rows) in in_batches(
            "Scoring", partial(score_batch, finder, cutouts), wanted
        ):
            fresh += batch
            features |= rows
            if progress.done == progress.total or time.monotonic() > saved_at + SAVE_EVERY_S:
                file.add(key, fresh, features if keep_features else None)
                known.update((scored.sighting.id, scored) for scored in fresh)
                yield Progress("Scoring", len(known), len(cutouts), fresh)
                fresh, features, saved_at = [], {}, time.monotonic()
    return [known[name] for name in cutouts.ids]


def score_table(scored: Sequence[Scored], base_rate: float | None = None) -> Table:
    """Return ``id, score, problem``; then ``probability`` and ``trained_on`` where they apply."""
    columns = {
        "id": text_column([one.sighting.id for one in scored]),
        "score": np.array([one.score for one in scored]),
        "problem": text_column([one.sighting.problem for one in scored]),
    }
    if base_rate is not None:
        columns["probability"] = at_base_rate(columns["score"], base_rate)
    if (trained_on := np.array([one.trained_on for one in scored], np.int64)).any():
        columns["trained_on"] = trained_on
    return Table(columns)
