"""What other commands take from a review, and what a review takes from other files."""

import json
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from lensfind_core.cutouts.collection import Cutouts
from lensfind_core.errors import LensfindError
from lensfind_core.evaluation.rankings import Truth
from lensfind_core.identity.objects import Objects
from lensfind_core.migrations.misread import recognise_misread
from lensfind_core.review.ballots import GRADE, Ballot, stored_ballots
from lensfind_core.review.columns import exported_id, mark_columns
from lensfind_core.review.counting import Count, standing
from lensfind_core.review.file import ReviewFile
from lensfind_core.review.marks import grades
from lensfind_core.review.opening import copy_review, stored_source
from lensfind_core.review.own_ballots import own_ballots
from lensfind_core.review.poll import Poll
from lensfind_core.review.registry import Registry
from lensfind_core.review.review import Review
from lensfind_core.review.team import THRESHOLDS, marks_of_means
from lensfind_core.runtime.arrays import AnyArray, Indices
from lensfind_core.runtime.batches import Work, gather
from lensfind_core.sources.source import MOCK_SUFFIX, Source
from lensfind_core.tables.reading import read_table
from lensfind_core.tables.table import Table, text_column

SEARCHED = 20_000  # the most cutouts that are read through to find a colleague's renamed objects


@dataclass(frozen=True, kw_only=True, eq=False)
class ReviewContents:
    """All that was said in a review, without its data. The row of an object is its key."""

    name: str
    objects: Objects
    versions: AnyArray
    ballots: list[Ballot]
    source: Source | None
    stored: dict[str, Any]  # as `ReviewFile.get` gives it
    data: str = ""  # names the cutouts that all the IDs were just checked against
    former_ids: dict[str, int] = field(default_factory=dict)  # that the data no longer uses

    @classmethod
    def of(cls, file: ReviewFile) -> Self:
        """Return the contents as they are stored."""
        stored = {key: json.loads(text) for key, text in file.db.execute("SELECT * FROM meta")}
        objects, versions = objects_in(file)
        return cls(
            name=str(file.path),
            objects=objects,
            versions=versions,
            ballots=[*stored_ballots(file.db), *own_ballots(file)],
            source=stored_source(file) if "source" in stored else None,
            stored=stored,
        )

    @classmethod
    def at(cls, path: Path) -> Self:
        """Return the contents of a file."""
        with closing(ReviewFile(path, copy=True)) as file:
            return cls.of(file)

    def graded(self) -> Table:
        """Return ``id, grade, key, ra, dec`` of the objects with a grade, as an export has them."""
        counted = Poll(Count(self.ballots).voters(), len(self.objects)).means
        counted = grades(marks_of_means(counted, self.stored.get("thresholds", THRESHOLDS)))
        final = standing([one for one in self.ballots if one.kind == "final"], GRADE).given().rows
        counted[final["object"]] = final["value"]
        ra, dec = self.objects.positions_deg.T
        columns = {"id": self.objects.ids, "grade": counted, "key": np.arange(len(counted))}
        return Table(columns | {"ra": ra, "dec": dec}, self.name).take(~np.isnan(counted))


class ReviewReader:
    """Reads reviews under the IDs that their objects have now, as an export would.

    With ``cutouts``, every review is read against them. Otherwise each is read against its own
    data, or as it is stored if that is gone.
    """

    def __init__(self, cutouts: Cutouts | None = None) -> None:
        self._cutouts = cutouts
        self._opened: dict[str, tuple[Source, Cutouts] | None] = {}
        self._versions: dict[int, AnyArray] = {}  # by the identity of cutouts; None until asked for

    def read(self, path: Path) -> Work[ReviewContents]:
        """Return the contents of a review."""
        with closing(ReviewFile(path, copy=True)) as file:
            review = ReviewContents.of(file)
            source, cutouts, data = review.source, self._cutouts, "the given cutouts"
            if not len(review.objects) or source is None:
                return review
            if cutouts is None:
                # A field's review keeps its own catalogue, so its IDs never change.
                if source.detect or (opened := self.data_of(source)) is None:
                    return review
                (source, cutouts), data = opened, repr(opened[0])
            places = cutouts.locate(review.objects.ids.tolist())
            if (places < 0).any() or self._changed(cutouts, places, review.versions):
                review = yield from self._follow(file, review, cutouts)
                places = cutouts.locate(review.objects.ids.tolist())
        positions = review.objects.positions_deg
        if self._cutouts is None and (lacking := np.isnan(positions[:, 0]) & (places >= 0)).any():
            with suppress(LensfindError):  # a table with senseless positions takes no grade away
                positions[lacking] = source.attached(cutouts).positions_deg()[places[lacking]]
        return replace(review, data=data if (places >= 0).all() else "")

    def data_of(self, source: Source) -> tuple[Source, Cutouts] | None:
        """Return a review's data, if it is at hand."""
        if repr(source) not in self._opened:
            self._opened[repr(source)] = None
            with suppress(LensfindError):  # the grades are whole without the data
                present = source.updated_by(None)
                self._opened[repr(source)] = present, present.open()
        return self._opened[repr(source)]

    def _changed(self, cutouts: Cutouts, places: Indices, stored: AnyArray) -> bool:
        """Tell whether any file may have. Each is looked at once, however many graders saw it."""
        if id(cutouts) not in self._versions:
            self._versions[id(cutouts)] = np.full(len(cutouts), None)
        versions = self._versions[id(cutouts)]
        new = places[~versions[places].astype(bool)]
        versions[new] = list(cutouts.versions_at(new))
        return bool((versions[places] != stored).any())

    def _follow(
        self, file: ReviewFile, stored: ReviewContents, cutouts: Cutouts
    ) -> Work[ReviewContents]:
        recognise_misread(file.db, cutouts)
        registry = Registry(file.db)
        if self._cutouts is None or cutouts.on_tiles or len(cutouts) <= SEARCHED:
            infos = yield from registry.changes_in(cutouts, also=())
        else:
            listed = [name for name in registry.keys if name in cutouts]
            infos = yield from gather("Checking the files", cutouts.info, listed)
        registry.reconcile(infos, cutouts)
        if self._cutouts and not registry.keys:
            raise LensfindError(
                f"{file.path} has other pixels under the ID {stored.objects.ids[0]!r} than these "
                "cutouts; give only reviews of the same data, or exports to go by ID."
            )
        objects, versions = objects_in(file)
        renamed = np.flatnonzero(objects.ids != stored.objects.ids).tolist()
        former = {old: key for key in renamed if (old := stored.objects.ids[key]) not in cutouts}
        return replace(stored, objects=objects, versions=versions, former_ids=former)


def grades_on(path: Path, data: Source) -> Work[Table]:
    """Return a review's grades under the IDs that their objects have in ``data`` now."""
    with copy_review(path, data) as review:
        yield from review.check()
        return Table(
            {"id": text_column(review.cutouts.ids), **mark_columns(review.final_marks())}, str(path)
        )


def truth_of(review: Review) -> Truth | None:
    """Return which of a review's objects are lenses, if a table or the simulator says."""
    ids, labelled = review.cutouts.ids, review.attached.having("label")
    if path := review.settings.truth or review.source.truth_path():
        return Truth.of(read_table(path), ids)
    if review.source.path.endswith(MOCK_SUFFIX):
        from lensfind_core.mocks.collection import MockCutouts

        return Truth.of(MockCutouts.load(Path(review.source.path)).truth_table(), ids)
    return Truth.of(labelled.table, ids) if labelled else None


def objects_in(file: ReviewFile) -> tuple[Objects, AnyArray]:
    """Return a review's objects under their exported IDs, and the version of each."""
    # A text for each column is read several times faster than a row for each object.
    texts = file.db.execute(
        "SELECT json_group_array(id), json_group_array(stamp), json_group_array(hex(fingerprint)) "
        "FROM (SELECT * FROM objects ORDER BY key)"
    ).fetchone()
    ids, versions, digits = (text_column(json.loads(text)) for text in texts)
    for (key,) in file.db.execute("SELECT key FROM objects WHERE displaced"):
        ids[key] = exported_id(ids[key], key, displaced=True)
    placed = np.fromiter(
        file.db.execute("SELECT key, ra, dec FROM objects WHERE ra NOTNULL"), "3f8"
    )
    positions = np.full((len(ids), 2), np.nan)
    positions[placed[:, 0].astype(np.intp)] = placed[:, 1:]
    fingerprints = np.fromiter(map(bytes.fromhex, digits), object, len(ids))
    on_tiles = file.get("on tiles", False)
    return Objects(
        ids=ids, fingerprints=fingerprints, positions_deg=positions, on_tiles=on_tiles
    ), versions
