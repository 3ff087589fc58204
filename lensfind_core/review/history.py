"""The log of events. Nothing in it is ever changed: an undo is one more event."""

import sqlite3
import time
from array import array
from collections.abc import Iterator, Mapping
from contextlib import closing
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

ORDINARY = "ordinary"  # the showing of an object as itself
PAINTED = "painted"  # begins the showing of an object with painted arcs
ADOPTED = "adopted"  # the kind of an event that a merge has taken from another team's review
Value = int | float | str | None
GRADE = (ORDINARY, "grade")  # the showing and field of nearly every slot
MARKS: tuple[Value, ...] = (None, "passed", 0, 1, 2, 3, 4)


class Slot(NamedTuple):
    """What an event is about. No two slots overwrite each other."""

    object: int
    pass_name: str = ""
    showing: str = ORDINARY
    field: str = "grade"


class Change(NamedTuple):
    """A slot's value before and after a step."""

    slot: Slot
    before: Value
    after: Value


class Values(Mapping[Slot, Value]):
    """Each slot's present value. An ordinary grade takes one byte."""

    def __init__(self) -> None:
        self._grades: dict[str, bytearray] = {}  # by pass and object: 1 + its place in `MARKS`
        self._others: dict[Slot, Value] = {}

    def __getitem__(self, slot: Slot) -> Value:
        grades = self._grades.get(slot.pass_name, b"") if slot[2:] == GRADE else b""
        if 0 <= slot.object < len(grades) and grades[slot.object]:
            return MARKS[grades[slot.object] - 1]
        return self._others[slot]

    def __iter__(self) -> Iterator[Slot]:
        for name, grades in self._grades.items():
            yield from (Slot(key, name) for key, code in enumerate(grades) if code)
        yield from self._others

    def __len__(self) -> int:
        return len(self._others) + sum(len(g) - g.count(0) for g in self._grades.values())

    def set(self, slot: Slot, value: Value) -> None:
        """Give a slot its value."""
        if slot[2:] == GRADE:
            grades = self._grades.setdefault(slot.pass_name, bytearray())
            grades.extend(bytes(max(slot.object + 1 - len(grades), 0)))
            grades[slot.object] = MARKS.index(value) + 1 if value in MARKS else 0
        if slot[2:] != GRADE or value not in MARKS:
            self._others[slot] = value


class History:
    """Each slot's present value, and the steps that can be undone and redone."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self.values = Values()
        self.notes: set[Slot] = set()  # the slots that are no grades
        self._done, self._undone = array("q"), array("q")  # the first event of each step
        self._step, self._time = 0, 0.0
        events = db.execute(
            "SELECT step, kind, object, pass, showing, field, value, rowid FROM events ORDER BY rowid"
        )
        for (self._step, kind), some in groupby(events, itemgetter(0, 1)):
            rows = list(some)
            self._apply(kind, {Slot._make(row[2:6]): row[6] for row in rows}, rows[0][7])

    def record(self, values: Mapping[Slot, Value]) -> None:
        """Set some slots, as one step."""
        self._log(
            "set", {slot: new for slot, new in values.items() if new != self.values.get(slot)}
        )

    def undo(self) -> list[Change]:
        """Take back the last step, and return it."""
        step = self._changes(self._done[-1]) if self._done else []
        self._log("undo", {change.slot: change.before for change in step})
        return step

    def redo(self) -> list[Change]:
        """Make the last undone step again, and return it."""
        step = self._changes(self._undone[-1]) if self._undone else []
        self._log("redo", {change.slot: change.after for change in step})
        return step

    def adopt(self, values: Mapping[Slot, Value], when: float) -> None:
        """Set some slots as another review did at a time. Undo passes over it."""
        self._log(ADOPTED, values, when)

    def events_of(self, key: int) -> list[tuple[float, str, str, Value]]:
        """Return the time, kind, pass and value of each grade that an object was given."""
        events = "SELECT time, kind, pass, value FROM events WHERE object = ? AND showing = ? AND field = 'grade'"
        return self._db.execute(f"{events} ORDER BY rowid", (key, ORDINARY)).fetchall()

    def _log(self, kind: str, values: Mapping[Slot, Value], when: float | None = None) -> None:
        if values:
            # A merge knows an event by its time, so no two have the same, however coarse the clock.
            self._step, self._time = self._step + 1, max(time.time(), self._time + 1e-5)
            rows = [
                (self._step, kind, when or self._time, *slot, value)
                for slot, value in values.items()
            ]
            self._db.executemany("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)
            (last,) = self._db.execute("SELECT last_insert_rowid()").fetchone()
            self._apply(kind, values, last + 1 - len(rows))

    def _changes(self, first: int) -> list[Change]:
        """Return the step that begins with an event."""
        events = self._db.execute(
            """SELECT step, object, pass, showing, field, value, (
                SELECT value FROM events AS old WHERE old.rowid < new.rowid
                AND (old.object, old.pass, old.showing, old.field)
                  = (new.object, new.pass, new.showing, new.field) ORDER BY old.rowid DESC LIMIT 1
            ) FROM events AS new WHERE rowid >= ? ORDER BY rowid""",
            (first,),
        )
        with closing(events):
            _, rows = next(groupby(events, itemgetter(0)))
            return [Change(Slot._make(row[1:5]), row[6], row[5]) for row in rows]

    def _apply(self, kind: str, values: Mapping[Slot, Value], first: int) -> None:
        if kind == "undo":
            self._undone.append(self._done.pop())
        elif kind == "redo":
            self._done.append(self._undone.pop())
        elif kind != ADOPTED:
            self._done.append(first)
            del self._undone[:]
        for slot, value in values.items():
            self.values.set(slot, value)
        self.notes.update(slot for slot in values if slot.field != "grade")
