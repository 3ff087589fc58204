"""A team's verdict on each object, and how its graders differ."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from lensfind_core.cutouts.roster import Roster
from lensfind_core.errors import LensfindError
from lensfind_core.evaluation.exhibits import Gallery, Tally
from lensfind_core.runtime.arrays import Floats, Indices
from lensfind_core.tables.table import Table, text_column
from lensfind_core.teams.votes import Votes

DISPUTED_GAP = 2  # between an object's highest and lowest grade
MAX_LISTED = 30  # the busiest graders, who get a column and are compared in pairs


class Team:
    """All the votes, one to a row. An object that a grader did not see has no row of theirs."""

    def __init__(
        self, votes: Sequence[Votes], ids: Sequence[str] = (), roster: Roster | None = None
    ) -> None:
        self._roster = roster
        self.votes = [one for one in votes if one.ids]
        if not self.votes:
            raise LensfindError("None of the inputs has a grade yet; grade some pages first.")
        places = {name: at for at, name in enumerate(ids)}
        self._places = [
            np.array([places.setdefault(n, len(places)) for n in one.ids], np.intp)
            for one in self.votes
        ]
        self.ids = list(places)
        self.objects = np.concatenate(self._places)
        self.graders = np.repeat(np.arange(len(self.votes)), [len(one.ids) for one in self.votes])
        self.grades = np.concatenate([one.grades for one in self.votes])
        self.counts = np.bincount(self.objects, minlength=len(self.ids))
        self.means = self._mean(self.grades)
        self.offsets = self._offsets()

    @property
    def scatter(self) -> Floats:
        """The sample standard deviation of each object's grades; NaN with fewer than two."""
        spread = np.bincount(
            self.objects, (self.grades - self.means[self.objects]) ** 2, len(self.ids)
        )
        return np.sqrt(spread / np.where(self.counts > 1, self.counts - 1, np.nan))

    def disputed(self) -> Indices:
        """Return the objects whose grades lie far apart, the most scattered first."""
        high, low = np.zeros(len(self.ids)), np.full(len(self.ids), 4.0)
        np.maximum.at(high, self.objects, self.grades)
        np.minimum.at(low, self.objects, self.grades)
        rows = np.flatnonzero(high - low >= DISPUTED_GAP)
        return rows[np.argsort(-self.scatter[rows], kind="stable")]

    def table(self) -> Table:
        """Return ``id, mean_grade, scatter, graders, corrected_mean, disputed``, the grades, and any positions."""
        columns = {
            "id": text_column(self.ids),
            "mean_grade": self.means,
            "scatter": self.scatter,
            "graders": self.counts,
            "corrected_mean": self._mean(
                self.grades - np.nan_to_num(self.offsets)[self.graders]
            ).round(4),
            "disputed": np.isin(np.arange(len(self.ids)), self.disputed()).astype(np.int64),
        }
        for at in self._listed() if len(self.votes) <= MAX_LISTED else ():
            columns[f"grade_{self.votes[at].grader}"] = self.grades_of(at)
        positions = self._roster.positions_deg(self.ids) if self._roster else {}
        return Table(columns | positions, "the team", dict.fromkeys(positions, "deg"))

    def grades_of(self, grader: int) -> Floats:
        """Return one grader's grade for each object, NaN where unseen."""
        grades = np.full(len(self.ids), np.nan)
        grades[self._places[grader]] = self.votes[grader].grades
        return grades

    def exhibits(self) -> tuple[Tally, Tally, Gallery]:
        """Return the graders' offsets, the agreement of each pair, and the disputed objects."""
        listed, names = self._listed(), [one.grader for one in self.votes]
        offsets = [
            [
                names[at],
                f"{len(self.votes[at].ids):,}",
                "no overlap" if np.isnan(self.offsets[at]) else f"{self.offsets[at]:+.2f}",
            ]
            for at in listed
        ]
        grades, pairs = {at: self.grades_of(at) for at in listed}, []
        for one, other in combinations(listed, 2):
            if (shared := ~np.isnan(grades[one] + grades[other])).any():
                a, b = grades[one][shared], grades[other][shared]
                pairs.append(
                    [
                        f"{names[one]}, {names[other]}",
                        f"{len(a):,}",
                        f"{np.mean(a == b):.0%}",
                        f"{kappa(a, b):.2f}",
                    ]
                )
        return (
            Tally("Graders", ["Grader", "Objects", "Offset"], offsets),
            Tally("Agreement", ["Pair", "Shared", "Same grade", "Weighted kappa"], pairs),
            Gallery(f"Disputed: grades {DISPUTED_GAP} or more apart", self.disputed()),
        )

    def _listed(self) -> list[int]:
        return sorted(
            sorted(range(len(self.votes)), key=lambda at: -len(self.votes[at].ids))[:MAX_LISTED]
        )

    def _mean(self, values: Floats) -> Floats:
        return np.bincount(self.objects, values, len(self.ids)) / np.where(
            self.counts, self.counts, np.nan
        )

    def _offsets(self) -> Floats:
        """Fit grade = object + offset by least squares on the shared objects; offsets average 0."""
        shared = self.counts[self.objects] > 1
        overlap, offsets = np.bincount(self.graders, shared), np.zeros(len(self.votes))
        for _ in range(200):
            left = self.grades - self._mean(self.grades - offsets[self.graders])[self.objects]
            offsets, before = (
                np.bincount(self.graders, left * shared) / np.maximum(overlap, 1),
                offsets,
            )
            if np.abs(offsets - before).max() < 1e-5:
                break
        return np.where(
            overlap, offsets - (offsets[overlap > 0].mean() if overlap.any() else 0), np.nan
        )


def kappa(one: Floats, other: Floats) -> float:
    """Return Cohen's kappa with quadratic weights: 1 for agreement, 0 for chance."""
    by_chance = one.var() + other.var() + (one.mean() - other.mean()) ** 2
    return float(1 - np.mean((one - other) ** 2) / by_chance) if by_chance else 1.0
