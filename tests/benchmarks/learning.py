"""An oracle grades the other survey, with and without pressing L."""

from functools import partial

import numpy as np

from lensfind_core.analysis.spec import Run
from lensfind_core.analysis.store import ResultFile
from lensfind_core.evaluation.calibration import at_base_rate
from lensfind_core.finder.learning import learn
from lensfind_core.finder.ranking import SCORING, score_with
from lensfind_core.finder.shipped import shipped_for
from lensfind_core.runtime.batches import finish, in_child_process
from lensfind_core.workflows.reviews import learn_from_grades
from tests.benchmarks.other_survey import OtherSurvey
from tests.benchmarks.timing import report, seconds

COUNT = 20_000
PRESSES = (32, 64, 128, 256, 512, 1000, 2000)  # looks, after each of which it learns


def graded(places, truth):
    return {at: (bool(truth[at]), b"") for at in places.tolist()}


def lenses_found(finder, path, ids, scores, truth, *, learning):
    seen, found = np.zeros(len(truth), bool), []
    for looks in PRESSES:
        seen[np.argsort(np.where(seen, 1, -scores))[: looks - seen.sum()]] = True
        found.append(int(truth[seen].sum()))
        if learning:
            grades = graded(np.flatnonzero(seen), truth)
            key = "new" if finish(learn(finder, path, finder.id, ids, grades, "new")) else finder.id
            with ResultFile(path, ids) as file:
                scores = file.read(key, SCORING.row_type)["score"]
    return found


def run(folder):
    survey, path = OtherSurvey("ground", COUNT, 6, 1 / 80), folder / "scores"
    finder, truth = shipped_for(survey.example()), survey.labels == 1
    scores = finish(score_with(finder, survey, keep_in=path, keep_features=True))["score"]
    print(f"  {truth.sum()} lenses in {COUNT:,}; found after {PRESSES} looks:")
    for learning in (False, True):
        print(
            f"    {'with' if learning else 'without'} learning",
            lenses_found(finder, path, survey.ids, scores, truth, learning=learning),
        )
    labels = graded(np.argsort(-scores)[:2000], truth)
    task = partial(
        learn_from_grades,
        Run(key=finder.id),
        path,
        survey.ids,
        labels,
        folder / "learnt",
    )
    report(
        f"learn from 2,000 grades and rerank {COUNT:,}",
        seconds(lambda: finish(in_child_process(task)), 3),
    )

    rare = ~truth | (np.cumsum(truth) <= COUNT // 1000)
    chances = at_base_rate(scores[rare], 0.001)
    print(
        f"  at 1 in 1,000: {truth[rare].sum()} lenses; raw scores sum to {scores[rare].sum():.0f}"
    )
    for low, high in ((0.1, 1), (0.01, 0.1), (0, 0.01)):
        inside = (low <= chances) & (chances < high)
        print(
            f"    {low} to {high}: {chances[inside].sum():.1f} expected, {truth[rare][inside].sum()} there"
        )
