"""A review's own log of events, as ballots."""

from bisect import bisect_left
from collections import defaultdict
from dataclasses import replace

import numpy as np

from lensfind_core.review.ballots import GRADE, Ballot, statements
from lensfind_core.review.file import ReviewFile
from lensfind_core.review.final import final_of
from lensfind_core.review.history import ADOPTED, ORDINARY, PAINTED, Value
from lensfind_core.review.marks import PASSED, UNSEEN, grades, mark_of
from lensfind_core.review.notes import FIELDS
from lensfind_core.review.settings import Settings
from lensfind_core.runtime.arrays import AnyArray, Flags, Indices

TIME_US = "CAST(time * 1e6 + 0.5 AS INTEGER)"


def own_ballots(file: ReviewFile) -> list[Ballot]:
    """Return the one ballot of a grader's review; of a team's, one for each who gave final grades."""
    is_team, dealt = bool(file.get("merges")), file.get("dealt", 0)
    graded, events = _grade_statements(file, keys_only=is_team)
    (last,) = file.db.execute("SELECT time FROM events ORDER BY rowid DESC").fetchone() or [0]
    whole = Ballot(
        kind="final" if is_team else "review",
        origin=file.get("uid") or str(file.path),
        file=str(file.path),
        grader="" if is_team else file.get("grader", file.path.stem),
        named_by="name" if dealt else "login",
        time=last,
        statements={GRADE: graded, **_note_statements(file)},
        dealt=dealt,
        hand=[key for (key,) in file.db.execute("SELECT key FROM objects")] if dealt else (),
        reconsidered=file.get("reconsidered", ()),
        painted=_painted_lenses(file),
    )
    if not is_team:
        return [whole]
    authors = np.array(_authors(file, graded, events), object)
    return [
        replace(whole, statements={f: rows for f, rows in whole.statements.items() if f != GRADE}),
        *(
            replace(whole, grader=name, statements={GRADE: graded[authors == name]}, painted=())
            for name in sorted(set(authors))
        ),
    ]


def _grade_statements(file: ReviewFile, *, keys_only: bool) -> tuple[AnyArray, Indices]:
    """Return a statement for each change of a grade that counts, and the number of its event."""
    settings = Settings.from_json(file.get("settings", {}))
    by_pass = [_grade_events(file, name) for name in settings.counted_passes]
    passes = np.repeat(np.arange(len(by_pass)), [some.shape[1] for some in by_pass])
    columns = np.vstack([np.hstack(by_pass), passes])
    objects, events, time_us, adopted, marks, passes = columns.take(
        np.argsort((columns[0] << 32) + columns[1]), 1
    )
    rows, first = np.arange(len(objects)), np.diff(objects, prepend=-1) != 0
    start = np.maximum.accumulate(np.where(first, rows, 0))
    marks_by_pass = {}  # the object's mark in each pass, after each event
    for at, name in enumerate(settings.counted_passes):
        last = np.maximum.accumulate(np.where(passes == at, rows, -1))
        marks_by_pass[name] = np.where(last >= start, marks[last], UNSEEN)
    counted = final_of(marks_by_pass, settings)
    counted = np.where(counted == PASSED, UNSEEN if keys_only else 0, counted)
    kept = (counted != np.where(first, UNSEEN, np.roll(counted, 1))) | (adopted == 1)
    found, stated = _stated(
        GRADE, objects[kept], grades(counted[kept]), time_us[kept], adopted[kept] == 1
    )
    return found, events[kept][stated]


def _grade_events(file: ReviewFile, pass_name: str) -> AnyArray:
    """Return a row each for the object, number, time, whether it was adopted, and mark of events."""
    mark = (
        f"CASE WHEN value IS NULL THEN {UNSEEN} WHEN value = 'passed' THEN {PASSED} ELSE value END"
    )
    # Two texts of numbers are read several times faster than a row for each event.
    packed, times = (
        np.fromstring(text or "", np.int64, sep=",")
        for text in file.db.execute(
            f"SELECT group_concat((rowid << 32) + 16 * object + 8 * (kind = ?) + ({mark}) - ({UNSEEN})), "
            f"group_concat({TIME_US}) FROM events WHERE pass = ? AND showing = ? AND field = ?",
            (ADOPTED, pass_name, ORDINARY, GRADE),
        ).fetchone()
    )
    return np.array(
        [packed % 2**32 // 16, packed >> 32, times, packed % 16 // 8, packed % 8 + UNSEEN]
    )


def _note_statements(file: ReviewFile) -> dict[str, AnyArray]:
    events: dict[str, list[tuple[int, Value, int, int]]] = defaultdict(list)
    # The plus keeps SQLite from walking its index, which is slower.
    for field, *event in file.db.execute(
        f"SELECT field, object, value, {TIME_US}, kind = ? FROM events "
        "WHERE field != ? AND showing = ? ORDER BY +object, rowid",
        (ADOPTED, GRADE, ORDINARY),
    ):
        events[field].append((*event,))
    found = {}
    for field in (field for field in FIELDS if field in events):
        objects, notes, time_us, adopted = np.array(events[field], object).T
        found[field], _ = _stated(field, objects.astype(int), notes, time_us, adopted.astype(bool))
    return found


def _stated(
    field: str, objects: Indices, values: AnyArray, time_us: AnyArray, adopted: Flags
) -> tuple[AnyArray, Flags]:
    """Return the statements among events in the order of object and log, and which those are.

    An object's last own event replaces all before it. An adopted event is another review's
    statement, so it is listed only once it has been replaced.
    """
    rows, last_own = np.arange(len(objects)), np.full(objects.max(initial=0) + 1, -1)
    np.maximum.at(last_own, objects[~adopted], rows[~adopted])
    replaced = rows < last_own[objects]
    stated = replaced | ~adopted
    return statements(field, objects, values, time_us, replaced)[stated], stated


def _authors(file: ReviewFile, graded: AnyArray, events: Indices) -> list[str]:
    """Return who gave each final grade. One that an undo brings back stays its first giver's."""
    sittings = file.get("sittings") or [[0, "", ""]]
    starts = [start for start, *_ in sittings]
    keys = dict.fromkeys(
        at for (at,) in file.db.execute("SELECT rowid FROM events WHERE kind = 'set'")
    )
    givers: dict[tuple[int, float], str] = {}
    authors = []
    for (key, _, _, grade), event in zip(graded.tolist(), events.tolist(), strict=True):
        present = sittings[bisect_left(starts, event) - 1][1]
        if event in keys:
            givers[key, grade] = present
        authors.append(givers.get((key, grade), present))
    return authors


def _painted_lenses(file: ReviewFile) -> list[list[float]]:
    events = file.db.execute(
        "SELECT object, pass, showing, value FROM events WHERE showing LIKE ? AND field = ? ORDER BY rowid",
        (f"{PAINTED} %", GRADE),
    )
    return [
        [float(showing.split()[1]), max(mark_of(value), 0)]
        for (_, _, showing), value in {row[:3]: row[3] for row in events}.items()
        if value is not None
    ]
