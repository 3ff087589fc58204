"""Choosing objects from data or from a review, for a sheet, a subject set or a team."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lensfind_core.cutouts.collection import CutoutInfo, Cutouts
from lensfind_core.display.look import Look
from lensfind_core.errors import LensfindError
from lensfind_core.finder.ranking import SCORING
from lensfind_core.lensfit.hints import Hints
from lensfind_core.publish.typesetting import error_column, typeset
from lensfind_core.review.analysing import adopt, complete
from lensfind_core.review.columns import review_table
from lensfind_core.review.file import ReviewFile, is_review
from lensfind_core.review.findings import Finding
from lensfind_core.review.fits import fit_hints
from lensfind_core.review.opening import copy_review
from lensfind_core.review.positions import SkyLookup
from lensfind_core.review.review import Review
from lensfind_core.runtime.batches import Progress, Work
from lensfind_core.sources.source import Source
from lensfind_core.tables.cuts import passing
from lensfind_core.tables.index import refuse_unknown
from lensfind_core.tables.sky import iau_name
from lensfind_core.tables.table import Table, text_column


@dataclass(frozen=True, kw_only=True)
class Shortlist:
    """Some objects, the best first, with how they were last shown and a caption for each."""

    source: Source
    cutouts: Cutouts
    ids: list[str]
    look: Look
    views: tuple[str, ...]  # side by side
    captions: dict[str, str]
    hints: dict[str, Hints]  # for lens fits
    position_of: Callable[[CutoutInfo], tuple[float, float] | None]
    scoring: Finding | None  # if they were scored only to be chosen


def shortlist(
    source: Source,
    *,
    where: str = "",
    top: int | None = None,
    ids: Sequence[str] | None = None,
    printed: Sequence[str] | None = None,
) -> Work[Shortlist]:
    """Return the objects that pass a cut, by score; or the given ``ids``. The path may be a review.

    An unknown ID is refused, and so is a selection of nothing.
    """
    with review_of(source) as review:
        yield from opened_whole(review)
        scored = SCORING.name in review.findings
        places = yield from chosen_places(review, where=where, top=top, ids=ids)
        table, settings = review_table(review), review.settings
        captions = _captions(review, table, places, printed)
    look = Look(view=settings.view, stretch=settings.stretch, burnout=settings.burnout)
    return Shortlist(
        source=review.source,
        cutouts=review.cutouts,
        ids=list(captions),
        look=look,
        scoring=None if scored else review.findings.get(SCORING.name),
        views=settings.views,
        captions=captions,
        hints=fit_hints(review),
        position_of=SkyLookup(review).position_of,
    )


def chosen_places(
    review: Review, *, where: str = "", top: int | None = None, ids: Sequence[str] | None = None
) -> Work[list[int]]:
    """Return the objects of a copy of a review that a selection leaves, the best first."""
    name = review.source.name
    refuse_unknown([one for one in ids or () if one not in review.cutouts], name)
    if top is not None and np.isnan(review.scores).all():
        yield Progress(note="Nothing has a score yet, so the shipped finder ranks.")
        plan = yield from adopt(review, SCORING, keep_features=False)
        review.rank_by("")
        yield from complete(review, SCORING, plan, review.cutouts.reading_order())
    elif review.ranking:
        yield Progress(note=f"The column {review.ranking_title} ranks.")
    table = review_table(review)
    places = np.lexsort((-np.nan_to_num(table.numbers("grade"), nan=-1), -review.scores))
    places = places if ids is None else review.cutouts.places(ids)
    if not len(places := (places[passing(table, where)[places]] if where else places)[:top]):
        remedy = f"none passes {where!r}, so change `where`" if where else "give some `ids`"
        raise LensfindError(f"No object of {name} is selected; {remedy}.")
    return list(places.tolist())


def review_of(source: Source) -> Review:
    """Return a copy of the review at a source's path, or a blank one of its data."""
    path = Path(source.path)
    if is_review(path):
        return copy_review(path, source)
    return Review(ReviewFile(None), source, source.open())


def opened_whole(review: Review) -> Work[None]:
    """Check a review's files, and refuse one that has lost its data."""
    yield from review.check()
    if not len(review.cutouts):
        raise LensfindError(
            f"There are no objects at {review.source.path}; open the data with `review`."
        )


def _captions(
    review: Review, table: Table, places: list[int], printed: Sequence[str] | None
) -> dict[str, str]:
    """Return what to print of each object: the cells of columns, given as ``[label=]name``."""
    labels = dict.fromkeys(("grade", "rank", "score"), "") if printed is None else {}
    for wanted in printed or ():
        label, _, name = (part.strip() for part in wanted.rpartition("="))
        if not (column := table.named(name) or {"name": "name"}.get(name.lower())):
            raise LensfindError(
                f"There is no column {name!r} for the `caption`; choose from name, {', '.join(table.columns)}."
            )
        labels[column] = label
    sky, ids = SkyLookup(review), [review.cutouts.ids[place] for place in places]
    names = [*labels, "radius_from", *(error_column(table, name) for name in labels)]
    cells = {name: table.columns[name][places] for name in names if name and name in table.columns}
    if "name" in labels and "name" not in cells:
        positions = (sky.position_of(review.cutouts.info(one)) for one in ids)
        cells["name"] = text_column([iau_name(*at) if at else "" for at in positions])
    chosen = Table(cells, units=table.units)
    facts = [typeset(chosen, name, label) for name, label in labels.items()]
    return {name: ", ".join(filter(None, row)) for name, *row in zip(ids, *facts, strict=True)}
