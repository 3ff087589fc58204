"""A review as a table, with a row for each object."""

import numpy as np

from lensfind_core.arrays import AnyArray
from lensfind_core.evaluation.calibration import at_base_rate
from lensfind_core.review import marks
from lensfind_core.review.history import Slot
from lensfind_core.review.ordering import ranks
from lensfind_core.review.registry import Record
from lensfind_core.review.review import Review
from lensfind_core.tables.table import Table, text_column


def review_table(review: Review) -> Table:
    """Return ``id, state, grade, score, rank, trained_on``, then the attached table's columns."""
    ranked = ranks(review.scores)
    columns = {
        "id": text_column(review.cutouts.ids),
        **mark_columns(review.marks),
        "score": review.scores.copy(),
        "rank": np.ma.array(ranked, mask=ranked == 0),
        "trained_on": review.trained_on.astype(np.int64),
    }
    if review.settings.base_rate:
        columns["probability"] = at_base_rate(review.scores, review.settings.base_rate)
    attached = review.attached
    return Table(
        columns | {n: c for n, c in attached.columns.items() if n not in columns},
        str(review.path),
        attached.units,
    )


def mark_columns(some: marks.Marks) -> dict[str, AnyArray]:
    """Return the columns ``state`` and ``grade``."""
    grade = np.ma.array(np.maximum(some, 0).astype(np.int64), mask=some < marks.PASSED)
    return {"state": marks.states(some), "grade": grade}


def departed(review: Review) -> list[tuple[str, Record, int]]:
    """Return the ID, record and mark of each judged object that the data no longer holds.

    One whose ID now holds other pixels gets a new ID, so that no join puts its grade on them.
    """
    gone = []
    for key, record in review.registry.records.items():
        value = review.history.values.get(Slot(key))
        if value is not None and (record.displaced or record.id not in review.cutouts):
            name = f"{record.id}~replaced{key}" if record.displaced else record.id
            gone.append((name, record, marks.mark_of(value)))
    return gone


def grade_table(review: Review) -> Table:
    """Return ``id, state, grade`` for every object, also for those that are gone."""
    gone = departed(review)
    ids = [*review.cutouts.ids, *(name for name, _, _ in gone)]
    every = np.append(review.marks, np.array([mark for _, _, mark in gone], np.int8))
    return Table({"id": text_column(ids), **mark_columns(every)}, str(review.path))
