"""The review file, and where it lives."""

import getpass
import hashlib
import json
import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, TypeGuard

from lensfind_core.cutouts.fields.catalogue import FieldCatalogue
from lensfind_core.errors import LensfindError
from lensfind_core.migrations.reviews import upgrade_review
from lensfind_core.runtime.database import REVIEW_ID, Schema
from lensfind_core.runtime.files import PathLike, cannot_write, data_folder
from lensfind_core.sources.source import Source

SUFFIX = ".lensfind"
SCORES = ".scores"  # after the name of the review
SCHEMA = Schema(
    name="review",
    application_id=REVIEW_ID,
    durable=True,
    version=3,
    upgrade=upgrade_review,
    tables="""
    CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL);
    CREATE TABLE objects (
        key INTEGER PRIMARY KEY, id TEXT NOT NULL, stamp TEXT NOT NULL, fingerprint BLOB NOT NULL,
        ra REAL, dec REAL, displaced INTEGER NOT NULL
    );
    CREATE TABLE bands (fingerprint BLOB, object INTEGER, PRIMARY KEY (fingerprint, object))
        WITHOUT ROWID;
    CREATE TABLE events (
        step INTEGER NOT NULL, kind TEXT NOT NULL, time REAL NOT NULL, object INTEGER NOT NULL,
        pass TEXT NOT NULL, showing TEXT NOT NULL, field TEXT NOT NULL, value
    );
    CREATE INDEX events_by_object ON events (object);
    CREATE TABLE pages (pass TEXT, number INTEGER, ids TEXT NOT NULL, PRIMARY KEY (pass, number));
    CREATE TABLE problems (id TEXT PRIMARY KEY, problem TEXT NOT NULL);
    CREATE TABLE catalogue (objects BLOB NOT NULL);
    CREATE TABLE ballots (about TEXT NOT NULL, grades BLOB NOT NULL)
    """,
)


class ReviewFile:
    """A review on disk with one writer, or in memory: a copy, or with no path a blank one."""

    def __init__(self, path: Path | None, *, copy: bool = False) -> None:
        self.path = path or Path("unsaved")
        self._lock: sqlite3.Connection | None = None
        self.db = SCHEMA.snapshot(path) if copy and path else SCHEMA.connect(path)
        try:
            if path:  # so that no part of a damaged review is taken for the whole
                SCHEMA.verify(self.db, path)
            self._lock = _lock(path) if path and not copy else None
        except BaseException:
            self.db.close()
            raise

    def close(self) -> None:
        """Release the file for another window."""
        self.db.close()
        if self._lock:
            self._lock.close()

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Write all or nothing. On leaving, it is on the disk."""
        with SCHEMA.explaining(self.path, "write"), self.db:
            yield

    def get(self, key: str, default: Any = None) -> Any:
        """Return a stored value."""
        row = self.db.execute("SELECT value FROM meta WHERE key = ?", (key,)).fetchone()
        return json.loads(row[0]) if row else default

    def set(self, key: str, value: object) -> None:
        """Store a value, within `writing`."""
        self.db.execute("REPLACE INTO meta VALUES (?, ?)", (key, json.dumps(value)))

    def catalogue(self) -> FieldCatalogue | None:
        """Return the objects that were found in the review's field, if it is of one."""
        row = self.db.execute("SELECT objects FROM catalogue").fetchone()
        return FieldCatalogue.from_bytes(row[0]) if row else None

    def keep_catalogue(self, catalogue: FieldCatalogue) -> None:
        """Store the objects of a field, within `writing`."""
        self.db.execute(
            "REPLACE INTO catalogue (rowid, objects) VALUES (1, ?)", (catalogue.to_bytes(),)
        )


def is_review(path: object) -> TypeGuard[PathLike]:
    """Tell whether something is the path of a review, whatever its name."""
    if not isinstance(path, str | os.PathLike):
        return False
    path = Path(path)
    return SCHEMA.describes(path) or (path.suffix == SUFFIX and not path.is_dir())


def stored_value(path: Path, key: str, default: Any = None) -> Any:
    """Return a value that every format stores alike, without reading the rest of the review."""
    with SCHEMA.explaining(path, "read"), closing(sqlite3.connect(path, timeout=10)) as db:
        row = db.execute("SELECT value FROM meta WHERE key = ?", (key,)).fetchone()
    return json.loads(row[0]) if row else default


def is_team(path: Path) -> bool:
    """Tell a team's review from any other file."""
    return SCHEMA.describes(path) and bool(stored_value(path, "merges"))


def beside(review: Path, suffix: str) -> Path:
    """Return the path of a file that belongs to a review."""
    return review.with_name(review.name + suffix)


def default_grader() -> str:
    """Return the name of the user."""
    try:
        return getpass.getuser()
    except (OSError, KeyError):  # a container may run as a user with no name
        return "grader"


def default_path(source: Source, grader: str | None = None) -> Path:
    """Return where a grader's review of some data is kept unless they say otherwise."""
    grader = grader or default_grader()
    digest = hashlib.sha256(f"{Path(source.path).resolve()}\n{grader}".encode(errors="replace"))
    readable = re.sub(r"[^\w.+-]+", "_", f"{Path(source.path).resolve().stem[:60]}-{grader[:30]}")
    return data_folder() / "reviews" / f"{readable}-{digest.hexdigest()[:8]}{SUFFIX}"


def find_review(path: Path, grader: str | None = None) -> Path:
    """Return ``path``, or the grader's usual review if it is that of data."""
    usual = default_path(Source.of(path), grader)
    if not is_review(path) and usual.exists():
        return usual
    if path.is_dir():
        raise LensfindError(
            f"{path} has not been graded by {grader or default_grader()}; give the review file."
        )
    return path


def _lock(review: Path) -> sqlite3.Connection:
    """Hold a lock that ends with the process. The review's own would shut out its readers."""
    path = beside(review.resolve(), ".lock")
    try:
        lock = sqlite3.connect(path, timeout=0)
    except sqlite3.Error as error:
        raise cannot_write(review, error) from error
    try:
        lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
    except sqlite3.Error as error:
        lock.close()
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise cannot_write(review, error) from error
        raise LensfindError(
            f"{review} is open in another window, and two cannot write to one review; "
            "close that one, or give another `review` or `grader`."
        ) from error
    return lock
