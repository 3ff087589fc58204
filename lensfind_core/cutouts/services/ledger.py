"""A folder of fetched cutouts: the replies as they came, and a ledger of whose they are.

The ledger is lines of JSON, and is only added to. The first line is the order, and each other
lists new objects or the outcome for one. IDs live there, so file names need not spell them.
"""

import json
import math
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from lensfind_core.cutouts.collection import Cutout
from lensfind_core.cutouts.formats.naming import ImageFile, SurveyConventions
from lensfind_core.cutouts.layouts.assembly import Assembler
from lensfind_core.cutouts.layouts.folders import FolderCutouts
from lensfind_core.errors import LensfindError, UnreadableError, reason
from lensfind_core.runtime.arrays import Indices
from lensfind_core.runtime.files import cannot_write

LEDGER = "fetched.jsonl"
FORMAT = 1
WAITING = "has not been fetched yet; run the same fetch again"
# Services fill gaps and missing bands with zeros.
FETCHED = SurveyConventions(name="fetched", pattern="", masked_value=0.0)
_RESERVED = re.compile(r"(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)", re.IGNORECASE)  # on Windows


@dataclass
class Row:
    """An object, and what has come of asking for it."""

    id: str
    ra_deg: float
    dec_deg: float
    stem: str  # of its files
    files: dict[str, int] = field(default_factory=dict)  # the size of each band's; a cube's is ""
    problem: str = WAITING


class Ledger:
    """The ``order`` (survey, bands, size, scale and credit) and the ``rows`` of a folder, by ID."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.path = folder, folder / LEDGER
        self.order: dict[str, Any] = {}
        self.rows: dict[str, Row] = {}
        try:
            lines = self.path.read_bytes().splitlines() if self.path.exists() else []
            for line in lines:
                with suppress(ValueError):  # a line that a crash cut short
                    self._apply(json.loads(line))
        except (OSError, KeyError, TypeError, AttributeError) as error:
            raise LensfindError(
                f"Cannot read {self.path} ({reason(error)}); fetch into a new folder."
            ) from error
        if self.order.get("format", FORMAT) != FORMAT:
            raise LensfindError(f"{folder} was fetched by a newer lensfind; upgrade this one.")

    def file_of(self, row: Row, band: str) -> Path:
        """Return where a band of an object is kept."""
        return self.folder / (f"{row.stem}_{band}.fits" if band else f"{row.stem}.fits")

    def whole_files(self, row: Row) -> dict[str, int]:
        """Return those of a row's `files` that are still as they came."""
        paths = {band: self.file_of(row, band) for band in row.files}
        sizes = {band: path.stat().st_size for band, path in paths.items() if path.is_file()}
        return dict(sorted(sizes.items() & row.files.items()))

    def begin(self, order: dict[str, Any], objects: Iterable[tuple[str, float, float]]) -> None:
        """Enter the objects that are new; refuse to mix orders, or places under one ID."""
        order = {"format": FORMAT, **order}
        if self.order and any(
            self.order[key] != order[key] for key in ("survey", "bands", "size_arcsec")
        ):
            raise LensfindError(
                f"{self.folder} has {self.order['size_arcsec']:g}″ cutouts of {self.order['survey']} in "
                f"{', '.join(self.order['bands']) or 'all bands'}; ask for the same, or choose a new folder."
            )
        taken, new = {row.stem.casefold() for row in self.rows.values()}, []
        for name, ra, dec in objects:
            if (old := self.rows.get(name)) is None or math.isnan(old.ra_deg + old.dec_deg):
                new.append((name, ra, dec, old.stem if old else _free_stem(name, taken)))
            elif (
                not math.hypot((old.ra_deg - ra + 180) % 360 - 180, old.dec_deg - dec) < 0.1 / 3600
            ):
                raise LensfindError(
                    f"{self.folder} has {name!r} at another position than the table; "
                    "give it a new ID, or choose a new folder."
                )
        if not self.order:
            self._append({"order": order})
        if new:
            self._append({"objects": new})

    def settle(self, row: Row, files: dict[str, int], problem: str) -> None:
        """Record an outcome."""
        self._append({"id": row.id, "files": files, "problem": problem})

    def _append(self, entry: dict[str, Any]) -> None:
        try:
            with self.path.open("a", encoding="ascii") as file:
                file.write("\n" + json.dumps(entry))
        except OSError as error:
            raise cannot_write(self.path, error) from error
        self._apply(entry)

    def _apply(self, entry: dict[str, Any]) -> None:
        self.order = entry.get("order", self.order)
        self.rows |= {each[0]: Row(*each) for each in entry.get("objects", ())}
        if "id" in entry:
            row = self.rows[entry["id"]]
            row.files, row.problem = entry["files"], entry["problem"]


class FetchedCutouts(FolderCutouts):
    """Every row that was asked for, in the table's order. One that failed has its problem."""

    def __init__(self, folder: Path, assembler: Assembler, first: int | None = None) -> None:
        ledger = Ledger(folder)
        rows = list(ledger.rows.values())[:first]
        if not rows:
            raise LensfindError(
                f"Nothing has been fetched into {folder}; run the same fetch again."
            )
        objects = {
            row.id: [ImageFile(str(ledger.file_of(row, b)), b or None, FETCHED) for b in row.files]
            for row in rows
            if not row.problem
        }
        scale = assembler.pixel_scale_arcsec or ledger.order["pixel_scale_arcsec"]
        super().__init__(folder, objects, replace(assembler, pixel_scale_arcsec=scale))
        self._objects = {row.id: objects.get(row.id, []) for row in rows}
        self.ids, self.bands = list(self._objects), self.bands or tuple(ledger.order["bands"])
        self.credit = ledger.order["credit"]
        self._rows = {row.id: row for row in rows}

    def part(self, places: Indices) -> Self:
        part = super().part(places)
        part._rows = {name: self._rows[name] for name in part.ids}
        return part

    def version(self, object_id: str) -> str:
        return super().version(object_id) + self._rows[object_id].problem

    def _read(self, object_id: str) -> Cutout:
        row = self._rows[object_id]
        if row.problem:
            raise UnreadableError(row.problem)
        return replace(super()._read(object_id), ra_deg=row.ra_deg, dec_deg=row.dec_deg)


def is_fetched(path: Path) -> bool:
    """Tell whether `fetch` made a folder."""
    return (path / LEDGER).is_file()


def _free_stem(name: str, taken: set[str]) -> str:
    """Return a name that any disk takes, and that no other object has in any letter case."""
    plain = re.sub(r"[^\w.+-]|^[.-]|\.$", "_", name[:100], flags=re.ASCII)
    stem = f"_{plain}" if _RESERVED.match(plain) else plain
    if stem.casefold() in taken:
        stem = f"{stem}~{len(taken)}"
    taken.add(stem.casefold())
    return stem
