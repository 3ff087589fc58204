"""A review as a table, with a row for each object."""

import json
from collections.abc import Callable
from functools import cache, partial

import numpy as np

from lensfind_core.evaluation.calibration import at_base_rate
from lensfind_core.review import marks
from lensfind_core.review.final import final_of
from lensfind_core.review.history import ORDINARY, Slot, Value
from lensfind_core.review.registry import Record
from lensfind_core.review.review import Review
from lensfind_core.runtime.arrays import AnyArray, Floats, Indices
from lensfind_core.tables.table import LazyColumns, Table, text_column

TAGS = ("spiral", "ring", "merger", "quasar", "artifact")
NOTES = ("tags", "comment", "measured_radius_arcsec", "measured_radius_pix")


def review_table(review: Review) -> Table:
    """Return ``id, state, grade, score, rank, trained_on``, the notes, and the attached columns.

    With several passes, ``grade`` is the one that counts after them all, and each has a column.
    Columns are worked out when they are used, so use them before the review changes.
    """
    final, rate = cache(review.final_marks), review.settings.base_rate
    columns: dict[str, Callable[..., AnyArray]] = {
        "id": lambda: text_column(review.cutouts.ids),
        "state": lambda: marks.states(final()),
        "grade": lambda: _grades(final()),
        "score": review.scores.copy,
        "rank": lambda: _ranks(review.scores),
        "trained_on": lambda: review.trained_on.astype(np.int64),
    }
    if rate:
        columns["probability"] = lambda: at_base_rate(review.scores, rate)
    for column in review.findings.columns:
        columns.setdefault(column.name, partial(review.findings.column, column.name))
    if review.findings.can_reject:
        columns["rejected"] = lambda: review.rejected.astype(np.int64)
    passes = review.settings.counted_passes
    for name in passes if len(passes) > 1 else ():
        columns[f"grade_{name or 'first'}"] = lambda name=name: _grades_after(review, name)
    for field, notes in _notes(review).items():
        columns[field] = lambda f=field, n=notes: _note_column(f, n, record_keys(review))
    for name, cells in review.attached.table.columns.items():
        columns.setdefault(name, cells.view)
    units = {column.name: column.unit for column in review.findings.columns if column.unit}
    units |= review.attached.table.units
    return Table(LazyColumns(columns), str(review.path), units)


def record_keys(review: Review) -> Indices:
    """Return the key of each object's record, or -1."""
    keys = np.full(len(review.cutouts), -1)
    places = review.cutouts.locate(list(review.registry.keys))
    keys[places[places >= 0]] = np.fromiter(review.registry.keys.values(), np.intp)[places >= 0]
    return keys


def mark_columns(some: marks.Marks) -> dict[str, AnyArray]:
    """Return the columns ``state`` and ``grade``."""
    return {"state": marks.states(some), "grade": _grades(some)}


def note_columns(review: Review, keys: Indices) -> dict[str, AnyArray]:
    """Return the tags and comments of some records, and the radii if any was measured."""
    return {field: _note_column(field, notes, keys) for field, notes in _notes(review).items()}


def tags_in(value: Value) -> list[str]:
    """Return the tags that a note holds."""
    return list(json.loads(str(value or "[]")))


def artifact_labels(review: Review) -> dict[str, bool]:
    """Return whether each object is real: not if it is tagged so, and else if it has been seen."""
    ids, tags = (
        review.cutouts.ids,
        _note_column("tags", _notes(review)["tags"], record_keys(review)),
    )
    seen = np.flatnonzero((review.final_marks() >= marks.PASSED) | (tags != ""))
    return {ids[at]: "artifact" not in tags[at].split(", ") for at in seen.tolist()}


def departed(review: Review) -> list[tuple[str, Record, int]]:
    """Return the ID, record and mark of each judged object that the data no longer holds.

    One whose ID now holds other pixels gets a new ID, so that no join puts its grade on them.
    """
    noted = {slot.object for slot in review.history.notes}
    gone = {
        key: record
        for key, record in review.registry.records.items()
        if record.displaced or record.id not in review.cutouts
    }
    by_pass = {
        name: [marks.mark_of(review.history.values.get(Slot(key, name))) for key in gone]
        for name in review.settings.counted_passes
    }
    final = final_of(by_pass, review.settings).tolist()
    return [
        (exported_id(record.id, key, record.displaced), record, mark)
        for (key, record), mark in zip(gone.items(), final, strict=True)
        if mark != marks.UNSEEN or key in noted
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


def _ranks(scores: Floats) -> AnyArray:
    ranks = np.empty(len(scores), np.intp)
    ranks[np.argsort(-scores, kind="stable")] = np.arange(1, len(scores) + 1)
    return np.ma.array(ranks, mask=np.isnan(scores))


def _notes(review: Review) -> dict[str, dict[int, Value]]:
    notes: dict[str, dict[int, Value]] = {field: {} for field in NOTES}
    for slot in review.history.notes:
        if slot.showing == ORDINARY and (value := review.history.values[slot]) is not None:
            notes[slot.field][slot.object] = (
                ", ".join(tags_in(value)) if slot.field == "tags" else value
            )
    return {field: known for field, known in notes.items() if known or field in NOTES[:2]}


def _note_column(field: str, notes: dict[int, Value], keys: Indices) -> AnyArray:
    cells = np.full(len(keys), "", object) if field in NOTES[:2] else np.full(len(keys), np.nan)
    rows = np.flatnonzero(np.isin(keys, list(notes)))
    cells[rows] = [notes[key] for key in keys[rows].tolist()]
    return cells
