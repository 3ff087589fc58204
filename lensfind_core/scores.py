"""Scores on disk, kept as they come so that a stopped run resumes."""

import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lensfind_core.cutouts.collection import Sighting
from lensfind_core.database import Schema

SCHEMA = Schema(
    name="score file",
    application_id=0x4C465343,
    version=1,
    tables="""CREATE TABLE scores (
        model TEXT, id TEXT, stamp TEXT, fingerprint BLOB, ra REAL, dec REAL, problem TEXT,
        score REAL, trained_on INTEGER, PRIMARY KEY (model, id)
    ) WITHOUT ROWID;
    CREATE TABLE features (model TEXT, id TEXT, standardised BLOB, UNIQUE (model, id))""",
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

    def read_features(self, model: str) -> tuple[list[str], NDArray[np.float16]]:
        """Return the objects whose features were kept, and a row for each."""
        with SCHEMA.explaining(self._path, "read"):
            rows = self._db.execute(
                "SELECT id, standardised FROM features WHERE model = ?", (model,)
            ).fetchall()
        values = np.frombuffer(b"".join([row[1] for row in rows]), "<f2")
        return [row[0] for row in rows], values.reshape(len(rows), -1 if rows else 0)

    def add(
        self, model: str, batch: Iterable[Scored], features: Mapping[str, bytes] | None = None
    ) -> None:
        """Keep some scores, and the features of those that ``features`` has."""
        rows = [(model, *sighting, score, trained_on) for sighting, score, trained_on in batch]
        with SCHEMA.explaining(self._path, "write"), self._db:
            self._db.executemany("REPLACE INTO scores VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
            if features is not None:
                self._db.executemany(
                    "DELETE FROM features WHERE model = ? AND id = ?", (r[:2] for r in rows)
                )
                self._db.executemany(
                    "INSERT INTO features VALUES (?, ?, ?)", ((model, *f) for f in features.items())
                )

    def keep_features_of(self, model: str) -> set[str]:
        """Drop other models' features, which are large; return the objects that have this one's."""
        with SCHEMA.explaining(self._path, "write"), self._db:
            self._db.execute("DELETE FROM features WHERE model != ?", (model,))
            return {
                name
                for (name,) in self._db.execute("SELECT id FROM features WHERE model = ?", (model,))
            }
