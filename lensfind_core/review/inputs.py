"""What a review takes from other files, and what other commands take from a review."""

import json
from collections import defaultdict
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from lensfind_core.cutouts.collection import Cutouts
from lensfind_core.errors import LensfindError
from lensfind_core.evaluation.rankings import Truth
from lensfind_core.review.ballots import TAKEN_BACK
from lensfind_core.review.columns import exported_id, mark_columns, tags_in
from lensfind_core.review.file import ReviewFile
from lensfind_core.review.final import stored_marks
from lensfind_core.review.hidden import PAINTED
from lensfind_core.review.history import ORDINARY, Value
from lensfind_core.review.marks import grades, mark_of
from lensfind_core.review.opening import copy_review, stored_source
from lensfind_core.review.poll import note_column
from lensfind_core.review.registry import Registry
from lensfind_core.review.review import Review
from lensfind_core.review.team import UNDATED, TeamVotes
from lensfind_core.runtime.arrays import AnyArray, Indices
from lensfind_core.runtime.batches import Work, gather
from lensfind_core.sources.source import MOCK_SUFFIX, Source
from lensfind_core.tables.matching import ids_in
from lensfind_core.tables.meanings import at_rows, has_positions, positions_deg
from lensfind_core.tables.reading import read_table
from lensfind_core.tables.table import Table, text_column

SEARCHED = 20_000  # the most cutouts that are read through to find a colleague's renamed objects


def grades_on(path: Path, data: Source) -> Work[Table]:
    """Return a review's grades under the IDs that their pixels have in ``data`` now."""
    with copy_review(path, data) as review:
        yield from review.check()
        return Table(
            {"id": text_column(review.cutouts.ids), **mark_columns(review.final_marks())}, str(path)
        )


def stored_grades(path: Path) -> Table:
    """Return ``id, grade, fingerprint`` of the objects that a review has seen, without its data."""
    with closing(ReviewFile(path, copy=True)) as file:
        return records_of(file)


class ReviewReader:
    """Reads reviews' grades under the IDs that their pixels have now, as an export would.

    With ``cutouts``, every review is read against them. Otherwise each is read against its own
    data, or as it is stored if that is gone. ``whole`` is as for `records_of`.
    """

    def __init__(self, cutouts: Cutouts | None = None, *, whole: bool = False) -> None:
        self._cutouts, self._whole = cutouts, whole
        self._opened: dict[str, tuple[Source, Cutouts] | None] = {}
        self._versions: dict[int, AnyArray] = {}  # by the identity of cutouts; None until asked for

    def read(self, path: Path) -> Work[Table]:
        """Return ``id, grade, fingerprint, key, ra, dec``, with the grader and uid as meta."""
        with closing(ReviewFile(path, copy=True)) as file:
            stored = records_of(file, whole=self._whole)
            if not len(stored):
                return stored
            source, cutouts, data = None, self._cutouts, "the given cutouts"
            if cutouts is None:
                source = stored_source(file)
                if (opened := self.data_of(source)) is None:
                    return stored
                (source, cutouts), data = opened, repr(source)
            table, places = stored, cutouts.locate(ids_in(stored))
            if (places < 0).any() or self._changed(cutouts, places, stored):
                table = yield from self._follow(file, stored, cutouts)
                places = cutouts.locate(ids_in(table))
        if (places >= 0).all():
            table = replace(table, meta={**table.meta, "data": data})
        return _with_listed_positions(table, source, cutouts, places) if source else table

    def data_of(self, source: Source) -> tuple[Source, Cutouts] | None:
        """Return a review's data, if it is at hand."""
        if repr(source) not in self._opened:
            self._opened[repr(source)] = None
            with suppress(LensfindError):  # the grades are whole without the data
                present = source.updated_by(None)
                self._opened[repr(source)] = present, present.open()
        return self._opened[repr(source)]

    def _changed(self, cutouts: Cutouts, places: Indices, stored: Table) -> bool:
        """Tell whether any file may have. Each is looked at once, however many graders saw it."""
        if id(cutouts) not in self._versions:
            self._versions[id(cutouts)] = np.full(len(cutouts), None)
        versions = self._versions[id(cutouts)]
        new = places[~versions[places].astype(bool)]
        versions[new] = list(cutouts.versions_at(new))
        return bool((versions[places] != stored.columns["version"]).any())

    def _follow(self, file: ReviewFile, stored: Table, cutouts: Cutouts) -> Work[Table]:
        registry = Registry(file.db)
        if self._cutouts is None or len(cutouts) <= SEARCHED:
            infos = yield from registry.survey(cutouts, also=())
        else:
            listed = [name for name in registry.keys if name in cutouts]
            infos = yield from gather("Checking the files", cutouts.info, listed)
        registry.reconcile(infos, cutouts)
        table = records_of(file, whole=self._whole)
        if self._cutouts and all(registry.records[key].displaced for key in table.columns["key"]):
            raise LensfindError(
                f"{file.path} has other pixels under the ID {ids_in(stored)[0]!r} than these "
                "cutouts; give only reviews of the same data, or exports to go by ID."
            )
        former = [
            "" if old == new or old in cutouts else old
            for old, new in zip(ids_in(stored), ids_in(table), strict=True)
        ]
        return replace(table, columns={**table.columns, "former_id": text_column(former)})


def grading_times(path: Path) -> dict[int, list[float]]:
    """Return when each object of a review, by its key, was graded or had a grade taken back."""
    events = "SELECT object, time FROM events WHERE showing = ? AND field = 'grade' ORDER BY rowid"
    times = defaultdict(list)
    with closing(ReviewFile(path, copy=True)) as file:
        for key, time in file.db.execute(events, (ORDINARY,)):
            times[key].append(time)
    return dict(times)


def truth_of(review: Review) -> Truth | None:
    """Return which of a review's objects are lenses, if a table or the simulator says."""
    ids, attached = review.cutouts.ids, review.source.catalogue
    if path := review.settings.truth or review.source.truth_path():
        return Truth.of(read_table(path), ids)
    if review.source.path.endswith(MOCK_SUFFIX):
        from lensfind_core.mocks.collection import MockCutouts

        return Truth.of(MockCutouts.load(Path(review.source.path)).truth_table(), ids)
    return Truth.of(attached, ids) if attached is not None and attached.find("label") else None


def records_of(file: ReviewFile, *, whole: bool = False) -> Table:
    """Return ``id, grade, fingerprint, key, version, ra, dec`` of the objects that a review has seen.

    The ``whole`` also has the objects that are dealt or noted but not graded, the notes, and in its
    meta the JSON of its deal, its source and the rest of a `Ballot`. A grade that was undone is then `TAKEN_BACK`.
    """
    objects = "SELECT key, id, displaced, stamp, fingerprint, ra, dec FROM objects ORDER BY key"
    rows = np.fromiter(file.db.execute(objects), "i8, O, ?, O, O, f8, f8")
    keys, ids, displaced, versions, fingerprints, ra, dec = (rows[f"f{n}"] for n in range(7))
    for row in np.flatnonzero(displaced).tolist():
        ids[row] = exported_id(ids[row], keys[row], displaced=True)
    marks, touched = stored_marks(file, keys)
    columns = {
        "id": ids,
        "grade": grades(marks),
        "fingerprint": fingerprints,
        "key": keys,
        "version": versions,
        "ra": ra,
        "dec": dec,
    }
    about = {"grader": file.get("grader", file.path.stem), "uid": file.get("uid", "")}
    if TeamVotes.of(file):
        about |= {"grader": file.path.stem, "team": "yes"}
    ungraded = np.isnan(columns["grade"])
    if not whole:
        return Table(columns, str(file.path), meta=about).take(~ungraded)
    columns["grade"][ungraded & touched] = TAKEN_BACK
    notes, painted = _besides_grades(file)
    columns |= {field: note_column(field, said, keys) for field, said in notes.items()}
    last = file.db.execute("SELECT time FROM events ORDER BY rowid DESC LIMIT 1").fetchone()
    ballot = {
        "painted": painted,
        "time": last[0] if last else 0,
        "dealt": file.get("dealt") or UNDATED * bool(file.text("list pass ")),
    }
    about |= {
        "ballot": json.dumps(ballot),
        "deal": file.text("deal"),
        "source": file.text("source"),
    }
    return Table(columns, str(file.path), meta=about)


def _besides_grades(file: ReviewFile) -> tuple[dict[str, dict[int, Value]], list[list[float]]]:
    """Return the notes by field and key, and each painted lens's radius and grade."""
    events = file.db.execute(
        "SELECT object, pass, showing, field, value FROM events "
        "WHERE field != 'grade' OR showing != ? ORDER BY rowid",
        (ORDINARY,),
    )
    notes: dict[str, dict[int, Value]] = defaultdict(dict)
    painted = []
    for (key, _, showing, field), value in {row[:4]: row[4] for row in events}.items():
        if value is not None and showing == ORDINARY:
            notes[field][key] = ", ".join(tags_in(value)) if field == "tags" else value
        elif value is not None and field == "grade" and showing.startswith(PAINTED):
            painted.append([float(showing.split()[1]), max(mark_of(value), 0)])
    return notes, painted


def _with_listed_positions(
    table: Table, source: Source, cutouts: Cutouts, places: Indices
) -> Table:
    """Give objects with no position of their own that of the attached table."""
    with suppress(LensfindError):
        listed = source.catalogue if np.isnan(table.columns["ra"]).any() else None
        if (
            listed
            and has_positions(listed)
            and (rows := source.catalogue_rows(cutouts)) is not None
        ):
            rows, columns = np.where(places >= 0, rows[places], -1), dict(table.columns)
            for name, axis in zip(("ra", "dec"), positions_deg(listed), strict=True):
                columns[name] = np.where(
                    np.isnan(columns[name]), at_rows(axis, rows), columns[name]
                )
            return replace(table, columns=columns)
    return table
