"""One open review, as the widgets see it. They show its state and forward commands to it."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from PyQt6.QtCore import QObject, QTimer, pyqtSignal
from PyQt6.QtGui import QImage

from lensfind_app import tasks
from lensfind_app.finder.ranker import Ranker
from lensfind_app.grade.tiles import Tiles, to_image
from lensfind_app.jobs import Jobs
from lensfind_app.screen.screener import Screener
from lensfind_core.batches import in_child_process
from lensfind_core.cutouts.collection import Cutout, Sighting
from lensfind_core.display.views import picture_of
from lensfind_core.errors import LensfindError
from lensfind_core.evaluation.rankings import Truth
from lensfind_core.review.grading import Grading
from lensfind_core.review.history import Value
from lensfind_core.review.inputs import truth_of
from lensfind_core.review.marks import UNSEEN
from lensfind_core.review.pages import split_entry
from lensfind_core.review.passes import trial_percentiles
from lensfind_core.review.positions import Whereabouts
from lensfind_core.review.review import Review
from lensfind_core.review.settings import MAX_BURNOUT, Settings, is_trial
from lensfind_core.screening.verdicts import SCREENED
from lensfind_core.tables.matching import match_rows
from lensfind_core.tables.reading import read_table

PREFETCH_DELAY_MS = 20  # so that the page is on the screen before the next one takes the CPU


class Session(QObject):
    """Commands on a review, and signals that say what they changed."""

    page_changed = pyqtSignal()  # other cutouts, or other pictures of them
    marks_changed = pyqtSignal()  # grades, scores or the highlight
    settings_changed = pyqtSignal()
    said = pyqtSignal(str)

    def __init__(self, review: Review) -> None:
        super().__init__()
        self.review = review
        self.notes = review.source.notes(review.cutouts)
        self.jobs = Jobs()
        self.tiles = Tiles(review.cutouts)
        self.cleanup = ExitStack()
        self.tiles.percentiles = trial_percentiles(review, review.settings.pass_name)
        self.sky = Whereabouts(review)
        self.ranker = Ranker(review, self.jobs)
        self.ranker.scored.connect(self.marks_changed)
        self.ranker.said.connect(self.said)
        self.screener = Screener(review, self.jobs)
        self.screener.screened.connect(self.settings_changed)
        self.screener.said.connect(self.said)
        self._prefetch = QTimer(self)
        self._prefetch.setSingleShot(True)
        self._prefetch.setInterval(PREFETCH_DELAY_MS)
        self._prefetch.timeout.connect(self._prefetch_next)
        try:
            self.grading = Grading(review, self.tiles.sight)
        except BaseException:
            self.close()
            raise
        self._prefetch.start()
        if not review.checked:
            check = in_child_process(partial(tasks.changes_on_disk, review.path))
            self.jobs.start(check, self._files_checked, quiet=True)

    @property
    def settings(self) -> Settings:
        """How the review is shown."""
        return self.review.settings

    @property
    def shows_pictures(self) -> bool:
        """Whether the cutouts are stretched already."""
        cutouts = (self.tiles[sighting.id].cutout for sighting in self.grading.page)
        return bool(next((cutout.white for cutout in cutouts if cutout), None))

    @property
    def anonymous(self) -> bool:
        """Whether names and all that goes with them are hidden, so that no test stands out."""
        return self.settings.mix_hidden or is_trial(self.settings.pass_name)

    @property
    def selected_ids(self) -> list[str]:
        """The objects that the order's filter and top leave, best first."""
        ids = self.review.cutouts.ids
        return [ids[place] for place in self.grading.order.tolist()]

    @cached_property
    def truth(self) -> Truth | None:
        """Which objects are lenses, if anything says."""
        return truth_of(self.review)

    def image(self, entry: str, view: str) -> QImage | None:
        """Return an entry in a view, at the present burnout."""
        picture = self.tiles.picture(entry, view, self.settings.stretch)
        return to_image(picture.render(self.settings.burnout)) if picture else None

    def image_of(self, cutout: Cutout) -> QImage:
        """Return a cutout from outside the page, as the page would show it."""
        settings = self.settings
        return to_image(
            picture_of(cutout, settings.view, settings.stretch).render(settings.burnout)
        )

    def set_truth(self, path: Path) -> None:
        """Take a table as the truth, if it is one."""
        self.truth = Truth.of(read_table(path), self.review.cutouts.ids)
        self.configure(truth=str(path))

    def set_note(self, sighting: Sighting, field: str, value: Value) -> None:
        """Record a tag, comment or measurement."""
        self.review.set_note(sighting, field, value)
        self.marks_changed.emit()

    def show_view(self, view: str) -> None:
        """Show the page in another view."""
        self.configure(view=view)
        self._prefetch.start()

    def jump(self, object_id: str) -> None:
        """Highlight an object, wherever it is."""
        with self._turning():
            self.grading.jump(object_id)

    def pick(self, title: str, ids: list[str]) -> None:
        """Show only some objects."""
        with self._turning():
            self.grading.pick(title, ids)
        self.settings_changed.emit()

    def pick_from(self, path: Path) -> None:
        """Show only the objects of a table, in its order."""
        ids = self.review.cutouts.ids
        rows = match_rows(ids, read_table(path))
        self.pick(path.name, [ids[at] for at in np.argsort(rows).tolist() if rows[at] >= 0])

    @contextmanager
    def changing_pass(self) -> Iterator[None]:
        """Show the pass that the review is in afterwards."""
        with self._turning():
            yield
            self.grading.resume()
        self.settings_changed.emit()

    def close(self) -> None:
        """Stop all background work and release the review."""
        self._prefetch.stop()
        self.jobs.stop()
        self.tiles.close()
        self.review.close()
        self.cleanup.close()

    def grade(self, grade: int) -> None:
        """Grade the highlighted cutout."""
        target = self.grading.highlighted
        self.grading.grade(grade)
        self.marks_changed.emit()
        if self.grading.revealed:
            self.said.emit(
                "The truth is showing, so this page takes no more grades. Space turns it."
            )
        elif target is None and self.grading.page:
            self.said.emit("That was the last of this page. Space turns it.")
        elif target and target.problem:
            self.said.emit("That one cannot be read, so it takes no grade.")

    def point(self, index: int) -> None:
        """Put the highlight under the pointer."""
        self.grading.point(index)
        self.marks_changed.emit()

    def move(self, right: int = 0, down: int = 0) -> None:
        """Move the highlight."""
        self.grading.move(right, down)
        self.marks_changed.emit()

    def advance(self) -> None:
        """Pass what has no grade, and turn the page."""
        with self._turning():
            turned = self.grading.advance()
        if not turned:
            left = int((self.review.marks == UNSEEN).sum())
            self.said.emit(
                f"You have seen all of this selection; {left:,} unseen objects lie outside it."
                if left
                else "You have seen every object. Ctrl+E exports the catalogue."
            )

    def browse(self, step: int) -> None:
        """Turn a page on or back, judging nothing."""
        with self._turning():
            turned = self.grading.browse(step)
        if not turned:
            self.said.emit("This is the last page." if step > 0 else "This is the first page.")

    def undo(self, *, redo: bool = False) -> None:
        """Undo or redo a step."""
        with self._turning():
            count = self.grading.undo(redo=redo)
        self.settings_changed.emit()  # it may have gone to another pass
        verb = "redo" if redo else "undo"
        objects = f"{count} objects" if count > 1 else "one object"
        self.said.emit(f"{verb.title()}: {objects}." if count else f"There is nothing to {verb}.")

    def start_over(self, **order: Any) -> None:
        """Show the top of the order, after changing some fields of the `Order`."""
        with self._turning():
            self.grading.start_over(replace(self.settings.order, **order))
        self.settings_changed.emit()

    def toggle_rejected(self) -> None:
        """Show only what screening has rejected, or go back to the rest."""
        if not self.settings.screening.key:
            raise LensfindError("Nothing has been screened yet; press Ctrl+K.")
        self.start_over(
            rejected="hide" if self.settings.order.rejected == "only" else "only", picked=""
        )

    def forget_screening(self) -> None:
        """Go on as if nothing had been screened."""
        where = self.settings.order.where
        uses = any(name in where.casefold() for name in (*SCREENED, "rejected"))
        self.screener.forget()
        self.start_over(rejected="hide", where="" if uses else where)

    def catch_up(self) -> None:
        """Score and screen what has not been, or has changed since."""
        self.ranker.score_if_unscored()
        self.screener.resume()

    def more_like_this(self) -> None:
        """Order the objects by their likeness to the highlighted one."""
        if target := self.grading.highlighted:
            self.ranker.find_alike(name := split_entry(target.id)[0])
            self.start_over(by="likeness", column="")
            self.said.emit(f"Ordered by likeness to {name}. The side panel goes back to scores.")

    def resize(self, columns: int, rows: int) -> None:
        """Change the grid."""
        with self._turning():
            self.grading.resize(columns, rows)

    def restretch(self, **changes: Any) -> None:
        """Change some fields of the `Stretch`."""
        with self._turning():
            self.configure(stretch=replace(self.settings.stretch, **changes))

    def burn(self, burnout: float) -> None:
        """Set the factor on the burnout level."""
        self.configure(burnout=min(max(burnout, 1 / MAX_BURNOUT), MAX_BURNOUT))

    def configure(self, **changes: Any) -> None:
        """Change some `Settings`."""
        self.review.configure(**changes)
        self.settings_changed.emit()

    @contextmanager
    def _turning(self) -> Iterator[None]:
        try:
            yield
        finally:
            self.tiles.percentiles = trial_percentiles(self.review, self.settings.pass_name)
            self.grading.refresh()  # a failed write leaves the page where the file has it
            self.page_changed.emit()
            self._prefetch.start()

    def _prefetch_next(self) -> None:
        self.tiles.prefetch(self.grading.upcoming(), self.settings.view, self.settings.stretch)

    def _files_checked(self, sightings: list[Sighting]) -> None:
        on_screen = {sighting.id for sighting in self.grading.page}
        if sightings:
            with self._turning():
                self.review.meet([seen for seen in sightings if seen.id not in on_screen])
        self.review.checked = True
        if sightings:
            self.catch_up()
