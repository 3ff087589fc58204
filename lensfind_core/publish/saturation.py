"""Whether grading further down the ranking still finds candidates."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from lensfind_core.evaluation.exhibits import Plot, Series, thinned
from lensfind_core.finder.ranking import SCORING
from lensfind_core.publish.summary import CANDIDATE
from lensfind_core.review.marks import PASSED, UNSEEN
from lensfind_core.review.review import Review
from lensfind_core.runtime.arrays import Flags, Indices

FEWEST_OBJECTS, FEWEST_CANDIDATES = 200, 5  # for any verdict
LATE_SHARE = 0.05  # of the candidates, at most, in the second half of a curve that is flat


@dataclass(frozen=True)
class YieldCurve:
    """The objects that rank above every unseen one, best first, and which are candidates.

    Objects seen further down are left out. They are rarely candidates, so they would make the curve
    look flat while better ones wait.
    """

    places: Indices
    is_candidate: Flags

    @classmethod
    def of(cls, review: Review, min_grade: int = CANDIDATE) -> Self:
        """Return the curve of a review. It is empty if nothing has a score."""
        marks, scores = review.final_marks(), review.scores
        ranked = np.isfinite(scores) & ~review.rejected
        best_unseen = scores[ranked & (marks == UNSEEN)].max(initial=-np.inf)
        places = np.flatnonzero(ranked & (marks >= PASSED) & (scores > best_unseen))
        keys = -scores[places]
        scoring = review.findings.get(SCORING.name)
        if scoring and scoring.run.learnt and not review.ranking:
            # Such scores put the candidates first by design, so go by the order of grading.
            keys = review.record_keys()[places].astype(np.float64)
        places = places[np.argsort(keys, kind="stable")]
        return cls(places, marks[places] >= min_grade)

    @property
    def candidates(self) -> int:
        """How many there are."""
        return int(np.count_nonzero(self.is_candidate))

    @property
    def late_candidates(self) -> int:
        """How many are in the second half."""
        return int(np.count_nonzero(self.is_candidate[len(self.places) // 2 :]))

    @property
    def long_enough(self) -> bool:
        """Whether there are enough objects and candidates to judge by."""
        return len(self.places) >= FEWEST_OBJECTS and self.candidates >= FEWEST_CANDIDATES

    @property
    def is_flat(self) -> bool:
        """Whether doubling the effort added almost no candidates.

        With a ranking that is no better than chance, that happens at most once in 32 searches.
        """
        return self.long_enough and self.late_candidates <= LATE_SHARE * self.candidates

    @property
    def verdict(self) -> str:
        """Whether grading can stop, and why."""
        if not self.long_enough:
            return (
                f"Too early to tell when to stop: that takes the best {FEWEST_OBJECTS} objects "
                f"and {FEWEST_CANDIDATES} candidates."
            )
        count = len(self.places)
        gain = (
            f"the last {count - count // 2:,} of the best {count:,} gave "
            f"{self.late_candidates:,} of their {self.candidates:,} candidates"
        )
        if self.is_flat:
            return f"The yield has flattened, and grading can stop: {gain}."
        return f"The yield is still rising: {gain}."

    def plot(self) -> Plot:
        """Return the candidates found against the objects seen."""
        at = thinned(len(self.places) + 1)
        found = np.append(0, np.cumsum(self.is_candidate))

        def behind(first: int, last: int) -> Indices:
            return self.places[at[max(first - 1, 0)] : at[last]]

        series = [Series("", at, found[at], objects=behind)] if len(self.places) else []
        note = "The yield appears here as you grade from the top of the ranking."
        return Plot("Yield", "objects seen, best first", "candidates", series, note=note)
