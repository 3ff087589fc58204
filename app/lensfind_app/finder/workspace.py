"""The Finder workspace."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from PyQt6.QtGui import QShowEvent
from PyQt6.QtWidgets import QFormLayout, QHBoxLayout, QLineEdit, QTabWidget, QVBoxLayout, QWidget

from lensfind_app import controls, dialogs, theme
from lensfind_app.finder.lab import Lab
from lensfind_app.plots import PlotView
from lensfind_app.session import Session
from lensfind_app.tasks import Lesson
from lensfind_core.evaluation.exhibits import Plot
from lensfind_core.evaluation.figures import score_plot
from lensfind_core.evaluation.rankings import Ranking
from lensfind_core.files import copy_file
from lensfind_core.finder.features import DEFAULT_FINDER, FINDERS
from lensfind_core.finder.method import FEATURE_SETTINGS, Method

TEACHERS = (
    ("Arcs painted on these galaxies", "painted"),
    ("Mocks like this data", "mocks"),
    ("A table of labels…", "table"),
    ("My grades", "grades"),
)


class FinderWorkspace(QWidget):
    """Trains or loads a model, scores with it, and shows how the scores fall."""

    def __init__(
        self,
        session: Session,
        show_top: Callable[[], None],
        show_objects: Callable[[str, list[str]], None],
    ) -> None:
        super().__init__()
        self._session = session
        self.teacher = controls.choice(TEACHERS, self._change_teacher)
        self.finder = controls.choice(((name, name) for name in FINDERS), self._refresh)
        controls.choose(self.finder, DEFAULT_FINDER)
        self.count = controls.number(100, 20_000, lambda: None, step=1000)
        self.count.setValue(3000)
        self.fine_tune = controls.checkbox("Fine-tune the network (slower)", lambda _: None)
        self.base_rate = controls.number(
            1, 1e7, self._set_base_rate, step=100, lowest_means="not given"
        )
        self.base_rate.setPrefix("1 in ")
        self._learn = controls.button("Learn from my grades (L)", session.ranker.learn)
        self.train = controls.button("Train and score", self._train)
        self.score = controls.button("Score", session.ranker.score)
        self._save = controls.button("Save as…", self._save_model)
        self._top = controls.button("Show the top candidates", show_top)
        self._model, self._coverage = theme.label(wrap=True), theme.label(wrap=True)
        self._histogram = PlotView()
        self.settings = QLineEdit()
        self.settings.setPlaceholderText("C=10 keep=100")
        self.lab = Lab(session, self._lesson, show_objects)
        self.lab.chosen.connect(self._add_settings)
        self._labels: Path | None = None
        self.tabs = QTabWidget()
        self.tabs.addTab(self._histogram, "Scores")
        self.tabs.addTab(self.lab, "Lab")

        self._form = QFormLayout()
        self._form.addRow("Learn from", self.teacher)
        self._form.addRow("Mocks", self.count)
        self._form.addRow("Finder", self.finder)
        self._form.addRow("Settings", self.settings)
        self._form.addRow("", self.fine_tune)
        side = QWidget()
        side.setFixedWidth(340)
        column = QVBoxLayout(side)
        column.addWidget(theme.heading("Train"))
        column.addLayout(self._form)
        column.addWidget(self.train)
        column.addWidget(theme.heading("Model"))
        column.addWidget(self._model)
        column.addLayout(controls.row(controls.button("Load…", self._load_model), self._save))
        column.addWidget(controls.button("Use the shipped model", session.ranker.use_shipped))
        column.addWidget(self._learn)
        column.addWidget(theme.heading("Scores"))
        column.addWidget(self._coverage)
        column.addLayout(controls.row(self.score, self._top))
        column.addWidget(theme.heading("Base rate"))
        hint = "Scores are only ranks. Say how common lenses are here, and the export gains probabilities."
        column.addWidget(theme.label(hint, colour=theme.QUIET, wrap=True))
        column.addWidget(self.base_rate)
        column.addStretch()
        layout = QHBoxLayout(self)
        layout.addWidget(side)
        layout.addWidget(self.tabs, 1)
        for signal in (session.ranker.scored, session.jobs.changed, session.settings_changed):
            signal.connect(self._refresh)

    def showEvent(self, event: QShowEvent | None) -> None:
        self._refresh()

    def _refresh(self) -> None:
        if not self.isVisible():
            return
        review, busy = self._session.review, self._session.ranker.busy
        scores = review.scores[np.isfinite(review.scores)]
        summary = review.settings.models.get(review.settings.scores_key, "")
        self._form.setRowVisible(self.count, self.teacher.currentData() == "mocks")
        self._model.setText(
            f"The {summary}." if summary else "None yet. Score uses the shipped one that fits."
        )
        learnt = f" It was trained on {review.trained_on.sum():,} of them." * bool(
            review.trained_on.any()
        )
        self._coverage.setText(
            f"{len(scores):,} of {len(review.scores):,} objects are scored.{learnt}"
        )
        self._form.setRowVisible(self.fine_tune, self.finder.currentData() == "hybrid")
        controls.set_number(self.base_rate, 1 / (review.settings.base_rate or 1))
        self._learn.setEnabled(bool(review.settings.scores_key) and not busy)
        self.settings.setToolTip(
            ", ".join(["C, gamma, keep", *FEATURE_SETTINGS[self.finder.currentData()]])
        )
        self.train.setEnabled(not busy)
        self.score.setEnabled(not busy)
        self.score.setText("Resume scoring" if 0 < len(scores) < len(review.scores) else "Score")
        self._save.setEnabled(bool(summary))
        self._top.setEnabled(bool(len(scores)))
        ranking, unknown = (
            Ranking("all objects", review.scores, review.trained_on),
            np.full(len(review.scores), np.nan),
        )
        empty = Plot("", "", "", note="The scores appear here as they come.")
        self._histogram.show_plot(score_plot(ranking, unknown) if len(scores) else empty)

    def _change_teacher(self) -> None:
        self._labels = None  # so that the table is asked for anew
        self._refresh()

    def _lesson(self) -> Lesson | None:
        teacher, finder = self.teacher.currentData(), self.finder.currentData()
        method = Method(finder=finder, fine_tune=finder == "hybrid" and self.fine_tune.isChecked())
        method = method.with_settings(self.settings.text().split())
        if teacher == "table":
            self._labels = self._labels or dialogs.ask_table(self, "Labels: id and is_lens")
            return Lesson(method=method, labels=self._labels) if self._labels else None
        labels = self._session.review.path if teacher == "grades" else None
        return Lesson(
            method=method, labels=labels, mocks=int(self.count.value()) if teacher == "mocks" else 0
        )

    def _train(self) -> None:
        if lesson := self._lesson():
            self._session.ranker.train(lesson)

    def _add_settings(self, text: str) -> None:
        pairs = {
            pair.partition("=")[0].casefold(): pair
            for pair in f"{self.settings.text()} {text}".split()
        }
        self.settings.setText(" ".join(pairs.values()))

    def _set_base_rate(self) -> None:
        one_in = self.base_rate.value()
        self._session.configure(base_rate=1 / one_in if one_in > 1 else None)

    def _load_model(self) -> None:
        if model := dialogs.ask_file(self, "Load a model", dialogs.MODELS):
            self._session.ranker.score(model)

    def _save_model(self) -> None:
        if out := dialogs.ask_where(self, "Save the model", "finder.lfmodel", dialogs.MODELS):
            copy_file(self._session.ranker.model_file, out)
