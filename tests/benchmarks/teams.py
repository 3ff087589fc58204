"""Comparing a million objects, and merging ten graders."""

import numpy as np
from sklearn.metrics import roc_auc_score, roc_curve

from lensfind_core.cutouts.collection import CutoutInfo
from lensfind_core.evaluation import figures
from lensfind_core.evaluation.comparison import Comparison
from lensfind_core.evaluation.rankings import Ranking, Truth
from lensfind_core.review.opening import open_review
from lensfind_core.runtime.batches import finish
from lensfind_core.sources.source import Source
from lensfind_core.tables.table import Table, text_column
from tests.benchmarks.timing import command, report, seconds


def run(folder):
    rng, count = np.random.default_rng(0), 1_000_000
    is_lens, radii = rng.random(count) < 0.3, rng.uniform(0.5, 2.5, count)
    truth = Truth.of(
        Table(
            {"id": text_column(list(map(str, range(count)))), "is_lens": is_lens, "theta_e": radii}
        )
    )
    scores = is_lens + rng.normal(size=count)
    rankings = [
        Ranking.of_grades("eye", scores.round().clip(0, 4)),
        Ranking("svm", scores, np.zeros(count, bool)),
    ]

    def plain():
        for ranking in rankings:
            roc_curve(is_lens, ranking.values)
            for limit in np.linspace(0.6, 2.5, 20):
                kept = ~is_lens | (radii <= limit)
                roc_auc_score(is_lens[kept], ranking.values[kept])

    ours = seconds(lambda: figures.sections(Comparison(truth, rankings))["Curves"](), 3)
    report("curves of 2 rankings of 1,000,000; scikit-learn", ours, seconds(plain, 1))
    report(
        "their intervals", seconds(lambda: finish(Comparison(truth, rankings).find_intervals()), 1)
    )

    np.save(folder / "s.npy", np.ones((100_000, 2, 2), np.float32))
    seen = [CutoutInfo(str(at), "", rng.bytes(24)) for at in range(100_000)]
    for grader in range(10):
        with open_review(
            Source.of(folder / "s.npy"), folder / f"{grader}.lensfind", grader=str(grader)
        ) as review:
            review.set_marks(dict(zip(seen, rng.integers(-1, 5, len(seen)).tolist(), strict=True)))
        grades = "".join(
            f"{at},{grade}\n" for at, grade in enumerate(rng.integers(0, 5, len(seen)))
        )
        (folder / f"{grader}.csv").write_text(f"id,grade\n{grades}")
    for kind in ("lensfind", "csv"):
        wall, _ = command("merge", *folder.glob(f"?.{kind}"), "--out", folder / "merged.csv")
        report(f"lensfind merge of ten .{kind} files of 100,000", wall)
