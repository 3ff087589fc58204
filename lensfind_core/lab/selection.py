"""Diagnostics of the features: section 2.4 of the paper."""

import warnings
from collections.abc import Iterator

import numpy as np
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Lasso
from sklearn.manifold import TSNE

from lensfind_core.evaluation.exhibits import Exhibit, Map, Plot, Series
from lensfind_core.finder.fitting import eliminate, standardisation
from lensfind_core.lab.bench import Bench, Split, averaged
from lensfind_core.lab.tuning import QUICK_FOLDS
from lensfind_core.runtime.arrays import Indices, Pixels
from lensfind_core.runtime.batches import Progress, Work, gather

RESAMPLES = 100
MAX_COMPONENTS = 256


def elimination(bench: Bench) -> Work[list[Exhibit]]:
    """Return figure 5: the AUC as a linear SVM's weakest features go, half at a time."""

    def measure(split: Split) -> Iterator[list[float]]:
        for kept in eliminate(split.train, split.is_lens, 4):
            yield [
                len(kept),
                bench.auc(split._replace(train=split.train[:, kept], test=split.test[:, kept])),
            ]

    counts, aucs = (
        yield from averaged(
            "Eliminating features", bench.splits(count=QUICK_FOLDS), QUICK_FOLDS, measure
        )
    ).T
    return [
        Plot(
            "Recursive feature elimination",
            "keep",
            "held-out AUC",
            [Series("", counts, aucs)],
            log_x=True,
            x_setting="keep",
        )
    ]


def pca(bench: Bench) -> Work[list[Exhibit]]:
    """Return the AUC against the number of principal components, beside that of all the features."""
    rows = bench.found.rows
    most = min(MAX_COMPONENTS, rows.shape[1], len(rows) // 2)
    counts = np.unique(np.geomspace(2, most, 8).round().astype(int))

    def measure(split: Split) -> Iterator[float]:
        components = PCA(most, svd_solver="randomized", random_state=bench.options.seed).fit(
            split.train
        )
        train, test = components.transform(split.train), components.transform(split.test)
        yield from (bench.auc(split._replace(train=train[:, :n], test=test[:, :n])) for n in counts)
        yield bench.auc(split)

    aucs = yield from averaged(
        "Principal components", bench.splits(count=QUICK_FOLDS), QUICK_FOLDS, measure
    )
    series = [
        Series("components", counts, aucs[:-1]),
        Series("all features", counts[[0, -1]], aucs[[-1, -1]], "dashed", 1),
    ]
    return [Plot("Principal components", "components", "held-out AUC", series, log_x=True)]


def tsne(bench: Bench) -> Work[list[Exhibit]]:
    """Return figure 6."""
    yield Progress("Mapping by t-SNE")
    rows, seed = _standard(bench), bench.options.seed
    reduced = PCA(min(40, *rows.shape), svd_solver="randomized", random_state=seed).fit_transform(
        rows
    )
    points = TSNE(perplexity=min(30, len(rows) / 4), max_iter=600, random_state=seed).fit_transform(
        reduced
    )
    return [Map("t-SNE map", points, bench.found.places, bench.galaxy_ids, bench.found.is_lens)]


def stability(bench: Bench) -> Work[list[Exhibit]]:
    """Return figure 7: how often a randomised lasso picks the features of each family.

    Each fit sees half the objects and half the features, each weakened at random (Meinshausen and
    Buehlmann 2010).
    """
    rows, target = (
        _standard(bench),
        (bench.found.is_lens - bench.found.is_lens.mean()).astype(np.float32),
    )
    penalty = 0.08 * float(np.abs(target @ rows).max()) / len(rows)

    def pick(number: int) -> Indices:
        rng = np.random.default_rng([bench.options.seed, number])
        objects, offered = (rng.permutation(size)[: size // 2] for size in rows.shape)
        weakened = rows[objects][:, offered] * rng.choice(
            np.array([0.5, 1], np.float32), len(offered)
        )
        lasso = Lasso(penalty, precompute=True, tol=1e-3, max_iter=200).fit(
            weakened, target[objects]
        )
        return np.asarray(offered[lasso.coef_ != 0])

    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        picked = yield from gather("Stability selection", pick, range(RESAMPLES), size=2)
    scores = np.bincount(np.concatenate(picked), minlength=rows.shape[1]) / (RESAMPLES / 2)
    families = bench.features.families() or {"feature": [str(at) for at in range(rows.shape[1])]}
    plots: list[Exhibit] = []
    for family, members in families.items():
        names = [name for name in dict.fromkeys(members) if name]
        sums = np.array([scores[np.array(members) == name].sum() for name in names])
        bars = Series("", np.arange(len(names) + 1) - 0.5, sums, "steps")
        plots.append(
            Plot(
                f"Importance by {family}",
                family,
                "features picked",
                [bars],
                ticks=names if len(names) <= 20 else (),
            )
        )
    return plots


def _standard(bench: Bench) -> Pixels:
    mean, scale = standardisation(bench.found.rows)
    return np.asarray(((bench.found.rows - mean) / scale).clip(-10, 10))
