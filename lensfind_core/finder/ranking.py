"""Scoring, as an analysis."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lensfind_core.analysis.driver import analyse
from lensfind_core.analysis.external import ranking_plan
from lensfind_core.analysis.results import Column, Results
from lensfind_core.analysis.spec import Analysis, Plan, Run
from lensfind_core.cutouts.collection import Cutouts
from lensfind_core.runtime.batches import Work
from lensfind_core.runtime.pools import Pool, on_threads
from lensfind_core.sources.source import Source
from lensfind_resources import path_of

if TYPE_CHECKING:
    from lensfind_core.finder.model import Finder


def _load(
    source: Source,
    cutouts: Cutouts,
    finder: Any = None,
    version: str | None = None,
    keep_features: bool = True,
) -> Plan:
    """``finder`` is a finder, its file, or a function of a batch; by default the shipped one that fits."""
    if callable(finder):
        return ranking_plan(cutouts, finder, version)
    from lensfind_core.finder.scoring import finder_in, scoring_plan

    return scoring_plan(source, cutouts, finder and finder_in(finder), keep_features=keep_features)


SCORING = Analysis(
    name="scoring",
    stage="Scoring",
    columns=(Column("score", "The ranking's score; not a probability"),),
    load=_load,
    models={"finder": sorted(path_of("").glob("*.lfmodel"))},
    unasked=True,
    ranks=True,
)


def score_with(
    finder: "Finder",
    cutouts: Cutouts,
    *,
    keep_in: Path | None = None,
    keep_features: bool = False,
    pool: Pool = on_threads,
) -> Work[Results]:
    """Return every object's ``"score"``, whatever the finder must assume; kept under its ID."""
    from lensfind_core.finder.scoring import score_batch

    finder.check_fits(cutouts)
    measure = partial(score_batch, finder, keep_features, frozenset())
    plan = Plan(Run(key=finder.id), measure, SCORING.columns, keep_features)
    return analyse(SCORING, plan, cutouts, keep_in=keep_in, pool=pool)
