"""The lens fits of a review: what they are told, and the radii that they give."""

from dataclasses import replace

from lensfind_core.cutouts.collection import CutoutInfo
from lensfind_core.lensfit.hints import NOTE, Hints
from lensfind_core.lensfit.modelling import MODELLING
from lensfind_core.review.history import Value
from lensfind_core.review.review import Review


def fit_hints(review: Review) -> dict[str, Hints]:
    """Return what has been clicked, by ID."""
    return {name: Hints.from_note(note) for name, note in _notes(review, NOTE).items()}


def reject_fit(review: Review, info: CutoutInfo, *, rejected: bool = True) -> None:
    """Record that an object's lens fit is wrong, or take that back. A rejected fit gives no radius."""
    review.set_clicks(info, replace(review.clicks(info.id), rejected=rejected))
    if MODELLING.name in review.findings:  # at once, and not only when it is fitted again
        places = review.cutouts.locate([info.id])
        review.findings.forget(MODELLING.name, places[places >= 0])


def _notes(review: Review, field: str) -> dict[str, Value]:
    records = ((review.registry.records[key], note) for key, note in review.notes()[field].items())
    return {record.id: note for record, note in records if not record.displaced}
