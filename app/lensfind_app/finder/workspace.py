"""The Finder workspace."""

import shutil
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PyQt6.QtGui import QShowEvent
from PyQt6.QtWidgets import QFormLayout, QHBoxLayout, QVBoxLayout, QWidget

from lensfind_app import controls, dialogs, theme
from lensfind_app.plots import Plot
from lensfind_app.session import Session
from lensfind_app.tasks import Lesson
from lensfind_core.files import replacing
from lensfind_core.finder.features import DEFAULT_FINDER, FINDERS

TEACHERS = (
    ("Mocks like this data", "mocks"),
    ("A table of labels…", "table"),
    ("My grades", "grades"),
)


class FinderWorkspace(QWidget):
    """Trains or loads a model, scores with it, and shows how the scores fall."""

    def __init__(self, session: Session, show_top: Callable[[], None]) -> None:
        super().__init__()
        self._session = session
        self.teacher = controls.choice(TEACHERS, self._refresh)
        self.finder = controls.choice(((name, name) for name in FINDERS), self._refresh)
        controls.choose(self.finder, DEFAULT_FINDER)
        self.count = controls.number(100, 20_000, lambda: None, step=1000)
        self.count.setValue(3000)
        self.train = controls.button("Train and score", self._train)
        self.score = controls.button("Score", session.ranker.score)
        self._save = controls.button("Save as…", self._save_model)
        self._top = controls.button("Show the top candidates", show_top)
        self._model, self._coverage = theme.label(wrap=True), theme.label(wrap=True)
        self._histogram = Plot("Scores", "score", "objects")

        self._form = QFormLayout()
        self._form.addRow("Learn from", self.teacher)
        self._form.addRow("Mocks", self.count)
        self._form.addRow("Finder", self.finder)
        side = QWidget()
        side.setFixedWidth(340)
        column = QVBoxLayout(side)
        column.addWidget(theme.heading("Train"))
        column.addLayout(self._form)
        column.addWidget(self.train)
        column.addWidget(theme.heading("Model"))
        column.addWidget(self._model)
        column.addLayout(controls.row(controls.button("Load…", self._load_model), self._save))
        column.addWidget(theme.heading("Scores"))
        column.addWidget(self._coverage)
        column.addLayout(controls.row(self.score, self._top))
        column.addStretch()
        layout = QHBoxLayout(self)
        layout.addWidget(side)
        layout.addWidget(self._histogram, 1)
        for signal in (session.ranker.scored, session.jobs.changed, session.settings_changed):
            signal.connect(self._refresh)

    def showEvent(self, event: QShowEvent | None) -> None:
        self._refresh()

    def _refresh(self) -> None:
        if not self.isVisible():
            return
        review, busy = self._session.review, self._session.ranker.busy
        scores = review.scores[np.isfinite(review.scores)]
        summary = review.settings.model_summary
        self._form.setRowVisible(self.count, self.teacher.currentData() == "mocks")
        self._model.setText(f"The {summary}." if summary else "None yet. Train one, or load one.")
        learnt = f" It was trained on {review.trained_on.sum():,} of them." * bool(
            review.trained_on.any()
        )
        self._coverage.setText(
            f"{len(scores):,} of {len(review.scores):,} objects are scored.{learnt}"
        )
        self.train.setEnabled(not busy)
        self.score.setEnabled(bool(summary) and not busy)
        self.score.setText("Resume scoring" if 0 < len(scores) < len(review.scores) else "Score")
        self._save.setEnabled(bool(summary))
        self._top.setEnabled(bool(len(scores)))
        if len(scores):
            span = (min(scores.min(), 0), max(scores.max(), 1))
            self._histogram.show_histogram(*np.histogram(scores, 40, span))
        else:
            self._histogram.show_message("The scores appear here as they come.")

    def _train(self) -> None:
        teacher, finder = self.teacher.currentData(), self.finder.currentData()
        if teacher == "mocks":
            self._session.ranker.train(Lesson(finder=finder, mocks=int(self.count.value())))
        elif teacher == "grades":
            self._session.ranker.train(Lesson(finder=finder, labels=self._session.review.path))
        elif labels := dialogs.ask_table(self, "Labels: id and is_lens"):
            self._session.ranker.train(Lesson(finder=finder, labels=labels))

    def _load_model(self) -> None:
        if model := dialogs.ask_file(self, "Load a model", dialogs.MODELS):
            self._session.ranker.score(model)

    def _save_model(self) -> None:
        if out := dialogs.ask_where(self, "Save the model", "finder.lfmodel", dialogs.MODELS):
            with replacing(out) as scratch:
                shutil.copyfile(Path(self._session.settings.model), scratch)
