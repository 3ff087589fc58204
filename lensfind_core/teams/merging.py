"""A team's verdict on each object, and how its graders differ."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np

from lensfind_core.cutouts.roster import Roster
from lensfind_core.errors import LensfindError
from lensfind_core.evaluation.exhibits import Gallery, Tally
from lensfind_core.review.poll import (
    DISPUTED_GAP,
    MAX_LISTED,
    TEXT_NOTES,
    Poll,
    Voter,
    joint_notes,
    note_column,
)
from lensfind_core.runtime.arrays import Floats
from lensfind_core.tables.table import Table, text_column
from lensfind_core.teams.votes import Votes

NO_GRADES = "None of the inputs has a grade yet; grade some pages first."


class Team(Poll):
    """A poll of objects that go by IDs: first any ``ids``, and then the others that have votes."""

    def __init__(
        self, votes: Sequence[Votes], ids: Sequence[str] = (), roster: Roster | None = None
    ) -> None:
        self._roster = roster
        if not any(one.ids for one in votes):
            raise LensfindError(NO_GRADES)
        places = {name: at for at, name in enumerate(ids)}
        voters = [
            Voter(
                one.grader,
                np.array([places.setdefault(n, len(places)) for n in one.ids], np.intp),
                one.grades,
                {
                    kind: {places.setdefault(n, len(places)): value for n, value in said.items()}
                    for kind, said in one.notes.items()
                },
            )
            for one in votes
            if one.ids or any(one.notes.values())
        ]
        self.ids = list(places)
        super().__init__(voters, len(places))

    def table(self) -> Table:
        """Return the `merged_table`."""
        positions = self._roster.positions_deg(self.ids) if self._roster else {}
        return merged_table(self, self.ids, positions)


def merged_table(poll: Poll, ids: Sequence[str], positions: Mapping[str, Floats]) -> Table:
    """Return ``id``, the poll's columns, and any positions and notes."""
    columns = {"id": text_column(ids)} | {name: make() for name, make in poll.columns().items()}
    joint = joint_notes([(one.name, one.notes) for one in poll.voters])
    notes = {
        kind: note_column(kind, said, np.arange(poll.count)) for kind, said in joint.items() if said
    }
    units = dict.fromkeys(positions, "deg")
    units |= {kind: kind.rpartition("_")[2] for kind in notes if kind not in TEXT_NOTES}
    return Table({**columns, **positions, **notes}, "the team", units)


def team_exhibits(poll: Poll) -> tuple[Tally, Tally, Gallery]:
    """Return the busiest graders' offsets, the agreement of each pair, and the disputed objects."""
    voters = poll.voters
    listed = sorted(sorted(range(len(voters)), key=lambda at: -len(voters[at].grades))[:MAX_LISTED])
    offsets = [
        [
            voters[at].name,
            f"{len(voters[at].grades):,}",
            "no overlap" if np.isnan(poll.offsets[at]) else f"{poll.offsets[at]:+.2f}",
        ]
        for at in listed
    ]
    grades, pairs = {at: poll.grades_of(at) for at in listed}, []
    for one, other in combinations(listed, 2):
        if (shared := ~np.isnan(grades[one] + grades[other])).any():
            a, b = grades[one][shared], grades[other][shared]
            names = f"{voters[one].name}, {voters[other].name}"
            pairs.append([names, f"{len(a):,}", f"{np.mean(a == b):.0%}", f"{kappa(a, b):.2f}"])
    return (
        Tally("Graders", ["Grader", "Objects", "Offset"], offsets),
        Tally("Agreement", ["Pair", "Shared", "Same grade", "Weighted kappa"], pairs),
        Gallery(f"Disputed: grades {DISPUTED_GAP} or more apart", poll.disputed),
    )


def kappa(one: Floats, other: Floats) -> float:
    """Return Cohen's kappa with quadratic weights: 1 for agreement, 0 for chance."""
    by_chance = one.var() + other.var() + (one.mean() - other.mean()) ** 2
    return float(1 - np.mean((one - other) ** 2) / by_chance) if by_chance else 1.0
