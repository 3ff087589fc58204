"""Screening while grading goes on."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PyQt6.QtCore import QObject, pyqtSignal

from lensfind_app.jobs import Job, Jobs
from lensfind_app.screen import tasks
from lensfind_core.batches import in_child_process
from lensfind_core.review.columns import artifact_labels
from lensfind_core.review.file import beside
from lensfind_core.review.review import Review
from lensfind_core.review.settings import Screening
from lensfind_core.scores.rows import Scores


class Screener(QObject):
    """Hands verdicts to the review as they come. They change only the pages that are still to come."""

    screened = pyqtSignal()
    said = pyqtSignal(str)

    def __init__(self, review: Review, jobs: Jobs) -> None:
        super().__init__()
        self._review, self._jobs = review, jobs
        self._job: Job | None = None

    @property
    def trained_file(self) -> Path:
        """Where a filter that was trained on tags is kept."""
        return beside(self._review.path, ".filter.lfmodel")

    def screen(self, **models: Any) -> None:
        """Screen with the models in use, or with another ``filter`` or ``classifier``."""
        self._start(replace(self._review.settings.screening, **models), None)

    def train(self) -> None:
        """Train a filter on the objects that are tagged as artifacts, and screen with it."""
        models = replace(self._review.settings.screening, filter=str(self.trained_file))
        self._start(models, artifact_labels(self._review))

    def resume(self) -> None:
        """Bring an earlier screening up to date with the files, the table and the models."""
        review, models = self._review, self._review.settings.screening
        if not models.key:
            return
        current = models.stamp == tasks.screening_stamp(review.source, models)
        if not (current and review.screened.rows.tried.all()):
            self.screen()

    def forget(self) -> None:
        """Take the columns away, and hide nothing."""
        self._cancel()
        self._review.configure(screening=Screening())
        self.screened.emit()

    def _cancel(self) -> None:
        if self._job is not None:
            self._job.cancel()

    def _start(self, models: Screening, labels: dict[str, bool] | None) -> None:
        self._cancel()
        task = partial(tasks.screen, self._review.source, models, self._review.scores_path, labels)
        self._job = self._jobs.start(in_child_process(task), self._done, batch=self._take)

    def _take(self, batch: str | Screening | Scores) -> None:
        if isinstance(batch, str):
            self.said.emit(batch)
        elif isinstance(batch, Screening):
            self._review.configure(screening=batch)
        else:
            self._review.add_verdicts(batch)
        self.screened.emit()

    def _done(self, _: None) -> None:
        review = self._review
        kinds = review.screened.artifacts, review.screened.stars
        counts = [np.count_nonzero(review.rejected & kind) for kind in kinds]
        self.said.emit(
            f"Rejected {counts[0]:,} artifacts and {counts[1]:,} stars. Later pages leave them out."
        )
