"""Which of an object's grades counts, where it has one in several passes."""

from lensfind_core.review.file import ReviewFile
from lensfind_core.review.history import ORDINARY
from lensfind_core.review.settings import Settings, is_trial


def final_grades(file: ReviewFile) -> dict[int, int]:
    """Return the grade of each object that a review has seen, by its key, without the data."""
    events = "SELECT object, value FROM events WHERE pass = ? AND showing = ? AND field = 'grade'"
    final: dict[int, int] = {}
    for name in Settings.from_json(file.get("settings", {})).passes:
        if not is_trial(name):
            last = dict(file.db.execute(f"{events} ORDER BY rowid", (name, ORDINARY)))
            final |= {
                key: 0 if value == "passed" else value
                for key, value in last.items()
                if value is not None
            }
    return final
