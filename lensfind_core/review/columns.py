"""A review as a table, with a row for each object."""

import json
import math

import numpy as np

from lensfind_core.arrays import AnyArray
from lensfind_core.evaluation.calibration import at_base_rate
from lensfind_core.review import marks
from lensfind_core.review.history import ORDINARY, Slot, Value
from lensfind_core.review.ordering import ranks
from lensfind_core.review.registry import Record
from lensfind_core.review.review import Review
from lensfind_core.review.settings import is_trial
from lensfind_core.tables.table import Table, text_column

TAGS = ("spiral", "ring", "merger", "quasar", "artifact")
NOTES = ("tags", "comment", "measured_radius_arcsec", "measured_radius_pix")


def review_table(review: Review) -> Table:
    """Return ``id, state, grade, score, rank, trained_on``, the notes, and the attached columns.

    With several passes, ``grade`` is from the last that saw the object, and each has a column.
    """
    ranked, by_pass = ranks(review.scores), review.marks_by_pass()
    columns = {
        "id": text_column(review.cutouts.ids),
        **mark_columns(review.final_marks()),
        "score": review.scores.copy(),
        "rank": np.ma.array(ranked, mask=ranked == 0),
        "trained_on": review.trained_on.astype(np.int64),
    }
    if review.settings.base_rate:
        columns["probability"] = at_base_rate(review.scores, review.settings.base_rate)
    for name, some in by_pass.items() if len(by_pass) > 1 else ():
        columns[f"grade_{name or 'first'}"] = mark_columns(some)["grade"]
    columns |= note_columns(
        review, [review.registry.keys.get(name, -1) for name in review.cutouts.ids]
    )
    carried = {
        name: cells for name, cells in review.attached.columns.items() if name not in columns
    }
    return Table(columns | carried, str(review.path), review.attached.units)


def mark_columns(some: marks.Marks) -> dict[str, AnyArray]:
    """Return the columns ``state`` and ``grade``."""
    grade = np.ma.array(np.maximum(some, 0).astype(np.int64), mask=some < marks.PASSED)
    return {"state": marks.states(some), "grade": grade}


def note_columns(review: Review, keys: list[int]) -> dict[str, AnyArray]:
    """Return the tags and comments of some records, and the radii if any was measured."""
    notes: dict[str, dict[int, Value]] = {field: {} for field in NOTES}
    for slot in review.history.notes:
        if slot.showing == ORDINARY and (value := review.history.values[slot]) is not None:
            notes[slot.field][slot.object] = (
                ", ".join(tags_in(value)) if slot.field == "tags" else value
            )
    columns = {}
    for field, known in notes.items():
        blank: Value = "" if field in NOTES[:2] else math.nan
        if known or blank == "":
            cells = [known.get(key, blank) for key in keys] if known else [blank] * len(keys)
            columns[field] = np.array(cells, object if blank == "" else float)
    return columns


def tags_in(value: Value) -> list[str]:
    """Return the tags that a note holds."""
    return list(json.loads(str(value or "[]")))


def departed(review: Review) -> list[tuple[str, Record, int]]:
    """Return the ID, record and mark of each judged object that the data no longer holds.

    One whose ID now holds other pixels gets a new ID, so that no join puts its grade on them.
    """
    gone, noted = [], {slot.object for slot in review.history.notes}
    passes = [name for name in reversed(review.settings.passes) if not is_trial(name)]
    for key, record in review.registry.records.items():
        if record.displaced or record.id not in review.cutouts:
            values = (review.history.values.get(Slot(key, name)) for name in passes)
            if (
                value := next((v for v in values if v is not None), None)
            ) is not None or key in noted:
                gone.append(
                    (exported_id(record.id, key, record.displaced), record, marks.mark_of(value))
                )
    return gone


def exported_id(object_id: str, key: int, displaced: bool) -> str:
    """Return the ID under which a record leaves the review."""
    return f"{object_id}~replaced{key}" if displaced else object_id
