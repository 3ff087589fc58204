"""Scores on disk, kept as they come so that a stopped run resumes."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from lensfind_core.cutouts.collection import Sighting
from lensfind_core.database import Schema

SCHEMA = Schema(
    name="score file",
    application_id=0x4C465343,
    version=1,
    tables="""CREATE TABLE scores (
        model TEXT, id TEXT, stamp TEXT, fingerprint BLOB, ra REAL, dec REAL, problem TEXT,
        score REAL, trained_on INTEGER, PRIMARY KEY (model, id)
    ) WITHOUT ROWID""",
)


class Scored(NamedTuple):
    """An object's score, and the pixels that it was given for."""

    sighting: Sighting
    score: float = math.nan
    trained_on: bool = False


class ScoreFile:
    """The scores of any number of models. With no path, nothing is kept."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._db = SCHEMA.connect(path)

    def close(self) -> None:
        """Release the file."""
        self._db.close()

    def read(self, model: str) -> dict[str, Scored]:
        """Return a model's scores by ID."""
        with SCHEMA.explaining(self._path, "read"):
            rows = self._db.execute("SELECT * FROM scores WHERE model = ?", (model,)).fetchall()
        return {
            row[1]: Scored(
                Sighting(*row[1:7]), math.nan if row[7] is None else row[7], bool(row[8])
            )
            for row in rows
        }

    def add(self, model: str, batch: Iterable[Scored]) -> None:
        """Keep some scores."""
        rows = [(model, *sighting, score, trained_on) for sighting, score, trained_on in batch]
        with SCHEMA.explaining(self._path, "write"), self._db:
            self._db.executemany("REPLACE INTO scores VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
