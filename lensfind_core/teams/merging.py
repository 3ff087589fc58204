"""A team's verdict on each object, and how its graders differ."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from lensfind_core.errors import LensfindError
from lensfind_core.evaluation.exhibits import Gallery, Tally
from lensfind_core.identity.objects import Objects
from lensfind_core.identity.roster import Roster
from lensfind_core.review.inputs import ReviewContents, ReviewReader
from lensfind_core.review.notes import RADIUS_UNITS, joint_notes, note_cells, note_column
from lensfind_core.review.poll import DISPUTED_GAP, MAX_LISTED, Poll
from lensfind_core.runtime.arrays import Floats
from lensfind_core.runtime.batches import Work, notes
from lensfind_core.tables.reading import TableLike
from lensfind_core.tables.table import Table
from lensfind_core.teams.submissions import read_submissions
from lensfind_core.teams.union import NO_GRADES, Union
from lensfind_core.teams.votes import VoteOptions


def merge_to_table(paths: Sequence[TableLike], options: VoteOptions) -> Work[tuple[Poll, Table]]:
    """Return the votes in some files, and their `merged_table`, on the objects that anybody saw."""
    inputs = yield from read_submissions(paths, ReviewReader(), options)
    union = Union(inputs, roster := Roster())
    sources = (one.source for one in inputs if isinstance(one, ReviewContents) and one.source)
    scale_arcsec = next(filter(None, (source.pixel_scale_arcsec for source in sources)), None)
    poll = Poll(union.count.voters(scale_arcsec), len(roster.objects))
    if not poll.counts.any():
        raise LensfindError(NO_GRADES)
    yield from notes(union.notes)
    seen = poll.counts > 0
    seen[list(set().union(*poll.noted.values()))] = True
    objects = union.objects_as_given()
    poll = poll.of_objects(objects := objects[seen[objects]])
    return poll, merged_table(poll, roster.objects.take(objects), scale_arcsec)


def merged_table(poll: Poll, objects: Objects, stated_scale_arcsec: float | None) -> Table:
    """Return ``id``, the poll's columns, and any positions and notes."""
    columns = {"id": objects.ids} | {name: make() for name, make in poll.columns().items()}
    if np.isfinite(objects.positions_deg).any():
        columns["ra"], columns["dec"] = objects.positions_deg.T
    joint = joint_notes([(one.name, one.notes) for one in poll.voters], stated_scale_arcsec)
    for name, cells in note_cells(joint, stated_scale_arcsec).items():
        if cells:
            columns[name] = note_column(name, cells, np.arange(poll.count))
    units = {"ra": "deg", "dec": "deg", **RADIUS_UNITS}
    return Table(columns, "the team", {name: units[name] for name in columns if name in units})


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
