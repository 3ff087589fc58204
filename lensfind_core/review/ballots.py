"""The log of votes in a team's review. A merge appends the ballots that it has changed."""

import json
import sqlite3
import zlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from lensfind_core.review.poll import NOTES, Notes, Voter
from lensfind_core.runtime.arrays import AnyArray, Floats, Indices

# Only a team's review has it. `votes` is the zlib of three arrays, one after another: the objects'
# keys, their grades, and the merge since which each has stood. `about` is the JSON of the rest.
TABLE = """CREATE TABLE IF NOT EXISTS ballots (
    merge INTEGER NOT NULL, grader TEXT NOT NULL, origin TEXT NOT NULL, about TEXT NOT NULL,
    votes BLOB NOT NULL
)"""
TAKEN_BACK = -1.0  # in place of a grade; NaN is an object that is still to be seen
_STORED = ("<i4", "<f8", "<i4")


@dataclass(frozen=True, kw_only=True, eq=False)
class Ballot:
    """What one grader has said in one review or table."""

    grader: str
    origin: str  # a review's uid, or a table's path
    objects: Indices
    grades: Floats
    notes: Notes = field(default_factory=dict)
    painted: Sequence[Sequence[float]] = ()  # each hidden lens's radius in pixels, and its grade
    time: float = 0  # of a review's last event
    dealt: float = 0  # the time of the deal, for a review that was dealt
    of_review: bool = False
    since: Indices = field(default_factory=lambda: np.empty(0, np.intp))

    def after(self, old: "Ballot | None", merge: int) -> "Ballot":
        """Return what stands once this ballot has come in, after an ``old`` one from its origin.

        A table replaces itself. Of a review's copies, the one that was used last has the last word.
        """
        if old is None:
            return replace(self, since=np.full(len(self.objects), merge))
        size = 1 + max(self.objects.max(initial=0), old.objects.max(initial=0))
        before, now, since = np.full(size, np.nan), np.full(size, np.nan), np.full(size, merge)
        before[old.objects], now[self.objects] = old.grades, self.grades
        since[old.objects] = old.since
        objects = self.objects
        latest: Ballot = self
        if self.of_review:
            latest, kept = (self, now) if self.time >= old.time else (old, before)
            now = np.where(np.isnan(kept), np.fmax(before, now), kept)
            objects = np.flatnonzero(np.bincount(np.append(old.objects, objects)))
        since[(now != before) & ~np.isnan(now)] = merge
        return replace(latest, objects=objects, grades=now[objects], since=since[objects])


def stored_ballots(db: sqlite3.Connection) -> list[Ballot]:
    """Return the last ballot of each grader and origin, in the order in which they first came."""
    rows = db.execute(
        "SELECT grader, origin, about, votes FROM ballots JOIN (SELECT min(rowid) AS first, "
        "max(rowid) AS last FROM ballots GROUP BY grader, origin) ON ballots.rowid = last "
        "ORDER BY first"
    )
    return [_unpacked(*row) for row in rows]


def append(db: sqlite3.Connection, merge: int, ballots: Iterable[Ballot]) -> None:
    """Add ballots to the log, less those that it has."""
    last = "SELECT about, votes, max(rowid), grader, origin FROM ballots GROUP BY grader, origin"
    stored = {(grader, origin): (a, v) for a, v, _, grader, origin in db.execute(last)}
    for ballot in ballots:
        name = ballot.grader, ballot.origin
        if stored.get(name) != (packed := _packed(ballot)):
            db.execute("INSERT INTO ballots VALUES (?, ?, ?, ?, ?)", (merge, *name, *packed))


def voters_in(ballots: Iterable[Ballot]) -> list[Voter]:
    """Return each grader's one vote on each object: the last to come, or that of the later deal."""
    by_grader: dict[str, list[Ballot]] = defaultdict(list)
    for ballot in ballots:
        by_grader[ballot.grader].append(ballot)
    voters = []
    for name, own in by_grader.items():
        objects, grades, since = (
            np.concatenate([getattr(one, part)[one.grades >= 0] for one in _by_deal(own)])
            for part in ("objects", "grades", "since")
        )
        if len(own) > 1:
            newest_first = np.argsort(since, kind="stable")[::-1]
            kept = newest_first[np.unique(objects[newest_first], return_index=True)[1]]
            objects, grades = objects[kept], grades[kept]
        voter = Voter(name, objects, grades, notes_in(own))
        voters += [voter] if len(objects) or any(voter.notes.values()) else []
    return voters


def notes_in(ballots: Sequence[Ballot]) -> Notes:
    """Return one grader's notes."""
    ballots = _by_deal(ballots)
    return {
        kind: {at: value for one in ballots for at, value in one.notes.get(kind, {}).items()}
        for kind in NOTES
    }


def _by_deal(ballots: Sequence[Ballot]) -> list[Ballot]:
    return sorted(ballots, key=lambda one: one.dealt)


def _packed(ballot: Ballot) -> tuple[str, bytes]:
    order = np.argsort(ballot.objects)
    arrays = zip((ballot.objects, ballot.grades, ballot.since), _STORED, strict=True)
    about = {name: getattr(ballot, name) for name in ("painted", "time", "dealt", "of_review")}
    about["notes"] = {kind: sorted(said.items()) for kind, said in ballot.notes.items()}
    votes = b"".join(array[order].astype(kind).tobytes() for array, kind in arrays)
    return json.dumps(about), zlib.compress(votes, 1)


def _unpacked(grader: str, origin: str, about: str, packed: bytes) -> Ballot:
    votes, said = zlib.decompress(packed), json.loads(about)
    count = len(votes) // 16
    arrays: list[AnyArray] = [
        np.frombuffer(votes, kind, count, start * count)
        for kind, start in zip(_STORED, (0, 4, 12), strict=True)
    ]
    said["notes"] = {kind: dict(pairs) for kind, pairs in said["notes"].items()}
    return Ballot(
        grader=grader,
        origin=origin,
        objects=arrays[0].astype(np.intp),
        grades=arrays[1],
        since=arrays[2],
        **said,
    )
