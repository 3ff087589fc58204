"""Giving a copy of a review the results that some of its objects lack."""

from dataclasses import replace

import numpy as np

from lensfind_core.analysis.analysis import Analysis, Plan
from lensfind_core.analysis.runs import analyse
from lensfind_core.lensfit.modelling import MODELLING, SCORES_A_FIT
from lensfind_core.review.fits import fit_hints
from lensfind_core.review.review import Review
from lensfind_core.runtime.arrays import Indices
from lensfind_core.runtime.batches import Work, notes
from lensfind_core.runtime.pools import local_pool


def fill_in(review: Review, analysis: Analysis, plan: Plan, places: Indices) -> Work[None]:
    """Run an analysis that the review uses on those of some objects that it has not met."""
    places = places[~review.findings[analysis.name].rows.tried[places]]
    if len(places):
        pool = local_pool(len(places) * (SCORES_A_FIT if analysis is MODELLING else 1))
        found = yield from analyse(analysis, plan, review.cutouts, pool=pool, only=places)
        tried = found.moved_to(np.where(found.tried, found["place"], -1))
        review.findings.add(analysis.name, tried)


def fit_lacking(review: Review, places: Indices) -> Work[None]:
    """Fit a lens to those of some objects that have no fit, with any clicks that the review has."""
    from lensfind_core.lensfit.fitter import Fitter

    fitter = replace(Fitter.suiting(review.cutouts), hints=fit_hints(review))
    plan = fitter.plan(review.source, review.cutouts)
    yield from notes(plan.run.assumptions, caution=True)
    if MODELLING.name not in review.findings:
        review.use(MODELLING, replace(plan.run, reading=review.source.reading))
    yield from fill_in(review, MODELLING, plan, places)
