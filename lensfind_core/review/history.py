"""The log of events. Nothing in it is ever changed: an undo is one more event."""

import sqlite3
import time
from collections.abc import Mapping
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

ORDINARY = "ordinary"  # the showing of an object as itself
Value = int | float | str | None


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


class History:
    """Each slot's present value, and the steps that can be undone and redone."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self.values: dict[Slot, Value] = {}
        self.notes: set[Slot] = set()  # the slots that are no grades
        self.done: list[list[Change]] = []
        self.undone: list[list[Change]] = []
        self._step = 0
        events = db.execute(
            "SELECT step, kind, object, pass, showing, field, value FROM events ORDER BY rowid"
        )
        for (self._step, kind), rows in groupby(events, itemgetter(0, 1)):
            self._apply(kind, {Slot._make(row[2:6]): row[6] for row in rows})

    def record(self, values: Mapping[Slot, Value]) -> None:
        """Set some slots, as one step."""
        self._log(
            "set", {slot: new for slot, new in values.items() if new != self.values.get(slot)}
        )

    def undo(self) -> list[Change]:
        """Take back the last step, and return it."""
        step = self.done[-1] if self.done else []
        self._log("undo", {change.slot: change.before for change in step})
        return step

    def redo(self) -> list[Change]:
        """Make the last undone step again, and return it."""
        step = self.undone[-1] if self.undone else []
        self._log("redo", {change.slot: change.after for change in step})
        return step

    def events_of(self, key: int) -> list[tuple[float, str, str, Value]]:
        """Return the time, kind, pass and value of each grade that an object was given."""
        events = "SELECT time, kind, pass, value FROM events WHERE object = ? AND showing = ? AND field = 'grade'"
        return self._db.execute(f"{events} ORDER BY rowid", (key, ORDINARY)).fetchall()

    def _log(self, kind: str, values: Mapping[Slot, Value]) -> None:
        if values:
            self._step += 1
            now = time.time()
            rows = [(self._step, kind, now, *slot, value) for slot, value in values.items()]
            self._db.executemany("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)
            self._apply(kind, values)

    def _apply(self, kind: str, values: Mapping[Slot, Value]) -> None:
        if kind == "undo":
            self.undone.append(self.done.pop())
        elif kind == "redo":
            self.done.append(self.undone.pop())
        else:
            self.done.append([Change(s, self.values.get(s), new) for s, new in values.items()])
            self.undone.clear()
        self.values.update(values)
        self.notes.update(slot for slot in values if slot.field != "grade")
