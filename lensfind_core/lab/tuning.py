"""Diagnostics of the SVM: sections 2.5 and 2.6 of the paper."""

from collections.abc import Iterator, Sequence

import numpy as np

from lensfind_core.evaluation.exhibits import Exhibit, HeatMap, Plot, Series
from lensfind_core.finder.fitting import (
    decide,
    fit_kernel,
    fold_auc,
    held_out_decisions,
    linear_kernel,
    rbf_kernel,
)
from lensfind_core.finder.svm import rbf, squared_distances
from lensfind_core.lab.bench import USUAL_C, USUAL_GAMMA, Bench, Split, auc_of, averaged, split_of
from lensfind_core.runtime.arrays import Floats
from lensfind_core.runtime.batches import Work

STEPS = np.arange(-2, 3)
QUICK_FOLDS = 3


def grid_aucs(
    bench: Bench, gammas: Sequence[float], cs: Sequence[float], stage: str = "Searching"
) -> Work[Floats]:
    """Return the cross-validated AUC of each setting, shape (gamma, C)."""
    found = bench.found
    decisions = yield from held_out_decisions(
        stage, found.rows, found.is_lens, bench.folds, gammas, cs
    )
    return np.array(
        [[fold_auc(one, found.is_lens, bench.folds) for one in row] for row in decisions]
    )


def search(bench: Bench) -> Work[list[Exhibit]]:
    """Search C and gamma coarsely, then finely round the best."""
    gamma, c, maps = 0.1 / bench.found.rows.shape[1], 10.0, []
    for title, factor in (("Coarse search", 6.0), ("Fine search", 1.8)):
        gammas, cs = (
            [float(f"{value:.3g}") for value in centre * factor**STEPS] for centre in (gamma, c)
        )
        aucs = yield from grid_aucs(bench, gammas, cs, title)
        row, column = np.unravel_index(aucs.argmax(), aucs.shape)
        gamma, c = gammas[row], cs[column]
        maps.append(
            HeatMap(
                f"{title}: AUC {aucs.max():.3f} at C={c:g} gamma={gamma:g}",
                "C",
                "gamma",
                cs,
                gammas,
                aucs,
            )
        )
    return [*maps]


def validation(bench: Bench) -> Work[list[Exhibit]]:
    """Return figure 8: the AUC on the training and the held-out objects, against C and gamma."""
    c, gamma = (
        bench.options.c or USUAL_C,
        bench.options.gamma or USUAL_GAMMA / bench.found.rows.shape[1],
    )
    cs, gammas = c * 5.0 ** np.arange(-4, 3), gamma * 5.0 ** np.arange(-3, 4)

    def measure(split: Split) -> Iterator[list[float]]:
        within, across = (
            squared_distances(rows, split.train) for rows in (split.train, split.test)
        )
        for one_gamma, some_cs in [(gamma, cs), *((other, np.array([c])) for other in gammas)]:
            kernels = rbf(within, one_gamma), rbf(across, one_gamma)
            doubles = kernels[0].astype(np.float64)
            for svc in (fit_kernel(doubles, split.is_lens, one_c) for one_c in some_cs):
                yield [
                    auc_of(decide(svc, k), y)
                    for k, y in zip(kernels, (split.is_lens, split.test_is_lens), strict=True)
                ]

    aucs = yield from averaged(
        "Validation curves", bench.splits(count=QUICK_FOLDS), QUICK_FOLDS, measure
    )
    return [
        Plot(f"Validation curve of {name}", name, "AUC", _both(values, part), log_x=True)
        for name, values, part in (("C", cs, aucs[: len(cs)]), ("gamma", gammas, aucs[len(cs) :]))
    ]


def kernels(bench: Bench) -> Work[list[Exhibit]]:
    """Set a linear kernel beside the RBF one."""
    cs, gamma = (
        0.1 * 4.0 ** np.arange(6),
        bench.options.gamma or USUAL_GAMMA / bench.found.rows.shape[1],
    )

    def measure(split: Split) -> Iterator[float]:
        for within, across in (
            (
                linear_kernel(split.train, split.train).astype(np.float64),
                linear_kernel(split.test, split.train),
            ),
            (
                rbf_kernel(split.train, gamma),
                rbf(squared_distances(split.test, split.train), gamma),
            ),
        ):
            yield from (
                auc_of(decide(fit_kernel(within, split.is_lens, c), across), split.test_is_lens)
                for c in cs
            )

    aucs = yield from averaged(
        "Comparing kernels", bench.splits(count=QUICK_FOLDS), QUICK_FOLDS, measure
    )
    series = [
        Series(name, cs, part, colour=at)
        for at, (name, part) in enumerate(zip(("linear", "RBF"), aucs.reshape(2, -1), strict=True))
    ]
    return [Plot("Linear against RBF kernel", "C", "held-out AUC", series, log_x=True)]


def learning(bench: Bench) -> Work[list[Exhibit]]:
    """Return the AUC against the number of training objects."""
    rng, rarer = (
        np.random.default_rng(bench.options.seed),
        min(bench.found.is_lens.sum(), (~bench.found.is_lens).sum()),
    )
    shares = np.geomspace(min(max(0.02, 6 / rarer), 0.7), 1, 7)

    def measure(split: Split) -> Iterator[list[float]]:
        kinds = [rng.permutation(np.flatnonzero(split.is_lens == kind)) for kind in (True, False)]
        for share in shares:
            some = np.concatenate([kind[: max(round(share * len(kind)), 1)] for kind in kinds])
            yield [
                len(some),
                bench.auc(split_of(split.train[some], split.is_lens[some], *split[2:])),
            ]

    sizes, aucs = (
        yield from averaged("Learning curve", bench.splits(), len(bench.folds), measure)
    ).T
    return [
        Plot(
            "Learning curve",
            "training objects",
            "held-out AUC",
            [Series("", sizes, aucs)],
            log_x=True,
        )
    ]


def _both(x: Floats, aucs: Floats) -> list[Series]:
    return [
        Series(name, x, aucs[:, at], colour=at) for at, name in enumerate(("training", "held out"))
    ]
