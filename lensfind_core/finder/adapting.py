"""Adapting a finder to labels. Training, fine-tuning and learning from grades all do it this way.

A new SVM is fitted to the labels. Its held-out decisions are then stacked (Wolpert 1992) with the
finder's own logits, by logistic regression. `Trial.gained` decides whether to keep the result.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from lensfind_core.finder.fitting import fit_svm
from lensfind_core.finder.options import TrainingOptions
from lensfind_core.finder.svm import Svm
from lensfind_core.runtime.arrays import Flags, Floats, Indices, Pixels
from lensfind_core.runtime.batches import Work

# With fewer objects, the best of many settings would owe its AUC to chance, so none is searched for.
MIN_TO_SEARCH = 1000
USUAL_C, USUAL_GAMMA = 3.0, 0.3  # gamma in units of 1 / the number of features
LEAST_KEPT = 0.1  # the weight of the old logit, whatever the labels say
SIMULATED_SHARE = 0.25  # the most that a simulation may add, over the spread of the old logit
PRIOR = 3.0  # in objects: how firmly the weights stay at those of the old finder alone


class Adaptation(NamedTuple):
    """The new logit is ``kept * old logit + svm.logit(features)``."""

    kept: float
    svm: Svm
    auc: float  # of the new SVM alone, on held-out folds
    held_out: Floats  # each object's new logit, from an SVM that did not learn from it


def adapt(
    features: Pixels,
    old_logits: Floats,
    is_lens: Flags,
    groups: Indices,
    options: TrainingOptions,
    *,
    simulated: bool = False,
    top_ranked: bool = False,
) -> Work[Adaptation]:
    """Fit an SVM that adds to a finder what the labels show.

    Parameters
    ----------
    features : ndarray, shape (object, feature)
    old_logits : ndarray, shape (object,)
        From the finder that is adapted.
    is_lens : ndarray of bool, shape (object,)
    groups : ndarray of int, shape (object,)
        The objects of a group stay in one fold.
    simulated : bool
        Whether the lenses are simulated. A simulation knows neither the real lenses nor their
        share, so it adds little, and the old logit keeps its scale and its mean.
    top_ranked : bool
        Whether the objects were chosen by the old logit, as graded ones are. They then understate
        its worth. So it keeps its weight, and the SVM learns mostly from its errors, as in boosting.
    """
    weights = _error_weights(old_logits, is_lens) if top_ranked else None
    if len(is_lens) < MIN_TO_SEARCH:
        gamma = USUAL_GAMMA / (options.keep or features.shape[1])
        options = replace(options, c=options.c or USUAL_C, gamma=options.gamma or gamma)
    svm, auc, decisions = yield from fit_svm(features, is_lens, groups, options, weights)
    least_kept = 1.0 if top_ranked else LEAST_KEPT
    kept, added, offset = _stacking_weights(old_logits, decisions, is_lens, least_kept)
    if simulated:
        added = min(added / kept, SIMULATED_SHARE * old_logits.std() / (decisions.std() or 1))
        kept, offset = 1.0, -added * float(decisions.mean())
    svm = replace(svm, platt_slope=added, platt_offset=offset)
    return Adaptation(kept, svm, auc, kept * old_logits + added * decisions + offset)


def _error_weights(logits: Floats, is_lens: Flags) -> Floats:
    """Return ``|label - probability|``, scaled so that both classes have the same mean.

    The probability is a half at the cut that passes as many objects as there are lenses.
    """
    cut = np.sort(logits)[(~is_lens).sum()]
    errors = np.abs(is_lens - expit(logits - cut)) + 1e-4  # libsvm drops a weight of 0
    means = np.where(is_lens, errors[is_lens].mean(), errors[~is_lens].mean())
    return np.asarray(errors * errors.mean() / means)


def _stacking_weights(
    old: Floats, new: Floats, is_lens: Flags, least_kept: float
) -> tuple[float, float, float]:
    """Return the most probable (a, b, c) in ``logit = a * old + b * new + c``.

    The two classes weigh the same. A Gaussian prior is centred on the old finder, (1, 0).
    """
    columns = np.column_stack([old, new, np.ones_like(new)])
    balance = len(new) / (2 * np.where(is_lens, is_lens.sum(), (~is_lens).sum()))
    centre, precision = np.array([1.0, 0, 0]), PRIOR * np.array([1, 0.1, 0])

    def loss(weights: Floats) -> tuple[float, Floats]:
        logits, away = columns @ weights, weights - centre
        value = balance @ np.logaddexp(0, np.where(is_lens, -logits, logits))
        gradient = columns.T @ (balance * (expit(logits) - is_lens))
        return value + precision @ away**2 / 2, gradient + precision * away

    bounds = [(least_kept, None), (0, None), (None, None)]
    a, b, c = minimize(loss, centre, jac=True, bounds=bounds).x.tolist()
    return a, b, c
