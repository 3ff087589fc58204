"""The Finder workspace."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from PyQt6.QtGui import QShowEvent
from PyQt6.QtWidgets import QFormLayout, QHBoxLayout, QLineEdit, QTabWidget, QVBoxLayout, QWidget

from lensfind_app.finder import commands
from lensfind_app.finder.lab import Lab, Training
from lensfind_app.session.session import Session
from lensfind_app.widgets import controls, dialogs, theme
from lensfind_app.widgets.plots import PlotView
from lensfind_core.evaluation.exhibits import Plot
from lensfind_core.evaluation.figures import score_plot
from lensfind_core.evaluation.rankings import Ranking
from lensfind_core.finder.features import DEFAULT_FINDER, FINDERS, Features, features_class
from lensfind_core.finder.options import SVM_SETTINGS
from lensfind_core.finder.ranking import SCORING
from lensfind_core.runtime.batches import Progress, Work
from lensfind_core.runtime.files import copy_file
from lensfind_core.workflows.reviews import finder_file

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
        self._session, self._runner = session, session.runner(SCORING)
        self.teacher = controls.choice(TEACHERS, self._change_teacher)
        self.finder = controls.choice(((name, name) for name in FINDERS), self._describe_finder)
        controls.choose(self.finder, DEFAULT_FINDER)
        self.count = controls.number(100, 20_000, lambda: None, step=1000)
        self.count.setValue(3000)
        self.fine_tune = controls.checkbox("Fine-tune the network (slower)", lambda _: None)
        self.base_rate = controls.number(
            1, 1e7, self._set_base_rate, step=100, lowest_means="not given"
        )
        self.base_rate.setPrefix("1 in ")
        self._learn = controls.button("Learn from my grades (L)", lambda: commands.learn(session))
        self.train = controls.button("Train and score", self._train)
        self.score = controls.button("Score", self._runner.start)
        self._save = controls.button("Save as…", self._save_model)
        self._top = controls.button("Show the top candidates", show_top)
        self._model, self._coverage = theme.label(wrap=True), theme.label(wrap=True)
        self._histogram = PlotView(session)
        self.settings = QLineEdit()
        self.settings.setPlaceholderText("C=10 keep=100")
        self.lab = Lab(session, self._training, show_objects)
        self.lab.chosen.connect(self._add_settings)
        self._labels: Path | None = None
        self.tabs = QTabWidget()
        self.tabs.setDocumentMode(True)
        self.tabs.addTab(self._histogram, "Scores")
        self.tabs.addTab(self.lab, "Lab")

        self._form = QFormLayout()
        self._form.addRow("Learn from", self.teacher)
        self._form.addRow("Mocks", self.count)
        expert = QWidget()
        self.expert = controls.fold("Expert settings and the lab", expert)
        self.expert.toggled.connect(self._show_lab)
        self._show_lab(False)
        self._expert_form = QFormLayout(expert)
        self._expert_form.setContentsMargins(0, 0, 0, 0)
        self._expert_form.addRow("Finder", self.finder)
        self._expert_form.addRow("Settings", self.settings)
        self._expert_form.addRow("", self.fine_tune)
        hint = "Scores are only ranks. Say how common lenses are here, and the export gains probabilities."
        self._expert_form.addRow(theme.label(hint, colour=theme.QUIET, wrap=True))
        self._expert_form.addRow("Base rate", self.base_rate)
        side = QWidget()
        column = QVBoxLayout(side)
        column.addWidget(theme.heading("Scores"))
        column.addWidget(self._coverage)
        column.addLayout(controls.row(self.score, self._top))
        column.addWidget(theme.heading("Model"))
        column.addWidget(self._model)
        column.addLayout(controls.row(controls.button("Load…", self._load_model), self._save))
        column.addWidget(controls.button("Use the shipped model", lambda: self._runner.start({})))
        column.addWidget(self._learn)
        column.addWidget(theme.heading("Train"))
        column.addLayout(self._form)
        column.addWidget(self.train)
        column.addWidget(self.expert)
        column.addWidget(expert)
        column.addStretch()
        layout = QHBoxLayout(self)
        layout.addWidget(controls.side_panel(side, 340))
        layout.addWidget(self.tabs, 1)
        for signal in (self._runner.progressed, session.jobs.changed, session.settings_changed):
            signal.connect(self._refresh)
        self._describe_finder()

    def showEvent(self, event: QShowEvent | None) -> None:
        self._refresh()

    def _refresh(self) -> None:
        if not self.isVisible():
            return
        review, busy = self._session.review, self._runner.busy
        scores = review.scores[np.isfinite(review.scores)]
        scoring = review.findings.get(SCORING.name)
        summary = (
            scoring and scoring.run.summary + ", corrected by your grades" * scoring.run.learnt
        )
        self._form.setRowVisible(self.count, self.teacher.currentData() == "mocks")
        self._model.setText(
            f"The {summary}." if summary else "None yet. Score uses the shipped one that fits."
        )
        if review.ranking:
            self._model.setText(f"{self._model.text()} The column {review.ranking_title} ranks.")
        learnt = f" It was trained on {review.trained_on.sum():,} of them." * bool(
            review.trained_on.any()
        )
        self._coverage.setText(
            f"{len(scores):,} of {len(review.scores):,} objects are scored.{learnt}"
        )
        self._expert_form.setRowVisible(self.fine_tune, self.finder.currentData() == "hybrid")
        controls.set_number(self.base_rate, 1 / (review.settings.base_rate or 1))
        own = bool(scoring and not scoring.run.external)
        self._learn.setEnabled(own and not busy)
        self.score.setEnabled(not busy)
        self.score.setText("Resume scoring" if 0 < len(scores) < len(review.scores) else "Score")
        self._save.setEnabled(own)
        self._top.setEnabled(bool(len(scores)))
        ranking, unknown = (
            Ranking("all objects", review.scores, review.trained_on),
            np.full(len(review.scores), np.nan),
        )
        empty = Plot("", "", "", note="The scores appear here as they come.")
        self._histogram.show_plot(score_plot(ranking, unknown) if len(scores) else empty)

    def _show_lab(self, shown: bool) -> None:
        self.tabs.setTabVisible(self.tabs.indexOf(self.lab), shown)
        if (bar := self.tabs.tabBar()) is not None:
            bar.setVisible(shown)

    def _change_teacher(self) -> None:
        self._labels = None  # so that the table is asked for anew
        self._refresh()

    def _training(self) -> Training | None:
        teacher, finder = self.teacher.currentData(), self.finder.currentData()
        if teacher == "table":
            self._labels = self._labels or dialogs.ask_table("Labels: id and is_lens")
            if self._labels is None:
                return None
        return {
            "labels": self._session.review.path if teacher == "grades" else self._labels,
            "mocks": int(self.count.value()) if teacher == "mocks" else 0,
            "finder": None if finder == DEFAULT_FINDER else finder,
            "fine_tune": finder == "hybrid" and self.fine_tune.isChecked(),
            "settings": self.settings.text().split(),
        }

    def _train(self) -> None:
        if training := self._training():
            commands.train(self._session, **training)

    def _describe_finder(self) -> None:
        """Say what the chosen finder is and takes, once its module has been loaded."""
        name = self.finder.currentData()

        def load() -> Work[type[Features]]:
            yield Progress("Loading")
            return features_class(name)

        def show(features: type[Features]) -> None:
            self.finder.setToolTip(features.description)
            self.settings.setToolTip(", ".join([*SVM_SETTINGS, *features.settings]))

        self._session.jobs.start(load(), show, quiet=True)
        self._refresh()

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
        if model := dialogs.ask_file(
            "Load a model", "Finders and networks (*.lfmodel *.onnx);;All files (*)"
        ):
            self._runner.start({"finder": str(model)})

    def _save_model(self) -> None:
        if out := dialogs.ask_output(
            self._session, "Save the model", "finder.lfmodel", dialogs.MODELS
        ):
            copy_file(finder_file(self._session.review), out)
