"""Ballots: what one grader has stated in one review or table. A team's review is a set of them.

A statement gives an object a grade or a note, and is known by its object and the time of its event.
Times are names only: a statement ceases to stand when a ballot marks it as replaced, which a
review does for every statement that its own log has gone on to change.
"""

import json
import sqlite3
import zlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from lensfind_core.runtime.arrays import AnyArray, Indices

GRADE = "grade"
_KEY = [("object", "<i4"), ("time_us", "<i8"), ("replaced", "?")]
GRADE_STATEMENT = np.dtype([*_KEY, ("value", "<f8")])  # NaN withdraws a grade
NOTE_STATEMENT = np.dtype([*_KEY, ("value", object)])  # and None a note


@dataclass(frozen=True, kw_only=True, eq=False)
class Ballot:
    """Objects are rows of the input that it was read from, or else the keys of a team's review."""

    # A summary is a review's last word at its `time`, with no history. Final grades are a team's own.
    kind: Literal["review", "summary", "table", "final"]
    origin: str  # a review's uid, which its copies share, or a table's path
    file: str  # where it was read, for messages
    grader: str
    named_by: Literal["login", "name", "file"]  # an undealt review; a deal or a column; neither
    time: float  # of a review's last event, or when a table was read
    statements: Mapping[str, AnyArray]  # by field
    dealt: float = 0  # the time of the deal, if there was one
    hand: Sequence[int] = ()  # the objects that were dealt
    # The objects and grades that the grader had voted before the deal, and was asked to reconsider.
    reconsidered: Sequence[tuple[int, float]] = ()
    painted: Sequence[Sequence[float]] = ()  # each hidden lens's radius in pixels, and its grade
    checksum: str = field(default="", repr=False)  # of a table's file

    def moved_to(self, places: Indices) -> "Ballot":
        """Return the ballot with ``places[object]`` for each object."""
        moved = {name: rows.copy() for name, rows in self.statements.items()}
        for rows in moved.values():
            rows["object"] = places[rows["object"]]
        return replace(
            self,
            statements=moved,
            hand=places[list(self.hand)].tolist(),
            reconsidered=[(int(places[at]), grade) for at, grade in self.reconsidered],
        )


def statements(
    name: str, objects: ArrayLike, values: Any, time_us: ArrayLike = 0, replaced: ArrayLike = False
) -> AnyArray:
    """Return statements on the field ``name``."""
    rows = np.empty(np.size(objects), GRADE_STATEMENT if name == GRADE else NOTE_STATEMENT)
    rows["object"], rows["time_us"] = objects, time_us
    rows["replaced"], rows["value"] = replaced, values
    return rows


def names_of(rows: AnyArray) -> AnyArray:
    """Return one number for the object and the time of each statement."""
    return np.asarray(rows["object"] + 1j * rows["time_us"])


def additions(held: Sequence[Ballot], given: Iterable[Ballot]) -> list[Ballot]:
    """Return what some ballots add to a set. Of a review's, that is only its new statements."""
    by_origin: dict[tuple[str, ...], list[Ballot]] = defaultdict(list)
    for ballot in held:
        by_origin[ballot.kind, ballot.origin, ballot.grader].append(ballot)
    added = []
    for ballot in given:
        known = by_origin[ballot.kind, ballot.origin, ballot.grader]
        if known and ballot.kind in ("review", "final"):
            new = {name: _not_in(known, name, rows) for name, rows in ballot.statements.items()}
            ballot = replace(ballot, statements=new, hand=())
            is_new = any(map(len, new.values())) or ballot.time > max(one.time for one in known)
        else:
            is_new = all(one.time != ballot.time for one in known)
        if is_new:
            known.append(ballot)
            added.append(ballot)
    return added


def stored_ballots(db: sqlite3.Connection) -> list[Ballot]:
    """Return all that a team's review was ever given."""
    return [_unpacked(*row) for row in db.execute("SELECT * FROM ballots ORDER BY rowid")]


def store_ballots(db: sqlite3.Connection, ballots: Iterable[Ballot]) -> None:
    """Append ballots. No stored one is ever changed."""
    db.executemany("INSERT INTO ballots VALUES (?, ?)", map(_packed, ballots))


def _not_in(ballots: Sequence[Ballot], name: str, rows: AnyArray) -> AnyArray:
    known = np.concatenate([rows[:0], *(one.statements.get(name, rows[:0]) for one in ballots)])
    if name == GRADE and rows.tobytes() == known.tobytes():  # as when a file is given again
        return rows[:0]

    def signed(some: AnyArray) -> AnyArray:  # that a statement is replaced is news too
        return np.asarray(names_of(some) + 0.5 * some["replaced"])

    return np.asarray(rows[~np.isin(signed(rows), signed(known))])


def _packed(ballot: Ballot) -> tuple[str, bytes]:
    """Return the JSON of all but the grades, and the zlib of those."""
    about = {each.name: getattr(ballot, each.name) for each in fields(ballot)}
    notes = dict(ballot.statements)
    grades = notes.pop(GRADE, np.empty(0, GRADE_STATEMENT))
    about["statements"] = {name: rows.tolist() for name, rows in notes.items()}
    return json.dumps(about), zlib.compress(grades.tobytes(), 1)


def _unpacked(text: str, grades: bytes) -> Ballot:
    about = json.loads(text)
    about["statements"] = {
        GRADE: np.frombuffer(zlib.decompress(grades), GRADE_STATEMENT),
        **{
            n: np.array([*map(tuple, rows)], NOTE_STATEMENT)
            for n, rows in about["statements"].items()
        },
    }
    return Ballot(**about)
