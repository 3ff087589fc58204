"""Grading and turning pages, with the signals that say what changed."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from PyQt6.QtCore import QObject, QTimer

from lensfind_app.session.page_images import Pictures
from lensfind_app.session.signals import Signals
from lensfind_core.identity.ids import match_rows
from lensfind_core.review.grading import Grading
from lensfind_core.review.marks import UNSEEN
from lensfind_core.review.passes import trial_percentiles
from lensfind_core.review.review import Review
from lensfind_core.tables.reading import read_table

PREFETCH_DELAY_MS = 20  # so that the page is on the screen before the next one takes the CPU
DEAL_AGAIN_MS = 500


class Pager(QObject):
    """Forwards the grader's keys to `Grading`, and has the next page read in time."""

    def __init__(self, review: Review, pictures: Pictures, signals: Signals) -> None:
        super().__init__(signals)
        self.review, self._pictures, self._signals = review, pictures, signals
        pictures.percentiles = trial_percentiles(review, review.settings.pass_name)
        self.grading = Grading(review, pictures.page)
        self._fit_to_grid()
        pictures.page_arrived.connect(self._show_arrival)
        self.prefetch = QTimer(self)
        self.prefetch.setSingleShot(True)
        self.prefetch.setInterval(PREFETCH_DELAY_MS)
        self.prefetch.timeout.connect(self._prefetch_next)
        self.prefetch.start()
        self.results_arrive: Callable[[], bool] = lambda: False
        self._prepared: list[list[str]] = []  # the newest first
        self._deal_again = QTimer(self)
        self._deal_again.setSingleShot(True)
        self._deal_again.setInterval(DEAL_AGAIN_MS)
        self._deal_again.timeout.connect(self._prefetch_next)

    def stop(self) -> None:
        """Prepare no more pages."""
        self.prefetch.stop()
        self._deal_again.stop()

    def grade(self, grade: int) -> None:
        """Grade the highlighted cutout."""
        target = self.grading.highlighted
        self.grading.grade(grade)
        self._signals.marks_changed.emit()
        if self.grading.revealed:
            self._signals.said.emit(
                "The truth is showing, so this page takes no more grades. Space turns it."
            )
        elif target is None and self.grading.page:
            self._signals.said.emit("That was the last of this page. Space turns it.")
        elif target and target.problem:
            self._signals.said.emit("That one cannot be read, so it takes no grade.")

    def point(self, index: int) -> None:
        """Put the highlight under the pointer."""
        self.grading.point(index)
        self._signals.marks_changed.emit()

    def move(self, right: int = 0, down: int = 0) -> None:
        """Move the highlight."""
        self.grading.move(right, down)
        self._signals.marks_changed.emit()

    def advance(self) -> None:
        """Pass what has no grade, and turn the page."""
        with self.turning():
            turned = self.grading.advance(self._prepared_page())
        if not turned and self.review.source.growing:
            self._signals.said.emit("You have seen all that has arrived so far.")
        elif not turned:
            left = int((self.review.marks == UNSEEN).sum())
            self._signals.said.emit(
                f"You have seen all of this selection; {left:,} unseen objects lie outside it."
                if left
                else "You have seen every object. Ctrl+E exports the catalogue."
            )

    def browse(self, step: int) -> None:
        """Turn a page on or back, judging nothing."""
        with self.turning():
            turned = self.grading.browse(step)
        if not turned:
            self._signals.said.emit(
                "This is the last page." if step > 0 else "This is the first page."
            )

    def undo(self, *, redo: bool = False) -> None:
        """Undo or redo a step."""
        with self.turning():
            count = self.grading.undo(redo=redo)
        self._signals.settings_changed.emit()  # it may have gone to another pass
        verb = "redo" if redo else "undo"
        objects = f"{count} objects" if count > 1 else "one object"
        self._signals.said.emit(
            f"{verb.title()}: {objects}." if count else f"There is nothing to {verb}."
        )

    def start_over(self, **order: Any) -> None:
        """Show the top of the order, after changing some fields of the `Order`."""
        with self.turning():
            self.grading.start_over(replace(self.review.settings.order, **order))
        self._signals.settings_changed.emit()

    def jump(self, object_id: str) -> None:
        """Highlight an object, wherever it is."""
        with self.turning():
            self.grading.jump(object_id)

    def pick(self, title: str, ids: list[str]) -> None:
        """Show only some objects."""
        with self.turning():
            self.grading.pick(title, ids)
        self._signals.settings_changed.emit()

    def pick_from(self, path: Path) -> None:
        """Show only the objects of a table, in its order."""
        ids = self.review.cutouts.ids
        rows = match_rows(ids, read_table(path))
        self.pick(path.name, [ids[at] for at in np.argsort(rows).tolist() if rows[at] >= 0])

    def resize(self, columns: int, rows: int) -> None:
        """Change the grid."""
        with self.turning():
            self.grading.resize(columns, rows)

    @contextmanager
    def changing_pass(self) -> Iterator[None]:
        """Show the pass that the review is in afterwards."""
        with self.turning():
            yield
            self.grading.resume()
        self._signals.settings_changed.emit()

    @property
    def selected_ids(self) -> list[str]:
        """The objects that the order's filter and top leave, best first."""
        ids = self.review.cutouts.ids
        return [ids[place] for place in self.grading.order.tolist()]

    @contextmanager
    def turning(self) -> Iterator[None]:
        """Show the page that is open afterwards, at once."""
        try:
            yield
            self._fit_to_grid()
        finally:
            self._pictures.percentiles = trial_percentiles(
                self.review, self.review.settings.pass_name
            )
            self._prepared = []
            self.grading.refresh()  # a failed write leaves the page where the file has it
            self._signals.page_changed.emit()
            self.prefetch.start()

    def _fit_to_grid(self) -> None:
        """Split the pages of a pass that was last shown in a larger grid."""
        settings = self.review.settings
        if len(self.review.pages.current) > settings.page_size:
            self.grading.resize(settings.columns, settings.rows)

    def _show_arrival(self) -> None:
        with self.turning():
            pass

    def _prefetch_next(self) -> None:
        """Have the next page made. While results change it, the last that was made is kept too."""
        if self.grading.waiting:
            return
        self._prepared = [page for page in self._prepared if self._pictures.has_ready(page)][:1]
        upcoming = self.grading.upcoming()
        self._pictures.prefetch([*upcoming, *chain(*self._prepared)])
        if self.results_arrive() and self.review.pages.at_end:
            self._prepared.insert(0, upcoming)
            self._deal_again.start()
        else:
            self._prepared = []

    def _prepared_page(self) -> list[str] | None:
        """Return the best page that is ready, if the very best may have changed this instant."""
        if not self.results_arrive():
            return None
        return next((page for page in self._prepared if self._pictures.has_ready(page)), None)
