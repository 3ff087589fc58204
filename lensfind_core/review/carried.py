"""Reading the pixels that a grader's share carries. `lensfind_core.review.packing` writes them.

Such a review has two more tables. ``carried`` has a row for each object, with what is known of it
as JSON. That names images by their keys in ``images``, which holds each distinct one once.
"""

import json
import os
import sqlite3
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from lensfind_core.cutouts.collection import Cutout, Cutouts
from lensfind_core.cutouts.wcs import Tangent
from lensfind_core.display.palette import Levels, palette_of
from lensfind_core.errors import LensfindError, UnreadableError, reason
from lensfind_core.imaging.compression import decompress
from lensfind_core.review.file import ReviewFile
from lensfind_core.runtime.arrays import Pixels
from lensfind_core.runtime.database import uri_of
from lensfind_core.runtime.records import from_record, frozen
from lensfind_core.sources.source import Source
from lensfind_core.tables.table import Table

TABLES = {
    "carried": "(id TEXT PRIMARY KEY, version TEXT NOT NULL, about TEXT NOT NULL)",
    "images": "(key TEXT PRIMARY KEY, packed BLOB NOT NULL)",
}
# The stored values: what holds for all carried cutouts, and the tables that the grader has attached.
CARRIED, OWN_TABLES = "carried", "own tables"


@dataclass(frozen=True, kw_only=True, eq=False)
class CarriedCutout(Cutout):
    """A cutout whose pixels have been compressed. It keeps the fingerprint that they had before."""

    first_fingerprint: bytes = field(repr=False)

    @property
    def fingerprint(self) -> bytes:
        # Whatever makes another object of a cutout, as by painting arcs on it, drops its originals.
        return self.first_fingerprint if self.originals else super().fingerprint


class CarriedCutouts(Cutouts):
    """The objects of a share. The file is open only during a read."""

    def __init__(self, path: Path, about: Mapping[str, Any]) -> None:
        self._path = path
        try:
            with self._reading() as db:
                self._versions = dict(db.execute("SELECT id, version FROM carried ORDER BY rowid"))
        except UnreadableError as error:
            raise LensfindError(f"The data {error}; ask for the file again.") from error
        self.ids, self.bands = list(self._versions), tuple(about["bands"])
        self.credit, self.on_tiles = about["credit"], about["on_tiles"]

    def version(self, object_id: str) -> str:
        """Return the version in the leader's data, so that a merge need not read that again."""
        return str(self._versions[object_id])

    def _read(self, object_id: str) -> Cutout:
        with self._reading() as db:

            def image(key: str) -> Pixels:
                (packed,) = db.execute("SELECT packed FROM images WHERE key = ?", (key,)).fetchone()
                return decompress(packed)

            (about,) = db.execute("SELECT about FROM carried WHERE id = ?", (object_id,)).fetchone()
            return _cutout(object_id, frozen(json.loads(about)), image)

    @contextmanager
    def _reading(self) -> Iterator[sqlite3.Connection]:
        try:
            # With this mode, SQLite makes no empty file in place of one that has been moved.
            uri = uri_of(self._path, "mode=rw")
            with closing(sqlite3.connect(uri, uri=True, timeout=10)) as db:
                yield db
        except (sqlite3.Error, ValueError, TypeError, KeyError) as error:
            raise UnreadableError(f"cannot be read from {self._path} ({reason(error)})") from error


@dataclass(frozen=True, kw_only=True)
class CarriedSource(Source):
    """The pixels in a share, whose file is the ``path``. The ``tables`` are the grader's own."""

    about: Mapping[str, Any] = field(compare=False, repr=False)

    @classmethod
    def in_share(cls, file: ReviewFile, given: Source | None = None) -> Self:
        """Return the source in a file that `carries_pixels`, with any tables that are ``given``."""
        about = file.get(CARRIED)
        own = {"path": os.path.abspath(file.path), "tables": (), "columns": {}}
        own |= {"size_pix": None, "detect": False, **file.get(OWN_TABLES, {})}
        stored = from_record(Source, about["source"] | own)
        source = stored.updated_by(given and replace(given, path=stored.path))
        said = {each.name: getattr(source, each.name) for each in fields(Source) if each.compare}
        if replace(stored, tables=source.tables, columns=source.columns) != Source(**said):
            raise LensfindError(
                f"{file.path} carries its pixels as they were dealt; to read them in another way, "
                "ask the leader to deal again."
            )
        return cls(**said, about=about)

    @property
    def name(self) -> str:
        return str(self.about["name"])

    @property
    def record(self) -> dict[str, Any]:
        """That of the leader's data, which is what a merge looks for."""
        return dict(self.about["source"])

    def open(self, rows: Table | None = None) -> Cutouts:
        cutouts = CarriedCutouts(Path(self.path), self.about)
        # A share is a small and unusual sample, so its colours are set as in the whole data.
        stored = self.about["palette"]
        if example := cutouts.read(stored["example"])[1]:
            palette = palette_of(example)
            palette.levels = Levels(*np.array(stored["levels"], np.float32))
            palette.strength, palette.sharpest = stored["strength"], stored["sharpest"]
        return cutouts


def carries_pixels(file: ReviewFile) -> bool:
    """Tell whether a review opens with no data beside it."""
    return file.get(CARRIED) is not None


def _cutout(object_id: str, about: Mapping[str, Any], image: Callable[[str], Pixels]) -> Cutout:
    pixels = np.stack([image(key) for key in about["pixels"]])
    return CarriedCutout(
        id=object_id,
        pixels=pixels,
        originals=list(pixels),
        first_fingerprint=bytes.fromhex(about["fingerprint"]),
        wcs=about["wcs"] and Tangent(**about["wcs"]),
        **about["plain"],
    )
