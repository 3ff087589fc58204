"""Fitting the SVM: the search for C and gamma, and Platt scaling on held-out folds.

The time of an SVM goes into its kernel. So the distances of each fold are computed once, as a
matrix product, and every setting is fitted on a precomputed kernel.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from sklearn import config_context
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from lensfind_core.evaluation.roc import Roc
from lensfind_core.finder.options import TrainingOptions
from lensfind_core.finder.svm import Svm, rbf, squared_distances
from lensfind_core.runtime.arrays import Flags, Floats, Indices, Pixels
from lensfind_core.runtime.batches import Progress, Work, in_batches

CS = (0.3, 1.0, 3.0, 10.0, 30.0, 100.0)
GAMMAS = (0.01, 0.03, 0.1, 0.3, 1.0, 3.0)  # in units of 1 / the number of features
FOLDS = 5
SEARCH_OBJECTS = 4000

Scaling = Callable[[Pixels, Flags], tuple[Pixels, Pixels]]  # gives each feature's mean and scale


class Fit(NamedTuple):
    """A fitted SVM, with the AUC and each object's decision on held-out folds."""

    svm: Svm
    auc: float
    held_out: Floats


def fit_svm(
    features: Pixels,
    labels: Flags,
    groups: Indices,
    options: TrainingOptions | None = None,
    weights: Floats | None = None,
) -> Work[Fit]:
    """Return the best SVM for ``features`` (object, feature). A group stays in one fold.

    ``weights`` multiply C for each object.
    """
    weights = np.ones(len(labels)) if weights is None else weights
    options = options or TrainingOptions()
    seed, keep = options.seed, min(options.keep or features.shape[1], features.shape[1])
    scaling = partial(_selecting, keep=keep) if options.standardise else _unscaled
    some = balanced_sample(labels, SEARCH_OBJECTS, np.random.default_rng(seed))
    gammas = [options.gamma] if options.gamma else [gamma / keep for gamma in GAMMAS]
    cs = [options.c] if options.c else CS
    folds = make_folds(labels[some], groups[some], seed)
    decisions = yield from held_out_decisions(
        "Choosing C and γ", features[some], labels[some], folds, gammas, cs, scaling, weights[some]
    )
    aucs = np.array([[fold_auc(d, labels[some], folds) for d in row] for row in decisions])
    row, column = np.unravel_index(aucs.argmax(), aucs.shape)
    gamma, c, held_out = gammas[row], cs[column], decisions[row, column]
    if len(some) < len(labels):
        folds = make_folds(labels, groups, seed)
        decisions = yield from held_out_decisions(
            "Calibrating", features, labels, folds, [gamma], [c], scaling, weights
        )
        held_out = decisions[0, 0]
    yield Progress("Fitting the SVM")
    slope, offset = platt(held_out, labels)
    svm = replace(
        fit_at(features, labels, c, gamma, scaling, weights), platt_slope=slope, platt_offset=offset
    )
    return Fit(svm, fold_auc(held_out, labels, folds), held_out)


def fit_at(
    features: Pixels,
    labels: Flags,
    c: float,
    gamma: float,
    scaling: Scaling | None = None,
    weights: Floats | None = None,
) -> Svm:
    """Return the SVM for one setting, not yet calibrated."""
    mean, scale = (scaling or _selecting)(features, labels)
    standard = (features - mean) / scale
    svc = fit_kernel(rbf_kernel(standard, gamma), labels, c, weights)
    return Svm(
        mean=mean,
        scale=scale,
        support=standard[svc.support_],
        weights=svc.dual_coef_[0],
        intercept=float(svc.intercept_[0]),
        gamma=gamma,
        c=c,
    )


def fit_with_point_at_infinity(features: Pixels, labels: Flags, c: float, gamma: float) -> Svm:
    """Return what `fit_at` does, but with whatever is unlike all these objects among the non-lenses.

    Far from its support vectors an RBF SVM gives its intercept. One more non-lens at infinity,
    whose kernel is zero and whose error costs most, holds that at -1 or below.
    """
    mean, scale = standardisation(features)
    standard, count = (features - mean) / scale, len(labels)
    balance = count / (2 * np.where(labels, labels.sum(), (~labels).sum()))
    svc = SVC(C=c, kernel="precomputed").fit(
        np.pad(rbf_kernel(standard, gamma), (0, 1)),
        np.append(labels, False),
        np.append(balance, count),
    )
    real = svc.support_ < count
    return Svm(
        mean=mean,
        scale=scale,
        support=standard[svc.support_[real]],
        weights=svc.dual_coef_[0][real],
        intercept=float(svc.intercept_[0]),
        gamma=gamma,
        c=c,
    )


def eliminate(standard: Pixels, labels: Flags, fewest: int) -> Iterator[Indices]:
    """Yield all the features, then again and again the half that a linear SVM weighs most.

    scikit-learn's RFE drops the same number in each step, which takes hundreds of fits.
    """
    some = balanced_sample(labels, SEARCH_OBJECTS, np.random.default_rng(0))
    kept = np.arange(standard.shape[1])
    yield kept
    while len(kept) > fewest:
        rows = standard[some][:, kept]
        svc = fit_kernel(linear_kernel(rows, rows).astype(np.float64), labels[some], 3.0)
        weights = np.abs(svc.dual_coef_[0].astype(np.float32) @ rows[svc.support_])
        kept = kept[np.argsort(-weights)[: max(len(kept) // 2, fewest)]]
        yield kept


def make_folds(labels: Flags, groups: Indices, seed: int) -> list[Indices]:
    """Return the objects that each fold holds out."""
    count = min(FOLDS, *(len(np.unique(groups[labels == kind])) for kind in (False, True)))
    splitter = StratifiedGroupKFold(count, shuffle=True, random_state=seed)
    return [test for _, test in splitter.split(labels, labels, groups)]


def held_out_decisions(
    stage: str,
    features: Pixels,
    labels: Flags,
    folds: Sequence[Indices],
    gammas: Sequence[float],
    cs: Sequence[float],
    scaling: Scaling | None = None,
    weights: Floats | None = None,
) -> Work[Floats]:
    """Return each object's decision by SVMs that never saw it, shape (gamma, C, object)."""
    decisions = np.zeros((len(gammas), len(cs), len(labels)))
    for number, test in enumerate(folds):
        yield Progress(stage, number * len(gammas), len(folds) * len(gammas))
        fold = _Fold(
            features, labels, test, cs, scaling or _selecting, weights, many_gammas=len(gammas) > 1
        )
        if len(gammas) == 1:  # one fit at a time: the matrix products use the cores
            decisions[0][:, test] = fold.decide(gammas)
            continue
        for at, (_, found) in enumerate(in_batches(stage, fold.decide, gammas, size=1)):
            decisions[at][:, test] = found
            yield Progress(stage, number * len(gammas) + at + 1, len(folds) * len(gammas))
    return decisions


def fold_auc(decisions: Floats, labels: Flags, folds: Sequence[Indices]) -> float:
    """Return the mean AUC of the folds, whose decisions are on scales of their own."""
    mixed = [test for test in folds if 0 < labels[test].sum() < len(test)]
    return float(np.mean([Roc.of(decisions[test], labels[test]).auc for test in mixed] or [0.5]))


def platt(decisions: Floats, labels: Flags) -> tuple[float, float]:
    """Fit the sigmoid of Platt (1999), ``1 / (1 + exp(-(slope * decision + offset)))``.

    Its targets are his, short of 0 and 1. Unlike him, we give the two classes equal weight.

    Parameters
    ----------
    decisions : ndarray, shape (object,)
        Finite, and from SVMs that did not learn from these objects.
    labels : ndarray of bool, shape (object,)

    Returns
    -------
    slope, offset : float
        The slope is positive.
    """
    lenses, others = labels.sum(), (~labels).sum()
    targets = np.where(labels, (lenses + 1) / (lenses + 2), 1 / (others + 2))
    balance = len(labels) / np.where(labels, 2 * lenses, 2 * others)
    spread = decisions.std() or 1.0
    sigmoid = LogisticRegression(C=1e6).fit(
        np.tile(decisions / spread, 2)[:, None],
        np.repeat([1, 0], len(labels)),
        sample_weight=np.concatenate([balance * targets, balance * (1 - targets)]),
    )
    # Labels with no signal can fit a falling sigmoid, which would turn the ranking over.
    return float(max(sigmoid.coef_[0, 0], 0.01) / spread), float(sigmoid.intercept_[0])


def balanced_sample(labels: Flags, count: int, rng: np.random.Generator) -> Indices:
    """Return at most ``count`` objects, dropping those of the commoner class first."""
    rare, common = sorted((rng.permutation(np.flatnonzero(labels == k)) for k in (0, 1)), key=len)
    rare = rare[: count // 2]
    return np.sort(np.concatenate([rare, common[: count - len(rare)]]))


class _Fold:
    """One split, standardised by its training objects alone."""

    def __init__(
        self,
        features: Pixels,
        labels: Flags,
        test: Indices,
        cs: Sequence[float],
        scaling: Scaling,
        weights: Floats | None,
        many_gammas: bool,
    ) -> None:
        train = np.setdiff1d(np.arange(len(labels)), test)
        mean, scale = scaling(features[train], labels[train])
        self.train, self.labels, self.cs = (features[train] - mean) / scale, labels[train], cs
        self.weights = None if weights is None else weights[train]
        self.within = squared_distances(self.train, self.train) if many_gammas else None
        self.across = squared_distances((features[test] - mean) / scale, self.train)

    def decide(self, gammas: Sequence[float]) -> Floats:
        (gamma,) = gammas
        if self.within is None:
            kernel = rbf_kernel(self.train, gamma)
        else:
            kernel = rbf(self.within, gamma).astype(np.float64)
        across = rbf(self.across, gamma)
        fits = (fit_kernel(kernel, self.labels, c, self.weights) for c in self.cs)
        return np.array([decide(svc, across) for svc in fits])


def _unscaled(features: Pixels, labels: Flags) -> tuple[Pixels, Pixels]:
    return np.zeros_like(features[0]), np.ones_like(features[0])


def _selecting(features: Pixels, labels: Flags, keep: int | None = None) -> tuple[Pixels, Pixels]:
    """Return a standardisation that silences all but ``keep`` features, by an infinite scale."""
    mean, scale = standardisation(features)
    if keep and keep < len(mean):
        *_, kept = eliminate((features - mean) / scale, labels, keep)
        scale[np.delete(np.arange(len(mean)), kept)] = np.inf
    return mean, scale


def standardisation(features: Pixels) -> tuple[Pixels, Pixels]:
    """Return the mean and the scale of each feature."""
    scaler = StandardScaler().fit(features)
    return scaler.mean_.astype(np.float32), scaler.scale_.astype(np.float32)


def rbf_kernel(standard: Pixels, gamma: float) -> Floats:
    """Return the kernel matrix in the doubles that libsvm wants, with no second copy."""
    kernel = np.empty((len(standard), len(standard)))
    for start in range(0, len(standard), 1024):
        rows = slice(start, start + 1024)
        kernel[rows] = rbf(squared_distances(standard[rows], standard), gamma)
    return kernel


def fit_kernel(kernel: Floats, labels: Flags, c: float, weights: Floats | None = None) -> SVC:
    """Return the SVM on a kernel matrix, with the classes weighted equally."""
    with config_context(assume_finite=True):
        return SVC(C=c, kernel="precomputed", class_weight="balanced").fit(kernel, labels, weights)


def decide(svc: SVC, kernel: Pixels) -> Floats:
    """Return the decisions for objects, from their kernel with the training objects."""
    weights = np.zeros(kernel.shape[1], np.float32)
    weights[svc.support_] = svc.dual_coef_[0]
    return np.asarray(kernel @ weights + svc.intercept_[0], np.float64)


def linear_kernel(rows: Pixels, others: Pixels) -> Pixels:
    """Return the mean product of standardised features, whose outliers would stall the solver."""
    return np.asarray(rows.clip(-5, 5) @ others.clip(-5, 5).T / rows.shape[1])
