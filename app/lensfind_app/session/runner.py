"""Running an analysis for an open review, while grading goes on."""

from collections.abc import Callable
from functools import partial

import numpy as np
from PyQt6.QtCore import QObject, pyqtSignal

from lensfind_app.session.jobs import Job, Jobs
from lensfind_core.analysis.analysis import Analysis, Models, Run
from lensfind_core.analysis.results import Results
from lensfind_core.cutouts.assumptions import ContradictedError
from lensfind_core.errors import LensfindError
from lensfind_core.review.review import Review
from lensfind_core.runtime.batches import Work, in_child_process
from lensfind_core.workflows import reviews


class Runner(QObject):
    """Hands results to the review as they come. They change only the pages that are still to come."""

    started = pyqtSignal()  # the review has another run, or none
    progressed = pyqtSignal()
    finished = pyqtSignal()
    said = pyqtSignal(str)
    assumed = pyqtSignal(object)  # all that the results assume, which may be nothing

    def __init__(self, analysis: Analysis, review: Review, jobs: Jobs) -> None:
        super().__init__()
        self.analysis, self._review, self._jobs = analysis, review, jobs
        self._job: Job | None = None
        self._unasked: Job | None = None

    @property
    def busy(self) -> bool:
        """Whether it is at work."""
        return self._job is not None and self._job in self._jobs.running and not self._job.cancelled

    @property
    def models(self) -> dict[str, str]:
        """The models in use, the shipped ones apart."""
        return reviews.models_in_use(self._review, self.analysis)

    def start(self, models: Models | None = None) -> None:
        """Run with ``models``; by default those in use."""
        review, models = self._review, self.models if models is None else models
        self.run(
            partial(
                reviews.run_analysis, self.analysis, review.source, review.findings.path, models
            )
        )

    def run(self, task: Callable[[], Work[Run | None]]) -> None:
        """Run a task whose batches are a `Run` and then its results; or that returns a whole one."""
        self.cancel()
        self._job = self._jobs.start(
            in_child_process(task), self._done, batch=self._take, failed=self._failed
        )
        self.progressed.emit()

    def catch_up(self) -> None:
        """Run if the results are due. Nobody asked, so a model that does not fit is only mentioned."""
        if found := self._review.findings.get(self.analysis.name):
            self._tell_assumed(found.run)
        if not self.busy and reviews.is_due(self._review, self.analysis):
            self.start()
            self._unasked = self._job

    def cancel(self) -> None:
        """Stop. The results so far are kept."""
        if self._job is not None:
            self._job.cancel()

    def forget(self) -> None:
        """Go on as if the analysis had never run."""
        self.cancel()
        self._review.use(self.analysis, None)
        self.started.emit()

    def _take(self, batch: Run | Results) -> None:
        if isinstance(batch, Run):
            self._review.use(self.analysis, batch)
            self.said.emit(f"{self.analysis.stage} with the {batch.summary}.")
            self._tell_assumed(batch)
            self.started.emit()
        else:
            self._review.findings.add(self.analysis.name, batch)
        self.progressed.emit()

    def _tell_assumed(self, run: Run) -> None:
        if run.assumptions or self.analysis.unasked:
            self.assumed.emit(run.assumptions)

    def _failed(self, error: Exception) -> None:
        if isinstance(error, ContradictedError):
            self.assumed.emit(error.assumptions)
        elif self._job is self._unasked and isinstance(error, LensfindError):
            self.said.emit(f"{self.analysis.stage} did not run. {error}")
        else:
            self._jobs.failed.emit(error)

    def _done(self, whole: Run | None) -> None:
        if whole:
            self._review.use(self.analysis, whole)
            self._review.findings.read_again(self.analysis.name)
            self.progressed.emit()
        else:
            self.said.emit(self._outcome())
        self.finished.emit()

    def _outcome(self) -> str:
        review, found = self._review, self._review.findings[self.analysis.name]
        if self.analysis.rejects:
            counts = (
                f"{np.count_nonzero(review.rejected & taken):,} {kind}s"
                for kind, taken in found.rejected.items()
            )
            return f"Rejected {' and '.join(counts)}. Later pages leave them out."
        column = self.analysis.columns[0].name
        text = f"{np.isfinite(found.values[column]).sum():,} of {len(found.rows):,} objects have a {column}."
        ranked = review.settings.order.by == column
        return text + " The next page is the best of the unseen; Home shows the top." * ranked
