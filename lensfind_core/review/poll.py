"""What several graders' votes and notes come to, for each object."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from lensfind_core.review.notes import Notes
from lensfind_core.runtime.arrays import AnyArray, Floats, Indices
from lensfind_core.tables.table import distinct

DISPUTED_GAP = 2  # between an object's highest and lowest grade
MAX_LISTED = 30  # the most graders who each get a column


class Voter(NamedTuple):
    """One grader's grade for each object that they saw, and their notes. Objects are numbers."""

    name: str
    objects: Indices
    grades: Floats
    notes: Notes


class Poll:
    """All the votes on ``count`` objects. One that a grader did not see has no vote of theirs."""

    def __init__(self, voters: Sequence[Voter], count: int) -> None:
        self.voters, self.count = voters, count
        self.objects = np.concatenate([np.empty(0, np.intp), *(one.objects for one in voters)])
        self.grades = np.concatenate([np.empty(0), *(one.grades for one in voters)])
        self.counts = np.bincount(self.objects, minlength=count)
        self.means = self._mean(self.grades)

    @cached_property
    def graders(self) -> Indices:
        """The voter behind each vote."""
        return np.repeat(np.arange(len(self.voters)), [len(one.objects) for one in self.voters])

    @cached_property
    def scatter(self) -> Floats:
        """The sample standard deviation of each object's grades; NaN with fewer than two."""
        squares = np.bincount(
            self.objects, (self.grades - self.means[self.objects]) ** 2, self.count
        )
        return np.sqrt(squares / np.where(self.counts > 1, self.counts - 1, np.nan))

    @cached_property
    def disputed(self) -> Indices:
        """The objects whose grades lie far apart, the most scattered first."""
        high, low = np.zeros(self.count), np.full(self.count, 4.0)
        np.maximum.at(high, self.objects, self.grades)
        np.minimum.at(low, self.objects, self.grades)
        rows = np.flatnonzero(high - low >= DISPUTED_GAP)
        return rows[np.argsort(-self.scatter[rows], kind="stable")]

    @cached_property
    def offsets(self) -> Floats:
        """Each voter's, from grade = object + offset by least squares on shared objects; mean 0."""
        shared, voters = self.counts[self.objects] > 1, len(self.voters)
        overlap, offsets = np.bincount(self.graders, shared, voters), np.zeros(voters)
        for _ in range(200):
            left = self.grades - self._mean(self.grades - offsets[self.graders])[self.objects]
            before = offsets
            offsets = np.bincount(self.graders, left * shared, voters) / np.maximum(overlap, 1)
            if np.abs(offsets - before).max(initial=0) < 1e-5:
                break
        middle = offsets[overlap > 0].mean() if overlap.any() else 0
        return np.where(overlap, offsets - middle, np.nan)

    @cached_property
    def noted(self) -> dict[int, set[int]]:
        """The objects of each voter who has any notes."""
        objects = (set().union(*one.notes.values()) for one in self.voters)
        return {at: some for at, some in enumerate(objects) if some}

    def of_objects(self, objects: Indices) -> "Poll":
        """Return the votes and notes on some objects, numbered by their places there; -1 has none."""
        places = np.full(self.count, -1)
        places[objects[objects >= 0]] = np.flatnonzero(objects >= 0)
        voters = []
        for name, voted, grades, notes in self.voters:
            kept = places[voted] >= 0
            notes = {
                field: {int(places[at]): note for at, note in own.items() if places[at] >= 0}
                for field, own in notes.items()
            }
            voters.append(Voter(name, places[voted[kept]], grades[kept], notes))
        return Poll(voters, len(objects))

    def grades_of(self, voter: int) -> Floats:
        """Return one voter's grade for each object, NaN where unseen."""
        grades = np.full(self.count, np.nan)
        grades[self.voters[voter].objects] = self.voters[voter].grades
        return grades

    def votes_on(self, at: int) -> dict[int, float]:
        """Return each voter's grade for one object."""
        order, starts = self._by_object
        votes = order[starts[at] : starts[at + 1]] if 0 <= at < self.count else order[:0]
        return dict(zip(self.graders[votes].tolist(), self.grades[votes].tolist(), strict=True))

    def columns(self) -> dict[str, Callable[[], AnyArray]]:
        """Return what makes the summaries, and each voter's grades unless there are too many."""
        makers: dict[str, Callable[[], AnyArray]] = {
            "mean_grade": lambda: self.means,
            "scatter": lambda: self.scatter,
            "graders": lambda: self.counts,
            "corrected_mean": lambda: self._mean(
                self.grades - np.nan_to_num(self.offsets)[self.graders]
            ).round(4),
            "disputed": lambda: np.bincount(self.disputed, minlength=self.count),
        }
        names = grade_columns([one.name for one in self.voters])
        for at, name in enumerate(names) if len(names) <= MAX_LISTED else ():
            makers[name] = partial(self.grades_of, at)
        return makers

    @cached_property
    def _by_object(self) -> tuple[Indices, Indices]:
        return np.argsort(self.objects, kind="stable"), np.append(0, np.cumsum(self.counts))

    def _mean(self, values: Floats) -> Floats:
        sums = np.bincount(self.objects, values, self.count)
        return sums / np.where(self.counts, self.counts, np.nan)


def grade_columns(names: Sequence[str]) -> list[str]:
    """Return the columns for the grades of some graders or passes. None has a space."""
    return distinct(["grade_" + re.sub(r"\s+", "_", name) for name in names])
