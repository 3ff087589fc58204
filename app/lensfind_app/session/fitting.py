"""Fitting one object at once, for the loupe."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, cast

from lensfind_app.session.jobs import Job, Jobs
from lensfind_app.session.runner import Runner
from lensfind_core.analysis.driver import rows_of
from lensfind_core.analysis.spec import Plan
from lensfind_core.analysis.store import ResultFile
from lensfind_core.cutouts.collection import Cutout, CutoutInfo
from lensfind_core.lensfit.hints import Hints
from lensfind_core.lensfit.modelling import MODELLING
from lensfind_core.review.review import Review
from lensfind_core.runtime.batches import Progress, Work

if TYPE_CHECKING:
    from lensfind_core.lensfit.fit_images import FitPicture
    from lensfind_core.lensfit.fitter import Fitter


class ShownFit(NamedTuple):
    """All that the loupe shows of a fit."""

    summary: str
    pictures: "dict[str, FitPicture]"
    mask_radius_pix: float


class LoupeFits:
    """Fits what the loupe shows. The fit of an object of the review becomes its row."""

    def __init__(self, review: Review, jobs: Jobs, runner: Runner) -> None:
        self._review, self._jobs, self._runner = review, jobs, runner

    def show(
        self, info: CutoutInfo, cutout: Cutout, hints: Hints, done: Callable[[ShownFit], object]
    ) -> Job:
        """Start the fit of one entry."""
        review = self._review
        ids, places = review.cutouts.ids, review.cutouts.locate([info.id])
        inputs = {name: cells[places] for name, cells in review.inputs_of(MODELLING).items()}

        def work() -> Work[ShownFit]:
            yield Progress(MODELLING.stage)
            from lensfind_core.lensfit.fit_images import pictures_of
            from lensfind_core.lensfit.fitter import measured, summary_of

            plan = self._plan
            yield Progress(MODELLING.stage, batch=plan.run)
            fit = cast("Fitter", plan.measure).fit(cutout, hints)
            yield Progress(MODELLING.stage)  # where a fit that is no longer wanted ends
            if places[0] >= 0:
                row = rows_of(measured([(info, fit, hints)]), plan.columns, inputs).moved_to(places)
                with ResultFile(review.findings.path, ids) as file:
                    file.add(plan.run.key, row)
                yield Progress(MODELLING.stage, batch=row)
            if isinstance(fit, str):
                return ShownFit(summary_of(fit), {}, 0)
            return ShownFit(summary_of(fit), pictures_of(fit), fit.observation.mask_radius_pix)

        return self._jobs.start(work(), done, batch=self._runner.take, quiet=True)

    @cached_property
    def _plan(self) -> Plan:
        return MODELLING.plan(self._review.source, self._review.cutouts)
