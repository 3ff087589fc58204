"""The lens fits of a review: what they are told, which are due, and the radii that they give."""

import numpy as np

from lensfind_core.lensfit.hints import NOTE, Hints
from lensfind_core.lensfit.modelling import MODELLING
from lensfind_core.review.history import Value
from lensfind_core.review.notes import RADIUS, DrawnRadius
from lensfind_core.review.review import Review
from lensfind_core.runtime.arrays import Floats, Indices

LEAST_GRADE = 2  # of a candidate


def fit_hints(review: Review) -> dict[str, Hints]:
    """Return what has been clicked, by ID."""
    return {name: Hints.from_note(note) for name, note in _notes(review, NOTE).items()}


def fits_due(review: Review) -> Indices:
    """Return the candidates that have no fit, and the objects whose clicks have changed since theirs."""
    if review.members("") is not None:  # a share of a team's work, to be graded blind
        return np.empty(0, np.intp)
    due = review.final_marks() >= LEAST_GRADE
    if found := review.findings.get(MODELLING.name):
        clicks = _spread(review, {name: len(some) for name, some in fit_hints(review).items()})
        due = np.where(found.rows.tried, found.rows["clicks"] != np.nan_to_num(clicks), due)
    return np.flatnonzero(due)


def own_radii_arcsec(review: Review) -> dict[str, Floats]:
    """Return the Einstein radii that a review has, by how they came about, the most trusted first."""
    drawn = {
        name: DrawnRadius.from_note(note, review.stated_scale_arcsec).arcsec or np.nan
        for name, note in _notes(review, RADIUS).items()
    }
    radii = {"drawn": _spread(review, drawn)}
    if found := review.findings.get(MODELLING.name):
        radii["fitted"] = found.rows["einstein_radius_arcsec"].copy()
    return {origin: values for origin, values in radii.items() if not np.isnan(values).all()}


def _notes(review: Review, field: str) -> dict[str, Value]:
    records = ((review.registry.records[key], note) for key, note in review.notes()[field].items())
    return {record.id: note for record, note in records if not record.displaced}


def _spread(review: Review, by_id: dict[str, float]) -> Floats:
    values, places = np.full(len(review.cutouts), np.nan), review.cutouts.locate(list(by_id))
    values[places[places >= 0]] = np.array(list(by_id.values()))[places >= 0]
    return values
