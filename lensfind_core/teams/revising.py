"""Whose votes the inputs of a merge are, among the graders that a team's review has already."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import count

import numpy as np

from lensfind_core.errors import LensfindError
from lensfind_core.review.ballots import Ballot, voters_in
from lensfind_core.teams.pooling import Grader, same_grader


def revised(
    stored: Sequence[Ballot], graders: Sequence[Grader], merge: int
) -> tuple[list[Ballot], list[str]]:
    """Return the ballots that a merge leaves for its inputs, and notes on the votes that it changes."""
    before: dict[str, dict[str, Ballot]] = defaultdict(dict)  # by grader and origin
    for ballot in stored:
        before[ballot.grader][ballot.origin] = ballot
    names = _names(before, graders)
    after = {name: dict(own) for name, own in before.items()}
    tables = {one.origin for grader in graders for one in grader.ballots if not one.of_review}
    for own in after.values():  # a corrected table may no longer have a grader at all
        for origin in tables & own.keys():
            empty = {
                part: getattr(own[origin], part)[:0] for part in ("objects", "grades", "since")
            }
            own[origin] = replace(own[origin], notes={}, **empty)
    for grader, name in zip(graders, names, strict=True):
        own = after.setdefault(name, {})
        for ballot in sorted(grader.ballots, key=lambda one: one.time):
            old = (own if ballot.of_review else before.get(name, {})).get(ballot.origin)
            own[ballot.origin] = replace(ballot, grader=name).after(old, merge)
    changed = {
        name: [one for origin, one in own.items() if one is not before.get(name, {}).get(origin)]
        for name, own in after.items()
    }
    remarks = []
    for name in (name for name in before if changed[name]):
        other, gone = _changes([*before[name].values()], [*after[name].values()])
        if other or gone:
            remarks.append(f"Of {name}'s votes, {other:,} have changed and {gone:,} are withdrawn.")
    return [ballot for own in changed.values() for ballot in own], remarks


def _names(before: dict[str, dict[str, Ballot]], graders: Sequence[Grader]) -> list[str]:
    """Return the name in the team's review of each grader."""
    namesakes: dict[str, list[str]] = defaultdict(list)
    for name in before:
        namesakes[same_grader(name.partition("#")[0] or name)].append(name)
    names: dict[int, str] = {}
    taken: set[str] = set()
    for fits in (_same_origin, _same_person):
        for at, grader in enumerate(graders):
            alike = namesakes[same_grader(grader.name.partition("#")[0] or grader.name)]
            free = (name for name in alike if at not in names and name not in taken)
            if found := next((name for name in free if fits(grader, before[name])), None):
                names[at] = found
                taken.add(found)
    taken |= before.keys()
    for at, grader in enumerate(graders):
        if at not in names:
            numbered = (grader.name if n == 1 else f"{grader.name}#{n}" for n in count(1))
            names[at] = next(name for name in numbered if name not in taken)
            taken.add(names[at])
    return [names[at] for at in range(len(graders))]


def _same_origin(grader: Grader, known: dict[str, Ballot]) -> bool:
    return any(ballot.origin in known for ballot in grader.ballots)


def _same_person(grader: Grader, known: dict[str, Ballot]) -> bool:
    """Tell whether new files are by a grader of their name, as one merge of them all would."""
    old = list(known.values())
    if grader.reviews and not (grader.dealt or any(one.dealt for one in old)):
        return not any(one.of_review and one.grader in grader.reviews.values() for one in old)
    if grader.named:
        return True
    new = [ballot.after(None, np.iinfo(np.int32).max) for ballot in grader.ballots]
    if _changes(old, [*old, *(replace(one, grader=old[0].grader) for one in new)])[0]:
        raise LensfindError(
            f"{grader.source} has no grader column, and the team has other votes under its name; "
            "add that column to say whose they are, or save a correction over the earlier file."
        )
    return True


def _changes(before: Sequence[Ballot], after: Sequence[Ballot]) -> tuple[int, int]:
    """Return how many of a grader's votes have become others, and how many are gone."""
    grades = np.full((2, 1 + max(one.objects.max(initial=0) for one in (*before, *after))), np.nan)
    for row, some in zip(grades, (before, after), strict=True):
        for voter in voters_in(some):
            row[voter.objects] = voter.grades
    old, new = grades[:, ~np.isnan(grades[0])]
    gone = int(np.isnan(new).sum())
    return int((old != new).sum()) - gone, gone
