"""Comparing a million objects, and merging ten graders."""

from functools import partial

import numpy as np
from sklearn.metrics import roc_auc_score, roc_curve

from lensfind_app.grade.votes import votes_caption
from lensfind_core.evaluation import figures
from lensfind_core.evaluation.comparison import Comparison
from lensfind_core.evaluation.rankings import Ranking, Truth
from lensfind_core.review.grading import Grading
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

    np.save(folder / "s.npy", rng.random((100_000, 3, 2, 2), np.float32))
    cutouts = Source.of(folder / "s.npy").open()
    seen = list(map(cutouts.info, cutouts.ids))
    for grader in range(10):
        with open_review(
            Source.of(folder / "s.npy"), folder / f"{grader}.lensfind", grader=str(grader)
        ) as review:
            with review.writing():
                review.registry.enrol_all([seen[at] for at in rng.permutation(len(seen))])
            review.set_marks(dict(zip(seen, rng.integers(-1, 5, len(seen)).tolist(), strict=True)))
        grades = "".join(
            f"{at},{grade}\n" for at, grade in enumerate(rng.integers(0, 5, len(seen)))
        )
        (folder / f"{grader}.csv").write_text(f"id,grade\n{grades}")
    merges = {
        "ten reviews of 100,000, to a table": ("lensfind", "merged.csv"),
        "ten tables, to a table": ("csv", "merged.csv"),
        "ten reviews, to a team's review": ("lensfind", "team.lensfind"),
        "the same again": ("lensfind", "team.lensfind"),
    }
    for what, (kind, out) in merges.items():
        wall, cpu = command("merge", *sorted(folder.glob(f"?.{kind}")), "--out", folder / out)
        report(f"lensfind merge of {what}", wall, note=f"{cpu:.1f} s of CPU")

    def first_page(name):
        with open_review(path=folder / name) as review:
            for info in Grading(review).page:
                votes_caption(review, info.id)

    team, own = (seconds(partial(first_page, n), 3) for n in ("team.lensfind", "0.lensfind"))
    report("first page of the team's review; of one grader's", team, own)
