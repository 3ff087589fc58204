"""Training and scoring for an open review, while grading goes on."""

from functools import partial
from pathlib import Path

import numpy as np
from PyQt6.QtCore import QObject, pyqtSignal

from lensfind_app import tasks
from lensfind_app.jobs import Job, Jobs
from lensfind_core.batches import in_child_process
from lensfind_core.errors import LensfindError
from lensfind_core.review.file import beside
from lensfind_core.review.review import Review
from lensfind_core.scores import Scored


class Ranker(QObject):
    """Runs one finder at a time, and hands its scores to the review as they come."""

    scored = pyqtSignal()
    said = pyqtSignal(str)

    def __init__(self, review: Review, jobs: Jobs) -> None:
        super().__init__()
        self._review, self._jobs = review, jobs
        self._job: Job | None = None

    @property
    def busy(self) -> bool:
        """Whether it is training or scoring."""
        return self._job is not None and self._job in self._jobs.running and not self._job.cancelled

    def train(self, lesson: tasks.Lesson) -> None:
        """Train a model, kept beside the review, and score with it."""
        self._start(beside(self._review.path, ".lfmodel"), lesson)

    def score(self, model: Path | None = None) -> None:
        """Score with a model, by default the one in use. Scores that it has given are kept."""
        if model is None and not self._review.settings.model:
            raise LensfindError("There is no model yet; train or load one in the Finder workspace.")
        self._start(model or Path(self._review.settings.model), None)

    def cancel(self) -> None:
        """Stop."""
        if self._job is not None:
            self._job.cancel()

    def _start(self, model: Path, lesson: tasks.Lesson | None) -> None:
        self.cancel()
        task = partial(tasks.rank, self._review.source, model, self._review.scores_path, lesson)
        self._job = self._jobs.start(in_child_process(task), self._done, batch=self._take)
        self.scored.emit()

    def _take(self, batch: str | tasks.ModelInUse | list[Scored]) -> None:
        if isinstance(batch, str):
            self.said.emit(batch)
            return
        if isinstance(batch, tasks.ModelInUse):
            self._review.configure(
                model=batch.path, model_summary=batch.summary, scores_key=batch.scores_key
            )
        else:
            self._review.add_scores(batch)
        self.scored.emit()

    def _done(self, _: None) -> None:
        count = int(np.isfinite(self._review.scores).sum())
        ranked = self._review.settings.order.by == "score"
        hint = "The next page is the best of the unseen; Home shows the top." if ranked else ""
        self.said.emit(f"Scored {count:,} of {len(self._review.scores):,} objects. {hint}")
