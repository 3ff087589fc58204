"""Files as each released format wrote them. They must always open, so never write them again."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from lensfind_core import open_cutouts
from lensfind_core.batches import finish
from lensfind_core.finder.model import Finder
from lensfind_core.finder.scoring import score
from lensfind_core.publish.catalogue import catalogue_of
from lensfind_core.review.marks import UNSEEN
from lensfind_core.review.opening import open_review
from lensfind_core.screening.model import load
from lensfind_core.screening.questions import STARS
from lensfind_core.sources import Source
from lensfind_core.tables.table import Table, text_column

FORMAT_1 = Path(__file__).parent / "format1"


@pytest.mark.parametrize(
    ("name", "scores"),
    [
        ("paper", [0.7215, 0.1106, 0.8972, 0.9639, 0.0555, 0.1734]),
        ("gabor", [0.8484, 0.0486, 0.9648, 0.9901, 0.0126, 0.1076]),
        ("hybrid", [0.9848, 0.2891, 0.9432, 0.9957, 0.1088, 0.0724]),
    ],
)
def test_a_model_of_format_1_scores_as_it_did(name, scores):
    finder = Finder.load(FORMAT_1 / f"{name}.lfmodel")
    found = finish(score(finder, open_cutouts(FORMAT_1 / "cutouts.npz")))
    assert found["score"] == pytest.approx(scores, abs=2e-3)


def test_a_review_of_format_1_opens_whole(tmp_path):
    path = Path(shutil.copy(FORMAT_1 / "review.lensfind", tmp_path))
    with open_review(Source.of(FORMAT_1 / "cutouts.npz"), path) as review:
        assert review.grader == "fixture"
        review.undo()
        assert review.mark("e") == UNSEEN
        review.undo(redo=True)
    table, _ = finish(catalogue_of(path))
    columns = map(table.text, ("id", "state", "grade", "tags", "comment"))
    assert sorted(zip(*columns, strict=True)) == [
        ("a", "graded", "4", "", "Two arcs, θ ≈ 1″"),
        ("b", "graded", "0", "", ""),
        ("c", "graded", "2", "ring", ""),
        ("d", "unseen", "", "", ""),
        ("e", "passed", "0", "", ""),
        ("f", "unseen", "", "", ""),
    ]


def test_a_screening_model_of_format_1_answers_as_it_did():
    table = Table({"size": np.full(3, 1.5), "band": text_column(["g", "r", "g"])})
    chances = load(STARS, FORMAT_1 / "stars.lfmodel").chances(table, np.array([1.1, 1.5, np.nan]))
    assert chances == pytest.approx([0.1587, 0.9941, 0.5637], abs=2e-4)
