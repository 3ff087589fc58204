"""Fitting lenses for an open review: its candidates in the background, and one object on demand."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from PyQt6.QtCore import QTimer

from lensfind_app.session.jobs import Job, Jobs
from lensfind_app.session.runner import Runner
from lensfind_core.analysis.analysis import Plan, Run
from lensfind_core.analysis.results import Results
from lensfind_core.cutouts.collection import Cutout, CutoutInfo
from lensfind_core.lensfit.hints import Hints
from lensfind_core.lensfit.modelling import MODELLING
from lensfind_core.review.fits import fit_hints, fits_due
from lensfind_core.review.review import Review
from lensfind_core.runtime.batches import Progress, Work

if TYPE_CHECKING:
    from lensfind_core.lensfit.fitter import Fitter
    from lensfind_core.lensfit.pictures import FitPicture

PAUSE_MS = 3000  # without a key, after which the candidates are fitted


class ShownFit(NamedTuple):
    """All that the loupe shows of a fit."""

    summary: str
    pictures: "dict[str, FitPicture]"
    mask_radius_pix: float


class FitRunner(Runner):
    """Fits whatever is due once the grader pauses, and says nothing of it."""

    def __init__(self, review: Review, jobs: Jobs) -> None:
        super().__init__(MODELLING, review, jobs)
        self._has_failed = False
        self.pause = QTimer(self)
        self.pause.setSingleShot(True)
        self.pause.timeout.connect(self._fit_due)

    def catch_up(self) -> None:
        self.pause.start(PAUSE_MS)

    def show(
        self, info: CutoutInfo, cutout: Cutout, hints: Hints, done: Callable[[ShownFit], object]
    ) -> Job:
        """Fit one entry now. If it is an object of the review, the fit becomes its row."""
        places, cutouts = self._review.cutouts.locate([info.id]), self._review.cutouts

        def work() -> Work[ShownFit]:
            yield Progress(MODELLING.stage)
            from lensfind_core.lensfit.fitter import row_of, summary_of
            from lensfind_core.lensfit.pictures import pictures_of
            from lensfind_core.workflows.modelling import keep_fits

            fitter, plan = self._prepared
            yield Progress(MODELLING.stage, batch=plan.run)
            fit = fitter.fit(cutout, hints)
            yield Progress(MODELLING.stage)  # where a fit that is no longer wanted ends
            if places[0] >= 0:
                keep_fits(
                    row := row_of(info, fit, hints).moved_to(places),
                    plan,
                    cutouts,
                    self._review.findings.path,
                )
                yield Progress(MODELLING.stage, batch=row)
            if isinstance(fit, str):
                return ShownFit(summary_of(fit), {}, 0)
            return ShownFit(summary_of(fit), pictures_of(fit), fit.observation.mask_radius_pix)

        return self._jobs.start(work(), done, batch=self._take, quiet=True)

    @cached_property
    def _prepared(self) -> "tuple[Fitter, Plan]":
        from lensfind_core.lensfit.fitter import Fitter

        fitter = Fitter.suiting(self._review.cutouts)
        return fitter, fitter.plan(self._review.source, self._review.cutouts)

    def _fit_due(self) -> None:
        review = self._review
        if self.busy or self._has_failed or not len(places := fits_due(review)):
            return
        hints, cutouts, keep_in = fit_hints(review), review.cutouts, review.findings.path

        def work() -> Work[None]:
            yield Progress(MODELLING.stage)
            from lensfind_core.workflows.modelling import fit_for_review

            fitter, plan = self._prepared
            yield Progress(MODELLING.stage, batch=plan.run)
            yield from fit_for_review(
                plan._replace(measure=replace(fitter, hints=hints)), cutouts, places, keep_in
            )

        self._job = self._jobs.start(
            work(), lambda _: self.catch_up(), batch=self._take, failed=self._failed, quiet=True
        )

    def _take(self, batch: Run | Results) -> None:
        if isinstance(batch, Results):
            super()._take(batch)
        elif batch != self._review.settings.analyses.get(MODELLING.name):
            self._review.use(MODELLING, batch)
            self.started.emit()

    def _failed(self, error: Exception) -> None:
        self._has_failed = True
        self.said.emit(f"The candidates were not fitted. {error}")
