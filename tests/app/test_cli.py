import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from lensfind_core.review.grading import Grading
from lensfind_core.review.opening import open_review
from lensfind_core.sources.source import Source
from lensfind_core.tables.reading import read_table
from tests.making import rows_of


def test_from_simulation_to_evaluation(tmp_path, lensfind):
    for name, seed in (("train", 1), ("test", 2)):
        lensfind(
            "simulate",
            "--survey",
            "euclid",
            "--count",
            40,
            "--seed",
            seed,
            "--out",
            tmp_path / name,
        )
    model, scores = tmp_path / "m.lfmodel", tmp_path / "scores.csv"
    said = lensfind(
        "train",
        tmp_path / "train",
        "--labels",
        tmp_path / "train/truth.csv",
        "--finder",
        "paper",
        "--out",
        model,
    )
    assert "40 of 40 rows" in said.err
    lensfind("score", tmp_path / "test", "--model", model, "--out", scores)
    assert list(rows_of(scores)[0]) == ["id", "score", "problem"]
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        "m.lfmodel",
        "scores.csv",
        "test",
        "train",
    ]
    (record,) = json.loads(
        lensfind(
            "evaluate", "--truth", tmp_path / "test/truth.csv", "--scores", scores, "--json"
        ).out
    )
    assert record["lenses"] + record["non_lenses"] == 40
    assert record["by_radius"][-1]["auc"] == pytest.approx(record["auc"])

    lensfind("score", tmp_path / "train", "--model", model, "--out", scores)
    refusal = lensfind(
        "evaluate", "--truth", tmp_path / "train/truth.csv", "--scores", scores, status=1
    )
    assert "leaving out 40 that a model was trained on" in refusal.err


def test_a_review_is_a_ranking_and_a_set_of_labels(tmp_path, survey, model, lensfind):
    truth = {row["id"]: int(row["is_lens"]) for row in rows_of(survey / "truth.csv")}
    with open_review(Source.of(survey), tmp_path / "me.lensfind") as review:
        grading = Grading(review)
        for info in grading.page:
            grading.grade(4 * truth[info.id])
    lensfind("score", survey, "--model", model, "--out", tmp_path / "svm.fits")
    said = lensfind(
        "evaluate",
        "--scores",
        review.path,
        tmp_path / "svm.fits",
        "--truth",
        survey / "truth.csv",
        "--json",
    )
    eye, svm = json.loads(said.out)
    assert (eye["name"], eye["auc"], svm["name"], svm["lenses"] + svm["non_lenses"]) == (
        "me",
        1,
        "svm",
        32,
    )
    said = lensfind("train", survey, "--labels", review.path, "--out", tmp_path / "mine")
    assert f"{eye['lenses']} lenses and {eye['non_lenses']} non-lenses" in said.err


def test_the_challenges_own_files(samples, lensfind):
    truth = samples / "bologna/GroundBasedTraining/classifications.csv"
    said = lensfind(
        "evaluate",
        "--truth",
        truth,
        "--scores",
        samples / "bologna/avestruz_ground_g_scores.txt",
        "--json",
    )
    assert json.loads(said.out)[0]["auc"] == pytest.approx(0.854, abs=5e-4)


def test_unusual_columns(tmp_path, lensfind):
    (tmp_path / "truth.csv").write_text("who,verdict\na,1\nb,0\n")
    (tmp_path / "net.csv").write_text("id,x,y\na,0,1\nb,1,0\n")
    roles = ["--column", "id=who", "--column", "is_lens=verdict", "--column", "score=y"]
    said = lensfind(
        "evaluate", "--truth", tmp_path / "truth.csv", "--scores", tmp_path / "net.csv", *roles
    )
    assert "1.000" in said.out


def test_select_says_what_each_cut_removed(tmp_path, lensfind):
    (tmp_path / "c.csv").write_text("id,mag\n007,20\nb,99\nc,23\n")
    said = lensfind("select", tmp_path / "c.csv", "--cut", "mag > 0", "--cut", "mag < 22")
    assert (said.out, said.err.count("removed 1")) == ("id,mag\n007,20\n", 2)


@pytest.mark.parametrize(
    "arguments",
    [
        "list absent",
        "list {survey} --out list.docx",
        "list {survey} --out {survey}/truth.csv",
        "list {survey} --pixel-scale -1",
        "score {survey} --model {survey}/truth.csv",
        "train {survey} --finder nope --out m",
        "train {survey} --labels {survey}/truth.csv --out {survey}/truth.csv",
        "simulate --survey nope --out s",
        "simulate --out {survey}",
        "export absent.lensfind",
        "export {survey}",
        "evaluate --truth absent --scores absent",
        "select {survey}/truth.csv --preset kids",
    ],
)
def test_a_mendable_problem_is_one_sentence(tmp_path, monkeypatch, survey, lensfind, arguments):
    monkeypatch.chdir(tmp_path)
    last = lensfind(*arguments.format(survey=survey).split(), status=1).err.splitlines()[-1]
    assert last.startswith("lensfind: ") and last.endswith(".")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("module", "absent"),
    [
        ("lensfind_app.cli", "numpy PyQt6"),
        ("lensfind_app.shell.launch", "sklearn astropy numba pyqtgraph scipy"),
    ],
)
def test_slow_imports_stay_off_the_way_in(module, absent):
    code = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert not set(absent.split()) & set(loaded.stdout.split())


def test_the_readmes_commands(tmp_path, monkeypatch, lensfind):
    readme = (Path(__file__).parents[2] / "README.md").read_text()
    monkeypatch.chdir(tmp_path)
    for words in (
        shlex.split(line, comments=True)
        for line in readme.splitlines()
        if line.startswith("lensfind ") and "--" in line
    ):
        if words[1] == "open":  # the window has tests of its own
            with open_review(Source.of(words[2]), Path(words[4])) as review:
                Grading(review).grade(4)
        else:
            lensfind(*words[1:])
    assert read_table("candidates.fits").text("id") == ["mock000000"]
