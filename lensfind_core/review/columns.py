"""A review as a table, with a row for each object."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from lensfind_core.evaluation.calibration import at_base_rate
from lensfind_core.finder.ranking import SCORING
from lensfind_core.review import marks
from lensfind_core.review.final import final_of, overruled
from lensfind_core.review.findings import Finding, Findings
from lensfind_core.review.history import Slot, Value
from lensfind_core.review.notes import RADIUS_UNITS, note_cells, note_column
from lensfind_core.review.poll import grade_columns
from lensfind_core.review.registry import Record
from lensfind_core.review.review import Review
from lensfind_core.runtime.arrays import AnyArray, Floats, Indices
from lensfind_core.tables.known import OWN_COLUMNS
from lensfind_core.tables.table import LazyColumns, Table, blank_at, text_column

TAGS = ("spiral", "ring", "merger", "quasar", "artifact")


class Departed(NamedTuple):
    """A judged object that the data no longer holds."""

    id: str
    record: Record
    mark: int
    own_mark: int  # whatever a team has voted


def review_table(review: Review, *, attached: bool = True) -> Table:
    """Return ``id, state, grade, score, rank, trained_on``, the notes, and the attached columns.

    With several passes, ``grade`` is the one that counts after them all, and each has a column.
    A team's review has the columns of the merge in their place.
    Columns are worked out when they are used, so use them before the review changes.
    """
    final, rate = cache(review.final_marks), review.settings.base_rate
    columns: dict[str, Callable[..., AnyArray]] = {
        "id": lambda: text_column(review.cutouts.ids),
        "state": lambda: marks.states(final()),
        "grade": lambda: _grades(final()),
        "score": review.scores.copy,
        "rank": lambda: ranks(review.scores),
        "trained_on": lambda: review.trained_on.astype(np.int64),
    }
    if rate:
        columns["probability"] = lambda: at_base_rate(review.scores, rate)
    analysed = review.findings.columns
    columns |= {name: partial(review.findings.column, name) for name in analysed}
    columns |= review.findings.problem_columns()
    if review.findings.can_reject:
        columns["rejected"] = lambda: review.rejected.astype(np.int64)
    if review.team:
        columns["decided_by"] = lambda: decided_by(own_marks(review), final())
        for name in review.team_table.columns:
            columns[name] = partial(review.team_table.columns.__getitem__, name)
    else:
        columns |= pass_columns(review)
    for field, notes in _notes(review).items():
        columns[field] = lambda f=field, n=notes: note_column(f, n, review.record_keys())
    own = Table(
        LazyColumns(columns),
        str(review.path),
        {name: one.unit for name, (_, one) in analysed.items() if one.unit},
        {name: one.description for name, (_, one) in analysed.items()},
        origins={name: f"lensfind {found.analysis.name}" for name, (found, _) in analysed.items()},
    )
    return with_attached(own, review.attached.table) if attached else own


def filter_names(review: Review) -> list[str]:
    """Return the columns that a filter may use, as it spells them."""
    names = [*review_table(review).columns, *(OWN_COLUMNS if review.settings.known else ())]
    return [name if name.isidentifier() else f"`{name}`" for name in names]


def with_attached(own: Table, attached: Table, rows: Indices | None = None) -> Table:
    """Return a review's columns and then the attached ones, for all objects or at some ``rows``."""
    taken = {name.lower() for name in own.columns}
    names = {name: f"table_{name}" if name.lower() in taken else name for name in attached.columns}

    def cells(name: str) -> AnyArray:
        return attached.columns[name] if rows is None else blank_at(attached.columns[name], rows)

    def extended(ours: Mapping[str, str], theirs: Mapping[str, str]) -> dict[str, str]:
        kept = {name: text for name, text in ours.items() if name in own.columns}
        return kept | {names[name]: text for name, text in theirs.items()}

    makers = {name: partial(own.columns.__getitem__, name) for name in own.columns}
    return replace(
        own,
        columns=LazyColumns(makers | {new: partial(cells, old) for old, new in names.items()}),
        units=extended(own.units, attached.units),
        descriptions=extended(own.descriptions, attached.descriptions),
        origins=extended(own.origins, attached.origins),
    )


def own_scoring(review: Review) -> Finding | None:
    """Return the finder's own scores, as they were before any grades corrected them."""
    scoring = review.findings.get(SCORING.name)
    if not (scoring and scoring.run.learnt):
        return scoring
    findings = Findings(review.cutouts, review.findings.path, lambda: review.epochs)
    findings.follow({SCORING.name: replace(scoring.run, learnt=False)})
    return findings[SCORING.name]


def own_marks(review: Review) -> marks.Marks:
    """Return the marks that were given in the review itself, whatever a team has voted."""
    return final_of(review.marks_by_pass(), review.settings)


def decided_by(own: marks.Marks, final: marks.Marks) -> AnyArray:
    """Return where each grade of a team comes from: a ``key``, or the ``mean``."""
    return np.asarray(text_column(["", "mean", "key"])[(final >= 0).astype(int) + (own >= 0)])


def pass_columns(review: Review, keys: Indices | None = None) -> dict[str, Callable[[], AnyArray]]:
    """Return what makes each pass's column, if there are several: for all objects, or some records."""
    passes = review.settings.counted_passes
    by_pass = cache(review.marks_by_pass if keys is None else partial(_marks_by_pass, review, keys))

    def grades_after(count: int) -> AnyArray:  # that a pass left to the objects that it saw
        so_far = {name: by_pass()[name] for name in passes[:count]}
        own = so_far[passes[count - 1]]
        return _grades(np.where(own < marks.PASSED, own, final_of(so_far, review.settings)))

    titles = grade_columns([name or "first" for name in passes]) if len(passes) > 1 else []
    return {title: partial(grades_after, count) for count, title in enumerate(titles, 1)}


def mark_columns(some: marks.Marks) -> dict[str, AnyArray]:
    """Return the columns ``state`` and ``grade``."""
    return {"state": marks.states(some), "grade": _grades(some)}


def note_columns(review: Review, keys: Indices) -> dict[str, AnyArray]:
    """Return the tags and comments of some records, and the radii if any was measured."""
    return {field: note_column(field, notes, keys) for field, notes in _notes(review).items()}


def artifact_labels(review: Review) -> dict[str, bool]:
    """Return whether each object is real: not if it is tagged so, and else if it has been seen."""
    ids, tags = (
        review.cutouts.ids,
        note_column("tags", _notes(review)["tags"], review.record_keys()),
    )
    seen = np.flatnonzero((review.final_marks() >= marks.PASSED) | (tags != ""))
    return {ids[at]: "artifact" not in tags[at].split(", ") for at in seen.tolist()}


def departed(review: Review) -> list[Departed]:
    """Return each judged object that the data no longer holds.

    One whose ID now holds other pixels gets a new ID, so that no join puts its grade on them.
    """
    noted = {key for notes in review.notes().values() for key in notes}
    gone = {
        key: record
        for key, record in review.registry.records.items()
        if record.displaced or record.id not in review.cutouts
    }
    keys = np.fromiter(gone, np.intp)
    own = final = final_of(_marks_by_pass(review, keys), review.settings)
    if review.team:
        final = overruled(review.team.marks(keys), own)
    return [
        Departed(exported_id(record.id, record.key, record.displaced), record, mark, given)
        for record, mark, given in zip(gone.values(), final.tolist(), own.tolist(), strict=True)
        if mark != marks.UNSEEN or record.key in noted
    ]


def exported_id(object_id: str, key: int, displaced: bool) -> str:
    """Return the ID under which a record leaves the review."""
    return f"{object_id}~replaced{key}" if displaced else object_id


def _grades(some: marks.Marks) -> AnyArray:
    return np.ma.array(np.maximum(some, 0).astype(np.int64), mask=some < marks.PASSED)


def _marks_by_pass(review: Review, keys: Indices) -> dict[str, marks.Marks]:
    """Return the marks of some records, whether or not the data has their objects; -1 is no record."""
    by_pass = {}
    for name in review.settings.counted_passes:
        by_pass[name] = np.full(len(keys), marks.UNSEEN, np.int8)
        values = (review.history.values.get(Slot(key, name)) for key in keys[keys >= 0].tolist())
        by_pass[name][keys >= 0] = [*map(marks.mark_of, values)]
    return by_pass


def ranks(scores: Floats) -> AnyArray:
    """Return 1 for the highest score, and so on; blank where there is none."""
    places = np.empty(len(scores), np.intp)
    places[np.argsort(-scores, kind="stable")] = np.arange(1, len(scores) + 1)
    return np.ma.array(places, mask=np.isnan(scores))


def _notes(review: Review) -> dict[str, dict[int, Value]]:
    cells = note_cells(review.notes(), review.stated_scale_arcsec)
    return {name: some for name, some in cells.items() if some or name not in RADIUS_UNITS}
