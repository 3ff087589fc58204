"""Where a search stands: its funnel now, and for each step what is done and what to do next."""

from collections import ChainMap
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lensfind_core.evaluation.exhibits import Tally
from lensfind_core.lensfit.modelling import MODELLING
from lensfind_core.publish.coverage import SkyCoverage
from lensfind_core.publish.saturation import YieldCurve
from lensfind_core.publish.summary import CANDIDATE, funnel_of
from lensfind_core.review.analysing import wanted
from lensfind_core.review.columns import review_table
from lensfind_core.review.marks import UNSEEN
from lensfind_core.review.review import Review
from lensfind_core.tables.table import Table


class Action(StrEnum):
    """Something that the user can do next, by the words of its button."""

    DESCRIBE = "Check the data…"
    SCORE = "Score"
    SCREEN = "Screen out artifacts"
    GRADE = "Grade the best unseen"
    CANDIDATES = "Show the candidates"
    FIT = "Fit them now"
    FITTED = "Show the fitted"
    DEAL = "Deal to a team…"
    MERGE = "Merge reviews…"
    DISPUTED = "Show the disputed"
    KNOWN = "Mark known lenses…"
    PUBLISH = "Publish…"


class Step(NamedTuple):
    """One step of a search. The first of its ``actions`` is the next."""

    name: str
    headline: str
    detail: str
    done: bool
    actions: tuple[Action, ...] = ()
    optional: bool = False  # a search may end without it


@dataclass(frozen=True)
class Overview:
    """It reads no file, so a window can make one at any time. Use it before the review changes."""

    review: Review
    coverage: SkyCoverage | None = None  # for the known lenses

    @cached_property
    def funnel(self) -> Table:
        """``stage, objects, meaning``, as `lensfind_core.funnel` gives them."""
        table = review_table(self.review, attached=False)
        columns = ChainMap(self.coverage.columns if self.coverage else {}, table.columns)  # type: ignore[arg-type]
        return funnel_of(self.review, replace(table, columns=columns), CANDIDATE, None)

    @cached_property
    def counts(self) -> dict[str, int]:
        """The objects at each stage of the funnel."""
        columns = self.funnel.columns
        return dict(zip(columns["stage"].tolist(), columns["objects"].tolist(), strict=True))

    @cached_property
    def curve(self) -> YieldCurve:
        """The yield."""
        return YieldCurve.of(self.review)

    @property
    def tally(self) -> Tally:
        """The funnel, to be read."""
        meanings = self.funnel.columns["meaning"]
        rows = [
            [stage.capitalize(), f"{count:,}", meaning]
            for (stage, count), meaning in zip(self.counts.items(), meanings, strict=True)
        ]
        return Tally("Funnel", ["Stage", "Objects", ""], rows)

    @property
    def steps(self) -> list[Step]:
        """Data, ranking, grading, lens fits, team and paper."""
        makers = self._data, self._ranking, self._grading, self._fits, self._team, self._paper
        return [make() for make in makers]

    @cached_property
    def _share(self) -> list[str] | None:
        """The objects that were dealt to this grader, who is to see no score."""
        return self.review.members("")

    def _data(self) -> Step:
        review, counts = self.review, self.counts
        detail = f"{review.source.name}. Bands: {', '.join(review.cutouts.bands)}."
        if counts["unreadable"]:
            detail += f" {counts['unreadable']:,} cannot be read."
        growing = review.source.growing
        headline = counted(counts["objects"], "object") + " so far" * growing
        return Step("Data", headline, detail, not growing, (Action.DESCRIBE,))

    def _ranking(self) -> Step:
        review, counts = self.review, self.counts
        if self._share is not None and not counts["ranked"]:
            return Step("Ranking", "Hidden", "A dealt share is graded without scores.", True)
        left = np.isnan(review.scores) & (review.final_marks() == UNSEEN)
        for found in (one for one in review.findings.values() if one.analysis.ranks):
            left &= ~found.rows.tried
        done = bool(counts["ranked"]) and (bool(review.ranking) or not left.any())
        detail = "The finder puts the likeliest lenses first."
        if counts["ranked"]:
            detail = f"By: {review.ranking_title}."
            detail += f" {np.count_nonzero(left):,} unseen have no score." * bool(left.any())
        screened = review.findings.can_reject
        detail += f" Screening rejected {counts['rejected']:,}." * screened
        actions = (Action.SCORE,) * (not done) + (Action.SCREEN,) * (not screened)
        headline = f"{counts['ranked']:,} ranked" if counts["ranked"] else "Not ranked"
        return Step("Ranking", headline, detail, done, actions)

    def _grading(self) -> Step:
        review, counts = self.review, self.counts
        waiting = (review.final_marks() == UNSEEN) & ~review.rejected
        if self._share is not None:
            waiting = waiting[review.cutouts.places(self._share)]
        left = np.count_nonzero(waiting)
        if not left:
            detail = "Nothing is left to see."
        elif self._share is None and counts["ranked"]:
            detail = self.curve.verdict
        else:
            detail = f"Still to see: {left:,}."
        done = not left or (self._share is None and self.curve.is_flat)
        actions = (Action.GRADE,) * bool(left) + (Action.CANDIDATES,) * bool(counts["candidates"])
        headline = f"{counts['seen']:,} seen"
        return Step("Grading", headline, detail, done, actions[::-1] if done else actions)

    def _fits(self) -> Step:
        if self._share is not None:
            return Step(
                "Lens fits", "Hidden", "The team's review has the fits.", False, optional=True
            )
        places, found = wanted(self.review, MODELLING), self.review.findings.get(MODELLING.name)
        if places is None or not len(places):
            detail = f"Objects with {MODELLING.where} are fitted as you grade."
            return Step("Lens fits", "None yet", detail, False, optional=True)
        fitted = np.count_nonzero(found.rows.tried[places]) if found else 0
        radii = np.isfinite(found.values["einstein_radius_arcsec"][places]).sum() if found else 0
        done = bool(fitted == len(places))
        actions = (Action.FIT,) * (not done) + (Action.FITTED,) * bool(fitted)
        detail = f"Einstein radii in arcseconds: {radii:,}. In the grid, F shows a fit."
        headline = f"{fitted:,} of {len(places):,} fitted"
        return Step("Lens fits", headline, detail, done, actions, optional=True)

    def _team(self) -> Step:
        review = self.review
        if self._share is not None:
            detail = f"When it is graded, send {review.path.name} back."
            return Step("Team", "Your share", detail, False, optional=True)
        if not review.team:
            detail = "Graders often disagree. Deal the grid's selection to colleagues, and merge their reviews."
            actions: tuple[Action, ...] = Action.DEAL, Action.MERGE
            return Step("Team", "One grader", detail, False, actions, optional=True)
        columns = review_table(review, attached=False).columns
        lacking = int(np.sum(columns["lacking"]))
        unsettled = np.count_nonzero((columns["disputed"] == 1) & (columns["decided_by"] != "key"))
        detail = f"Votes to come: {lacking:,}. Disputes with no final grade: {unsettled:,}."
        actions = (Action.DISPUTED,) * bool(unsettled) + (Action.MERGE,)
        headline = counted(len(review.team.graders), "grader")
        return Step("Team", headline, detail, not (lacking or unsettled), actions)

    def _paper(self) -> Step:
        counts = self.counts
        detail = f"Candidates have the grade {CANDIDATE} or more."
        if "new" in counts:
            detail += f" New: {counts['new']:,}. Known: {counts['known']:,}."
        actions = (Action.PUBLISH,) + (Action.KNOWN,) * (not self.review.settings.known)
        return Step("Paper", counted(counts["candidates"], "candidate"), detail, False, actions)


def counted(count: int, noun: str) -> str:
    """Return a number with its noun, as "1 object" or "1,200 objects"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"
