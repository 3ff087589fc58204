"""All that a grader may be told of one object, as titled lists of facts."""

import time
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from lensfind_core.cutouts.collection import CutoutInfo
from lensfind_core.display.marks import score_text
from lensfind_core.lensfit.modelling import MODELLING
from lensfind_core.review.marks import PASSED, mark_of
from lensfind_core.review.notes import RADIUS, note_text
from lensfind_core.review.pages import split_entry
from lensfind_core.review.positions import SkyLookup
from lensfind_core.review.review import Review
from lensfind_core.tables.sky import iau_name
from lensfind_core.tables.table import Table

MAX_COLUMNS = 60  # of the attached tables
MAX_EVENTS = 6
FIT_LABELS = {
    "radius_from": "Radius from",
    "lens_evidence": "Evidence",
    "arc_snr": "Arc S/N",
    "axis_ratio": "Axis ratio",
    "shear": "Shear",
    "magnification": "Magnification",
}


class Detail(NamedTuple):
    """A value in words. With no label it is a sentence."""

    label: str
    text: str
    grade: int | None = None  # the one that it tells of
    description: str = ""


class Inspection(NamedTuple):
    """An object's name, and its facts by title. No list is empty."""

    name: str
    sections: dict[str, list[Detail]]


def inspect(
    review: Review,
    info: CutoutInfo,
    sky: SkyLookup,
    *,
    rank: int | None = None,
    fit_asked: bool = False,
) -> Inspection:
    """Return what the review's settings allow to be shown of an entry.

    While hidden tests are mixed in, that is only the grader's own work on this showing. While
    scores are hidden, so are the results of analyses and the attached columns. A lens fit shows only
    if it is asked for or the object has a visible grade: that there is a fit would reveal an earlier one.
    """
    name, _ = split_entry(info.id)
    settings, mark, place = review.settings, review.mark(info.id), review.cutouts.place(name)
    own = [_grade_fact(review, "Grade", mark)]
    if radius := review.note(info.id, RADIUS):
        own.append(Detail("Drawn radius", note_text(RADIUS, radius, review.stated_scale_arcsec)))
    if info.problem:
        own = [Detail("", f"Unreadable: {info.problem}")]
    if review.anonymous or place is None:
        return Inspection("" if review.anonymous else name, {"": own})
    scored = settings.show_scores
    fitted = fit_asked or (scored and _fit_reveals_nothing(review, mark))
    sections = {
        "": [*own, *(_ranking(review, place, rank) if scored else ()), *_on_the_sky(sky, info)],
        "Votes": [*_votes(review, name, place)],
        "Lens fit": [*_fit(review, place)] if fitted else [],
        "Grade history": [*_history(review, name)][-MAX_EVENTS:],
        "Analyses": [*_analysed(review, place)] if scored else [],
        "Attached columns": [*_attached(review, place)] if scored else [],
    }
    return Inspection(name, {title: facts for title, facts in sections.items() if facts})


def _fit_reveals_nothing(review: Review, mark: int) -> bool:
    """Tell whether an object's grade is visible anyway. A dealt share is graded blind."""
    if MODELLING.name not in review.findings:
        return False
    return review.team is not None or (mark >= 0 and review.members("") is None)


def _grade_fact(review: Review, label: str, mark: int) -> Detail:
    if mark < 0:
        return Detail(label, "passed" if mark == PASSED else "unseen")
    return Detail(label, f"{mark}  {review.settings.grade_names[mark]}", mark)


def _ranking(review: Review, place: int, rank: int | None) -> Iterator[Detail]:
    if not np.isnan(score := review.scores[place]):
        if rank:
            yield Detail("Rank", f"{rank:,} of {len(review.cutouts):,}")
        yield Detail("Score", score_text(score), description=f"From {review.ranking_title}")


def _on_the_sky(sky: SkyLookup, info: CutoutInfo) -> Iterator[Detail]:
    if position := sky.position_of(info):
        yield Detail("IAU name", iau_name(*position))
        yield Detail("RA, Dec", "{:.5f} {:+.5f}".format(*position), description="In degrees")
    if known := sky.known_as(info):
        yield Detail("Known lens", known)


def _votes(review: Review, name: str, place: int) -> Iterator[Detail]:
    if review.team is None:
        return
    key, names = review.registry.keys.get(name, -1), review.settings.show_names
    if (mean := review.team_table.columns["mean_grade"][place]) >= 0:
        yield Detail("Mean", f"{mean:.2f}", int(review.voted_marks[place]))
    for voter, grade in review.team.said_of(key, names=names):
        parts = [] if grade is None else [f"{grade:g}"]
        parts += [
            note_text(field, notes[key], review.stated_scale_arcsec)
            for field, notes in voter.notes.items()
            if key in notes
        ]
        label = voter.name if names else f"Grader {voter.name}"
        yield Detail(label, "  ".join(parts), None if grade is None else round(grade))


def _fit(review: Review, place: int) -> Iterator[Detail]:
    if (found := review.findings.get(MODELLING.name)) is None:
        return
    columns = {
        column.name: (review.brief(name, place), column.description)
        for name, (owner, column) in review.findings.columns.items()
        if owner is found
    }
    (radius, _), (error, _) = (columns[f"einstein_radius{x}_arcsec"] for x in ("", "_error"))
    if radius:
        yield Detail("Einstein radius", f"{radius} ± {error}″" if error else f"{radius}″")
    elif radius := columns["einstein_radius_pix"][0]:
        yield Detail("Einstein radius", f"{radius} px")
    if problem := found.rows.problems.get(place):
        yield Detail("", f"No fitted radius: it {problem}.")
    for name, label in FIT_LABELS.items():
        text, description = columns.get(name, ("", ""))
        if text:
            yield Detail(label, text, description=description)


def _history(review: Review, name: str) -> Iterator[Detail]:
    settings = review.settings
    for when, kind, pass_name, value in review.history.events_of(
        review.registry.keys.get(name, -1)
    ):
        if pass_name == settings.pass_name or settings.show_earlier:
            label = time.strftime("%d %b %H:%M", time.localtime(when))
            fact = _grade_fact(review, label, mark_of(value))
            remarks = ", ".join(filter(None, ["" if kind == "set" else kind, pass_name]))
            yield fact._replace(text=f"{fact.text} ({remarks})") if remarks else fact


def _analysed(review: Review, place: int) -> Iterator[Detail]:
    for name, (found, column) in review.findings.columns.items():
        if not found.analysis.where and (text := review.brief(name, place)):
            yield Detail(name, f"{text} {column.unit}".strip(), description=column.description)


def _attached(review: Review, place: int) -> Iterator[Detail]:
    """Read single cells: to convert a whole column would take long in a large survey."""
    columns = review.attached.columns
    for name, ((table, rows), own) in islice(columns.items(), MAX_COLUMNS):
        if (row := rows[place]) >= 0:
            cell = Table({own: table.columns[own][row : row + 1]}, table.name)
            if text := Table({own: cell.typed(own)}).brief(own, 0):
                text = f"{text} {table.units.get(own, '')}".strip()
                yield Detail(name, text, description=table.descriptions.get(own, ""))
    if len(columns) > MAX_COLUMNS:
        yield Detail("", f"The export has {len(columns) - MAX_COLUMNS:,} more columns.")
