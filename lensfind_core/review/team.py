"""The votes in a team's review, and the grade that follows from them. Objects are its keys."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from hashlib import sha256
from itertools import pairwise
from typing import Any

import numpy as np

from lensfind_core.errors import LensfindError
from lensfind_core.review.ballots import GRADE, stored_ballots
from lensfind_core.review.counting import Count, Grader, GraderBallots, standing
from lensfind_core.review.file import ReviewFile, default_grader
from lensfind_core.review.marks import UNSEEN, Marks
from lensfind_core.review.own_ballots import own_ballots
from lensfind_core.review.poll import Poll, Voter
from lensfind_core.runtime.arrays import AnyArray, Floats, Indices
from lensfind_core.tables.table import LazyColumns, Table

THRESHOLDS = (0.5, 1.5, 2.5, 3.5)  # the lowest mean for each of the grades 1 to 4
USUAL_OVERLAP = 6  # about so many independent graders are needed (Rojas et al. 2023)


class TeamVotes:
    """All that merges have put into a review. Its own events are the final grades."""

    def __init__(self, file: ReviewFile, counted: Count | None = None) -> None:
        """``counted`` is the count of its ballots, if that is at hand."""
        self._file, self._counted = file, counted
        self.thresholds: Sequence[float] = file.get("thresholds", THRESHOLDS)
        self.count: int = file.get("merged objects")  # later keys are of objects with no vote

    @classmethod
    def of(cls, file: ReviewFile) -> "TeamVotes | None":
        """Return the votes of a review, if it is a team's."""
        return cls(file) if file.get("merges") else None

    @property
    def graders(self) -> list[Grader]:
        """Everybody who has sent a file."""
        return self._count.graders

    @property
    def inputs(self) -> list[GraderBallots]:
        """What each grader has said in each review or table."""
        return [one for grader in self.graders for one in grader.inputs]

    @cached_property
    def deals(self) -> list[dict[str, Any]]:
        """The ``time, overlap, hands, selection`` and ``objects`` of each deal behind the votes."""
        return list(self._file.get("deals", []))

    @cached_property
    def lacking(self) -> Indices:
        """How many votes each object is short of its deal's overlap; with no deal, of the fullest."""
        counts = self.poll().counts
        recorded = {deal["time"] for deal in self.deals}
        hands = [key for one in self.inputs if one.first.dealt not in recorded for key in one.hand]
        wanted = np.bincount(np.array(hands, np.intp), minlength=self.count)
        for deal in self.deals:
            wanted[deal["objects"]] = np.maximum(wanted[deal["objects"]], deal["overlap"])
        if not wanted.any():
            wanted = (counts > 0) * min(counts.max(initial=0), USUAL_OVERLAP)
        return np.asarray(np.maximum(wanted - counts, 0))

    def poll(self, *, names: bool = True) -> Poll:
        """Return the votes; without ``names``, the graders are numbered."""
        return self._poll if names else self._nameless

    def table(self, keys: Indices, *, names: bool = True) -> Table:
        """Return the columns of the merge for some objects. Each is made when it is first used."""
        rows, columns = self.rows(keys), self.poll(names=names).columns()
        summaries = {name: make for name, make in columns.items() if not name.startswith("grade_")}
        makers = summaries | {"lacking": lambda: self.lacking} | columns
        return Table(LazyColumns({n: partial(_at, make, rows) for n, make in makers.items()}))

    def poll_of(self, keys: Indices, *, names: bool = True) -> Poll:
        """Return the votes on some objects, which are numbered by their places among ``keys``."""
        return self.poll(names=names).of_objects(self.rows(keys))

    def rows(self, keys: Indices) -> Indices:
        """Return the row of the poll for each key, or -1."""
        return np.where(keys < self.count, keys, -1)

    def marks(self, keys: Indices) -> Marks:
        """Return the grade that follows from each object's mean, or `UNSEEN`."""
        return marks_of_means(np.append(self._poll.means, np.nan)[self.rows(keys)], self.thresholds)

    def said_of(self, key: int, *, names: bool = True) -> list[tuple[Voter, float | None]]:
        """Return those who voted on an object or noted something, each with their grade."""
        poll = self.poll(names=names)
        grades = poll.votes_on(key)
        voters = {*grades, *(at for at, noted in poll.noted.items() if key in noted)}
        return [(poll.voters[at], grades.get(at)) for at in sorted(voters)]

    def admit(self, grader: str | None) -> str:
        """Record who gives the final grades from now on, within `writing`, and return their name.

        By default that is whoever did so last under this login.
        """
        sittings, login = self._file.get("sittings", []), default_grader()
        name = grader or next((one[1] for one in sittings[::-1] if one[2] == login), login)
        if not sittings or sittings[-1][1:] != [name, login]:
            (events,) = self._file.db.execute("SELECT ifnull(max(rowid), 0) FROM events").fetchone()
            self._file.set("sittings", [*sittings, [events, name, login]])
        return str(name)

    def final_graders(self) -> dict[int, str]:
        """Return who gave each final grade."""
        ballots = [*stored_ballots(self._file.db), *own_ballots(self._file)]
        final = standing([one for one in ballots if one.kind == "final"], GRADE).given()
        final = final.take(np.argsort(final.rows["time_us"]))
        names = (final.ballots[source].grader for source in final.sources)
        return dict(zip(final.rows["object"].tolist(), names, strict=True))

    @cached_property
    def _count(self) -> Count:
        return self._counted or Count(stored_ballots(self._file.db))

    @cached_property
    def _poll(self) -> Poll:
        scale_arcsec = self._file.get("source")["pixel_scale_arcsec"]
        return Poll(self._count.voters(scale_arcsec), self.count)

    @cached_property
    def _nameless(self) -> Poll:
        # In an order that says nothing of who sent what when, or of the alphabet.
        uid = self._file.get("uid", "")
        voters = sorted(self._poll.voters, key=lambda v: sha256((uid + v.name).encode()).digest())
        return Poll([one._replace(name=str(at)) for at, one in enumerate(voters, 1)], self.count)


def marks_of_means(means: Floats, thresholds: Sequence[float]) -> Marks:
    """Return the grade that each mean of votes reaches, or `UNSEEN` for NaN."""
    grades = np.searchsorted(thresholds, means + 1e-9, "right")
    return np.where(np.isnan(means), UNSEEN, grades).astype(np.int8)


def checked_thresholds(given: str | Sequence[float]) -> list[float]:
    """Return thresholds as a user gives them."""
    try:
        values = [*map(float, given.replace(",", " ").split() if isinstance(given, str) else given)]
    except ValueError:
        values = []
    if len(values) != 4 or not all(low <= high for low, high in pairwise([0, *values, 4])):
        raise LensfindError(
            "`thresholds` are the lowest mean for each of the grades 1 to 4; give four rising "
            "numbers up to 4, as 0.5,1.5,2.5,3.5."
        )
    return values


def _at(make: Callable[[], AnyArray], rows: Indices) -> AnyArray:
    cells = make()
    return np.append(cells, np.nan if cells.dtype.kind == "f" else 0).take(rows)
