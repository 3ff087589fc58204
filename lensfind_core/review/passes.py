"""Further passes over a selection, and the burnout trial, which is a pass that does not count."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lensfind_core.errors import LensfindError
from lensfind_core.evaluation.rankings import Truth
from lensfind_core.review.review import Review
from lensfind_core.review.settings import TRIAL, Order, is_trial

TRIAL_PERCENTILES = (90.0, 95.0, 97.0, 99.0)
TRIAL_PAGES = 12
TRIAL_PAGE = 32


def start_pass(
    review: Review,
    name: str,
    ids: Sequence[str],
    order: Order | None = None,
    *,
    pruning: bool = False,
) -> None:
    """Begin a pass over some objects.

    An earlier grade stands until a key changes it, unless the pass is for ``pruning``: then no key
    means 0.
    """
    settings = review.settings
    if not name or name in settings.passes:
        raise LensfindError(f"There is a pass called {name!r} already; choose a name of its own.")
    if not ids:
        raise LensfindError("No object is selected; change the filter first.")
    if pruning and review.team:
        raise LensfindError("In a team's review only a key changes a grade; start a plain pass.")
    order = order or replace(settings.order, where="", top=None, picked="")
    with review.writing():
        review.set_members(name, ids)
        review.configure(passes=(*settings.passes, name), pass_name=name, order=order)
        if not (pruning or is_trial(name)):
            review.configure(keeping_passes=(*settings.keeping_passes, name))


def start_trial(review: Review, truth: Truth, rng: np.random.Generator) -> None:
    """Begin a pass over labelled objects, half of them lenses, whose pages differ in percentile."""
    kinds = [rng.permutation(np.flatnonzero(truth.labels == label)) for label in (1, 0)]
    pages = min(TRIAL_PAGES, 2 * min(map(len, kinds)) // TRIAL_PAGE)
    if pages < len(TRIAL_PERCENTILES):
        needed = len(TRIAL_PERCENTILES) * TRIAL_PAGE // 2
        raise LensfindError(
            f"A burnout trial needs {needed} known lenses and as many non-lenses; try the demo."
        )
    places = rng.permutation(np.concatenate([kind[: pages * TRIAL_PAGE // 2] for kind in kinds]))
    name = f"{TRIAL} {1 + sum(map(is_trial, review.settings.passes))}"
    start_pass(
        review, name, [review.cutouts.ids[place] for place in places.tolist()], Order(by="listed")
    )


def trial_percentiles(review: Review, pass_name: str) -> dict[str, float]:
    """Return the percentile at which a trial shows each of its objects; nothing for other passes."""
    ids = (review.members(pass_name) or []) if is_trial(pass_name) else []
    return {
        name: TRIAL_PERCENTILES[at // TRIAL_PAGE % len(TRIAL_PERCENTILES)]
        for at, name in enumerate(ids)
    }
