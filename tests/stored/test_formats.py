"""Files as each released format wrote them. They must always open, so never write them again."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from lensfind_core import open_cutouts, read_review, screen
from lensfind_core.finder.model import Finder
from lensfind_core.finder.ranking import score_with
from lensfind_core.publish.catalogue import catalogue_of
from lensfind_core.review.marks import UNSEEN
from lensfind_core.review.opening import open_review
from lensfind_core.runtime.batches import finish
from lensfind_core.screening.model import load
from lensfind_core.screening.questions import STARS
from lensfind_core.sources.source import Source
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
    found = finish(score_with(finder, open_cutouts(FORMAT_1 / "cutouts.npz")))
    assert found["score"] == pytest.approx(scores, abs=2e-3)


def test_a_review_of_format_1_opens_whole(tmp_path):
    path = Path(shutil.copy(FORMAT_1 / "review.lensfind", tmp_path))
    with open_review(Source.of(FORMAT_1 / "cutouts.npz"), path) as review:
        assert review.grader == "fixture"
        review.undo()
        assert review.mark("e") == UNSEEN
        review.undo(redo=True)
    table = finish(catalogue_of(path))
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


def test_screening_models_for_cutouts_of_format_1_answer_as_they_did():
    seeing = {
        "id": text_column(list("abcdef")),
        "seeing": np.array([0.7, 0.9, 1.2, 1.6, 2, np.nan]),
    }
    found = screen(
        open_cutouts(FORMAT_1 / "cutouts.npz", table=Table(seeing)),
        artifact_filter=FORMAT_1 / "cutout-artifacts.lfmodel",
        star_classifier=FORMAT_1 / "cutout-stars.lfmodel",
    )
    artifact = [4.457961e-09, 2.071543e-09, 4.462703e-05, 1.681475e-08, 3.352867e-08, 2.58431e-11]
    assert list(1 - found["p_real"]) == pytest.approx(artifact, rel=1e-2)
    stellarity = [4.573657e-05, 8.328934e-05, 0.972957, 0.998236, 1, 0.000369793]
    assert list(found["stellarity"]) == pytest.approx(stellarity, rel=1e-2)


@pytest.mark.parametrize("name", ["gabor", "hybrid", "paper"])
def test_a_model_of_format_1_is_saved_with_its_shape(name, tmp_path):
    old, cutouts = Finder.load(FORMAT_1 / f"{name}.lfmodel"), open_cutouts(FORMAT_1 / "cutouts.npz")
    old.save(tmp_path / "m")
    new = Finder.load(tmp_path / "m")
    assert new.id == old.id
    assert np.array_equal(*(finish(score_with(finder, cutouts))["score"] for finder in (old, new)))


def test_a_review_of_format_1_keeps_its_scores_and_screening(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FORMAT_1, tmp_path / "copy"))  # its paths are relative
    for _ in ("as it was stored", "once it has been written to"):
        table = read_review("analysed.lensfind")
        assert "".join(table["id"]) == "cdafbe" and table["grade"].tolist() == [4, 0, *[None] * 4]
        scores = [0.98858, 0.96402, 0.87572, 0.10737, 0.05195, 0.01337]
        assert list(table["score"]) == pytest.approx(scores, abs=1e-5)
        assert list(table["trained_on"]) == [1, 1, 0, 0, 0, 0] and not table["rejected"].any()
        stellarity = [0.435703, 0.007917, 0.000602, 0.00037, 0.004697, 0.000308]
        assert list(table["stellarity"]) == pytest.approx(stellarity, abs=1e-6)
        assert table.meta["model"].endswith(", corrected by your grades")
        with open_review(path=Path("analysed.lensfind")) as review:
            review.configure(burnout=2)
            assert (
                review.settings.analyses["screening"].models["filter"] == "cutout-artifacts.lfmodel"
            )


def test_settings_with_unknown_keys_open(tmp_path):
    path = Path(shutil.copy(FORMAT_1 / "review.lensfind", tmp_path))
    with open_review(Source.of(FORMAT_1 / "cutouts.npz"), path) as review, review.writing():
        unknown = {"analyses": {"next": {"key": "k", "new": 1}}, "order": {"top": 3, "new": 1}}
        review.file.set("settings", unknown | {"rows": 2, "new": [1], "stretch": {"new": 1}})
    with open_review(path=path) as review:
        assert (review.mark("a"), review.settings.rows, review.settings.order.top) == (4, 2, 3)
