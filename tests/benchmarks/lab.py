"""The lab on 5,000 mocks with the paper's features: its speed, and its findings."""

import time

import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from lensfind_core import open_cutouts
from lensfind_core.evaluation.exhibits import Plot
from lensfind_core.finder.options import TrainingOptions
from lensfind_core.finder.training_sets import TrainingSet
from lensfind_core.lab.bench import set_up
from lensfind_core.lab.diagnostics import DIAGNOSTICS, diagnostic
from lensfind_core.lab.tuning import grid_aucs
from lensfind_core.runtime.batches import finish
from lensfind_core.tables.reading import read_table
from tests.benchmarks.timing import command, report, seconds


def run(folder):
    command("simulate", "--count", 5000, "--seed", 21, "--out", folder / "mocks")
    training_set = TrainingSet(
        open_cutouts(folder / "mocks"),
        read_table(folder / "mocks/truth.csv").numbers("is_lens"),
        "mocks",
    )
    bench = finish(set_up(training_set, TrainingOptions(finder="paper")))
    rows, is_lens, test = bench.found.rows, bench.found.is_lens, bench.folds[0]
    gammas, cs = 3.0 ** np.arange(-3, 2) / rows.shape[1], 3.0 ** np.arange(5)

    def one_fit(gamma, c):
        pipeline = make_pipeline(StandardScaler(), SVC(C=c, gamma=gamma, class_weight="balanced"))
        pipeline.fit(np.delete(rows, test, 0), np.delete(is_lens, test)).decision_function(
            rows[test]
        )

    # GridSearchCV makes 125 such fits; three across the grid are timed.
    theirs = 125 * np.mean(
        [seconds(lambda at=at: one_fit(gammas[at], cs[at]), 1) for at in (0, 2, 4)]
    )
    report(
        "5 x 5 x 5 search; GridSearchCV, from 3 of its fits",
        seconds(lambda: finish(grid_aucs(bench, gammas, cs)), 1),
        theirs,
    )
    for name in DIAGNOSTICS:
        start = time.perf_counter()
        exhibits = finish(diagnostic(name)(bench))
        report(name, time.perf_counter() - start)
        for exhibit in exhibits:
            print(f"      {exhibit.title}")
            for series in exhibit.series if isinstance(exhibit, Plot) else ():
                xs = exhibit.ticks or [f"{x:.3g}" for x in series.x]
                print(
                    f"        {series.name}",
                    ", ".join(f"{x}: {y:.3f}" for x, y in zip(xs, series.y, strict=True)),
                )
