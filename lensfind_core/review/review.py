"""A review: what one grader has said about each object of a collection."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from lensfind_core.arrays import Floats, Indices
from lensfind_core.batches import Work, finish
from lensfind_core.cutouts.collection import Cutouts, NoCutouts, Sighting
from lensfind_core.errors import LensfindError
from lensfind_core.review.file import ReviewFile, beside, default_grader, default_path
from lensfind_core.review.history import Change, History, Slot, Value
from lensfind_core.review.marks import PASSED, UNREADABLE, UNSEEN, mark_of
from lensfind_core.review.pages import Pages
from lensfind_core.review.registry import Registry
from lensfind_core.review.settings import Settings
from lensfind_core.scores import Scored, ScoreFile
from lensfind_core.sources import Source
from lensfind_core.tables.meanings import at_rows
from lensfind_core.tables.roles import plain
from lensfind_core.tables.table import Table, blank_at

CHECK_AT_ONCE = 1000  # objects; a larger collection is checked in the background
OWN_COLUMNS = (
    "id",
    "ra",
    "dec",
    "state",
    "grade",
    "score",
    "rank",
    "trainedon",
    "problem",
    "grader",
)


class Review:
    """The marks, scores and settings of a collection; `marks` and `scores` follow its IDs.

    Every change is on the disk before its method returns. If the write fails, nothing changes.
    """

    settings: Settings

    def __init__(self, file: ReviewFile, source: Source, cutouts: Cutouts) -> None:
        self.file, self.source, self.cutouts = file, source, cutouts
        self.grader: str = file.get("grader", "")
        self.catalogue_rows: Indices | None = source.catalogue_rows(cutouts)
        self.checked = False
        self.likeness: Floats | None = None  # to one object; it is not kept
        self.scores_version = 0  # rises with every change of the scores
        self._writing = False
        self._load()
        self.load_scores()

    @classmethod
    def open(
        cls, source: Source | None = None, path: Path | None = None, *, grader: str | None = None
    ) -> Self:
        """Open a review for writing, making it if it is new. Give the data, the file, or both."""
        if path is None:
            assert source is not None
            path = cls.usual_path(source, grader)
        if source is None and not path.exists():
            raise LensfindError(f"There is no review at {path}; check the path.")
        cutouts = source.open() if source and not path.exists() else None  # leave no empty review
        file = ReviewFile(path)
        try:
            if grader and file.get("grader", grader) != grader:
                raise LensfindError(
                    f"{path} holds the grades of {file.get('grader')}; give {grader} another --review."
                )
            review = cls._of(file, source, cutouts)
            review.grader = review.grader or grader or default_grader()
            new_table = review.source.table != (file.get("source") or {}).get("table")
            with review.writing():
                file.set("source", {f.name: getattr(review.source, f.name) for f in fields(Source)})
                file.set("grader", review.grader)
            if new_table and review.source.catalogue and review.source.catalogue.find("score"):
                review.configure(scores_key="")
                review.load_scores()
            if len(review.cutouts) <= CHECK_AT_ONCE or not review.registry.records:
                finish(review.check())
        except BaseException:
            file.close()
            raise
        return review

    @classmethod
    def copy(cls, path: Path, source: Source | None = None) -> Self:
        """Return a copy in memory of a review, which may be open elsewhere or have lost its data."""
        file = ReviewFile(path, copy=True)
        try:
            stored = _stored_source(file)
            if source is None and not Path(stored.path).exists():
                return cls(file, replace(stored, table=None, size_pix=None), NoCutouts(stored.path))
            return cls._of(file, source, None)
        except BaseException:
            file.close()
            raise

    @staticmethod
    def usual_path(source: Source, grader: str | None = None) -> Path:
        """Return where a review is kept unless the user says otherwise."""
        return default_path(source, grader or default_grader())

    @classmethod
    def _of(cls, file: ReviewFile, given: Source | None, cutouts: Cutouts | None) -> Self:
        stored = _stored_source(file) if given is None or file.get("source") else given
        if given is None and not Path(stored.path).exists():
            raise LensfindError(
                f"The data of {file.path} is no longer at {stored.path}; "
                "open it where it is now, with --review."
            )
        source = stored.updated_by(given)
        review = cls(file, source, cutouts if cutouts is not None else source.open())
        if source.path != stored.path and not review.registry.describes(review.cutouts):
            raise LensfindError(
                f"{file.path} holds grades of {stored.path}, and {source.path} has other pixels; "
                "give it a review of its own."
            )
        return review

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Release the file."""
        self.file.close()

    @property
    def path(self) -> Path:
        """The review file."""
        return self.file.path

    def is_at(self, path: Path) -> bool:
        """Tell whether this is the review in a file."""
        return path.resolve() == self.path.resolve()

    @cached_property
    def attached(self) -> Table:
        """The attached table, a row for each object. A name that lensfind uses gains a prefix."""
        table, rows = self.source.catalogue, self.catalogue_rows
        if table is None or rows is None:
            return Table({})
        names = {
            name: f"table_{name}" if plain(name) in OWN_COLUMNS else name
            for name in table.columns
            if name != table.find("id")
        }
        columns = {new: blank_at(table.typed(name), rows) for name, new in names.items()}
        return Table(
            columns, table.name, {names[n]: u for n, u in table.units.items() if n in names}
        )

    def attached_text(self, column: str, place: int) -> str:
        """Return one cell of the attached table, short enough for a caption."""
        if column not in self.attached.columns:
            return ""
        (cell,) = self.attached.columns[column][place : place + 1].tolist()
        return (
            ""
            if cell is None or cell != cell
            else f"{cell:.5g}"
            if isinstance(cell, float)
            else str(cell)
        )

    @property
    def scores_path(self) -> Path:
        """The file of scores. It is apart so that a grade never waits for its lock."""
        return beside(self.path, ".scores")

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Make several changes as one. If it fails, memory is put back to what the disk holds."""
        if self._writing:
            yield
            return
        self._writing = True
        try:
            with self.file.writing():
                yield
        except BaseException:
            self._load()
            raise
        finally:
            self._writing = False

    def mark(self, object_id: str) -> int:
        """Return an object's grade, or else `PASSED`, `UNREADABLE` or `UNSEEN`."""
        key = self.registry.keys.get(object_id)
        value = None if key is None else self.history.values.get(Slot(key))
        return (
            UNREADABLE if value is None and object_id in self.registry.problems else mark_of(value)
        )

    def set_marks(self, marks: Mapping[Sighting, int]) -> None:
        """Record grades or passes, as one step, for objects that `meet` has seen."""
        with self.writing():
            values: dict[Slot, Value] = {
                Slot(self.registry.enrol(sighting)): "passed" if mark == PASSED else mark
                for sighting, mark in marks.items()
            }
            self.history.record(values)
            self._refresh(sighting.id for sighting in marks)

    def undo(self, *, redo: bool = False) -> list[tuple[str, Change]]:
        """Take back the last step or make it again; return its changes, each with its object."""
        with self.writing():
            changes = self.history.redo() if redo else self.history.undo()
            named = [(self.registry.records[change.slot.object].id, change) for change in changes]
            self._refresh(name for name, _ in named)
        return named

    def meet(self, sightings: Sequence[Sighting]) -> None:
        """Take note of what is under some IDs now, so that grades follow their own pixels."""
        with self.writing():
            moved = self.registry.reconcile(sightings, self.cutouts)
            self._refresh([*moved, *(sighting.id for sighting in sightings)])
            if renamed := {
                old: new for old, new in moved.items() if new and old not in self.cutouts
            }:
                self.pages.rename(renamed)
        stale = [
            Scored(now)
            for now in sightings
            if (old := self.scored.get(now.id)) and old.sighting.fingerprint != now.fingerprint
        ]
        self.add_scores(stale)

    def changes_on_disk(self) -> Work[list[Sighting]]:
        """Return what `meet` should hear of: graded or scored objects whose files have changed."""
        scored = {name: old.sighting.stamp for name, old in self.scored.items()}
        return self.registry.survey(self.cutouts, also=scored)

    def check(self) -> Work[None]:
        """Find renamed, replaced and mended files."""
        self.meet((yield from self.changes_on_disk()))
        self.checked = True

    def configure(self, **changes: Any) -> None:
        """Change some of the `Settings`."""
        new = replace(self.settings, **changes)
        with self.writing():
            self.file.set("settings", asdict(new))
            self.settings = new

    def add_scores(self, batch: Iterable[Scored]) -> None:
        """Take in scores of the present model as they come."""
        for scored in batch:
            if (place := self.cutouts.place(scored.sighting.id)) is not None:
                self.scored[scored.sighting.id] = scored
                self.scores[place], self.trained_on[place] = scored.score, scored.trained_on
                self.scores_version += 1

    def _load(self) -> None:
        self.settings = Settings.from_json(self.file.get("settings", {}))
        self.history, self.registry = History(self.file.db), Registry(self.file.db)
        self.pages = Pages(self.file)
        self.marks = np.full(len(self.cutouts), UNSEEN, np.int8)
        self._refresh([*self.registry.keys, *self.registry.problems])

    def load_scores(self) -> None:
        """Read the scores again."""
        self.scored: dict[str, Scored] = {}
        self.scores: Floats = np.full(len(self.cutouts), np.nan)
        self.trained_on = np.zeros(len(self.cutouts), bool)
        self.scores_version += 1
        table, rows = self.source.catalogue, self.catalogue_rows
        if self.settings.scores_key and self.scores_path.exists():
            with closing(ScoreFile(self.scores_path)) as file:
                self.add_scores(file.read(self.settings.scores_key).values())
        elif table and rows is not None and (column := table.find("score")):
            self.scores = at_rows(table.numbers(column), rows)
            if seen := table.find("trained_on"):
                self.trained_on = at_rows(table.numbers(seen), rows) == 1

    def _refresh(self, ids: Iterable[str]) -> None:
        for object_id in ids:
            if (place := self.cutouts.place(object_id)) is not None:
                self.marks[place] = self.mark(object_id)


def _stored_source(file: ReviewFile) -> Source:
    if not (stored := file.get("source")):
        raise LensfindError(f"{file.path} is an empty review; open the data with --review.")
    return Source(**stored | {"bands": tuple(stored["bands"])})
