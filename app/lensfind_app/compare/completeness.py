"""Measuring the completeness of the open review's search."""

from functools import partial

from PyQt6.QtCore import pyqtSignal
from PyQt6.QtWidgets import QFormLayout, QWidget

import lensfind_core as lf
from lensfind_app.session.jobs import Job
from lensfind_app.session.session import Session
from lensfind_app.widgets import controls, dialogs, theme
from lensfind_core.cutouts.writing import make_empty_folder
from lensfind_core.publish.completeness import Completeness
from lensfind_core.runtime.batches import in_child_process
from lensfind_core.workflows.completeness import write_completeness


class CompletenessBox(QWidget):
    """The controls of the Completeness tab, and its last result."""

    measured = pyqtSignal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._job: Job | None = None
        self.result: Completeness | None = None
        self.count = controls.number(100, 1e6, lambda: None, step=1000)
        controls.set_number(self.count, 2000)
        self.top = controls.number(0, 1e9, lambda: None, step=100, lowest_means="as many as seen")
        self.measure = controls.button("Paint lenses", self._measure)
        self.save = controls.button("Save…", self._save)
        self.save.setEnabled(False)
        form = QFormLayout(self)
        form.setContentsMargins(0, 0, 0, 0)
        form.addRow(theme.heading("Completeness"))
        form.addRow("Lenses", self.count)
        form.addRow("Cut at rank", self.top)
        form.addRow(controls.row(self.measure, self.save))

    def _measure(self) -> None:
        if self._job is not None:
            self._job.cancel()
        count, top = int(self.count.value()), int(self.top.value()) or None
        task = partial(lf.completeness.steps, self._session.review.path, count=count, top=top)
        self._job = self._session.jobs.start(in_child_process(task), self._take)

    def _take(self, result: Completeness) -> None:
        self.result = result
        self.save.setEnabled(True)
        self.measured.emit()

    def _save(self) -> None:
        if self.result and (folder := dialogs.ask_folder("An empty folder for tables and figures")):
            make_empty_folder(folder)
            self._session.jobs.start(write_completeness(self.result, folder))
