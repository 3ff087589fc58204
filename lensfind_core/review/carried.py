"""Reading the pixels that a grader's share carries. `lensfind_core.review.packing` writes them.

Such a review has two more tables. ``carried`` has a row for each object, with what is known of it
as JSON. That names images by their keys in ``images``, which holds each distinct one once.
A noise map is stored as its logarithm, and a `Fact` as a list of its value, origin and detail.
"""

import json
import os
import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np

from lensfind_core.cutouts.calibration import Calibration, Psf
from lensfind_core.cutouts.collection import Cutout, Cutouts
from lensfind_core.cutouts.formats.facts import Fact, Origin
from lensfind_core.cutouts.psf import moffat
from lensfind_core.cutouts.wcs import Tangent
from lensfind_core.display.palette import Levels, palette_of
from lensfind_core.errors import LensfindError, UnreadableError, reason
from lensfind_core.imaging.compression import decompress
from lensfind_core.review.file import ReviewFile
from lensfind_core.runtime.arrays import Pixels
from lensfind_core.runtime.database import uri_of
from lensfind_core.runtime.records import frozen
from lensfind_core.sources.source import Source
from lensfind_core.tables.table import Table

T = TypeVar("T")

TABLES = {
    "carried": "(id TEXT PRIMARY KEY, version TEXT NOT NULL, about TEXT NOT NULL)",
    "images": "(key TEXT PRIMARY KEY, packed BLOB NOT NULL)",
}
# The stored values: what holds for all carried cutouts, and the tables that the grader has attached.
CARRIED, OWN_TABLES = "carried", "own tables"


@dataclass(frozen=True, kw_only=True, eq=False)
class CarriedCutout(Cutout):
    """A cutout whose pixels have been compressed. It keeps the fingerprint that they had before."""

    about: Mapping[str, Any] = field(repr=False)
    images: Mapping[str, bytes] = field(repr=False)  # compressed, by key

    @property
    def fingerprint(self) -> bytes:
        # Whatever makes another object of a cutout, as by painting arcs on it, drops its originals.
        return bytes.fromhex(self.about["fingerprint"]) if self.originals else super().fingerprint

    @cached_property
    def calibration(self) -> Calibration:
        return CarriedCalibration(self)


class CarriedCalibration(Calibration):
    """What the leader or their data had stated. The rest is estimated as for any cutout."""

    def __init__(self, cutout: CarriedCutout) -> None:
        super().__init__(cutout)
        self._about, self._images = cutout.about, cutout.images

    @cached_property
    def noise_maps(self) -> list[Fact[Pixels]]:
        stated = self._facts("noise", lambda key: np.exp(_decompressed(self._images[key])))
        return [
            fact if fact and fact.value.shape == estimate.value.shape else estimate
            for fact, estimate in zip(stated, super().noise_maps, strict=True)
        ]

    @cached_property
    def stated_psfs(self) -> list[Fact[Psf] | None]:
        return self._facts("psf", self._psf)

    @cached_property
    def zero_points(self) -> list[Fact[float] | None]:
        return self._facts("zero_point", float)

    @cached_property
    def units(self) -> list[str]:
        return list(self._about["units"])

    def _facts(self, name: str, make: Callable[[Any], T]) -> list[Fact[T] | None]:
        return [_fact(stored, make) if stored else None for stored in self._about[name]]

    def _psf(self, stored: tuple[float, str | None]) -> Psf:
        fwhm_pix, key = stored
        kernel = _decompressed(self._images[key]).astype(float) if key else moffat(fwhm_pix)
        return Psf(kernel / kernel.sum(), fwhm_pix, from_width=not key)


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
        self.fwhm_estimates = {band: _fact(one, float) for band, one in about["fwhms_pix"].items()}

    def version(self, object_id: str) -> str:
        """Return the version in the leader's data, so that a merge need not read that again."""
        return str(self._versions[object_id])

    def _read(self, object_id: str) -> Cutout:
        with self._reading() as db:
            (text,) = db.execute("SELECT about FROM carried WHERE id = ?", (object_id,)).fetchone()
            about, query = frozen(json.loads(text)), "SELECT packed FROM images WHERE key = ?"
            images = {key: db.execute(query, (key,)).fetchone()[0] for key in about["images"]}
        pixels = np.stack([_decompressed(images[key]) for key in about["pixels"]])
        return CarriedCutout(
            id=object_id,
            pixels=pixels,
            originals=list(pixels),
            wcs=about["wcs"] and Tangent(**about["wcs"]),
            about=about,
            images=images,
            **about["plain"],
        )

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
        own: dict[str, Any] = {"path": os.path.abspath(file.path), "tables": (), "columns": {}}
        own |= {"size_pix": None, "detect": False, **file.get(OWN_TABLES, {})}
        stored = Source.from_record(about["source"] | own)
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


def _fact(stored: Sequence[Any], make: Callable[[Any], T]) -> Fact[T]:
    value, origin, detail = stored
    return Fact(make(value), Origin(origin), detail)


def _decompressed(packed: bytes) -> Pixels:
    try:
        return decompress(packed)
    except ValueError as error:
        raise UnreadableError("is damaged in this file; ask for the file again") from error
