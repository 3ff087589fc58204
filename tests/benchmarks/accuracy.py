"""AUC, TPR0 and TPR10 of each finder, on data that no shipped model has learnt from."""

import os
import time
import zlib
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

from lensfind_core import open_cutouts
from lensfind_core.evaluation.roc import Roc
from lensfind_core.finder.options import TrainingOptions
from lensfind_core.finder.ranking import score_with
from lensfind_core.finder.shipped import shipped_for
from lensfind_core.finder.training import train
from lensfind_core.finder.training_sets import TrainingSet, painted_on
from lensfind_core.identity.ids import labels_for
from lensfind_core.runtime.batches import finish
from lensfind_core.tables.reading import read_table
from tests.benchmarks.other_survey import SETTINGS, OtherSurvey

TRAINING, TEST = 20_000, 5000
METHODS = {
    "paper": TrainingOptions(finder="paper"),
    "gabor": TrainingOptions(finder="gabor"),
    "hybrid": TrainingOptions(),
    "hybrid, fine-tuned": TrainingOptions(fine_tune=True),
}


def stored(folder, kind, count, seed, lens_fraction=0.5):
    """Return the other survey as a stack on disk, which is quicker to read again, and its labels."""
    survey, path = OtherSurvey(kind, count, seed, lens_fraction), folder / f"{kind}{seed}.npy"
    stack = np.lib.format.open_memmap(path, "w+", np.float32, (count, len(survey.bands), 101, 101))
    blocks = [survey.ids[at : at + 500] for at in range(0, count, 500)]
    made = Parallel(-1, return_as="generator")(
        delayed(lambda ids: [survey[n].pixels for n in ids])(b) for b in blocks
    )
    for at, block in enumerate(made):
        stack[500 * at : 500 * at + len(block)] = block
    stack.flush()
    return open_cutouts(
        path, bands=survey.bands, pixel_scale_arcsec=SETTINGS[kind][1]
    ), survey.labels


def judge(what, finder, cutouts, labels, note=""):
    scores, known = (
        finish(score_with(finder, cutouts))["score"],
        ~np.isnan(labels),
    )
    roc = Roc.of(scores[known], labels[known] == 1)
    figures = f"AUC {roc.auc:.3f}  TPR0 {roc.completeness(0):.3f}  TPR10 {roc.completeness(9):.3f}"
    print(f"  {what:44}{figures}  {roc.lenses} + {roc.non_lenses}  {note}", flush=True)


def run(folder):
    for kind in SETTINGS:
        _other_survey(folder, kind)
    if samples := os.environ.get("LENSFIND_SAMPLES"):
        for data, truth in (
            ("spacewarps", "experts.csv"),
            ("bologna/GroundBasedTraining", "classifications.csv"),
            ("bologna/SpaceBasedTraining", "classifications.csv"),
        ):
            cutouts = open_cutouts(Path(samples, data))
            labels, _ = labels_for(cutouts.ids, read_table(Path(samples, data, truth)))
            judge(f"{data}, shipped", shipped_for(cutouts.example()), cutouts, labels)
            if (
                data == "spacewarps"
            ):  # the other half was looked at while the picture mocks were designed
                unseen = np.where(
                    [zlib.crc32(name.encode()) % 2 for name in cutouts.ids], labels, np.nan
                )
                judge("  its held-back half", shipped_for(cutouts.example()), cutouts, unseen)


def _other_survey(folder, kind):
    test, (training, labels) = stored(folder, kind, TEST, 2), stored(folder, kind, TRAINING, 1)
    judge(f"{kind}, shipped", shipped_for(training.example()), *test)
    unlabelled, _ = stored(folder, kind, 4000, 3, 0.005)
    judge(
        f"{kind}, hybrid on painted arcs",
        finish(train(finish(painted_on(unlabelled)), TrainingOptions())),
        *test,
    )
    for name, method in METHODS.items():
        start = time.perf_counter()
        finder = finish(train(TrainingSet(training, labels, kind), method))
        judge(f"{kind}, {name}", finder, *test, f"trained in {time.perf_counter() - start:.0f} s")
