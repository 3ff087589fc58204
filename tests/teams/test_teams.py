import csv
import json
import shutil
from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from sklearn.metrics import cohen_kappa_score

from lensfind_core.errors import LensfindError
from lensfind_core.review.grading import Grading
from lensfind_core.review.opening import open_review
from lensfind_core.review.poll import Poll, Voter
from lensfind_core.sources.source import Source
from lensfind_core.teams.dealing import hands
from lensfind_core.teams.merging import kappa
from tests.making import folder_of, galaxy, rows_of, write


def merged(lensfind, *arguments):
    return {row["id"]: row for row in rows_of(lensfind("merge", *arguments).out)}


def means(lensfind, *arguments):
    return {name: float(row["mean_grade"]) for name, row in merged(lensfind, *arguments).items()}


def graded(data, path, *grades, grader=None):
    with open_review(Source.of(data), path, grader=grader) as review:
        grading = Grading(review)
        grading.start_over()
        for grade in grades:
            grading.grade(grade)
    return path


@given(st.integers(0, 200), st.integers(1, 9), st.integers(1, 9))
def test_hands_are_even_and_overlap_as_asked(count, graders, overlap):
    dealt = hands(count, graders, overlap := min(overlap, graders), np.random.default_rng(0))
    assert Counter(at for hand in dealt for at in set(hand)) == dict.fromkeys(range(count), overlap)
    assert max(map(len, dealt)) - min(map(len, dealt)) <= 1
    if count > 150 and overlap > 1 and graders < 6:
        assert all(set(one) & set(other) for one, other in combinations(dealt, 2))


def test_dealt_reviews_open_elsewhere_and_merge(tmp_path, lensfind):
    data = folder_of(tmp_path / "data", 12, "r")
    (tmp_path / "cnn.csv").write_text(
        "id,score\n" + "".join(f"obj{at:03},{at}\n" for at in range(12))
    )
    lensfind(
        "deal",
        data,
        "--table",
        tmp_path / "cnn.csv",
        "--top",
        6,
        "--graders",
        "a,b,c",
        "--overlap",
        2,
        "--out",
        tmp_path / "out",
    )
    elsewhere = shutil.copytree(data, tmp_path / "elsewhere")
    shutil.rmtree(data)
    (tmp_path / "cnn.csv").unlink()
    files = sorted((tmp_path / "out").iterdir())
    assert [file.name for file in files] == ["a.lensfind", "b.lensfind", "c.lensfind"]
    for grade, file in enumerate(files):
        graded(elsewhere, file, *[grade] * 9)
    rows = merged(lensfind, *files)
    assert {name: row["graders"] for name, row in rows.items()} == {
        f"obj{at:03}": "2" for at in range(6, 12)
    }
    for at in range(12):
        write(tmp_path / f"other/obj{at:03}_r.fits", galaxy(900 + at))
    with pytest.raises(LensfindError, match="other pixels"):
        open_review(Source.of(tmp_path / "other"), files[0])


def test_unseen_is_never_averaged_in_and_a_file_counts_once(tmp_path, lensfind):
    data = folder_of(tmp_path / "data", 4, "r")
    old = shutil.copy(
        graded(data, tmp_path / "a.lensfind", 1, grader="a"), tmp_path / "old.lensfind"
    )
    one, other = (
        graded(data, tmp_path / "a.lensfind", 4, 2),
        graded(data, tmp_path / "b.lensfind", 1, grader="b"),
    )
    lensfind("export", other, "--out", tmp_path / "b.csv")
    rows = merged(
        lensfind, old, one, one, other, tmp_path / "b.csv", "--disputed", tmp_path / "queue.csv"
    )
    assert [[row[key] for key in ("id", "mean_grade", "graders")] for row in rows.values()] == [
        ["obj000", "2.5", "2"],
        ["obj001", "2", "1"],
    ]
    assert (float(rows["obj000"]["scatter"]), rows["obj001"]["scatter"]) == (
        pytest.approx(np.std([4, 1], ddof=1)),
        "",
    )
    assert [row["id"] for row in rows_of(tmp_path / "queue.csv")] == ["obj000"]


def test_two_people_under_one_login_are_two_graders(tmp_path, lensfind):
    data = folder_of(tmp_path / "data", 1, "r")
    assert (
        merged(lensfind, graded(data, tmp_path / "a", 3), graded(data, tmp_path / "b", 3))[
            "obj000"
        ]["graders"]
        == "2"
    )


def test_reviews_of_other_pixels_are_not_merged(tmp_path, lensfind):
    one = graded(write(tmp_path / "ground/a.fits", galaxy(1)).parent, tmp_path / "a", 3)
    other = graded(write(tmp_path / "space/a.fits", galaxy(2)).parent, tmp_path / "b", 3)
    assert "other pixels under the ID 'a'" in lensfind("merge", one, other, status=1).err


def test_offsets_are_found_though_graders_saw_different_objects():
    worth, offsets = np.linspace(0.5, 3.5, 90), [0.5, 0, -0.5]
    seen = [np.arange(20 * at, 20 * at + 50) for at in range(3)]
    team = Poll(
        [Voter("", some, worth[some] + off, {}) for some, off in zip(seen, offsets, strict=True)],
        90,
    )
    assert team.offsets == pytest.approx(offsets, abs=1e-3)
    assert team.columns()["corrected_mean"]() == pytest.approx(worth, abs=1e-3)


def test_kappa_is_scikit_learns():
    one = np.random.default_rng(0).integers(0, 5, 200)
    other = np.clip(one + np.random.default_rng(1).integers(-1, 3, 200), 0, 4)
    assert kappa(1.0 * one, 1.0 * other) == pytest.approx(
        cohen_kappa_score(one, other, weights="quadratic")
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "Band1/imageSDSS_R-100002.fits 1\nimageSDSS_R-100003.fits 3\n"
            "imageSDSS_R-100003.fits q\nimageSDSS_R-100002.fits 4\n",
            {"100002": 4, "100003": 3},
        ),
        (
            ",file_name,classification,comment\n0,a.fits,A,\n1,b.fits,Empty,\n2,c.fits,X,\n",
            {"a": 4, "c": 0},
        ),
        ("file_name,classification,page\na.png,1.0,1\nb.png,0.0,1\n", {"a": 3, "b": 0}),
        ("ID;Grader;Grade\n007;a;4\n007;b;1\n8;a;\n", {"007": 2.5}),
        ("id,grade\na,B\nb,Certain lens\n", {"a": 3, "b": 4}),
    ],
    ids=["bigeye", "one by one", "mosaic", "long", "words"],
)
def test_other_tools_files(tmp_path, lensfind, text, expected):
    (tmp_path / "theirs.txt").write_text(text)
    assert means(lensfind, tmp_path / "theirs.txt") == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [("id,grade\na,7\n", "from 0 to 4"), ("id,grade\na,1\na,2\n", "two grades")],
)
def test_a_doubtful_table_is_refused(tmp_path, lensfind, text, message):
    (tmp_path / "t.csv").write_text(text)
    assert message in lensfind("merge", tmp_path / "t.csv", status=1).err


def test_to_zooniverse_and_back(tmp_path, lensfind):
    lensfind("subjects", folder_of(tmp_path / "data", 2), "--out", tmp_path / "set")
    manifest = sorted(rows_of(tmp_path / "set/manifest.csv"), key=lambda row: row["#id"])
    with Image.open(tmp_path / "set" / manifest[0]["image"]) as image:
        assert (image.size, list(manifest[0])) == ((500, 500), ["image", "#id"])
    with (tmp_path / "export.csv").open("w") as file:
        writer = csv.writer(file)
        writer.writerow(["classification_id", "user_name", "annotations", "subject_data"])
        for user, subject, said in [
            ("u", 0, "No"),
            ("u", 0, "Yes"),
            ("v", 0, "2 - hmm"),
            ("v", 1, "Ooh!"),
        ]:
            about = {str(500 + subject): {"retired": None, **manifest[subject]}}
            writer.writerow(
                [1, user, json.dumps([{"task": "T0", "value": said}]), json.dumps(about)]
            )
    assert "--answer 'Ooh!=3'" in lensfind("merge", tmp_path / "export.csv", status=1).err
    assert means(lensfind, tmp_path / "export.csv", "--answer", "Ooh!=1") == {
        "obj000": 3,
        "obj001": 1,
    }
