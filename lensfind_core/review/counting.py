"""The one rule by which a set of ballots gives each grader's votes and notes.

The result depends on the set alone, so no order, grouping or repetition of merges can change it.
"""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import NamedTuple

import numpy as np

from lensfind_core.review.ballots import GRADE, Ballot, names_of, statements
from lensfind_core.review.history import Value
from lensfind_core.review.notes import FIELDS, joined_note
from lensfind_core.review.poll import Voter
from lensfind_core.runtime.arrays import AnyArray, Indices
from lensfind_core.tables.spelling import unpadded, without_floats

# Inputs are given to graders in this order, the surest of their identity first.
_NAMED_BY = ("login", "name", "file")


class Conflict(NamedTuple):
    """Two different grades for one object, of which neither has replaced the other."""

    object: int
    grades: tuple[float, float]
    ballots: tuple[Ballot, Ballot]


class Standing(NamedTuple):
    """Statements that nothing has replaced, and the ballot that each is from."""

    rows: AnyArray
    ballots: Sequence[Ballot]
    sources: Indices  # places in `ballots`

    def take(self, kept: AnyArray) -> "Standing":
        """Return some of them."""
        return Standing(self.rows[kept], self.ballots, self.sources[kept])

    def given(self) -> "Standing":
        """Return those that do not withdraw a grade or a note."""
        values = self.rows["value"]
        return self.take(values.astype(bool) if values.dtype == object else ~np.isnan(values))

    def conflicts(self) -> Iterator[Conflict]:
        """Yield each pair of different grades for one object."""
        order = np.lexsort((self.rows["value"], self.rows["object"]))
        objects, grades = self.rows["object"][order], self.rows["value"][order]
        for at in np.flatnonzero((np.diff(objects) == 0) & (np.diff(grades) != 0)).tolist():
            one, other = (self.ballots[source] for source in self.sources[order[at : at + 2]])
            yield Conflict(int(objects[at]), (grades[at], grades[at + 1]), (one, other))


def standing(ballots: Sequence[Ballot], field: str) -> Standing:
    """Return the statements on one field that no ballot marks as replaced."""
    parts = [one.statements.get(field, statements(field, [], [])) for one in ballots]
    rows = np.concatenate([statements(field, [], []), *parts])
    found = Standing(rows, ballots, np.repeat(np.arange(len(parts)), [*map(len, parts)]))
    replaced = rows["replaced"]
    if len(ballots) > 1 and replaced.any():
        replaced = np.isin(names_of(rows), names_of(rows[replaced]))
    return found.take(~replaced)


def same_grader(name: str) -> str:
    """Return what all spellings of a name share, whatever their case, spaces or leading zeros."""
    words = " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())
    return unpadded(without_floats([words]))[0] if words[:1].isdigit() else words


@dataclass(eq=False)
class GraderBallots:
    """One grader's ballots from one origin: a review with all its copies, or a table."""

    ballots: list[Ballot]

    @cached_property
    def first(self) -> Ballot:
        """The ballot that names the grader. A summary has the name that a team has given."""
        return min(self.ballots, key=lambda one: (one.kind != "summary", one.time))

    @cached_property
    def votes(self) -> Standing:
        """Its grades."""
        return self.standing(GRADE)

    @property
    def hand(self) -> set[int]:
        """The objects that were dealt."""
        return {key for one in self.ballots for key in one.hand}

    @cached_property
    def rank(self) -> tuple[int, float, str]:
        """Its place among inputs of one name, by which namesakes are numbered."""
        times = (rows["time_us"] for one in self.ballots for rows in one.statements.values())
        began = min((float(some.min()) for some in times if len(some)), default=0)
        return _NAMED_BY.index(self.first.named_by), began, self.first.origin

    def standing(self, field: str) -> Standing:
        """Return its grades or notes. For each object, the review's log or a later summary counts."""
        found = standing(self.ballots, field)
        if len(self.ballots) > 1 and self.first.kind == "summary":
            reached = max((one.time for one in self.ballots if one.kind == "review"), default=0)
            times = [one.time if one.kind == "summary" else reached for one in self.ballots]
            order = [
                (time, one.kind == "review") for time, one in zip(times, self.ballots, strict=True)
            ]
            found = _highest(
                found, np.array([sorted(order).index(key) for key in order])[found.sources]
            )
        return found.given()


@dataclass(eq=False)
class Grader:
    """One person's inputs."""

    inputs: list[GraderBallots]
    name: str = ""

    @property
    def ballots(self) -> list[Ballot]:
        """All that they have sent."""
        return [ballot for one in self.inputs for ballot in one.ballots]

    def votes(self) -> Standing:
        """Return their grades. Two for one object remain only if nothing puts them in order.

        Among reviews, a later deal counts. A table's grade yields only to a deal that asked the
        grader to reconsider that very grade.
        """
        if len(self.inputs) == 1:
            return self.inputs[0].votes
        votes = _joined([one.votes for one in self.inputs])
        deals = np.array([np.nan if one.kind == "table" else one.dealt for one in votes.ballots])
        deals = deals[votes.sources]
        asked = {(*pair,) for ballot in self.ballots for pair in ballot.reconsidered}
        if asked:
            pairs = votes.rows["object"] + 1j * votes.rows["value"]
            deals[np.isnan(deals) & np.isin(pairs, [complex(*pair) for pair in asked])] = 0
        return _highest(votes, deals)

    def notes(self, stated_scale_arcsec: float | None) -> dict[str, dict[int, Value]]:
        """Return their notes. Where several stand on one object, all are kept."""
        noted = {field for ballot in self.ballots for field in ballot.statements}
        return {
            field: joined_notes(
                _joined([one.standing(field) for one in self.inputs]), field, stated_scale_arcsec
            )
            for field in FIELDS
            if field in noted
        }

    def overlap(self, other: GraderBallots) -> tuple[int, int]:
        """Return on how many objects an input has the same grade as theirs, and on how many another."""
        ours, theirs = self.votes().rows, other.votes.rows
        _, here, there = np.intersect1d(ours["object"], theirs["object"], return_indices=True)
        same = int(np.count_nonzero(ours["value"][here] == theirs["value"][there]))
        return same, len(here) - same

    def may_own(self, other: GraderBallots) -> bool:
        """Tell whether an input with a name like theirs is theirs."""
        new, known = other.first, [one.first for one in self.inputs]
        if any(one.origin == new.origin for one in known):
            return False
        one_name = same_grader(new.grader) == same_grader(known[0].grader)
        if new.named_by == "login":  # people may share a login, but not one review
            return one_name and all(one.grader != new.grader for one in known)
        if new.named_by == "name" and one_name:
            return True
        # Anyone may call a file grades.csv, so such a name counts only where votes are repeated.
        fewer = min(len(np.unique(some.rows["object"])) for some in (self.votes(), other.votes))
        return self.overlap(other) == (fewer, 0)


class Count:
    """The graders behind a set of ballots, in the order of their names."""

    def __init__(self, ballots: Iterable[Ballot]) -> None:
        self.remarks: list[str] = []
        namesakes: dict[str, list[Grader]] = defaultdict(list)
        for one in sorted(self._inputs(ballots), key=lambda one: (one.rank, one.first.grader)):
            # A team's export numbers its namesakes, as ada#2.
            alike = namesakes[same_grader(one.first.grader.partition("#")[0] or one.first.grader)]
            if owners := [grader for grader in alike if grader.may_own(one)]:
                _likeliest(owners, one).inputs.append(one)
            else:
                alike.append(Grader([one]))
        self.graders = [
            grader for _, alike in sorted(namesakes.items()) for grader in _named(alike)
        ]
        self.remarks += [
            f"{len(alike)} inputs are by {alike[0].name}; each counts as a grader."
            for alike in namesakes.values()
            if len(alike) > 1
        ]

    def conflicts(self) -> Iterator[Conflict]:
        """Yield the pairs of grades that cannot both be a grader's vote."""
        for grader in self.graders:
            yield from grader.votes().conflicts()

    def voters(self, stated_scale_arcsec: float | None = None) -> list[Voter]:
        """Return those who have a vote or a note."""
        voters = []
        for grader in self.graders:
            votes = grader.votes().rows
            votes = votes[np.unique(votes["object"], return_index=True)[1]]
            notes = grader.notes(stated_scale_arcsec)
            if len(votes) or any(notes.values()):
                objects, grades = votes["object"].astype(np.intp), votes["value"].copy()
                voters.append(Voter(grader.name, objects, grades, notes))
        return voters

    def _inputs(self, ballots: Iterable[Ballot]) -> list[GraderBallots]:
        reviews, tables = defaultdict[str, list[Ballot]](list), defaultdict[str, list[Ballot]](list)
        for ballot in ballots:
            if ballot.kind != "final":
                (tables if ballot.kind == "table" else reviews)[ballot.origin].append(ballot)
        inputs = [GraderBallots(copies) for copies in reviews.values()]
        originals: dict[str, str] = {}
        for origin in sorted(tables, key=lambda path: (len(path), path)):
            current = latest(tables[origin])
            if (original := originals.setdefault(current[0].checksum or origin, origin)) == origin:
                inputs += [
                    GraderBallots([one])
                    for one in current
                    if any(map(len, one.statements.values()))
                ]
            else:
                self.remarks.append(f"{origin} is a copy of {original}, so its grades count once.")
        return inputs


def latest(versions: Sequence[Ballot]) -> list[Ballot]:
    """Return the ballots of a table's last reading, which replaces all earlier ones."""
    last = max(one.time for one in versions)
    return [one for one in versions if one.time == last]


def joined_notes(
    found: Standing, field: str, stated_scale_arcsec: float | None
) -> dict[int, Value]:
    """Return one note for each object that has any."""
    said: dict[int, dict[Value, None]] = defaultdict(dict)
    for at, _, _, note in sorted(found.rows.tolist()):
        said[at][note] = None
    return {
        at: joined_note(field, [*notes], stated_scale_arcsec)
        if len(notes) > 1
        else next(iter(notes))
        for at, notes in said.items()
    }


def _joined(parts: Sequence[Standing]) -> Standing:
    starts = np.cumsum([0, *(len(part.ballots) for part in parts)])
    return Standing(
        np.concatenate([part.rows for part in parts]),
        [ballot for part in parts for ballot in part.ballots],
        np.concatenate([part.sources + start for part, start in zip(parts, starts, strict=False)]),
    )


def _highest(found: Standing, ranks: AnyArray) -> Standing:
    """Keep each object's statements of the highest rank, and those whose rank is NaN."""
    objects, which = np.unique(found.rows["object"], return_inverse=True)
    highest = np.full(len(objects), -np.inf)
    np.fmax.at(highest, which, ranks)
    return found.take(~(ranks < highest[which]))


def _likeliest(graders: list[Grader], one: GraderBallots) -> Grader:
    """Return the grader whose votes an input does not contradict, and repeats most."""

    def distance(grader: Grader) -> tuple[bool, int]:
        same, other = grader.overlap(one)
        return other > 0, -same

    return min(graders, key=distance) if len(graders) > 1 else graders[0]


def _named(namesakes: list[Grader]) -> list[Grader]:
    """Give each a name of their own: ada, ada#2 and so on."""
    wanted = [grader.inputs[0].first.grader for grader in namesakes]
    for at, (grader, name) in enumerate(zip(namesakes, wanted, strict=True)):
        taken = {*wanted, *(other.name for other in namesakes)}
        free = (numbered for n in count(2) if (numbered := f"{name}#{n}") not in taken)
        grader.name = next(free) if name in wanted[:at] else name
    return sorted(namesakes, key=lambda grader: grader.name)
