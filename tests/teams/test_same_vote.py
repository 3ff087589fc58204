"""The same object, the same grader and the same vote, through merge and evaluate."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from lensfind_core.review.opening import open_review
from lensfind_core.runtime.batches import finish
from lensfind_core.sources.source import Source
from lensfind_core.teams.comparing import ReviewRankings
from tests.making import folder_of, galaxy, rows_of

STACK = np.array([galaxy(seed) for seed in range(6)])[:, None]


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("stack.npy", STACK)


@pytest.fixture
def merge(lensfind):
    def run(*arguments):
        rows = rows_of(lensfind("merge", *arguments).out)
        return {row["id"]: (float(row["mean_grade"]), int(row["graders"])) for row in rows}

    return run


def tables(**texts):
    for name, text in texts.items():
        Path(f"{name}.csv").write_text(text.replace("|", "\n") + "\n")
    return [f"{name}.csv" for name in texts]


def grade(name, grades, data="stack.npy", grader=None, **source):
    path = Path(f"{name}.lensfind")
    with open_review(Source.of(data, **source), path, grader=grader or name) as review:
        review.set_marks({review.cutouts.info(str(at)): mark for at, mark in grades.items()})
    return path


def aucs(lensfind, *arguments):
    records = json.loads(lensfind("evaluate", "--json", *arguments).out)
    return {record["name"]: record["auc"] for record in records}


def test_copies_that_went_their_own_ways_are_one_grader(merge, lensfind):
    shutil.copy(one := grade("a", {0: 4, 5: 1}), "two.lensfind")
    grade("a", {1: 3, 2: 2})
    two = grade("two", {3: 1, 5: 2}, grader="a")
    expected = {"0": (4, 1), "1": (3, 1), "2": (2, 1), "3": (1, 1), "5": (2, 1)}
    assert merge(one, two) == merge(two, one) == expected
    grade("a", {5: 4})
    assert "'5' the grade 4 in a.lensfind and 2" in lensfind("merge", one, two, status=1).err


def test_an_old_copy_does_not_bring_back_what_was_undone(merge):
    grade("a", {0: 4})
    shutil.copy(path := grade("a", {1: 3}), "old.lensfind")
    with open_review(path=path) as review:
        review.undo()
    assert merge("old.lensfind", path) == {"0": (4, 1)}


def test_part_of_an_export_counts_once_and_a_stale_one_is_refused(merge, lensfind):
    review = grade("a", {0: 4, 1: 0, 2: 1})
    lensfind("export", review, "--where", "grade >= 3", "--out", "best.csv")
    (b,) = tables(b="id,grade|0,1")
    assert merge(review, "best.csv", b)["0"] == merge("best.csv", b, review)["0"] == (2.5, 2)
    grade("a", {0: 2})
    assert "leave out the older" in lensfind("merge", review, "best.csv", status=1).err


def test_an_export_counts_once_after_a_spreadsheet(merge):
    np.savez("padded.npz", images=STACK, ids=[f"{at:03}" for at in range(6)])
    review = grade("ada", {"001": 4, "002": 0}, "padded.npz")
    (saved,) = tables(saved="ID;Grade;Grader|2;0;Ada|1;4,0;Ada")
    assert merge(saved, review) == {"001": (4, 1), "002": (0, 1)}


def test_an_earlier_merge_brings_its_graders(merge, lensfind):
    a, b, c = tables(a="id,grade|J1,4", b="id,grade|J1,2", c="id,grade|J1,0")
    lensfind("merge", a, b, "--out", "both.csv")
    assert merge("both.csv", c) == merge(a, b, "both.csv", c) == {"J1": (2, 3)}


def test_a_name_is_one_grader_in_any_case(merge):
    one, two = tables(one="id,grader,grade|J1,a,4|J1,b,0|J1,B,0", two="id,grader,grade|J1,A,4")
    assert merge(one, two) == {"J1": (2, 2)}
    assert merge(grade("x", {0: 3}, grader="ada"), grade("y", {0: 3}, grader="Ada")) == {
        "0": (3, 1)
    }


def test_files_of_one_name_may_be_two_peoples(merge):
    Path("x").mkdir()
    files = tables(**{"grades": "id,grade|J1,4", "x/grades": "id,grade|J1,2"})
    assert merge(*files) == {"J1": (3, 2)}


def test_respelt_ids_are_one_object(merge):
    a, b, c = tables(a="id,grade|101,4|007,1", b="id,grade|101.0,2|7,3", c="id,grade|101.fits,0")
    assert merge(a, b, c) == {"101": (2, 3), "007": (2, 2)}
    assert merge(b, a) == {"101": (3, 2), "7": (2, 2)}
    assert len(merge(*tables(d="id,grade|007,1|7,2|n/1,0", e="id,grade|s/1,0"))) == 4


@pytest.mark.parametrize("lost", ["1.23765E+18", "1237648720693750000", "3-Mar"])
def test_lost_digits_are_refused_even_where_all_have_lost_them(lensfind, lost):
    a, b = tables(a=f"id,grade|{lost},4|5,0", b=f"id,grade|{lost},0|5,4")
    assert lost in lensfind("merge", a, b, status=1).err
    assert lost in lensfind("evaluate", "--truth", a, "--scores", b, status=1).err


def test_positions_come_from_whichever_input_has_them(lensfind):
    a, b, sky = tables(
        a="id,grade|J1,4|J2,1", b="id,RA,DEC,grade|J1,150.1,2.2,3", sky="id,ra,dec|3,20,-5"
    )
    reviews = grade("c", {"obj000": 1}, folder_of(Path("data"), 1)), grade("d", {3: 1}, table=sky)
    rows = rows_of(lensfind("merge", a, b, *reviews).out)
    found = [[float(row[axis] or "nan") for axis in ("ra", "dec")] for row in rows]
    np.testing.assert_allclose(found, [[150.1, 2.2], [np.nan] * 2, [10, 2], [20, -5]])
    (other,) = tables(other="id,ra,dec,grade|J1,30,2.2,3")
    assert "elsewhere on the sky" in lensfind("merge", b, other, status=1).err


def test_grades_follow_their_pixels_when_a_stack_is_reordered(merge, lensfind):
    review = grade("a", {0: 4, 1: 0})
    np.save("stack.npy", STACK[::-1])
    assert merge(review) == {"5": (4, 1), "4": (0, 1)}
    (truth,) = tables(truth="id,is_lens|0,0|1,1|4,0|5,1")
    assert aucs(lensfind, "--truth", truth, "--scores", review) == {"a": 1}


def test_renamed_files_are_the_same_objects(merge, lensfind):
    one = grade("a", {"obj000": 4, "obj001": 0}, folder_of(Path("data"), 3, "r"))
    for file in shutil.copytree("data", Path("theirs")).iterdir():
        file.rename(file.with_name(file.name.replace("obj", "new")))
    two = grade("b", {"new000": 2, "new001": 1}, "theirs")
    lensfind("export", two, "--out", "b.csv")
    shutil.rmtree("theirs")
    assert merge(one, two, "b.csv") == {"obj000": (3, 2), "obj001": (0.5, 2)}
    (truth,) = tables(truth="id,is_lens|new000,1|new001,0")
    assert aucs(lensfind, "--truth", truth, "--scores", one, two) == {"a": 1, "b": 1}
    Path("data/obj000_r.fits").rename("data/best_r.fits")
    (old,) = tables(old="id,grade|obj000,2")
    assert merge(one, old) == {"best": (3, 2), "obj001": (0, 1)}


def test_reviews_that_number_a_stack_differently_are_joined_by_pixels(merge, lensfind):
    np.save("theirs.npy", STACK[::-1])
    one, two = grade("a", {0: 4, 1: 0}), grade("b", {5: 2, 4: 1, 0: 3}, "theirs.npy")
    assert merge(one, two) == {"0": (3, 2), "1": (0.5, 2), "0~b": (3, 1)}
    assert aucs(lensfind, "--truth", one, "--scores", two) == {"b": 1}
    (c,) = tables(c="id,grade|0,1")
    assert "could mean either" in lensfind("merge", one, two, c, status=1).err


def test_twins_in_one_collection_stay_two_objects(merge):
    np.save("stack.npy", STACK[[0, 0]])
    assert merge(grade("a", {0: 4}), grade("b", {1: 2})) == {"0": (4, 1), "1": (2, 1)}


def test_compare_reads_a_colleagues_review_against_these_pixels():
    np.save("theirs.npy", STACK[::-1])
    np.save("other.npy", STACK + 1)
    files = grade("b", {0: 3}, "theirs.npy"), grade("c", {1: 2}, "other.npy")
    with open_review(path=grade("a", {0: 4})) as review:
        review.configure(rankings=(*map(str, files), *tables(d="id,grade|0.0,2")))
        gathered = ReviewRankings.of(review)
        finish(gathered.read_others())
    found = {r.name: np.nan_to_num(r.values, nan=-1).tolist() for r in gathered.rankings}
    assert found == {
        "Eye": [4, -1, -1, -1, -1, -1],
        "b": [-1, -1, -1, -1, -1, 3],
        "d": [2, -1, -1, -1, -1, -1],
        "Consensus": [3, -1, -1, -1, -1, 3],
    }
    assert "c.lensfind has other pixels" in gathered.notes[0]


def test_a_consensus_counts_each_vote_once(lensfind):
    review = grade("a", {0: 3, 1: 1})
    lensfind("export", review, "--out", "again.csv")
    truth, b = tables(truth="id,is_lens|0,1|1,0", b="id,grade|0,0|1,3")
    command = "--consensus", "--truth", truth, "--scores", review, "again.csv"
    assert aucs(lensfind, *command, b)["Consensus"] == 0
    assert "several graders" in lensfind("evaluate", *command, status=1).err


def test_evaluate_reads_letters_as_merge_does(lensfind):
    truth, a = tables(truth="id,is_lens|J1,1|J2,0|J3,1|J4,0", a="id,grade|J1,A|J2,B|J3,C|J4,X")
    assert aucs(lensfind, "--truth", truth, "--scores", a) == {"a": 0.75}


def test_rows_that_count_from_one_label_no_stack(lensfind):
    (labels,) = tables(labels="id,is_lens|" + "|".join(f"{at + 1},{at % 2}" for at in range(6)))
    for options in (
        ["train", "--labels", labels, "--out", "m.lfmodel"],
        ["list", "--table", labels],
    ):
        assert "count from 1" in lensfind(*options, "stack.npy", status=1).err


def zooniverse(*rows):
    with open("export.csv", "w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(
            ["user_name", "workflow_id", "workflow_name", "annotations", "subject_data"]
        )
        for workflow, about, *answers in rows:
            said = [{"task": f"T{at}", "value": answer} for at, answer in enumerate(answers)]
            writer.writerow(["a", *workflow, json.dumps(said), json.dumps({901: about})])
    return "export.csv"


def test_only_one_question_of_one_workflow_is_a_grade(merge, lensfind):
    lens, flaw = (1, "Lens"), (2, "Damage")
    export = zooniverse(
        (lens, {"id": "J1"}, "Yes", "No"),
        (flaw, {"id": "J1"}, "No"),
        (lens, {"id": "J2"}, None, "No"),
    )
    assert "1 (Lens), 2 (Damage)" in lensfind("merge", export, status=1).err
    assert (
        merge(export, "--task", "T0", "--workflow", 1)
        == merge(export, "--task", "T0", "--workflow", "lens")
        == {"J1": (4, 1)}
    )


def test_a_subjects_id_is_the_chosen_column(merge, lensfind):
    export = zooniverse(((1, "Lens"), {"#survey_key": "J1", "name": "x"}, "Yes"))
    (b,) = tables(b="id,grade|J1,2")
    assert merge(export, b, "--column", "id=survey_key") == {"J1": (3, 2)}
    assert "has no key" in lensfind("merge", export, "--column", "id=key", status=1).err
