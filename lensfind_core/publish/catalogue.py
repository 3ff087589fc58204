"""The catalogue of a review."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lensfind_core.errors import LensfindError
from lensfind_core.finder.ranking import SCORING
from lensfind_core.lensfit.modelling import MODELLING
from lensfind_core.review.analysing import adopt, complete
from lensfind_core.review.columns import (
    decided_by,
    departed,
    mark_columns,
    note_columns,
    own_marks,
    own_scoring,
    pass_columns,
    ranks,
    review_table,
    with_attached,
)
from lensfind_core.review.findings import ANALYSES, prefixed
from lensfind_core.review.marks import Marks
from lensfind_core.review.opening import copy_review
from lensfind_core.review.poll import MAX_LISTED
from lensfind_core.review.positions import Positions
from lensfind_core.review.review import Review
from lensfind_core.runtime.arrays import AnyArray, Floats, Indices
from lensfind_core.runtime.batches import Progress, Work, notes
from lensfind_core.screening.verdicts import SCREENING
from lensfind_core.sources.source import Source
from lensfind_core.tables.cuts import passing
from lensfind_core.tables.index import refuse_unknown
from lensfind_core.tables.known import Catalogues, KnownLenses, catalogues_in
from lensfind_core.tables.sky import iau_names, twins
from lensfind_core.tables.table import MODEL_KEY, Table, blank_at, text_column
from lensfind_core.version import SOFTWARE

DESCRIPTIONS = {
    **{
        name: column.description
        for analysis in ANALYSES.values()
        for column in analysis.columns
        for name in (column.name, prefixed(analysis, column.name))
    },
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
    "known_lens": "The nearest known lens within the matching radius",
    "known_lens_distance": "The distance to that lens",
    "known_in": "The catalogues that have a lens there",
    "finder_score": "The finder's own score, where grades corrected it or a table ranks",
    "finder_rank": "1 for the finder's own highest score",
    "decided_by": "key for a final grade, or mean where it follows from the votes",
    "mean_grade": "The mean of the votes",
    "scatter": "The sample standard deviation of the votes",
    "graders": "The number of votes",
    "corrected_mean": "The mean of the votes less their graders' offsets",
    "disputed": "1 if two votes are 2 or more apart",
    "lacking": "The number of votes that are still to come",
}
CORRECTED = ", corrected by your grades"
UNITS = {
    "ra": "deg",
    "dec": "deg",
    "measured_radius_arcsec": "arcsec",
    "measured_radius_pix": "pix",
}


class Matching(NamedTuple):
    """The known lenses to match with, and within what radius; by default, the review's own."""

    known: "Catalogues | None" = None
    radius_arcsec: float | None = None
    columns: Mapping[str, str] | None = None  # role: column
    needed: bool = False


@dataclass(frozen=True, kw_only=True)
class Selection:
    """Which rows to export, and what to match them with."""

    where: str = ""  # a cut on the catalogue's columns
    ids: frozenset[str] | None = None
    top: int | None = None
    matching: Matching = field(default_factory=Matching)
    hide_names: bool = False
    fit: bool = False  # whether to fit the rows that have no lens fit


def catalogue(review: Review, known: KnownLenses | None = None) -> Work[Table]:
    """Return a row for each object, best score first, and one for each grade whose object is gone.

    ``review`` is a checked copy. Objects that it has never met are read for their positions.
    """
    means = review.team_table.columns.get("mean_grade", np.zeros(len(review.cutouts)))
    order, positions = np.lexsort((-means, -review.scores)), Positions(review)
    places = yield from positions.find(order)
    review.reconcile(positions.unreadable)
    gone, table = departed(review), review_table(review, attached=False)
    records, rows = [one.record for one in gone], np.append(order, np.full(len(gone), -1))
    keys = np.append(review.record_keys()[order], np.array([r.key for r in records], np.intp))
    final = np.append(review.final_marks()[order], np.array([one.mark for one in gone], np.int8))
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
        "id": text_column([*ids, *(one.id for one in gone)]),
        "ra": ra,
        "dec": dec,
        **mark_columns(final),
        **{name: blank_at(table.columns[name], rows) for name in ("score", "rank", "trained_on")},
        "problem": text_column(problems),
        "grader": text_column([review.grader] * len(rows)),
        "name": text_column(iau_names(ra, dec)),
        **note_columns(review, keys),
    }
    own["duplicate_of"] = _duplicates(own["id"], ra, dec, digests)
    if review.team:
        given = np.append(own_marks(review)[order], np.array([o.own_mark for o in gone], np.int8))
        own |= _team_columns(review, keys, given, final)
    else:
        by_pass = pass_columns(review, keys)
        own |= {name: make() for name, make in by_pass.items()}
    if (scoring := own_scoring(review)) and (
        review.ranking or review.findings[SCORING.name].run.learnt
    ):
        scores = scoring.values["score"]
        own |= {
            "finder_score": blank_at(scores, rows),
            "finder_rank": blank_at(ranks(scores), rows),
        }
    units, about = dict(table.units) | UNITS, provenance(review)
    if known and np.isfinite(ra + dec).any():
        matched = known.table(ra, dec)
        own, units = own | dict(matched.columns), units | dict(matched.units)
        about["known"] = f"{', '.join(known.names)}, within {known.radius_arcsec:g} arcsec"
    own |= {name: blank_at(table.columns[name], rows) for name in table.columns if name not in own}
    origins = dict(table.origins)
    if review.ranking:
        origins["score"] = review.ranking_title
    whole = with_attached(
        Table(own, table.name, units, DESCRIPTIONS, about, origins=origins),
        review.attached.table,
        rows,
    )
    return replace(whole, columns=dict(whole.columns))


def provenance(review: Review) -> dict[str, str]:
    """Return what a reader needs to know of how the grades came about. Keys fit a FITS header."""
    settings = review.settings
    display = asdict(settings.stretch) | {
        "burnout": round(settings.burnout, 3),
        "view": settings.view,
    }
    scoring, screening = (review.findings.get(one.name) for one in (SCORING, SCREENING))
    model = review.ranking_title
    if scoring and not review.ranking:
        model = scoring.run.summary + CORRECTED * scoring.run.learnt
    about = {
        "software": SOFTWARE,
        "date": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S"),
        "data": review.source.name,
        "graders": review.grader,
        "grades": ", ".join(f"{grade}: {name}" for grade, name in enumerate(settings.grade_names)),
        "model": model if np.isfinite(review.scores).any() else "",
        "baserate": str(settings.base_rate or ""),
        "display": json.dumps(display),
    }
    for finding in review.findings.values():
        about |= finding.run.checksums
    if review.ranking:
        about[MODEL_KEY] = review.attached.columns[review.ranking][0].table.meta.get(MODEL_KEY, "")
    if screening:
        about["screen"] = ", ".join(f"{n} {limit:.3g}" for n, limit in screening.run.limits.items())
    if team := review.team:
        voters = team.poll(names=settings.show_names).voters
        names = ", ".join(one.name for one in voters)
        about["graders"] = names if len(voters) <= MAX_LISTED else f"{len(voters):,} graders"
        about["means"] = f"grades 1 to 4 from {', '.join(f'{t:g}' for t in team.thresholds)}"
        about["deals"] = "; ".join(
            f"{deal['selection'] or format(len(deal['objects']), ',')}, to {deal['overlap']} each"
            for deal in team.deals
        )
    return {key: value for key, value in about.items() if value}


def known_lenses(review: Review, matching: Matching) -> Work[KnownLenses | None]:
    """Return the catalogues that are asked for, or else those of the review that are still there."""
    given, settings = catalogues_in(matching.known), review.settings
    if not given:
        given = [path for path in settings.known if Path(path).exists()]
        for path in (path for path in settings.known if path not in given):
            yield Progress(note=f"{path} is gone, so its lenses are not marked.", caution=True)
    if given:
        radius = matching.radius_arcsec
        return KnownLenses(
            given, matching.columns, settings.known_radius_arcsec if radius is None else radius
        )
    if matching.columns:
        raise LensfindError("`columns` names a column of the known lenses; give them with `known`.")
    if matching.needed or matching.radius_arcsec is not None:
        raise LensfindError("That needs a catalogue of known lenses; give one with `known`.")
    return None


def checked(review: Review, matching: Matching) -> Work[Table]:
    """Return the `catalogue` of a copy of a review after checking its files, and say what is amiss."""
    yield from review.check()
    yield from notes(review.cutouts.notes, caution=not len(review.cutouts))
    known = yield from known_lenses(review, matching)
    yield from notes(known.notes if known else (), caution=True)
    table = yield from catalogue(review, known)
    if (catalogues_in(matching.known) or matching.needed) and "known_lens" not in table.columns:
        raise LensfindError(
            f"No object of {review.path if review.path.exists() else review.source.path} has a sky "
            "position, so `known` can match none; open the review with a `table` that has ra and dec."
        )
    unplaced = np.count_nonzero(np.isnan(table.numbers("ra") + table.numbers("dec")))
    if unplaced and known:
        yield Progress(
            note=f"{unplaced:,} of {len(table):,} objects have no sky position, so they were "
            "not matched with known lenses.",
            caution=True,
        )
    return table


def catalogue_of(
    review_path: Path, selection: Selection | None = None, said: Source | None = None
) -> Work[Table]:
    """Return the catalogue of a review file. ``said`` describes its data anew."""
    selection = selection or Selection()
    with copy_review(review_path, said) as review:
        review.configure(show_names=not selection.hide_names)
        if selection.top is not None and np.isnan(review.scores).all():
            raise LensfindError(
                f"Nothing in {review.path} has a score for `top` to go by; score it first, or "
                'choose by grade, as `where` "grade >= 3".'
            )
        table = select((yield from checked(review, selection.matching)), selection)
        if selection.fit and len(places := review.cutouts.places(table.text("id"))):
            yield from complete(review, MODELLING, (yield from adopt(review, MODELLING)), places)
            known = yield from known_lenses(review, selection.matching)
            chosen = Selection(ids=frozenset(table.text("id")))
            table = select((yield from catalogue(review, known)), chosen)
    hidden = {"known_row", *["grader"] * selection.hide_names}
    columns = {name: cells for name, cells in table.columns.items() if name not in hidden}
    meta = {k: v for k, v in table.meta.items() if not (selection.hide_names and k == "graders")}
    return replace(table, columns=columns, meta=meta)


def select(table: Table, selection: Selection) -> Table:
    """Return the rows of a selection."""
    kept = passing(table, selection.where) if selection.where else np.ones(len(table), bool)
    if selection.ids is not None:
        refuse_unknown(selection.ids.difference(table.columns["id"]), table.name)
        kept = kept & np.array([name in selection.ids for name in table.columns["id"]], bool)
    return table.take(np.flatnonzero(kept)[: selection.top])


def _team_columns(review: Review, keys: Indices, given: Marks, final: Marks) -> dict[str, AnyArray]:
    assert review.team is not None
    who, graders = review.team.final_graders(), np.full(len(keys), "", object)
    for row in np.flatnonzero(given >= 0).tolist():
        graders[row] = who.get(int(keys[row]), "")
    votes = review.team.table(keys, names=review.settings.show_names)
    return {"grader": graders, "decided_by": decided_by(given, final), **votes.columns}


def _duplicates(ids: AnyArray, ra: Floats, dec: Floats, digests: AnyArray) -> AnyArray:
    """Return another ID of the same galaxy for each row, or nothing."""
    found = twins(ra, dec) if np.isfinite(ra).any() else np.full(len(ids), -1)
    order = np.argsort(digests, kind="stable")
    same = (np.diff(digests[order]) == 0) & (digests[order[1:]] != 0)
    found[order[:-1][same]] = order[1:][same]
    found[order[1:][same]] = order[:-1][same]
    return blank_at(ids, found)
