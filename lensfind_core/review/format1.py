"""A review of format 1: scoring and screening had settings of their own, and the last pass counted."""

import sqlite3
from pathlib import PurePosixPath
from typing import Any

from lensfind_core.review.marks import UNSEEN, mark_of

SHIPPED_FOLDER = "lensfind_resources"


def upgraded(stored: dict[str, Any]) -> dict[str, Any]:
    """Return stored settings as format 2 has them. `Settings` passes over the old keys."""
    if isinstance(known := stored.get("known"), str):
        stored = stored | {"known": [known] * bool(known)}
    if "analyses" in stored:
        return stored
    summaries, screening = stored.get("models", {}), stored.get("screening", {})
    analyses = {}
    if stored_key := stored.get("scores_key"):
        key, model = stored_key.removesuffix(" learnt"), stored.get("model", "")
        shipped = PurePosixPath(model.replace("\\", "/")).parent.name == SHIPPED_FOLDER
        analyses["scoring"] = {
            "key": key,
            "learnt": key != stored_key,
            "models": {"finder": model} if model and not shipped else {},
            "title": summaries.get(key, "finder").partition(",")[0],
            "summary": summaries.get(key, "finder"),
            "reading": _reading(key, 1),
            "version": stored.get("model_stamp", ""),
        }
    if key := screening.get("key"):
        analyses["screening"] = {
            "key": key,
            "models": {
                role: screening[role] for role in ("filter", "classifier") if screening[role]
            },
            "limits": {name: screening[name] for name in ("min_p_real", "max_stellarity")},
            "reading": _reading(key, 3),
        }
    finders = {key: _title(summary) for key, summary in summaries.items()}
    return stored | {"analyses": analyses, "finders": finders}


def last_mark(db: sqlite3.Connection, key: int) -> int:
    """Return the mark that counts for an object, by its key."""
    events = db.execute(
        "SELECT pass, value FROM events WHERE object = ? AND showing = 'ordinary' "
        "AND field = 'grade' AND pass NOT LIKE 'burnout trial%' ORDER BY rowid",
        (key,),
    )
    given = [value for value in dict(events).values() if value is not None]
    return mark_of(given[-1]) if given else UNSEEN


def _reading(key: str, skipped_words: int) -> str:
    """Return the bands and the pixel scale, with which a key ends."""
    words = [*key.split(" ")[skipped_words:], "", ""]
    return " ".join(words[:2])


def _title(summary: str) -> str:
    return summary.partition(",")[0] + " and your grades" * summary.endswith("your grades")
