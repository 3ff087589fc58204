"""Gathering every ranking of a review's objects: eyes, finders and other people's files."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from lensfind_core.analysis.store import ResultFile
from lensfind_core.cutouts.collection import Cutouts
from lensfind_core.errors import LensfindError
from lensfind_core.evaluation.comparison import Comparison
from lensfind_core.evaluation.rankings import Ranking, Truth, rankings_in
from lensfind_core.finder.ranking import SCORING
from lensfind_core.identity.roster import Roster
from lensfind_core.review import marks
from lensfind_core.review.inputs import ReviewContents, ReviewReader
from lensfind_core.review.poll import Poll
from lensfind_core.review.review import Review
from lensfind_core.runtime.batches import Work
from lensfind_core.sources.source import Source
from lensfind_core.tables.reading import read_table
from lensfind_core.tables.table import distinct
from lensfind_core.teams.radii import with_estimated_radii
from lensfind_core.teams.submissions import Submission, read_submissions
from lensfind_core.teams.union import Union
from lensfind_core.teams.votes import VoteOptions, holds_votes

EYE, TEAM, MAX_GRADERS = "Eye", "Team", 12


@dataclass
class ReviewRankings:
    """The rankings of a review. `of` copies what it needs, so that another thread can go on."""

    source: Source
    cutouts: Cutouts
    path: Path
    scores_path: Path
    other_models: dict[str, str]
    files: Sequence[str]
    rankings: list[Ranking]
    team: Poll | None = None
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, review: Review) -> "ReviewRankings":
        """Return the review's own grades and scores."""
        settings = review.settings
        scoring = review.findings.get(SCORING.name)
        in_use = [scoring.run.stored_key] if scoring else []
        latest = {_model_of(key): key for key in [*settings.finders, *in_use]}.values()
        names = {
            key: title[:1].upper() + title[1:]
            for key, title in settings.finders.items()
            if key in latest
        }
        own = [
            Ranking.of_grades(TEAM if review.team else EYE, marks.grades(review.final_marks())),
            Ranking(
                names.pop(scoring.run.stored_key, "Finder")
                if scoring and not review.ranking
                else review.ranking_title,
                review.scores.copy(),
                review.trained_on.copy(),
            ),
        ]
        found = cls(
            review.source,
            review.cutouts,
            review.path,
            review.findings.path,
            names,
            settings.rankings,
            own,
        )
        if review.team:
            found.team = review.team.poll_of(review.record_keys(), names=settings.show_names)
        return found

    @property
    def ids(self) -> Sequence[str]:
        """The objects that the rankings follow."""
        return self.cutouts.ids

    def read_others(self) -> Work[None]:
        """Add the earlier finders, and the files. One that cannot be read becomes a note."""
        for key, name in self.other_models.items() if self.scores_path.exists() else ():
            with ResultFile(self.scores_path, self.ids) as file:
                known = file.read(key, SCORING.row_type)
            self.rankings.append(Ranking(name, known["score"].copy(), known["trained_on"].copy()))
        graded = []
        for path in map(Path, self.files):
            try:
                if holds_votes(path):
                    graded.append(path)
                else:
                    self.rankings += rankings_in(read_table(path), self.ids, path.stem)
            except LensfindError as error:
                self.notes.append(str(error))
        if self.team:  # a team's review, which takes more votes by a merge
            self._add_voters(self.team)
            self.notes += [f"Merge {path.name} into this review to see it." for path in graded]
        elif graded:
            yield from self._add_team(graded)
        kept = _without_repeats([ranking for ranking in self.rankings if ranking.count])
        self.rankings = [
            replace(r, name=n) for r, n in zip(kept, distinct([r.name for r in kept]), strict=True)
        ]

    def reference(self, truth: Truth | None) -> Truth | None:
        """Return the truth; with none, take the first grader out of the rankings to stand in."""
        grader = next((ranking for ranking in self.rankings if ranking.is_grade), None)
        if truth is not None or grader is None:
            return truth
        self.rankings = [r for r in self.rankings if r is not grader and r.name != "Consensus"]
        named = replace(grader, name="this review") if grader.name in (EYE, TEAM) else grader
        return Truth.from_grades(self.ids, named)

    def with_radii(self, truth: Truth | None) -> Work[Truth | None]:
        """Return the truth with a radius for every lens. Estimates are kept with the scores."""
        if truth is None:
            return None
        keep_in = self.scores_path if os.access(self.scores_path, os.W_OK) else None
        return (yield from with_estimated_radii(truth, self.source, self.cutouts, keep_in))

    def _add_team(self, paths: list[Path]) -> Work[None]:
        reader, own = ReviewReader(self.cutouts), ReviewContents.at(self.path)
        inputs: list[Submission] = [own]
        for path in paths:
            try:
                inputs += yield from read_submissions([path], reader, VoteOptions())
            except LensfindError as error:
                self.notes.append(str(error))
        try:
            union = Union(inputs, Roster(self.ids))
        except LensfindError:  # one bad file must not sink the rest
            union = self._union_of_what_fits(inputs)
        self.notes += union.notes
        poll, graded = Poll(union.count.voters(), len(union.roster.objects)), len(own.graded())
        if len(poll.grades) > graded:
            self.team, uid = poll, own.ballots[0].origin
            ours = (g for g in union.count.graders if any(b.origin == uid for b in g.ballots))
            # The review's own grades are there already.
            self._add_voters(poll, but=[g.name for g in ours if len(g.votes().rows) == graded])

    def _add_voters(self, poll: Poll, but: Sequence[str] = ()) -> None:
        count = len(self.ids)
        self.rankings += [
            Ranking.of_grades(one.name, poll.grades_of(at)[:count])
            for at, one in enumerate(poll.voters[:MAX_GRADERS])
            if one.name not in but
        ]
        if len(poll.voters) > 1:
            self.rankings.append(Ranking.of_grades("Consensus", poll.means[:count]))

    def _union_of_what_fits(self, inputs: list[Submission]) -> Union:
        fitting, union = inputs[:1], Union(inputs[:1], Roster(self.ids))
        for one in inputs[1:]:
            try:
                union = Union([*fitting, one], Roster(self.ids))
                fitting.append(one)
            except LensfindError as error:
                self.notes.append(str(error))
        return union


def _model_of(key: str) -> tuple[str, bool]:
    """Return what the keys of one model's scores share, however the data was read."""
    name = key if key.startswith("function ") else re.split("[ +]", key)[0]
    return name, key.endswith(" learnt")


def _without_repeats(rankings: Sequence[Ranking]) -> list[Ranking]:
    """Leave out scores that an earlier ranking has too, as a model's own table does."""
    kept: list[Ranking] = []
    for new in rankings:
        same = (np.allclose(new.values, old.values, 1e-4, 1e-6, equal_nan=True) for old in kept)
        if new.is_grade or not any(same):
            kept.append(new)
    return kept


def usable_together(truth: Truth, rankings: Sequence[Ranking]) -> list[Ranking]:
    """Return the first rankings that still leave lenses and non-lenses to judge them all on."""
    kept: list[Ranking] = []
    for ranking in rankings:
        with suppress(LensfindError):
            Comparison(truth, [*kept, ranking])
            kept.append(ranking)
    return kept
