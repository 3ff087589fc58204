"""Which of an object's grades counts, where it has one in several passes."""

from collections.abc import Mapping, Sequence

import numpy as np

from lensfind_core.review.file import ReviewFile
from lensfind_core.review.history import ORDINARY
from lensfind_core.review.marks import PASSED, UNSEEN, Marks, mark_of
from lensfind_core.review.settings import Settings


def final_of(by_pass: Mapping[str, Marks | Sequence[int]], settings: Settings) -> Marks:
    """Return the marks that count, from those of the same objects in some passes, the first first.

    A key replaces any earlier mark. No key replaces an earlier grade only in a pruning pass.
    """
    (_, first), *later = by_pass.items()
    final = np.asarray(first, np.int8)
    for name, given in later:
        marks = np.asarray(given, np.int8)
        stands = (marks == PASSED) & (final > PASSED) & (name in settings.keeping_passes)
        final = np.where((marks < PASSED) | stands, final, marks)
    return final


def final_grades(file: ReviewFile) -> dict[int, int]:
    """Return the grade of each object that a review has seen, by its key, without the data."""
    events = "SELECT object, value FROM events WHERE pass = ? AND showing = ? AND field = 'grade'"
    settings = Settings.from_json(file.get("settings", {}))
    keys = [key for (key,) in file.db.execute("SELECT key FROM objects")]
    by_pass = {}
    for name in settings.counted_passes:
        last = dict(file.db.execute(f"{events} ORDER BY rowid", (name, ORDINARY)))
        by_pass[name] = [mark_of(last.get(key)) for key in keys]
    final = zip(keys, final_of(by_pass, settings).tolist(), strict=True)
    return {key: max(mark, 0) for key, mark in final if mark != UNSEEN}
