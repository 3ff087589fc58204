"""Notes on an object: tags, a comment, a drawn radius and clicks for the lens fit."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import median
from typing import NamedTuple, Self

import numpy as np

from lensfind_core.lensfit.hints import NOTE, Hints
from lensfind_core.review.history import Value
from lensfind_core.runtime.arrays import AnyArray, Indices
from lensfind_core.tables.table import Table

TAGS, COMMENT, RADIUS, CLICKS = "tags", "comment", "radius", NOTE
FIELDS = (TAGS, COMMENT, RADIUS, CLICKS)
RADIUS_UNITS = {"measured_radius_arcsec": "arcsec", "measured_radius_pix": "pix"}
Notes = Mapping[str, Mapping[int, Value]]  # by field and object, as a review stores them


class DrawnRadius(NamedTuple):
    """An Einstein radius that was measured by eye, in both units as far as they were known."""

    arcsec: float | None
    pix: float | None

    @classmethod
    def from_note(cls, note: Value, stated_scale_arcsec: float | None = None) -> Self:
        """Return a stored radius. A pixel scale that the user states may have been corrected since."""
        arcsec, pix = json.loads(str(note or "[null, null]"))
        return cls(
            round(pix * stated_scale_arcsec, 2) if pix and stated_scale_arcsec else arcsec, pix
        )

    @classmethod
    def drawn(cls, radius_pix: float, pixel_scale_arcsec: float | None) -> Self:
        """Return the radius of a circle on a cutout; 0 is none."""
        arcsec = round(radius_pix * (pixel_scale_arcsec or 0), 2)
        return cls(arcsec or None, round(radius_pix, 2) or None)

    def in_pixels(self, pixel_scale_arcsec: float | None) -> float:
        """Return it on a cutout, whose pixels may be finer by now; 0 for none."""
        return (
            self.arcsec / pixel_scale_arcsec
            if self.arcsec and pixel_scale_arcsec
            else self.pix or 0
        )

    def as_note(self) -> str | None:
        """Return it as it is stored."""
        return json.dumps(self) if any(self) else None

    def __str__(self) -> str:
        return f"{self.arcsec:g}″" if self.arcsec else f"{self.pix:g} px"


def tags_in(note: Value) -> list[str]:
    """Return the tags that a note holds."""
    return list(json.loads(str(note))) if note else []


def tags_note(tags: Iterable[str]) -> str | None:
    """Return some tags as they are stored: sorted, and each once."""
    kept = sorted({tag.strip() for tag in tags} - {""})
    return json.dumps(kept) if kept else None


def note_text(field: str, note: Value, stated_scale_arcsec: float | None) -> str:
    """Return a note in a few words."""
    if field == TAGS:
        return f"[{', '.join(tags_in(note))}]"
    if field == CLICKS:
        hints = Hints.from_note(note)
        return "fit rejected" if hints.rejected else f"{len(hints)} clicks"
    return (
        f"“{note}”" if field == COMMENT else str(DrawnRadius.from_note(note, stated_scale_arcsec))
    )


def joined_note(field: str, notes: Sequence[Value], stated_scale_arcsec: float | None) -> Value:
    """Return several notes on one object as one: all tags, comments and clicks, or the median radius."""
    if field == COMMENT:
        return "; ".join(map(str, notes))
    if field == TAGS:
        return json.dumps(list(dict.fromkeys(tag for note in notes for tag in tags_in(note))))
    if field == CLICKS:
        return Hints.joined([Hints.from_note(note) for note in notes]).as_note()
    radii = [DrawnRadius.from_note(note, stated_scale_arcsec) for note in notes]
    arcsec, pix = ([value for value in unit if value] for unit in zip(*radii, strict=True))
    # Pixels stand for the joint radius only if every radius has them.
    pix = pix if len(pix) == len(radii) or not arcsec else []
    return DrawnRadius(
        *(round(median(unit), 3) if unit else None for unit in (arcsec, pix))
    ).as_note()


def joint_notes(
    by_grader: Iterable[tuple[str, Notes]], stated_scale_arcsec: float | None
) -> dict[str, dict[int, Value]]:
    """Return one note of each kind for each object. A comment starts with its grader's name."""
    said: dict[str, dict[int, list[Value]]] = {field: defaultdict(list) for field in FIELDS}
    for name, notes in by_grader:
        for field, own in notes.items():
            for at, note in own.items():
                said[field][at].append(f"{name}: {note}" if name and field == COMMENT else note)
    return {
        field: {at: joined_note(field, notes, stated_scale_arcsec) for at, notes in some.items()}
        for field, some in said.items()
    }


def note_cells(notes: Notes, stated_scale_arcsec: float | None) -> dict[str, dict[int, Value]]:
    """Return notes as a table shows them, by column and object. Clicks have no column."""
    radii = {
        at: DrawnRadius.from_note(note, stated_scale_arcsec)
        for at, note in notes.get(RADIUS, {}).items()
    }
    return {
        TAGS: {at: ", ".join(tags_in(note)) for at, note in notes.get(TAGS, {}).items()},
        COMMENT: dict(notes.get(COMMENT, {})),
        "measured_radius_arcsec": {at: one.arcsec for at, one in radii.items() if one.arcsec},
        "measured_radius_pix": {at: one.pix for at, one in radii.items() if not one.arcsec},
    }


def note_column(name: str, cells: Mapping[int, Value], objects: Indices) -> AnyArray:
    """Return one column of `note_cells` for some objects."""
    column = (
        np.full(len(objects), np.nan) if name in RADIUS_UNITS else np.full(len(objects), "", object)
    )
    rows = np.flatnonzero(np.isin(objects, list(cells)))
    column[rows] = [cells[at] for at in objects[rows].tolist()]
    return column


def notes_in(table: Table) -> dict[str, AnyArray]:
    """Return a table's notes as a review stores them, by field: "" where a row has none."""
    notes: dict[str, list[Value]] = {}
    if name := table.named(TAGS):
        lists = ([*filter(None, map(str.strip, cell.split(",")))] for cell in table.text(name))
        notes[TAGS] = [json.dumps(tags) if tags else "" for tags in lists]
    if name := table.named(COMMENT):
        notes[COMMENT] = [*table.text(name)]
    if any(names := [table.named(column) for column in RADIUS_UNITS]):
        units = (table.numbers(name).tolist() if name else [0] * len(table) for name in names)
        notes[RADIUS] = [
            DrawnRadius(*(value if value > 0 else None for value in pair)).as_note() or ""
            for pair in zip(*units, strict=True)
        ]
    return {field: np.array(cells, object) for field, cells in notes.items()}
