"""The lab: diagnostics of a finder, on whatever the Finder workspace would train it on."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from PyQt6.QtCore import pyqtSignal
from PyQt6.QtWidgets import QVBoxLayout, QWidget

import lensfind_core as lf
from lensfind_app.session.jobs import Job
from lensfind_app.session.session import Session
from lensfind_app.widgets import controls, theme
from lensfind_app.widgets.board import Board
from lensfind_app.widgets.map_view import MapView
from lensfind_core.evaluation.exhibits import Exhibit, Map
from lensfind_core.lab.diagnostics import DIAGNOSTICS
from lensfind_core.review import marks
from lensfind_core.runtime.arrays import Indices
from lensfind_core.runtime.batches import in_child_process

Training = dict[str, Any]  # keywords of `lensfind_core.train`

HINTS = {
    "search": "Click a cell to put its C and γ in the settings; Train then saves that model.",
    "elimination": "Click a point to keep so many features; Train then saves that model.",
    "tsne": "Point to see a cutout. Drag round some to open them in the grid.",
}


class Lab(QWidget):
    """Runs one diagnostic at a time, and keeps each one's last result."""

    chosen = pyqtSignal(str)  # settings, as they are typed

    def __init__(
        self,
        session: Session,
        training: Callable[[], Training | None],
        show_objects: Callable[[str, list[str]], None],
    ) -> None:
        super().__init__()
        self._session, self._training, self._show_objects = session, training, show_objects
        self._job: Job | None = None
        self._results: dict[str, tuple[Training, list[Exhibit]]] = {}
        self.diagnostic = controls.choice(
            ((title, name) for name, (_, title) in DIAGNOSTICS.items()), self._show
        )
        self.diagnostic.setMinimumWidth(260)
        self.colouring = controls.choice(
            ((f"Colour by {by}", by) for by in ("label", "grade", "score")), self._show
        )
        self.colouring.setMinimumWidth(150)
        self.run = controls.button("Run", self._run)
        self._hint = theme.label(colour=theme.QUIET)
        self.board, self.map = Board(session), MapView(session)
        self.board.chosen.connect(self.chosen)
        self.map.picked.connect(self._pick)
        layout = QVBoxLayout(self)
        layout.addLayout(
            controls.row(self.diagnostic, self.run, self.colouring, self._hint, stretch=True)
        )
        layout.addWidget(self.board, 1)
        layout.addWidget(self.map, 1)
        self._show()

    def _run(self) -> None:
        if (training := self._training()) is None:
            return
        if self._job is not None:
            self._job.cancel()
        name = self.diagnostic.currentData()
        training.pop("fine_tune")

        def keep(results: dict[str, list[Exhibit]]) -> None:
            self._results[name] = training, results[name]
            self._show()

        work = in_child_process(
            partial(lf.diagnose.steps, self._session.review.source, only=[name], **training)
        )
        self._job = self._session.jobs.start(work, keep)

    def _show(self) -> None:
        name, review = self.diagnostic.currentData(), self._session.review
        training, exhibits = self._results.get(name, (None, []))
        found = next((exhibit for exhibit in exhibits if isinstance(exhibit, Map)), None)
        self._hint.setText(HINTS.get(name, "") if exhibits else "")
        self.map.setVisible(found is not None)
        self.board.setVisible(found is None)
        self.colouring.setVisible(found is not None and bool(training and training.get("labels")))
        if found is None or training is None:
            self.board.show_exhibits(
                exhibits,
                "Run measures the features once, then keeps them for the other diagnostics.",
            )
            return
        by = self.colouring.currentData() if training.get("labels") else "label"
        values = review.scores if by == "score" else marks.grades(review.final_marks())
        plot = found.by_label() if by == "label" else found.by_values(by, values[found.places])
        cutouts = review.cutouts
        if training.get("mocks"):
            from lensfind_core.finder.training_sets import mocks_like

            cutouts = mocks_like(cutouts, training["mocks"]).cutouts
        self.map.show_map(plot, found.points, cutouts, found.ids)

    def _pick(self, title: str, points: Indices) -> None:
        if self.map.cutouts is not self._session.review.cutouts:
            self._session.said.emit(
                "These are mocks, which the grid cannot show; map your own labels instead."
            )
        elif len(points):
            self._show_objects(title, np.array(self.map.ids, object)[points].tolist())
