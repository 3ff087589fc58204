import numpy as np
import pytest

from lensfind_core.publish.catalogue import catalogue_of
from lensfind_core.review import hidden
from lensfind_core.review.eyes import eye_exhibits, trial_result
from lensfind_core.review.grading import Grading
from lensfind_core.review.inputs import ReviewContents, truth_of
from lensfind_core.review.marks import PASSED, UNSEEN
from lensfind_core.review.opening import open_review
from lensfind_core.review.pages import split_entry
from lensfind_core.review.passes import start_pass, start_trial, trial_percentiles
from lensfind_core.runtime.batches import finish
from lensfind_core.sources.source import Source
from tests.making import folder_of


@pytest.fixture
def grading(survey):
    with open_review(Source.of(survey)) as review:
        yield Grading(review)


def exported(grading, column):
    return finish(catalogue_of(grading.review.path)).text(column)


def test_a_second_pass_keeps_the_first(grading):
    review = grading.review
    for grade in (4, 0, 3):
        grading.grade(grade)
    start_pass(review, "second", ["mock000000", "mock000002"])
    grading.resume()
    assert ([s.id for s in grading.page], review.marks[0]) == (["mock000000", "mock000002"], UNSEEN)
    grading.grade(1)
    assert [exported(grading, c)[:4] for c in ("grade", "grade_first", "grade_second")] == [
        ["1", "0", "3", ""],
        ["4", "0", "3", ""],
        ["1", "", "", ""],
    ]
    assert ReviewContents.at(review.path).graded().text("grade") == ["1", "0", "3"]
    grading.undo()
    grading.undo()
    assert (review.settings.pass_name, grading.highlighted.id, review.marks[2]) == (
        "",
        "mock000002",
        UNSEEN,
    )


@pytest.mark.parametrize(
    ("pruning", "after_second", "final"),
    [
        ((False, False), "1320", "1420"),
        ((True, False), "1000", "1400"),
        ((False, True), "1320", "0400"),
    ],
)
def test_no_key_changes_a_grade_only_in_a_pruning_pass(grading, pruning, after_second, final):
    review = grading.review
    for grade in (4, 3, 2):
        grading.grade(grade)
    grading.advance()
    for name, prunes, place, grade in zip(("b", "c"), pruning, (0, 1), (1, 4), strict=True):
        start_pass(review, name, review.cutouts.ids[:4], pruning=prunes)
        grading.resume()
        grading.point(place)
        grading.grade(grade)
        grading.advance()
    assert exported(grading, "grade_b")[:5] == [*after_second, ""]
    assert exported(grading, "grade")[:4] == list(final)
    assert ReviewContents.at(review.path).graded().text("grade")[:4] == list(final)
    assert np.maximum(review.final_marks()[:4], 0).tolist() == list(map(int, final))


def test_an_earlier_grade_stands_when_its_file_has_gone(tmp_path):
    with open_review(Source.of(folder_of(tmp_path / "data", 2, "r"))) as review:
        grading = Grading(review)
        grading.grade(4)
        start_pass(review, "second", review.cutouts.ids)
        grading.resume()
        grading.advance()
    (tmp_path / "data" / "obj000_r.fits").unlink()
    grades = dict(zip(exported(grading, "id"), exported(grading, "grade"), strict=True))
    assert grades == {"obj000": "4", "obj001": "0"}


def test_practice_reveals_before_it_turns_and_then_takes_no_grade(grading):
    grading.review.configure(practice=True)
    grading.advance()
    grading.grade(4)
    assert (grading.revealed, grading.page[0].id, grading.review.marks[0]) == (
        True,
        "mock000000",
        PASSED,
    )
    grading.advance()
    assert (grading.revealed, grading.page[0].id) == (False, "mock000032")


def test_a_burnout_trial_finds_the_percentile_that_helps_and_counts_nowhere(grading):
    review, truth = grading.review, truth_of(grading.review)
    start_trial(review, truth, np.random.default_rng(0))
    grading.resume()
    percentiles = trial_percentiles(review, review.settings.pass_name)
    while True:
        (shown,) = {percentiles[info.id] for info in grading.page}
        for info in grading.page:
            grading.grade(
                4 * int(truth.labels[review.cutouts.place(info.id)]) if shown == 97 else 0
            )
        if not grading.advance():
            break
    assert [row[1][:5] for row in trial_result(review, truth).rows] == [
        "0.500",
        "0.500",
        "1.000",
        "0.500",
    ]
    assert set(exported(grading, "state")) == {"unseen"}
    assert not len(ReviewContents.at(review.path).graded())


def test_hidden_showings_measure_the_grader_and_reach_no_catalogue(grading, monkeypatch):
    monkeypatch.setattr(hidden, "SHARE", 0.3)
    review, showings, tests = grading.review, hidden.Showings(grading.review.cutouts), []
    grading.resize(4, 3)
    review.configure(mix_hidden=True)
    while True:
        upcoming = grading.upcoming()
        for info in grading.page:
            name, showing = split_entry(info.id)
            painted = not np.array_equal(
                showings.read(info.id)[1].pixels, review.cutouts[name].pixels
            )
            assert painted == showing.startswith("painted")
            tests += [painted] if showing != "ordinary" else []
            grading.grade(
                4 if painted and float(showing.split()[1]) > 7 else 1 if showing == "repeat" else 0
            )
        if not grading.advance():
            break
        assert [info.id for info in grading.page] == upcoming
    assert (review.marks == 0).all()
    assert (
        exported(grading, "grade")
        == ReviewContents.at(review.path).graded().text("grade")
        == ["0"] * 160
    )
    completeness, consistency = eye_exhibits(review, None)
    assert completeness.series[0].y[0] < 0.3 < 0.7 < completeness.series[0].y[-1]
    assert (
        consistency.title
        == f"Of {tests.count(False)} repeats, you graded 0% the same and 100% within one"
    )
