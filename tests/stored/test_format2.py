"""Reviews as format 2 wrote them. They must always open, so never write them again."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import lensfind_core as lf
from lensfind_core.review.hidden import hidden_results
from lensfind_core.review.opening import open_review
from lensfind_core.sources.source import Source

HERE = Path(__file__).parent


@pytest.fixture
def opened(tmp_path):
    def opened(name):
        path = Path(shutil.copy(HERE / f"format2/{name}.lensfind", tmp_path))
        return open_review(Source.of(HERE / "format1/cutouts.npz"), path)

    return opened


def rows(path, names):
    table = lf.read_review(path)
    return sorted(zip(*(table[name].tolist() for name in ["id", *names.split()]), strict=True))


def test_a_review_opens_whole(opened):
    with opened("review") as review:
        assert (review.grader, review.settings.known_radius_arcsec) == ("fixture", 2)
    assert rows(review.path, "grade grade_first tags comment") == [
        ("a", 4, 4, "", "Two arcs, θ ≈ 1″"),
        ("b", 0, 0, "", ""),
        ("c", 3, 2, "ring", ""),
        ("d", None, None, "", ""),
        ("e", 0, 0, "", ""),
        ("f", None, None, "", ""),
    ]


def test_a_teams_review_opens_whole_and_takes_a_dealt_one(opened):
    with opened("team") as team:
        assert hidden_results(team)[0] == [(8, 3)]
    assert rows(team.path, "grade decided_by grader graders lacking tags comment") == [
        ("a", 3, "mean", "", 2, 1, "", "one: θ ≈ 1″"),
        ("b", 1, "key", "lead", 2, 1, "", ""),
        ("c", 3, "mean", "", 2, 1, "ring", ""),
        ("d", 0, "mean", "", 1, 2, "", ""),
        ("e", None, "", "", 0, 3, "", ""),
        ("f", None, "", "", 0, 0, "", ""),
    ]
    assert rows(team.path, "grade_one grade_two measured_radius_arcsec")[0] == ("a", 4, 3, 1.25)
    with opened("dealt") as late:
        lf.merge(late.path, out=team.path)
    assert [row[1:] for row in rows(team.path, "grade lacking")[:5]] == [
        (3, 0),
        (1, 1),
        (3, 1),
        (0, 2),
        (2, 2),
    ]


@pytest.mark.parametrize(("stored", "known"), [("", ()), ("lenses.csv", ("lenses.csv",))])
def test_the_one_catalogue_of_format_1_stays_marked(stored, known, tmp_path):
    path = Path(shutil.copy(HERE / "format1/review.lensfind", tmp_path))
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("REPLACE INTO meta VALUES ('settings', ?)", [json.dumps({"known": stored})])
    with open_review(Source.of(HERE / "format1/cutouts.npz"), path) as review:
        assert review.settings.known == known
