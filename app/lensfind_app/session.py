"""One open review, as the widgets see it. They show its state and forward commands to it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from PyQt6.QtCore import QObject, QTimer, pyqtSignal

from lensfind_app import tasks
from lensfind_app.finder.ranker import Ranker
from lensfind_app.grade.tiles import Tiles
from lensfind_app.jobs import Jobs
from lensfind_core.batches import in_child_process
from lensfind_core.cutouts.collection import Sighting
from lensfind_core.publish.catalogue import export
from lensfind_core.review.grading import Grading
from lensfind_core.review.marks import UNSEEN
from lensfind_core.review.review import Review
from lensfind_core.review.settings import MAX_BURNOUT, Settings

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
        self.tiles = Tiles(review.cutouts, review.settings.stretch)
        self.ranker = Ranker(review, self.jobs)
        self.ranker.scored.connect(self.marks_changed)
        self.ranker.said.connect(self.said)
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

    def close(self) -> None:
        """Stop all background work and release the review."""
        self._prefetch.stop()
        self.jobs.stop()
        self.tiles.close()
        self.review.close()

    def grade(self, grade: int) -> None:
        """Grade the highlighted cutout."""
        target = self.grading.highlighted
        self.grading.grade(grade)
        self.marks_changed.emit()
        if target is None and self.grading.page:
            self.said.emit("That was the last of this page. Space turns it.")
        elif target and target.problem:
            self.said.emit(f"{target.id} cannot be read, so it takes no grade.")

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
        verb = "redo" if redo else "undo"
        objects = f"{count} objects" if count > 1 else "one object"
        self.said.emit(f"{verb.title()}: {objects}." if count else f"There is nothing to {verb}.")

    def start_over(self, **order: Any) -> None:
        """Show the top of the order, after changing some fields of the `Order`."""
        with self._turning():
            self.grading.start_over(replace(self.settings.order, **order))
        self.settings_changed.emit()

    def more_like_this(self) -> None:
        """Order the objects by their likeness to the highlighted one."""
        if target := self.grading.highlighted:
            self.ranker.find_alike(target.id)
            self.start_over(by="likeness", column="")
            self.said.emit(
                f"Ordered by likeness to {target.id}. The side panel goes back to scores."
            )

    def resize(self, columns: int, rows: int) -> None:
        """Change the grid."""
        with self._turning():
            self.grading.resize(columns, rows)

    def restretch(self, **changes: Any) -> None:
        """Change some fields of the `Stretch`."""
        with self._turning():
            self.configure(stretch=replace(self.settings.stretch, **changes))
            self.tiles.restretch(self.settings.stretch)

    def burn(self, burnout: float) -> None:
        """Set the factor on the burnout level."""
        self.configure(burnout=min(max(burnout, 1 / MAX_BURNOUT), MAX_BURNOUT))

    def configure(self, **changes: Any) -> None:
        """Change some `Settings`."""
        self.review.configure(**changes)
        self.settings_changed.emit()

    def export(self, out: Path) -> None:
        """Write the catalogue in the background."""
        work = in_child_process(partial(export, self.review.path, out))
        self.jobs.start(work, lambda rows: self.said.emit(f"Exported {rows:,} objects to {out}."))

    @contextmanager
    def _turning(self) -> Iterator[None]:
        try:
            yield
        finally:
            self.grading.refresh()  # a failed write leaves the page where the file has it
            self.page_changed.emit()
            self._prefetch.start()

    def _prefetch_next(self) -> None:
        self.tiles.prefetch(self.grading.upcoming())

    def _files_checked(self, sightings: list[Sighting]) -> None:
        on_screen = {sighting.id for sighting in self.grading.page}
        if sightings:
            with self._turning():
                self.review.meet([seen for seen in sightings if seen.id not in on_screen])
        self.review.checked = True
