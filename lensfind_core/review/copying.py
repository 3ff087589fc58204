"""Saving a review elsewhere, with or without any pixels, and clearing what is kept beside it."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from lensfind_core.errors import LensfindError
from lensfind_core.review.carried import CARRIED, OWN_TABLES, TABLES
from lensfind_core.review.file import SCHEMA, SCORES, ReviewFile, beside
from lensfind_core.runtime.files import remove_files, replacing


def save_copy(file: ReviewFile, out: Path) -> None:
    """Write all that a review holds to a new file. This needs no room on the review's own disk."""
    _refuse_existing(out)
    _back_up(file.db, out)
    if (scores := beside(file.path, SCORES)).exists():
        # Scores can be made again, so they may fail to follow.
        with suppress(LensfindError, sqlite3.Error), closing(sqlite3.connect(scores)) as kept:
            _back_up(kept, beside(out, SCORES))


def save_without_pixels(review: Path, out: Path) -> None:
    """Write a copy of a review, which may be open, with all but the pixels that it carries."""
    _refuse_existing(out)
    with closing(ReviewFile(review, copy=True)) as copy:
        with copy.writing():
            copy.db.execute("DELETE FROM meta WHERE key IN (?, ?)", (CARRIED, OWN_TABLES))
            for table in TABLES:
                copy.db.execute(f"DROP TABLE IF EXISTS {table}")
        with SCHEMA.explaining(out, "write"):
            copy.db.execute("VACUUM")  # or the pixels would stay in unused pages
        _back_up(copy.db, out)


def clear_scores(review: Path) -> int:
    """Remove a review's scores and verdicts, and return the bytes freed. Its grades stay."""
    if not SCHEMA.describes(review):
        raise LensfindError(f"{review} is no review; check the path.")
    with closing(ReviewFile(review)):  # so that no window is using them
        return remove_files([beside(review, SCORES)])


def _refuse_existing(out: Path) -> None:
    if out.exists():
        raise LensfindError(f"{out} exists, and may hold grades; choose a new name.")


def _back_up(database: sqlite3.Connection, out: Path) -> None:
    with (
        replacing(out) as scratch,
        SCHEMA.explaining(out, "write"),
        closing(sqlite3.connect(scratch)) as copy,
    ):
        database.backup(copy)
