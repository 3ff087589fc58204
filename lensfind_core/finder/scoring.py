"""Scoring a collection."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from lensfind_core.analysis.analysis import Plan, Run
from lensfind_core.analysis.results import Results
from lensfind_core.analysis.runs import analyse
from lensfind_core.cutouts.collection import Cutouts
from lensfind_core.cutouts.families import family_of
from lensfind_core.finder.assumptions import check_assumptions
from lensfind_core.finder.model import Finder
from lensfind_core.finder.ranking import SCORING
from lensfind_core.finder.shipped import shipped_for
from lensfind_core.runtime.batches import Work
from lensfind_core.runtime.pools import Pool, on_threads
from lensfind_core.sources.source import Source


def scoring_plan(
    source: Source, cutouts: Cutouts, finder: Finder | None, *, keep_features: bool = False
) -> Plan:
    """Return the plan for ``finder``, or else for the shipped one that fits, with what it assumes.

    Kept features allow learning from grades.
    """
    if finder is None:
        example = cutouts.example()
        finder, title = shipped_for(example), f"shipped {family_of(example)} model"
        summary = f"{title}, a hybrid finder trained on {finder.training.source}"
    else:
        title, summary = f"{finder.features.name} finder", str(finder)
    assumptions = tuple(check_assumptions(cutouts, finder))
    run = Run(key=source.key_for(finder.id), title=title, summary=summary, assumptions=assumptions)
    return Plan(run, partial(_score_batch, finder, keep_features), keep_features)


def score(
    finder: Finder,
    cutouts: Cutouts,
    *,
    keep_in: Path | None = None,
    keep_features: bool = False,
    pool: Pool = on_threads,
) -> Work[Results]:
    """Return every object's ``"score"``, NaN for those with a problem, kept under the finder's ID."""
    finder.check_fits(cutouts)
    plan = Plan(Run(key=finder.id), partial(_score_batch, finder, keep_features), keep_features)
    return analyse(SCORING, plan, cutouts, keep_in=keep_in, pool=pool)


def _score_batch(
    finder: Finder, keep_features: bool, cutouts: Cutouts, ids: Sequence[str]
) -> Results:
    infos, rows = finder.features.read(cutouts, ids)
    found, usable = Results.of(infos, SCORING.row_type), [not info.problem for info in infos]
    if keep_features:
        found.features = np.zeros((len(ids), len(finder.svm.mean)), np.float16)
    if len(rows):
        found["score"][usable] = finder.svm.score(rows)
        found["trained_on"][:] = [
            not info.problem and finder.has_seen(info.fingerprint) for info in infos
        ]
        if found.features is not None:
            found.features[usable] = finder.svm.standardised(rows).clip(-1e4, 1e4)
    return found
