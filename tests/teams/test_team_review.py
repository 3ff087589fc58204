"""A team's review: what a merge puts into it, and what no merge or key may change."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import lensfind_core as lf
from lensfind_core.review.grading import Grading
from lensfind_core.review.inputs import grades_on
from lensfind_core.review.opening import open_review
from lensfind_core.runtime.batches import finish
from lensfind_core.sources.source import Source
from tests.making import folder_of, galaxy, rows_of


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return folder_of(tmp_path / "data", 5, "r")


def grade(data, path, grades, grader=None, notes=()):
    """Give grades by the objects' numbers, and notes as number, field and value."""
    with open_review(Source.of(data), data.parent / path, grader=grader) as review:
        infos = [review.cutouts.info(name) for name in review.cutouts.ids]
        review.set_marks({infos[at]: value for at, value in grades.items()})
        for at, field, value in notes:
            review.set_note(infos[at], field, value)
    return path


def cells(lensfind, *names, review="team.lensfind", options=()):
    rows = sorted(rows_of(lensfind("export", review, *options).out), key=lambda row: row["id"])
    return ["|".join(row[name] for name in names) for row in rows]


@pytest.fixture
def team(data, lensfind):
    notes = [(0, "comment", "two arcs"), (0, "radius", "[1, null]"), (4, "tags", '["odd"]')]
    grade(data, "ada.lensfind", {0: 4, 1: 3, 2: -1}, "Ada L", [*notes, (0, "tags", '["ring"]')])
    notes = [
        (0, "comment", "sure"),
        (0, "radius", "[1.5, null]"),
        (0, "tags", '["ring", "x"]'),
    ]
    grade(data, "bo.lensfind", {0: 3, 1: 0}, "bo", notes)
    return lensfind("merge", "ada.lensfind", "bo.lensfind", "--out", "team.lensfind").err


def test_it_holds_votes_notes_and_positions(team, lensfind):
    columns = "grade decided_by mean_grade graders disputed lacking grade_Ada_L grade_bo ra"
    assert cells(lensfind, *columns.split()) == [
        "4|mean|3.5|2|0|0|4|3|10",
        "2|mean|1.5|2|1|0|3|0|11",
        "0|mean|0|1|0|1|0||12",
        "|||0|0|0|||13",
        "|||0|0|0|||14",
    ]
    notes = cells(lensfind, "tags", "comment", "measured_radius_arcsec")
    assert (notes[0], notes[4]) == ("ring, x|Ada L: two arcs; bo: sure|1.25", "odd||")
    table = rows_of(lensfind("merge", "ada.lensfind", "bo.lensfind").out)[0]
    assert "|".join(map(table.get, ("tags", "comment", "measured_radius_arcsec"))) == notes[0]
    assert "1 objects lack votes" in team and "bo      1               3" in team


def test_a_key_is_final_and_a_page_turn_is_not(data, team, lensfind):
    with open_review(path=data.parent / "team.lensfind", grader="lead") as review:
        grading = Grading(review)
        assert [info.id for info in grading.page] == ["obj000", "obj001", "obj002"]
        grading.grade(1)
        grading.advance()
        grading.start_over(type(review.settings.order)(by="name"))
        grading.advance()
    with open_review(path=data.parent / "team.lensfind", grader="deputy") as review:
        review.set_marks({review.cutouts.info("obj002"): 3})
    final = ["1|key|lead|3.5|4", "2|mean||1.5|3", "3|key|deputy|0|0", "||||", "||||"]
    assert cells(lensfind, "grade", "decided_by", "grader", "mean_grade", "grade_Ada_L") == final
    lensfind("merge", "team.lensfind", "--out", "team.lensfind", "--thresholds", "0.5,1,1.5,4")
    assert cells(lensfind, "grade") == ["1", "3", "3", "", ""]
    labels = finish(grades_on(data.parent / "team.lensfind", Source.of(data)))
    assert labels.text("grade") == ["1", "3", "3", "", ""]
    (data.parent / "truth.csv").write_text("id,is_lens\nobj000,0\nobj001,1\nobj002,1\n")
    figures = lf.evaluate("truth.csv", "team.lensfind", consensus=True)
    assert list(figures["auc"]) == [1, 0]


def test_merging_again_updates_votes_and_keeps_final_grades(data, team, lensfind):
    grade(data, "team.lensfind", {1: 4}, "lead")
    shutil.copy("bo.lensfind", "stale.lensfind")
    grade(data, "bo.lensfind", {0: 0, 3: 2})
    with open_review(path=data.parent / "ada.lensfind") as review:
        while review.mark("obj000") >= 0:
            review.undo()
    (data.parent / "cy.csv").write_text("id,grade\nobj001.fits,1\nobj004.fits,3\n")
    said = lensfind("merge", "bo.lensfind", "cy.csv", "--out", "team.lensfind").err
    assert "Of bo's votes, 1 have changed" in said
    votes = ["2|4|0|", "4|3|0|1", "0|0||", "2||2|", "3|||3"]
    assert cells(lensfind, "grade", "grade_Ada_L", "grade_bo", "grade_cy") == votes
    lensfind("merge", "stale.lensfind", "--out", "team.lensfind")
    assert cells(lensfind, "grade", "grade_Ada_L", "grade_bo", "grade_cy") == votes
    (data.parent / "cy.csv").write_text("id,grade\nobj001,2\n")
    lensfind("merge", "ada.lensfind", "cy.csv", "team.lensfind", "--out", "team.lensfind")
    assert cells(lensfind, "grade", "graders", "tags")[:3] == ["0|1|ring, x", "4|2|", "|0|"]
    assert cells(lensfind, "grade_cy") == ["", "2", "", "", ""]


def test_the_log_only_grows_and_a_repeated_merge_adds_nothing(data, team, lensfind):
    def log():
        with closing(sqlite3.connect("team.lensfind")) as db:
            return db.execute("SELECT * FROM ballots").fetchall()

    before = log()
    lensfind("merge", "bo.lensfind", "ada.lensfind", "--out", "team.lensfind")
    assert log() == before
    lensfind("merge", grade(data, "bo.lensfind", {0: 1}), "--out", "team.lensfind")
    assert log()[:-1] == before


def test_what_is_refused_changes_nothing(data, team, lensfind):
    files = {name: (data.parent / name).read_bytes() for name in ("bo.lensfind", "team.lensfind")}
    other = grade(folder_of(data.parent / "other", 5, "g", first=0), "x.lensfind", {}, "x")
    np.save("s.npy", np.array([galaxy(900 + at) for at in range(3)]))
    (data.parent / "t.csv").write_text("id,grade\nobj000,1\n")
    (data.parent / "bo.csv").write_text("id,grader,grade\nobj000,bo,1\n")
    for arguments, message in {
        "ada.lensfind --out bo.lensfind": "is a review",
        "t.csv --out new.lensfind": "--data",
        f"{other} --out new.lensfind": "has a grade yet",
        "ada.lensfind --out team.lensfind --data s.npy": "other pixels",
        "bo.csv --out team.lensfind": "leave out the older file",
        "t.csv --out team.lensfind --thresholds 3,2,1,0": "rising",
        "t.csv --out m.csv --thresholds 1,2,3,4": "for a team's review",
    }.items():
        assert message in lensfind("merge", *arguments.split(), status=1).err
    assert all((data.parent / name).read_bytes() == old for name, old in files.items())
    with open_review(path=data.parent / "team.lensfind"):
        assert "is open" in lensfind("merge", "t.csv", "--out", "team.lensfind", status=1).err
    assert not list(data.parent.glob("new.*"))


def test_names_can_be_hidden(team, lensfind):
    lensfind("export", "team.lensfind", "--hide-names", "--out", "all.ecsv")
    text = Path("all.ecsv").read_text()
    assert "Ada" not in text and "bo:" not in text and "grade_2" in text and "two arcs" in text


def test_it_merges_on_as_its_votes_and_so_does_its_export(team, lensfind):
    lensfind("export", "team.lensfind", "--out", "export.csv")
    for inputs in (
        ["team.lensfind"],
        ["export.csv", "ada.lensfind"],
        ["team.lensfind", "bo.lensfind"],
    ):
        rows = {row["id"]: row for row in rows_of(lensfind("merge", *inputs).out)}
        assert (rows["obj000"]["mean_grade"], rows["obj000"]["graders"]) == ("3.5", "2")


def test_votes_follow_their_pixels(tmp_path, monkeypatch, lensfind):
    monkeypatch.chdir(tmp_path)
    pixels = np.array([galaxy(at) for at in range(4)])
    np.save(ours := tmp_path / "ours.npy", pixels)
    np.save(theirs := tmp_path / "theirs.npy", pixels[::-1])
    lensfind("merge", grade(ours, "a.lensfind", {0: 4, 1: 1}, "a"), "--out", "team.lensfind")
    grade(ours, "team.lensfind", {1: 2})
    lensfind(
        "merge", grade(theirs, "b.lensfind", {3: 3, 2: 0, 0: 2}, "b"), "--out", "team.lensfind"
    )
    votes = ["4|4|3", "2|1|0", "||", "2||2"]
    assert cells(lensfind, "grade", "grade_a", "grade_b") == votes
    np.save(ours, pixels[[1, 2, 3, 0]])
    assert cells(lensfind, "grade", "grade_a", "grade_b") == [*votes[1:], votes[0]]
    (tmp_path / "c.csv").write_text("id,grade\n3,1\n")
    lensfind("merge", "c.csv", "--out", "team.lensfind")
    assert cells(lensfind, "grade_a", "grade_c") == ["1|", "|", "|", "4|1"]


def test_a_grader_may_have_the_data_in_another_order(tmp_path, monkeypatch, lensfind):
    monkeypatch.chdir(tmp_path)
    pixels = np.array([galaxy(at) for at in range(4)])
    np.save("ours.npy", pixels)
    np.save(theirs := tmp_path / "theirs.npy", pixels[::-1])
    (tmp_path / "b.csv").write_text("id,grade\n0,4\n3,3\n")
    review = grade(theirs, "a.lensfind", {0: 1, 1: 2}, "a")
    lensfind("merge", review, "b.csv", "--data", "ours.npy", "--out", "team.lensfind")
    assert cells(lensfind, "id", "grade_a", "grade_b") == ["0||4", "1||", "2|2|", "3|1|3"]


def test_tables_alone_make_one_with_the_data(data, lensfind):
    (data.parent / "t.csv").write_text(
        "ID;Grader;Grade;Comment\nobj001;a;4;arc\nobj001;b;2;\nzz;a;1;\n"
    )
    said = lensfind("merge", "t.csv", "--data", data, "--out", "team.lensfind").err
    assert "1 objects with votes are not in" in said
    rows = cells(lensfind, "id", "grade", "ra", "comment")
    assert (rows[1], rows[-1]) == ("obj001|3|11|a: arc", "zz|1||")


def test_it_says_who_is_behind_and_deals_what_is_wanting(data, lensfind):
    (data.parent / "cnn.csv").write_text(
        "id,score\n" + "".join(f"obj00{n},{n}\n" for n in range(5))
    )
    lensfind("deal", data, "--table", "cnn.csv", "--top", 4, "--graders", "a,b,c", "--out", "one")
    grade(data, "one/a.lensfind", {1: 0, 2: 4, 3: 4, 4: 4})
    grade(data, "one/b.lensfind", {2: 0, 3: 4})
    said = lensfind("merge", "one/a.lensfind", "one/b.lensfind", "--out", "team.lensfind").err
    behind = [line.split()[:4] for line in said.partition("Behind:\n")[2].splitlines()[1:3]]
    assert behind == [["c", "4", "4", "a"], ["b", "2", "4"]]
    assert cells(lensfind, "lacking", "score") == ["0|0", "2|1", "1|2", "1|3", "2|4"]
    again = ["deal", "team.lensfind", "--overlap", 1, "--graders"]
    lensfind(*again, "a,b", "--where", "lacking == 2", "--out", "two")
    lensfind(*again, "B", "--where", "disputed", "--out", "three")
    with open_review(path=data.parent / "two/b.lensfind") as review:
        assert sorted(review.members("")) == ["obj001", "obj004"] and review.team is None
    grade(data, "two/b.lensfind", {1: 1, 4: 3})
    grade(data, "three/B.lensfind", {2: 3})
    files = ["three/B.lensfind", "two/b.lensfind", "one/b.lensfind"]
    lensfind("merge", *files[:2], "--out", "team.lensfind")
    lensfind("merge", grade(data, files[2], {3: 2}), "--out", "team.lensfind")
    lensfind("merge", *files, "one/a.lensfind", "--out", "afresh.lensfind")
    expected = ["0|", "2|0.5", "2|3.5", "2|3", "2|3.5"]
    for name in ("team.lensfind", "afresh.lensfind"):
        assert cells(lensfind, "graders", "mean_grade", review=name) == expected


def test_the_finders_scores_come_along(survey, tmp_path):
    few = lf.open_cutouts(survey)[:8]
    (tmp_path / "data").mkdir()
    for name in few:
        shutil.copy(survey / f"{name}.fits", tmp_path / "data")
    lf.deal(tmp_path / "data", ["a"], top=3, out=tmp_path / "out")
    with open_review(path=tmp_path / "out/a.lensfind") as review:
        assert np.isnan(review.scores).all()
        Grading(review).advance()
    lf.merge(review.path, out=tmp_path / "team.lensfind")
    best = sorted(lf.score(few)["score"], reverse=True)
    assert list(lf.read_review(tmp_path / "team.lensfind")["score"]) == pytest.approx(best)
