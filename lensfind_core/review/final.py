"""Which of an object's grades counts, where it has one in several passes or from a team."""

from collections.abc import Mapping, Sequence

import numpy as np

from lensfind_core.review.file import ReviewFile
from lensfind_core.review.history import ORDINARY
from lensfind_core.review.marks import PASSED, UNSEEN, Marks
from lensfind_core.review.settings import Settings
from lensfind_core.review.team import TeamVotes
from lensfind_core.runtime.arrays import Flags, Indices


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


def overruled(voted: Marks, own: Marks) -> Marks:
    """Return the marks of a team's review. A key overrules the votes; turning a page does not."""
    return np.where((own > PASSED) | ((voted == UNSEEN) & (own != PASSED)), own, voted)


def stored_marks(file: ReviewFile, keys: Indices) -> tuple[Marks, Flags]:
    """Return the marks that count for all records, without the data, and which ever had one."""
    # Each event as one number, and all as one text: several times quicker than a row for each.
    events = (
        f"SELECT group_concat((rowid * ? + object) * 8 + CASE WHEN value IS NULL THEN 0 "
        f"WHEN value = 'passed' THEN {PASSED - UNSEEN} ELSE value - ({UNSEEN}) END) "
        "FROM events WHERE pass = ? AND showing = ? AND field = 'grade'"
    )
    settings = Settings.from_json(file.get("settings", {}))
    size = int(keys.max(initial=0)) + 1
    by_pass, touched = {}, np.zeros(size, bool)
    for name in settings.counted_passes:
        (text,) = file.db.execute(events, (size, name, ORDINARY)).fetchone()
        numbers, last = np.fromstring(text or "", np.int64, sep=","), np.zeros(size, np.int64)
        np.maximum.at(last, numbers // 8 % size, numbers)
        by_pass[name], touched = (last[keys] % 8 + UNSEEN).astype(np.int8), touched | (last > 0)
    own, team = final_of(by_pass, settings), TeamVotes.of(file)
    return overruled(team.marks(keys), own) if team else own, touched[keys]
