"""Choosing objects from data or from a review, for a sheet, a subject set or a team."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from lensfind_core.analysis.runs import analyse
from lensfind_core.cutouts.collection import Cutouts
from lensfind_core.display.look import Look
from lensfind_core.errors import LensfindError
from lensfind_core.finder.ranking import SCORING
from lensfind_core.review.columns import review_table
from lensfind_core.review.file import ReviewFile, is_review
from lensfind_core.review.opening import copy_review
from lensfind_core.review.review import Review
from lensfind_core.runtime.batches import Progress, Work, notes
from lensfind_core.runtime.pools import local_pool
from lensfind_core.sources.source import Source
from lensfind_core.tables.cuts import passing


@dataclass(frozen=True, kw_only=True)
class Shortlist:
    """Some objects, the best first, with how they were last shown and a caption for each."""

    source: Source
    cutouts: Cutouts
    ids: list[str]
    look: Look = field(default_factory=Look)
    captions: dict[str, str] = field(default_factory=dict)


def shortlist(
    source: Source, *, where: str = "", top: int | None = None, ids: Sequence[str] | None = None
) -> Work[Shortlist]:
    """Return the objects that pass a cut, by score; or the given ``ids``. The path may be a review."""
    path = Path(source.path)
    with (
        copy_review(path, source)
        if is_review(path)
        else Review(ReviewFile(None), source, source.open()) as review
    ):
        yield from review.check()
        if not len(review.cutouts):
            raise LensfindError(
                f"There are no objects at {review.source.path}; open the data with `review`."
            )
        if top is not None and np.isnan(review.scores).all():
            yield Progress(note="Nothing has a score yet, so the shipped finder ranks.")
            yield from _score(review)
        table, settings = review_table(review), review.settings
        grades = table.numbers("grade")
        places = np.lexsort((-np.nan_to_num(grades, nan=-1), -review.scores))
        places = places if ids is None else review.cutouts.places(ids)
        places = (places[passing(table, where)[places]] if where else places)[:top].tolist()
    captions = {}
    for at in places:
        parts = f"grade {grades[at]:.0f}", f"score {review.scores[at]:.2f}"
        captions[review.cutouts.ids[at]] = ", ".join(p for p in parts if not p.endswith("nan"))
    look = Look(view=settings.view, stretch=settings.stretch, burnout=settings.burnout)
    return Shortlist(
        source=review.source,
        cutouts=review.cutouts,
        ids=list(captions),
        look=look,
        captions=captions,
    )


def _score(review: Review) -> Work[None]:
    from lensfind_core.finder.scoring import scoring_plan

    plan = scoring_plan(review.source, review.cutouts, None)
    yield from notes(plan.run.assumptions, caution=True)
    results = yield from analyse(
        SCORING, plan, review.cutouts, pool=local_pool(len(review.cutouts))
    )
    review.use(SCORING, replace(plan.run, reading=review.source.reading))
    review.findings.add(SCORING.name, results)
