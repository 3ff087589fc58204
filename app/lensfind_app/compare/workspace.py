"""The Compare workspace."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from PyQt6.QtGui import QShowEvent
from PyQt6.QtWidgets import (
    QHBoxLayout,
    QHeaderView,
    QTableWidget,
    QTableWidgetItem,
    QVBoxLayout,
    QWidget,
)

from lensfind_app import controls, dialogs, theme
from lensfind_app.jobs import Job
from lensfind_app.plots import Plot
from lensfind_app.session import Session
from lensfind_core.batches import Progress, Work
from lensfind_core.cutouts.collection import Cutouts
from lensfind_core.errors import LensfindError
from lensfind_core.evaluation.comparison import Comparison
from lensfind_core.evaluation.rankings import Truth, rankings_in
from lensfind_core.mocks.collection import MockCutouts
from lensfind_core.review.columns import review_table
from lensfind_core.tables.reading import read_table
from lensfind_core.tables.table import Table

FIGURES = {
    "name": "Ranking",
    "auc": "AUC",
    "tpr0": "TPR0",
    "tpr10": "TPR10",
    "lenses": "Lenses",
    "non_lenses": "Non-lenses",
}


class CompareWorkspace(QWidget):
    """ROC curves of eye and SVM, and their AUC against the Einstein radius."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._job: Job | None = None
        self.comparison: Comparison | None = None
        self.summary = theme.label(wrap=True)
        self.roc = Plot("ROC curve", "false-positive rate", "true-positive rate")
        self.by_radius = Plot(
            "AUC of the lenses up to each radius", "maximum Einstein radius (arcsec)", "AUC"
        )
        self._figures = QTableWidget(0, len(FIGURES))
        self._figures.setHorizontalHeaderLabels(FIGURES.values())
        self._figures.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        self._figures.setFixedHeight(100)
        top, side = self._figures.horizontalHeader(), self._figures.verticalHeader()
        assert top is not None and side is not None
        top.setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        side.hide()
        bar = QHBoxLayout()
        bar.addWidget(self.summary, 1)
        bar.addWidget(controls.button("Choose the truth…", self._choose_truth))
        layout = QVBoxLayout(self)
        layout.addLayout(bar)
        layout.addLayout(controls.row(self.roc, self.by_radius), 1)
        layout.addWidget(self._figures)
        session.ranker.said.connect(self._refresh)

    def showEvent(self, event: QShowEvent | None) -> None:
        self._refresh()

    def _choose_truth(self) -> None:
        if path := dialogs.ask_table(self, "The truth: id, is_lens and Einstein radius"):
            self._session.configure(truth=str(path))
            self._refresh()

    def _refresh(self) -> None:
        if not self.isVisible():
            return
        if self._job is not None:
            self._job.cancel()
        review = self._session.review
        attached = review.source.catalogue
        truth = review.settings.truth or review.source.truth_path()
        given = truth or (attached if attached and attached.find("label") else None)
        self.summary.setText("Comparing…")
        work = _compare(
            review.cutouts, Path(given) if isinstance(given, str) else given, review_table(review)
        )
        self._job = self._session.jobs.start(work, self._show, failed=self._explain, quiet=True)

    def _explain(self, error: Exception) -> None:
        self.comparison = None
        self.summary.clear()
        self._figures.hide()
        self.by_radius.hide()
        self.roc.show_message(str(error))
        if not isinstance(error, LensfindError):
            raise error

    def _show(self, result: tuple[Comparison, str]) -> None:
        self.comparison, aside = result
        verdicts = self.comparison.verdicts
        self.summary.setText(f"{self.comparison.summary} {aside}")
        self.roc.show_curves(
            [(f"{v.name}: AUC {v.roc.auc:.3f}", v.roc.fpr, v.roc.tpr) for v in verdicts]
        )
        if len(verdicts[0].max_radii_arcsec):
            self.by_radius.show_curves(
                [(v.name, v.max_radii_arcsec, v.auc_by_radius) for v in verdicts]
            )
        else:
            self.by_radius.show_message("The truth gives no Einstein radii.")
        self._figures.setRowCount(len(verdicts))
        for row, record in enumerate(verdict.record() for verdict in verdicts):
            for column, value in enumerate(record[key] for key in FIGURES):
                text = (
                    value
                    if isinstance(value, str)
                    else f"{value:.3f}"
                    if isinstance(value, float)
                    else f"{value:,}"
                )
                self._figures.setItem(row, column, QTableWidgetItem(text))
        self._figures.show()
        self.by_radius.show()


def _compare(
    cutouts: Cutouts, truth: Path | Table | None, review: Table
) -> Work[tuple[Comparison, str]]:
    yield Progress("Comparing")
    if truth is None and isinstance(cutouts, MockCutouts):
        truth = cutouts.truth()
    if truth is None:
        raise LensfindError(
            "Choose a table that says which objects are lenses, to compare eye and machine."
        )
    if (
        np.ma.getmaskarray(review.columns["grade"]).all()
        and np.isnan(review.columns["score"]).all()
    ):
        raise LensfindError("Grade some pages, or score the objects in the Finder workspace.")
    facts = Truth.of(read_table(truth) if isinstance(truth, Path) else truth)
    found = rankings_in(review, facts.ids, "")
    rankings = [replace(r, name="Eye" if r.is_grade else "Machine") for r in found]
    try:
        return Comparison(facts, rankings), ""
    except LensfindError as error:  # such as a model that was trained on all that the eye has seen
        for ranking in rankings if len(rankings) > 1 else ():
            try:
                return Comparison(
                    facts, [ranking]
                ), f"Eye and machine cannot be compared yet. {error}"
            except LensfindError:
                continue
        raise
