"""Running any analysis for a review: which objects are due, and taking in their results."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from lensfind_core.analysis.driver import analyse
from lensfind_core.analysis.spec import Analysis, Plan, Run, Values
from lensfind_core.errors import LensfindError
from lensfind_core.review.columns import review_table
from lensfind_core.review.review import Review
from lensfind_core.runtime.arrays import Indices
from lensfind_core.runtime.batches import Progress, Work, notes
from lensfind_core.sources.source import Source
from lensfind_core.tables.cuts import passing


def stored_models(review: Review, analysis: Analysis) -> dict[str, str]:
    """Return the model files that an analysis last ran with, as far as they are still there.

    They are read as lensfind's own, which hold only numbers. So a review that somebody sends
    cannot make lensfind load a network or run code.
    """
    run = review.settings.analyses.get(analysis.name, Run())
    if run.external:
        raise LensfindError(
            f"The scores are from the {run.title}, which a review never loads by itself; give it "
            "with `model`, or load it in the Finder workspace."
        )
    paths = {role: run.models[role] for role in analysis.models if role in run.models}
    return {role: path for role, path in paths.items() if Path(path).is_file()}


def wanted(review: Review, analysis: Analysis) -> Indices | None:
    """Return the objects that an analysis is for, and those that it has met; None for all."""
    if not analysis.where:
        return None
    chosen = passing(review_table(review), analysis.where)
    found = review.findings.get(analysis.name)
    return np.flatnonzero(chosen | found.rows.tried if found else chosen)


def is_due(review: Review, analysis: Analysis) -> bool:
    """Tell whether an analysis should run unasked: its results are unfinished or out of date."""
    run = review.settings.analyses.get(analysis.name)
    if review.members("") is not None:  # a share of a team's work, to be graded blind
        return False
    if run is None and (not analysis.unasked or (analysis.ranks and review.ranking)):
        return False
    if run and run.external:
        return False
    places = wanted(review, analysis)
    if (found := review.findings.get(analysis.name)) is None:  # or the data was read otherwise
        return places is None or len(places) > 0
    run, rows = found.run, found.rows
    if run.learnt and rows.tried.any():
        return False
    if stored_models(review, analysis) == run.models and run.version != analysis.version(
        run.models
    ):
        return True
    with suppress(LensfindError):  # a faulty column is reported when the user runs it
        if len(rows.made_of_other(review.inputs_of(analysis))):
            return True
    return not (rows.tried if places is None else rows.tried[places]).all()


def run_beside(
    analysis: Analysis,
    source: Source,
    keep_in: Path,
    models: Mapping[str, Any],
    inputs: Values | None = None,
    only: Indices | None = None,
) -> Work[None]:
    """Run an analysis for an open review, in another process. `Review.take` takes the batches."""
    yield Progress("Opening")
    cutouts = source.open()
    plan = analysis.plan(source, cutouts, **models)
    yield Progress(analysis.stage, batch=plan.run)
    yield from analyse(analysis, plan, cutouts, keep_in=keep_in, inputs=inputs, only=only)


def adopt(review: Review, analysis: Analysis, **options: Any) -> Work[Plan]:
    """Let a copy of a review go by an analysis, and say what that assumes; return its plan."""
    plan = analysis.plan(review.source, review.cutouts, **options)
    yield from notes(plan.run.assumptions, caution=True)
    found = review.findings.get(analysis.name)
    if not (found and plan.run.key and found.run.stored_key == plan.run.key):
        review.use(analysis, None)
        review.use(analysis, plan.run)
    return plan


def complete(review: Review, analysis: Analysis, plan: Plan, places: Iterable[int]) -> Work[None]:
    """Give a copy of a review the results that some objects lack, by a plan from `adopt`."""
    only = np.fromiter(places, np.intp)
    if len(only := only[~review.findings[analysis.name].rows.tried[only]]):
        inputs = review.inputs_of(analysis)
        rows = yield from analyse(analysis, plan, review.cutouts, inputs=inputs, only=only)
        review.take(analysis, rows.only(rows.tried))
