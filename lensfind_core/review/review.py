"""A review: what one grader, or a team, has said about each object of a collection."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from lensfind_core.analysis.epochs import Epochs
from lensfind_core.analysis.results import Results
from lensfind_core.analysis.spec import Analysis, Run, Values
from lensfind_core.cutouts.collection import CutoutInfo, Cutouts
from lensfind_core.display.views import opening_view
from lensfind_core.errors import LensfindError
from lensfind_core.finder.ranking import SCORING
from lensfind_core.lensfit.hints import Hints
from lensfind_core.review.file import SCORES, ReviewFile, beside
from lensfind_core.review.final import final_of, overruled
from lensfind_core.review.findings import Findings
from lensfind_core.review.history import ORDINARY, Change, History, Slot, Value
from lensfind_core.review.marks import PASSED, UNREADABLE, UNSEEN, Marks, mark_of
from lensfind_core.review.notes import CLICKS, FIELDS, RADIUS, joint_notes, note_column
from lensfind_core.review.pages import Pages, entry_of, split_entry
from lensfind_core.review.registry import Registry
from lensfind_core.review.settings import Settings, is_trial
from lensfind_core.review.team import TeamVotes, checked_thresholds
from lensfind_core.runtime.arrays import Flags, Floats, Indices
from lensfind_core.runtime.batches import Work
from lensfind_core.sources.attached import Attached
from lensfind_core.sources.source import Source
from lensfind_core.tables.table import Table


class Review:
    """The marks, scores and settings of a collection; `marks` and `scores` follow its IDs.

    Every change is on the disk before its method returns. If the write fails, nothing changes.
    Where a method takes an entry, that is an object's ID or one of its hidden showings.
    """

    settings: Settings
    marks: Marks  # in the present pass

    def __init__(self, file: ReviewFile, source: Source, cutouts: Cutouts) -> None:
        self.file = file
        self.grader: str = file.get("grader", "")
        self.checked = False
        self._writing = False
        self.team = TeamVotes.of(file)
        self._hold(source, cutouts)

    def take_more(self, source: Source, cutouts: Cutouts) -> None:
        """Take the same data again, with more objects."""
        self._hold(source, cutouts)
        self.keep_catalogue()

    def keep_catalogue(self) -> None:
        """Store what has been found in a field, so that no later search of it can move an object."""
        if self.source.detects and self.source.found is not self.source.kept:
            with self.writing():
                self.file.keep_catalogue(self.source.found)

    def _hold(self, source: Source, cutouts: Cutouts) -> None:
        self.source, self.cutouts = source, cutouts
        self.attached = source.attached(cutouts)
        self._no_scores = np.broadcast_to(np.nan, len(cutouts))
        vars(self).pop("epochs", None)
        self.findings = Findings(
            cutouts, beside(self.path, SCORES), lambda: self.epochs, self.attached.columns
        )
        self.likeness: Floats | None = None  # to one object; it is not kept
        self._load()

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

    @property
    def anonymous(self) -> bool:
        """Whether names and all that goes with them are hidden, so that no test stands out."""
        return self.settings.mix_hidden or is_trial(self.settings.pass_name)

    @property
    def rejected(self) -> Flags:
        """What an analysis would leave out, such as an artifact. A grade above 0 overrules it."""
        taken = np.any(
            [np.zeros(len(self.cutouts), bool), *self.findings.rejected.values()], axis=0
        )
        return np.asarray(taken & (self.final_marks() < 1))

    @cached_property
    def epochs(self) -> Epochs:
        """Which cutouts show one object, and in what seeing."""
        with suppress(LensfindError):  # screening says what is wrong with those columns
            return Epochs.listed(self.cutouts.ids, self.attached)
        return Epochs.listed(self.cutouts.ids, Attached([], len(self.cutouts)))

    @property
    def ranking(self) -> str:
        """The attached column that ranks; nothing if the finder does, or nothing at all."""
        if self.settings.ranking in self.attached.columns:
            return self.settings.ranking
        return "" if SCORING.name in self.findings else self.attached.ranking

    @property
    def ranking_title(self) -> str:
        """What ranks, in words; nothing if nothing does."""
        if self.ranking:
            return self.attached.title(self.ranking)
        scoring = self.findings.get(SCORING.name)
        return self.settings.finders.get(scoring.run.stored_key, "finder") if scoring else ""

    @property
    def scores(self) -> Floats:
        """The values of the ranking."""
        if self.ranking:
            return self.attached.scores(self.ranking)
        scoring = self.findings.get(SCORING.name)
        return scoring.values["score"] if scoring else self._no_scores

    @property
    def trained_on(self) -> Flags:
        """Which objects the source of the `scores` has learnt from."""
        if self.ranking:
            own = Attached(self.attached.columns[self.ranking][:1], len(self.cutouts))
            return np.asarray(own.numbers("trained_on") == 1)
        scoring = self.findings.get(SCORING.name)
        return scoring.rows["trained_on"] if scoring else np.zeros(len(self.cutouts), bool)

    def rank_by(self, column: str) -> None:
        """Let an attached column rank, if it holds numbers; with no name, the finder."""
        if column:
            self.attached.scores(column)
        self.configure(ranking=column)
        self.findings.version += 1

    def brief(self, column: str, place: int) -> str:
        """Return a cell of an analysis, the team or an attached table, to be read at a glance."""
        if self.team and column in self.team_table.columns:
            return self.team_table.brief(column, place)
        if not (column and (analysed := self.findings.columns.get(column))):
            return self.attached.table.brief(column, place)
        value = self.findings.column(column)[place]
        if isinstance(value, str):
            return str(value)
        return "" if np.isnan(value) else f"{value:.{analysed[1].digits}f}"

    def inputs_of(self, analysis: Analysis) -> Values:
        """Return the columns that an analysis needs, unless they are notes that nobody has made."""
        notes = self.notes() if set(analysis.needs) & set(FIELDS) else {}
        listed = {
            role: self.attached.numbers(role) for role in analysis.needs if role not in FIELDS
        }
        noted = [field for field in analysis.needs if notes.get(field)]
        return listed | {
            field: note_column(field, notes[field], self.record_keys()) for field in noted
        }

    def use(self, analysis: Analysis, run: Run | None) -> None:
        """Hold the results of a run of an analysis; with None, go on as if it had never run."""
        runs = {name: old for name, old in self.settings.analyses.items() if name != analysis.name}
        finders = dict(self.settings.finders)
        if run and analysis.ranks:
            finders[run.stored_key] = run.title + " and your grades" * run.learnt
        self.configure(analyses=runs | ({analysis.name: run} if run else {}), finders=finders)

    def take(self, analysis: Analysis, batch: Run | Results) -> None:
        """Take in what the driver sends: first a run, and then its results."""
        if isinstance(batch, Results):
            self.findings.add(analysis.name, batch)
        elif batch != self.settings.analyses.get(analysis.name):
            self.use(analysis, batch)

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

    def configure(self, **changes: Any) -> None:
        """Change some of the `Settings`."""
        old, new = self.settings, replace(self.settings, **changes)
        with self.writing():
            self.file.set("settings", asdict(new))
            self.settings = new
            if new.analyses != old.analyses:
                self._load_findings()
            if new.pass_name != old.pass_name:
                self._load_pass()
            if new.show_names != old.show_names:
                self._forget_votes()

    def mark(self, entry: str, pass_name: str | None = None) -> int:
        """Return a grade, or else `PASSED`, `UNREADABLE` or `UNSEEN`; by default of this pass."""
        name, showing = split_entry(entry)
        key = self.registry.keys.get(name, -1)
        value = self.history.values.get(
            Slot(key, self.settings.pass_name if pass_name is None else pass_name, showing)
        )
        return UNREADABLE if value is None and name in self.registry.problems else mark_of(value)

    def marks_by_pass(self) -> dict[str, Marks]:
        """Return every object's mark in each pass that counts, from the first."""
        for name in self.settings.counted_passes:
            if name not in self._marks_by_pass:
                self._marks_by_pass[name] = self._marks_in(name)
        return {name: self._marks_by_pass[name].copy() for name in self.settings.counted_passes}

    def final_marks(self) -> Marks:
        """Return the mark that counts for each object, after all passes and any team's votes."""
        own = final_of(self.marks_by_pass(), self.settings)
        return overruled(self.voted_marks, own) if self.team else own

    def record_keys(self) -> Indices:
        """Return the key of each object's record, or -1."""
        keys = np.full(len(self.cutouts), -1)
        places = self.cutouts.locate(list(self.registry.keys))
        keys[places[places >= 0]] = np.fromiter(self.registry.keys.values(), np.intp)[places >= 0]
        return keys

    @cached_property
    def voted_marks(self) -> Marks:
        """The grades that follow from the votes, in a team's review."""
        assert self.team is not None
        return self.team.marks(self.record_keys())

    @cached_property
    def team_table(self) -> Table:
        """The columns of the merge, in a team's review."""
        if not self.team:
            return Table({})
        return self.team.table(self.record_keys(), names=self.settings.show_names)

    def set_thresholds(self, thresholds: str | Sequence[float]) -> None:
        """Set the lowest mean for each of the grades 1 to 4, in a team's review."""
        with self.writing():
            self.file.set("thresholds", checked_thresholds(thresholds))
        self.team = TeamVotes.of(self.file)
        self._forget_votes()

    def earlier_mark(self, entry: str) -> int:
        """Return the mark that counted before the present pass."""
        settings = self.settings
        before = settings.passes[: settings.passes.index(settings.pass_name)]
        by_pass = {n: [self.mark(entry, n)] for n in settings.counted_passes if n in before}
        return int(final_of(by_pass, settings)[0]) if by_pass else UNSEEN

    def standing_grade(self, entry: str) -> int | None:
        """Return an earlier grade that holds in the present pass, since no key has changed it."""
        if not self.settings.earlier_grades_stand or self.mark(entry) > PASSED:
            return None
        earlier = self.earlier_mark(entry)
        return earlier if earlier > PASSED else None

    def set_marks(self, marks: Mapping[CutoutInfo, int]) -> None:
        """Record grades or passes, as one step, for entries that `reconcile` has seen."""
        with self.writing():
            values: dict[Slot, Value] = {}
            for info, mark in marks.items():
                name, showing = split_entry(info.id)
                slot = Slot(
                    self.registry.enrol(info._replace(id=name)),
                    self.settings.pass_name,
                    showing,
                )
                values[slot] = "passed" if mark == PASSED else int(mark)  # NumPy's would be a blob
            self.history.record(values)
            self._refresh(info.id for info in marks)

    def note(self, entry: str, field: str) -> Value:
        """Return an object's tags, comment or measurement. These hold in every pass."""
        name, showing = split_entry(entry)
        return self.history.values.get(Slot(self.registry.keys.get(name, -1), "", showing, field))

    def clicks(self, entry: str) -> Hints:
        """Return what was clicked for an object's lens fit: here, or else by a team's graders."""
        if (own := self.note(entry, CLICKS)) or not self.team:
            return Hints.from_note(own)
        key = self.registry.keys.get(entry, -1)
        notes = (voter.notes.get(CLICKS, {}).get(key) for voter, _ in self.team.said_of(key))
        return Hints.joined([Hints.from_note(note) for note in notes])

    def set_clicks(self, info: CutoutInfo, clicks: Hints) -> None:
        """Record the clicks for a lens fit. In a team's review, even none overrule the graders'."""
        self.set_note(info, CLICKS, clicks.as_note() or ("[]" if self.team else None))

    def notes(self) -> dict[str, dict[int, Value]]:
        """Return all notes, by field and key. A team's own radius and clicks overrule its graders'."""
        own: dict[str, dict[int, Value]] = {field: {} for field in FIELDS}
        for slot in (slot for slot in self.history.notes if slot.field in own):
            if slot.showing == ORDINARY and (value := self.history.values[slot]) is not None:
                own[slot.field][slot.object] = value
        if not self.team:
            return own
        voters = self.team.poll(names=self.settings.show_names).voters
        by_grader = [*((one.name, one.notes) for one in voters), ("", own)]
        joint = joint_notes(by_grader, self.stated_scale_arcsec)
        return joint | {field: joint[field] | own[field] for field in (RADIUS, CLICKS)}

    @cached_property
    def stated_scale_arcsec(self) -> float | None:
        """The pixel scale that the user has stated, unless the files state their own."""
        if (stated := self.source.pixel_scale_arcsec) and len(self.cutouts):
            with suppress(LensfindError):
                return stated if self.cutouts.example().pixel_scale_arcsec == stated else None
        return stated

    def set_note(self, info: CutoutInfo, field: str, value: Value) -> None:
        """Record a note, as a step that can be undone."""
        name, showing = split_entry(info.id)
        with self.writing():
            key = self.registry.enrol(info._replace(id=name))
            self.history.record({Slot(key, "", showing, field): value})

    def undo(self, *, redo: bool = False) -> list[tuple[str, Change]]:
        """Take back the last step or make it again, in its own pass; return each change's entry."""
        with self.writing():
            changes = self.history.redo() if redo else self.history.undo()
            named = [
                (entry_of(self.registry.records[c.slot.object].id, c.slot.showing), c)
                for c in changes
            ]
            if changes and changes[0].slot.field == "grade":
                self.configure(pass_name=changes[0].slot.pass_name)
            self._refresh(name for name, _ in named)
        return named

    def listed(self, title: str) -> list[str] | None:
        """Return the objects that `set_listed` has kept under a title."""
        ids: list[str] | None = self.file.get(f"list {title}")
        return ids

    def set_listed(self, title: str, ids: Sequence[str]) -> None:
        """Keep a list of objects: those of a pass, or those picked from a plot."""
        with self.writing():
            self.file.set(f"list {title}", list(ids))

    @cached_property
    def hidden_panels(self) -> frozenset[str]:
        """The panels that the user has taken out of the loupe."""
        return frozenset(self.file.get("hidden panels", []))

    def hide_panels(self, names: Iterable[str]) -> None:
        """Set the `hidden_panels`."""
        with self.writing():
            self.file.set("hidden panels", sorted(names))
        vars(self).pop("hidden_panels", None)

    def members(self, pass_name: str) -> list[str] | None:
        """Return the objects of a pass, or None if it has them all."""
        return self.listed(f"pass {pass_name}")

    def set_members(self, pass_name: str, ids: Sequence[str]) -> None:
        """Keep the objects of a pass."""
        self.set_listed(f"pass {pass_name}", ids)

    def reconcile(self, infos: Sequence[CutoutInfo]) -> None:
        """Take note of what is under some entries now, so that grades follow their own pixels."""
        infos = [info._replace(id=split_entry(info.id)[0]) for info in infos]
        with self.writing():
            moved = self.registry.reconcile(infos, self.cutouts)
            if moved:
                self._forget_votes()
            self._refresh([*moved, *(info.id for info in infos)])
            renamed = {old: new for old, new in moved.items() if new and old not in self.cutouts}
            if renamed:
                self.pages.rename(renamed)
                for pass_name in self.settings.passes:
                    if (ids := self.members(pass_name)) is not None:
                        self.set_members(pass_name, [renamed.get(name, name) for name in ids])
        self.findings.forget_outdated(infos)

    def changes_on_disk(self) -> Work[list[CutoutInfo]]:
        """Return what `reconcile` should hear of: graded or scored objects whose files have changed."""
        places = self.findings.changed_on_disk()
        scored = {self.cutouts.ids[place] for place in places.tolist()}
        return [
            now
            for now in (yield from self.registry.changes_in(self.cutouts, also=scored))
            if now.id not in scored
            or now.problem
            or self.registry.concerns(now, self.cutouts)
            or self.findings.outdates(now)
        ]

    def check(self) -> Work[None]:
        """Find renamed, replaced and mended files, and results whose clicks or seeing have changed."""
        self.reconcile((yield from self.changes_on_disk()))
        for name, found in list(self.findings.items()):
            with suppress(LensfindError):  # the analysis itself says what is wrong with a column
                inputs = self.inputs_of(found.analysis)
                if len(stale := found.rows.made_of_other(inputs, surely=True)):
                    self.findings.forget(name, stale)
        self.checked = True

    def _load(self) -> None:
        stored = self.file.get("settings") or {"view": opening_view(self.cutouts)}
        self.settings = Settings.from_json(stored)
        self.history, self.registry = History(self.file.db), Registry(self.file.db, self.cutouts)
        self._load_pass()
        self._load_findings()
        self._forget_votes()

    def _forget_votes(self) -> None:
        for name in ("voted_marks", "team_table"):
            vars(self).pop(name, None)

    def _load_findings(self) -> None:
        """Results from before the bands or the pixel scale were stated count as none."""
        runs, reading = self.settings.analyses, self.source.reading
        self.findings.follow({name: run for name, run in runs.items() if run.reading == reading})

    def _load_pass(self) -> None:
        self.pages = Pages(self.file, self.settings.pass_name)
        self.marks = self._marks_in(self.settings.pass_name)
        self._marks_by_pass = {self.settings.pass_name: self.marks}  # the others when first needed

    def _marks_in(self, pass_name: str) -> Marks:
        given = {}
        for (key, of_pass, showing, field), value in self.history.values.items():
            if (of_pass, showing, field) == (pass_name, ORDINARY, "grade") and value is not None:
                record = self.registry.records[key]
                if not record.displaced:
                    given[record.id] = mark_of(value)
        marks, places = (
            np.full(len(self.cutouts), UNSEEN, np.int8),
            self.cutouts.locate(list(given)),
        )
        marks[self.cutouts.places(self.registry.problems)] = UNREADABLE
        marks[places[places >= 0]] = np.array(list(given.values()), np.int8)[places >= 0]
        return marks

    def _refresh(self, entries: Iterable[str]) -> None:
        for entry in entries:
            if (place := self.cutouts.place(entry)) is not None:
                for name, marks in self._marks_by_pass.items():
                    marks[place] = self.mark(entry, name)
