"""A merge: the union of the inputs' ballots, and of those that a team's review holds."""

import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lensfind_core.errors import LensfindError
from lensfind_core.identity.roster import Roster
from lensfind_core.review.ballots import Ballot, additions
from lensfind_core.review.counting import Conflict, Count, latest
from lensfind_core.review.inputs import ReviewContents
from lensfind_core.runtime.arrays import Indices
from lensfind_core.teams.submissions import Submission, table_ballots

NO_GRADES = "None of the inputs has a grade yet; grade some pages first."


class Union:
    """Objects are places in the ``roster``. Two grades that nothing puts in order are refused."""

    def __init__(
        self, inputs: Sequence[Submission], roster: Roster, held: Sequence[Ballot] = ()
    ) -> None:
        self.roster = roster
        self.places: dict[int, Indices] = {}  # of each input's objects, by its place in `inputs`
        given: list[Ballot] = []
        for at, review in enumerate(inputs):
            if isinstance(review, ReviewContents):
                places = self.places[at] = add_review(roster, review)
                given += [ballot.moved_to(places) for ballot in review.ballots]
        for at, table in enumerate(inputs):
            if not isinstance(table, ReviewContents):
                self.places[at] = roster.add_table(table)
                given += _newly_read(table_ballots(table, self.places[at]), [*held, *given])
        self.added = additions(held, given)
        self.count = Count([*held, *self.added])
        if conflict := next(self.count.conflicts(), None):
            raise refusal(conflict, roster)

    @property
    def notes(self) -> list[str]:
        """What the user should know of how objects and graders were matched."""
        return [*self.roster.notes, *self.count.remarks]

    def objects_as_given(self) -> Indices:
        """Return all objects, in the order in which the inputs first name them."""
        places = np.concatenate([np.empty(0, np.intp), *map(self.places.get, sorted(self.places))])
        places = places[np.sort(np.unique(places, return_index=True)[1])]
        return np.asarray(places[places >= 0])


def add_review(roster: Roster, review: ReviewContents) -> Indices:
    """Return the place in a roster of each of a review's objects."""
    places = roster.add_review(review.objects, review.name, review.data)
    roster.add_aliases([*review.former_ids], places[[*review.former_ids.values()]])
    return places


def refusal(conflict: Conflict, roster: Roster) -> LensfindError:
    """Return the error for two grades of one object, with the way out."""
    (one, grade), (other, rival) = sorted(
        zip(conflict.ballots, conflict.grades, strict=True), key=lambda pair: pair[0].file
    )
    name = repr(roster.objects.ids[conflict.object])
    grades = f"{grade:g} in {one.file} and {rival:g} in {other.file}"
    agree = "open one of them, give it the other's grade there, and merge that again"
    if one is other:
        by = f" by {one.grader}" * (one.named_by == "name")
        text = f"{one.file} gives {name} two grades{by}; keep one, or tell them apart in a grader column."
    elif one.kind == "final":
        text = f"{name} has the final grade {grades}; {agree}."
    elif one.origin == other.origin:
        text = (
            f"{one.grader} gave {name} the grade {grades}, which are copies of one review; {agree}. "
            "If two people graded, export one copy to a table, and put the second name in its "
            "grader column."
        )
    else:
        text = (
            f"{one.grader} gave {name} the grade {grades}; leave out the older file or, if it is "
            "merged already, correct it where it is and merge it again. If two people graded, "
            "give each a name in the table's grader column."
        )
    return LensfindError(text)


def _newly_read(ballots: list[Ballot], known: Sequence[Ballot]) -> list[Ballot]:
    """Return a table's ballots as its latest reading; or none, if that was the same."""

    def content(some: Sequence[Ballot]) -> list[object]:
        said = ((one, field, rows) for one in some for field, rows in one.statements.items())
        return [(one.grader, one.checksum, field, rows.tolist()) for one, field, rows in said]

    versions = [one for one in known if one.kind == "table" and one.origin == ballots[0].origin]
    if versions and content(latest(versions)) == content(ballots):
        return []
    now = max([time.time(), *(one.time + 1e-3 for one in versions)])
    return [replace(one, time=now) for one in ballots]
