"""The catalogue of a review."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from lensfind_core.errors import LensfindError
from lensfind_core.finder.ranking import SCORING
from lensfind_core.review.columns import (
    departed,
    mark_columns,
    note_columns,
    record_keys,
    review_table,
)
from lensfind_core.review.findings import COLUMNS
from lensfind_core.review.opening import copy_review
from lensfind_core.review.positions import Positions
from lensfind_core.review.review import Review
from lensfind_core.runtime.arrays import AnyArray, Floats
from lensfind_core.runtime.batches import Progress, Work, notes
from lensfind_core.tables.cuts import passing
from lensfind_core.tables.reading import TableLike
from lensfind_core.tables.sky import KnownLenses, iau_names, twins
from lensfind_core.tables.table import Table, blank_at, text_column
from lensfind_core.version import __version__

DESCRIPTIONS = {
    **{name: column.description for name, column in COLUMNS.items()},
    "id": "The object's ID in the data",
    "ra": "Right ascension (ICRS)",
    "dec": "Declination (ICRS)",
    "state": "unseen, unreadable, passed (shown, and given no key) or graded",
    "grade": "0 (no lens) to 4 (certain lens); 0 if passed, blank if not seen",
    "rank": "1 for the highest score",
    "trained_on": "1 if the model learnt from this object",
    "probability": "The chance of being a lens, at the stated base rate",
    "rejected": "1 if screening took it for an artifact or a star",
    "problem": "Why it cannot be read",
    "grader": "Who graded it",
    "name": "IAU-style name, from the truncated position",
    "tags": "The grader's tags",
    "comment": "The grader's comment",
    "measured_radius_arcsec": "Einstein radius, from a circle fitted by eye",
    "measured_radius_pix": "Einstein radius, from a circle fitted by eye",
    "duplicate_of": "Another object with the same pixels, or within 1 arcsec",
    "known_lens": "A known lens within 5 arcsec",
    "known_lens_distance": "The distance to that lens",
}
UNITS = {
    "ra": "deg",
    "dec": "deg",
    "measured_radius_arcsec": "arcsec",
    "measured_radius_pix": "pix",
    "known_lens_distance": "arcsec",
}


@dataclass(frozen=True, kw_only=True)
class Selection:
    """Which rows to export, and what to match them with."""

    where: str = ""  # a cut on the catalogue's columns
    ids: frozenset[str] | None = None
    top: int | None = None
    known: "TableLike | None" = None  # by default, the review's own catalogue of known lenses
    known_columns: Mapping[str, str] = field(default_factory=dict)  # role: column


def catalogue(
    review: Review, known: "TableLike | None" = None, known_columns: Mapping[str, str] | None = None
) -> Work[Table]:
    """Return a row for each object, best score first, and one for each grade whose object is gone.

    ``review`` is a checked copy. Objects that it has never met are read for their positions.
    """
    order, positions = np.argsort(-review.scores, kind="stable"), Positions(review)
    places = yield from positions.find(order)
    review.meet(positions.unreadable)
    gone, table = departed(review), review_table(review)
    records, rows = [record for _, record, _ in gone], np.append(order, np.full(len(gone), -1))
    ids = table.columns["id"][order].tolist()
    ra, dec = np.concatenate(
        [places, np.array([(r.ra_deg, r.dec_deg) for r in records], np.float64).reshape(-1, 2)]
    ).T
    problems = [review.registry.problems.get(name, "") for name in ids]
    problems += [
        "its ID now holds other pixels" if r.displaced else "is no longer in the data"
        for r in records
    ]
    digests = np.append(positions.seen["digest"][order], np.zeros(len(gone), np.uint64))
    own = {
        "id": text_column([*ids, *(name for name, _, _ in gone)]),
        "ra": ra,
        "dec": dec,
        **mark_columns(
            np.append(review.final_marks()[order], np.array([mark for *_, mark in gone], np.int8))
        ),
        **{name: blank_at(table.columns[name], rows) for name in ("score", "rank", "trained_on")},
        "problem": text_column(problems),
        "grader": text_column([review.grader] * len(rows)),
        "name": text_column(iau_names(ra, dec)),
        **note_columns(
            review,
            np.append(record_keys(review)[order], np.array([r.key for r in records], np.intp)),
        ),
    }
    own["duplicate_of"] = _duplicates(own["id"], ra, dec, digests)
    known = (review.settings.known or None) if known is None else known
    if known is not None and np.isfinite(ra + dec).any():
        names, distances = KnownLenses(known, known_columns).match(ra, dec)
        own |= {"known_lens": text_column(names), "known_lens_distance": distances.round(2)}
    attached = {
        name: f"table_{name}" if name.lower() in own else name
        for name in review.attached.table.columns
    }
    carried = {
        attached.get(n, n): blank_at(c, rows)
        for n, c in table.columns.items()
        if n in attached or n not in own
    }
    units = {
        name: unit
        for name, unit in (dict(table.units) | UNITS).items()
        if name in own or name in carried
    }
    return Table(own | carried, table.name, units, DESCRIPTIONS, provenance(review))


def provenance(review: Review) -> dict[str, str]:
    """Return what a reader needs to know of how the grades came about."""
    settings = review.settings
    display = asdict(settings.stretch) | {
        "burnout": round(settings.burnout, 3),
        "view": settings.view,
    }
    scoring = review.findings.get(SCORING.name)
    model = Path(review.source.table or "").name
    if scoring:
        model = scoring.run.summary + ", corrected by your grades" * scoring.run.learnt
    about = {
        "software": f"lensfind {__version__}",
        "date": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S"),
        "data": review.source.name,
        "graders": review.grader,
        "grades": ", ".join(f"{grade}: {name}" for grade, name in enumerate(settings.grade_names)),
        "model": model if np.isfinite(review.scores).any() else "",
        "baserate": str(settings.base_rate or ""),
        "display": json.dumps(display),
    }
    return {key: value for key, value in about.items() if value}


def catalogue_of(review_path: Path, selection: Selection | None = None) -> Work[Table]:
    """Return the catalogue of a review file."""
    selection = selection or Selection()
    with copy_review(review_path) as review:
        yield from review.check()
        yield from notes(review.cutouts.notes, caution=not len(review.cutouts))
        asked, usual = selection.known is not None, review.settings.known
        if usual and not asked and not Path(usual).exists():
            yield Progress(note=f"{usual} is gone, so known lenses are not marked.", caution=True)
            review.configure(known="")
        _refuse_idle_options(review, selection)
        whole = yield from catalogue(review, selection.known, selection.known_columns)
        table = select(whole, selection)
        if asked and "known_lens" not in table.columns:
            raise LensfindError(
                f"No object of {review_path} has a sky position, so `known` can match none; "
                "open the review with a `table` that has ra and dec."
            )
        unplaced = np.count_nonzero(np.isnan(table.numbers("ra") + table.numbers("dec")))
        if unplaced and (asked or review.settings.known):
            yield Progress(
                note=f"{unplaced:,} of {len(table):,} objects have no sky position, so they were "
                "not matched with known lenses.",
                caution=True,
            )
        return table


def select(table: Table, selection: Selection) -> Table:
    """Return the rows of a selection."""
    kept = passing(table, selection.where) if selection.where else np.ones(len(table), bool)
    if selection.ids is not None:
        kept = kept & np.array([name in selection.ids for name in table.columns["id"]], bool)
    return table.take(np.flatnonzero(kept)[: selection.top])


def _refuse_idle_options(review: Review, selection: Selection) -> None:
    if selection.top is not None and np.isnan(review.scores).all():
        raise LensfindError(
            f"Nothing in {review.path} has a score for `top` to go by; score it first, or choose "
            'by grade, as `where` "grade >= 3".'
        )
    if selection.known_columns and not (selection.known is not None or review.settings.known):
        raise LensfindError("`columns` names a column of the known lenses; give them with `known`.")


def _duplicates(ids: AnyArray, ra: Floats, dec: Floats, digests: AnyArray) -> AnyArray:
    """Return another ID of the same galaxy for each row, or nothing."""
    found = twins(ra, dec) if np.isfinite(ra).any() else np.full(len(ids), -1)
    order = np.argsort(digests, kind="stable")
    same = (np.diff(digests[order]) == 0) & (digests[order[1:]] != 0)
    found[order[:-1][same]] = order[1:][same]
    found[order[1:][same]] = order[:-1][same]
    return blank_at(ids, found)
