"""Running an analysis for an open review, while grading goes on."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
from PyQt6.QtCore import QObject, QTimer, pyqtSignal

from lensfind_app.session.jobs import Job, Jobs
from lensfind_core.analysis.external import as_ranker
from lensfind_core.analysis.results import Results
from lensfind_core.analysis.spec import Analysis, Run
from lensfind_core.cutouts.assumptions import ContradictedError
from lensfind_core.errors import LensfindError
from lensfind_core.review import analysing
from lensfind_core.review.review import Review
from lensfind_core.runtime.batches import Work, in_child_process

PAUSE_MS = 3000  # without a key, after which an analysis that follows the grades catches up


class Runner(QObject):
    """Hands results to the review as they come. They change only the pages that are still to come.

    An analysis that is for some objects only, such as the candidates, runs without a word.
    """

    started = pyqtSignal()  # the review has another run, or none
    progressed = pyqtSignal()
    finished = pyqtSignal()
    said = pyqtSignal(str)
    assumed = pyqtSignal(object)  # all that the results assume, which may be nothing

    def __init__(self, analysis: Analysis, review: Review, jobs: Jobs) -> None:
        super().__init__()
        self.analysis, self._review, self._jobs = analysis, review, jobs
        self._job: Job | None = None
        self._asked = self._gave_up = False
        self._given: Mapping[str, Any] = {}  # by the user, in this sitting
        self._quiet = bool(analysis.where)
        self.pause = QTimer(self)
        self.pause.setSingleShot(True)
        self.pause.timeout.connect(self._run_if_due)

    @property
    def busy(self) -> bool:
        """Whether it is at work."""
        return self._job is not None and self._job in self._jobs.running and not self._job.cancelled

    @property
    def models(self) -> dict[str, Any]:
        """The models in use, the shipped ones apart."""
        run = self._review.settings.analyses.get(self.analysis.name)
        if run and run.external and self._given:
            return dict(self._given)
        return analysing.stored_models(self._review, self.analysis)

    def start(self, paths: Mapping[str, Any] | None = None, *, asked: bool = True) -> None:
        """Run with the models that the user gives; by default with those in use."""
        review, analysis = self._review, self.analysis
        models = (
            self.models if paths is None else {role: as_ranker(one) for role, one in paths.items()}
        )
        self._given = self._given if paths is None else models
        inputs, only = review.inputs_of(analysis), analysing.wanted(review, analysis)
        task = partial(analysing.run_beside, analysis, review.source, review.findings.path)
        self.run(partial(task, models, inputs, only), asked=asked)

    def run(self, task: Callable[[], Work[Run | None]], *, asked: bool = True) -> None:
        """Run a task whose batches are a `Run` and then its results; or that returns a whole one."""
        self.cancel()
        self._asked = asked
        self._job = self._jobs.start(
            in_child_process(task),
            self._done,
            batch=self.take,
            failed=self._failed,
            quiet=self._quiet,
        )
        self.progressed.emit()

    def catch_up(self) -> None:
        """Run if the results are due. Nobody asked, so a model that does not fit is only mentioned."""
        if self._quiet:
            self.follow_grades()
            return
        if found := self._review.findings.get(self.analysis.name):
            self._tell_assumed(found.run)
        self._run_if_due()

    def follow_grades(self) -> None:
        """Catch up once the grader pauses, if grades or notes decide what is due."""
        if self._quiet and not self._gave_up:
            self.pause.start(PAUSE_MS)

    def cancel(self) -> None:
        """Stop. The results so far are kept."""
        if self._job is not None:
            self._job.cancel()

    def forget(self) -> None:
        """Go on as if the analysis had never run."""
        self.cancel()
        self._review.use(self.analysis, None)
        self.started.emit()

    def take(self, batch: Run | Results) -> None:
        """Hand a run or some of its results to the review."""
        self._review.take(self.analysis, batch)
        if isinstance(batch, Run):
            self._let_it_rank()
            if not self._quiet:
                self.said.emit(f"{self.analysis.stage} with the {batch.summary}.")
                self._tell_assumed(batch)
            self.started.emit()
        self.progressed.emit()

    def _run_if_due(self) -> None:
        if not self.busy and analysing.is_due(self._review, self.analysis):
            try:
                self.start(asked=False)
            except LensfindError as error:
                self.said.emit(f"{self.analysis.stage} did not run. {error}")

    def _let_it_rank(self) -> None:
        if self.analysis.ranks and self._asked:
            self._review.rank_by("")

    def _tell_assumed(self, run: Run) -> None:
        if run.assumptions or self.analysis.ranks:
            self.assumed.emit(run.assumptions)

    def _failed(self, error: Exception) -> None:
        self._gave_up = True
        if isinstance(error, ContradictedError):
            self.assumed.emit(error.assumptions)
        elif not self._asked and isinstance(error, LensfindError):
            self.said.emit(f"{self.analysis.stage} did not run. {error}")
        else:
            self._jobs.failed.emit(error)

    def _done(self, whole: Run | None) -> None:
        self._job = None  # or ranks would stay hidden: its thread has yet to end
        if whole:
            self._review.use(self.analysis, whole)
            self._review.findings.read_again(self.analysis.name)
            self._let_it_rank()
            self.started.emit()
            self.progressed.emit()
        elif not self._quiet:
            self.said.emit(self._outcome())
        self.finished.emit()

    def _outcome(self) -> str:
        review, found = self._review, self._review.findings[self.analysis.name]
        if self.analysis.reject:
            counts = (
                f"{np.count_nonzero(review.rejected & taken):,} {kind}s"
                for kind, taken in found.rejected.items()
            )
            return f"Rejected {' and '.join(counts)}. Later pages leave them out."
        column = self.analysis.columns[0].name
        text = f"{np.isfinite(found.values[column]).sum():,} of {len(found.rows):,} objects have a {column}."
        ranked = review.settings.order.by == column and not review.ranking
        return text + " The next page is the best of the unseen; Home shows the top." * ranked
