"""A review as a table, with a row for each object."""

import json
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from lensfind_core.evaluation.calibration import at_base_rate
from lensfind_core.finder.ranking import SCORING
from lensfind_core.review import marks
from lensfind_core.review.final import final_of, overruled
from lensfind_core.review.findings import Finding, Findings
from lensfind_core.review.history import ORDINARY, Slot, Value
from lensfind_core.review.poll import NOTES, TEXT_NOTES, grade_columns, joint_notes, note_column
from lensfind_core.review.registry import Record
from lensfind_core.review.review import Review
from lensfind_core.runtime.arrays import AnyArray, Floats, Indices
from lensfind_core.tables.table import LazyColumns, Table, text_column

TAGS = ("spiral", "ring", "merger", "quasar", "artifact")


class Departed(NamedTuple):
    """A judged object that the data no longer holds."""

    id: str
    record: Record
    mark: int
    own_mark: int  # whatever a team has voted


def review_table(review: Review) -> Table:
    """Return ``id, state, grade, score, rank, trained_on``, the notes, and the attached columns.

    With several passes, ``grade`` is the one that counts after them all, and each has a column.
    A team's review has the columns of the merge in their place.
    Columns are worked out when they are used, so use them before the review changes.
    """
    final, rate = cache(review.final_marks), review.settings.base_rate
    columns: dict[str, Callable[..., AnyArray]] = {
        "id": lambda: text_column(review.cutouts.ids),
        "state": lambda: marks.states(final()),
        "grade": lambda: _grades(final()),
        "score": review.scores.copy,
        "rank": lambda: ranks(review.scores),
        "trained_on": lambda: review.trained_on.astype(np.int64),
    }
    if rate:
        columns["probability"] = lambda: at_base_rate(review.scores, rate)
    for column in review.findings.columns:
        columns.setdefault(column.name, partial(review.findings.column, column.name))
    columns |= review.findings.problem_columns()
    if review.findings.can_reject:
        columns["rejected"] = lambda: review.rejected.astype(np.int64)
    passes = review.settings.counted_passes
    if review.team:
        columns["decided_by"] = lambda: decided_by(own_marks(review), final())
        for name in review.team_table.columns:
            columns[name] = partial(review.team_table.columns.__getitem__, name)
    elif len(passes) > 1:
        for name, title in zip(passes, grade_columns([n or "first" for n in passes]), strict=True):
            columns[title] = partial(_grades_after, review, name)
    for field, notes in _notes(review).items():
        columns[field] = lambda f=field, n=notes: note_column(f, n, review.record_keys())
    for name, cells in review.attached.table.columns.items():
        columns.setdefault(f"table_{name}" if name in columns and review.team else name, cells.view)
    units = {column.name: column.unit for column in review.findings.columns if column.unit}
    units |= review.attached.table.units
    return Table(LazyColumns(columns), str(review.path), units)


def own_scoring(review: Review) -> Finding | None:
    """Return the finder's own scores, as they were before any grades corrected them."""
    scoring = review.findings.get(SCORING.name)
    if not (scoring and scoring.run.learnt):
        return scoring
    findings = Findings(review.cutouts, review.findings.path, lambda: review.attached.epochs)
    findings.follow({SCORING.name: replace(scoring.run, learnt=False)})
    return findings[SCORING.name]


def own_marks(review: Review) -> marks.Marks:
    """Return the marks that were given in the review itself, whatever a team has voted."""
    return final_of(review.marks_by_pass(), review.settings)


def decided_by(own: marks.Marks, final: marks.Marks) -> AnyArray:
    """Return where each grade of a team comes from: a ``key``, or the ``mean``."""
    return np.asarray(text_column(["", "mean", "key"])[(final >= 0).astype(int) + (own >= 0)])


def mark_columns(some: marks.Marks) -> dict[str, AnyArray]:
    """Return the columns ``state`` and ``grade``."""
    return {"state": marks.states(some), "grade": _grades(some)}


def note_columns(review: Review, keys: Indices) -> dict[str, AnyArray]:
    """Return the tags and comments of some records, and the radii if any was measured."""
    return {field: note_column(field, notes, keys) for field, notes in _notes(review).items()}


def tags_in(value: Value) -> list[str]:
    """Return the tags that a note holds."""
    return list(json.loads(str(value or "[]")))


def artifact_labels(review: Review) -> dict[str, bool]:
    """Return whether each object is real: not if it is tagged so, and else if it has been seen."""
    ids, tags = (
        review.cutouts.ids,
        note_column("tags", _notes(review)["tags"], review.record_keys()),
    )
    seen = np.flatnonzero((review.final_marks() >= marks.PASSED) | (tags != ""))
    return {ids[at]: "artifact" not in tags[at].split(", ") for at in seen.tolist()}


def departed(review: Review) -> list[Departed]:
    """Return each judged object that the data no longer holds.

    One whose ID now holds other pixels gets a new ID, so that no join puts its grade on them.
    """
    noted = {key for notes in _notes(review).values() for key in notes}
    gone = {
        key: record
        for key, record in review.registry.records.items()
        if record.displaced or record.id not in review.cutouts
    }
    by_pass = {
        name: [marks.mark_of(review.history.values.get(Slot(key, name))) for key in gone]
        for name in review.settings.counted_passes
    }
    own = final = final_of(by_pass, review.settings)
    if review.team:
        final = overruled(review.team.marks(np.fromiter(gone, np.intp)), own)
    return [
        Departed(exported_id(record.id, record.key, record.displaced), record, mark, given)
        for record, mark, given in zip(gone.values(), final.tolist(), own.tolist(), strict=True)
        if mark != marks.UNSEEN or record.key in noted
    ]


def exported_id(object_id: str, key: int, displaced: bool) -> str:
    """Return the ID under which a record leaves the review."""
    return f"{object_id}~replaced{key}" if displaced else object_id


def _grades(some: marks.Marks) -> AnyArray:
    return np.ma.array(np.maximum(some, 0).astype(np.int64), mask=some < marks.PASSED)


def _grades_after(review: Review, pass_name: str) -> AnyArray:
    """Return the grades that a pass left to the objects that it saw."""
    by_pass, passes = review.marks_by_pass(), review.settings.counted_passes
    so_far = {name: by_pass[name] for name in passes[: passes.index(pass_name) + 1]}
    own = by_pass[pass_name]
    return _grades(np.where(own < marks.PASSED, own, final_of(so_far, review.settings)))


def ranks(scores: Floats) -> AnyArray:
    """Return 1 for the highest score, and so on; blank where there is none."""
    places = np.empty(len(scores), np.intp)
    places[np.argsort(-scores, kind="stable")] = np.arange(1, len(scores) + 1)
    return np.ma.array(places, mask=np.isnan(scores))


def _notes(review: Review) -> dict[str, dict[int, Value]]:
    notes: dict[str, dict[int, Value]] = {field: {} for field in NOTES}
    for slot in (slot for slot in review.history.notes if slot.field in notes):
        if slot.showing == ORDINARY and (value := review.history.values[slot]) is not None:
            notes[slot.field][slot.object] = (
                ", ".join(tags_in(value)) if slot.field == "tags" else value
            )
    if review.team:
        voters = review.team.poll(names=review.settings.show_names).voters
        joint = joint_notes([*((one.name, one.notes) for one in voters), ("", notes)])
        # A radius that is drawn in the team's review is final, as a grade is.
        notes = {f: joint[f] | ({} if f in TEXT_NOTES else notes[f]) for f in NOTES}
    return {field: known for field, known in notes.items() if known or field in TEXT_NOTES}
