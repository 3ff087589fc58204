import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from lensfind_core.analysis.results import Results
from lensfind_core.analysis.spec import Run
from lensfind_core.errors import LensfindError
from lensfind_core.finder.ranking import SCORING
from lensfind_core.review.grading import Grading
from lensfind_core.review.marks import PASSED, UNSEEN
from lensfind_core.review.opening import copy_review, open_review
from lensfind_core.review.settings import Order
from lensfind_core.sources.source import Source


def stack(folder, count):
    np.save(folder / "s.npy", np.random.default_rng(0).normal(size=(count, 5, 5)))
    return Source.of(folder / "s.npy")


def page(grading):
    return [int(info.id) for info in grading.page]


def give_scores(review, values):
    values = list(values)[: len(review.cutouts)]
    infos = [review.cutouts.info(name) for name in review.cutouts.ids[: len(values)]]
    scores = Results.of(infos, SCORING.row_type)
    scores["score"][:] = values
    review.use(SCORING, Run(key="given", reading=review.source.reading))
    review.findings.add(SCORING.name, scores)


@pytest.fixture
def grading(tmp_path):
    with open_review(stack(tmp_path, 20)) as review:
        grading = Grading(review)
        grading.resize(2, 2)
        grading.start_over()
        yield grading


def test_a_page_can_be_typed_straight_through(grading):
    for grade in (4, 3, 0, 1, 2, 2):
        grading.grade(grade)
    assert grading.review.marks[:5].tolist() == [4, 3, 0, 1, UNSEEN]


def test_a_highlight_placed_by_the_pointer_stays(grading):
    grading.point(2)
    grading.grade(1)
    grading.grade(3)
    grading.move(right=-1)
    grading.grade(4)
    assert (grading.review.marks[:4].tolist(), grading.highlight) == ([UNSEEN, 4, 3, UNSEEN], 2)


def test_undo_crosses_pages_and_a_pass_is_one_step(grading):
    grading.grade(4)
    grading.advance()
    assert grading.undo() == 3
    assert (page(grading), grading.review.marks[:2].tolist()) == ([0, 1, 2, 3], [4, UNSEEN])
    grading.undo(redo=True)
    assert (page(grading), grading.review.marks[:2].tolist()) == ([4, 5, 6, 7], [4, PASSED])


def test_browsing_records_nothing_and_skips_nothing(grading):
    grading.browse(1)
    grading.browse(1)
    assert page(grading) == [8, 9, 10, 11]
    assert (grading.review.marks == UNSEEN).all()
    while grading.advance():
        pass
    assert (grading.review.marks == PASSED).all()


def test_new_scores_change_only_the_pages_to_come(grading):
    grading.advance()
    give_scores(grading.review, range(20))
    assert page(grading) == [4, 5, 6, 7]
    grading.advance()
    assert page(grading) == [19, 18, 17, 16]
    grading.browse(-1)
    assert page(grading) == [4, 5, 6, 7]


def test_top_n_filter_and_shuffle(grading):
    give_scores(grading.review, range(20))
    grading.start_over(Order(top=6))
    grading.grade(4)
    assert (grading.advance(), page(grading), grading.advance()) == (True, [15, 14], False)
    grading.start_over(Order(where="grade >= 3 or score == 0"))
    assert page(grading) == [19, 0]
    shuffles = [
        (grading.start_over(Order(by="shuffle", seed=seed)), page(grading)) for seed in (1, 2, 1)
    ]
    assert shuffles[0] == shuffles[2] != shuffles[1]
    with pytest.raises(LensfindError, match="no column nope"):
        grading.start_over(Order(where="nope > 1"))
    assert grading.review.settings.order.by == "shuffle"


@pytest.mark.parametrize("count", [0, 1, 32, 33])
def test_any_number_of_objects(tmp_path, count):
    with open_review(stack(tmp_path, count)) as review:
        grading = Grading(review)
        grading.move(down=1)
        grading.grade(0)
        grading.resize(8, 4)
        assert [grading.advance(), grading.advance()] == [count > 32, False]
        assert (review.marks >= PASSED).sum() == count


def test_a_grade_that_cannot_be_saved_is_not_shown(grading):
    grading.review.file.db.execute("PRAGMA query_only = ON")
    with pytest.raises(LensfindError, match="Cannot write the review"):
        grading.grade(4)
    assert (grading.review.marks[0], grading.highlight) == (UNSEEN, 0)
    grading.review.file.db.execute("PRAGMA query_only = OFF")
    grading.grade(3)
    with copy_review(grading.review.path) as saved:
        assert saved.marks[0] == 3


def test_a_grade_and_the_highlight_are_one_write(grading):
    statements = []
    grading.review.file.db.set_trace_callback(statements.append)
    grading.grade(4)
    with copy_review(grading.review.path) as saved:
        assert (statements.count("COMMIT"), saved.marks[0], saved.pages.highlight) == (1, 4, 1)


def test_the_highlight_moves_though_nothing_can_be_saved(grading):
    grading.review.file.db.execute("PRAGMA query_only = ON")
    grading.move(right=1)
    assert grading.highlight == 1


def test_a_second_writer_is_told_why_it_cannot(grading):
    with pytest.raises(LensfindError, match="open in another window"):
        open_review(path=grading.review.path)


def test_foreign_and_newer_files_are_left_alone(tmp_path):
    source = stack(tmp_path, 2)
    (tmp_path / "notes.txt").write_text("my notes, " * 50)
    with pytest.raises(LensfindError, match="is no lensfind review"):
        open_review(source, tmp_path / "notes.txt")
    assert (tmp_path / "notes.txt").read_text() == "my notes, " * 50
    open_review(source, tmp_path / "r", grader="a").close()
    with pytest.raises(LensfindError, match="holds the grades of a"):
        open_review(source, tmp_path / "r", grader="b")
    with closing(sqlite3.connect(tmp_path / "r")) as db:
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(LensfindError, match="newer lensfind"):
        open_review(source, tmp_path / "r")


class AgainstADictionary(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.grading = Grading(open_review(stack(Path(self.folder.name), 14)))
        self.grading.resize(2, 2)
        self.past, self.future = [{}], []

    def expect(self, marks):
        if self.past[-1] | marks != self.past[-1]:
            self.past, self.future = [*self.past, self.past[-1] | marks], []

    @rule(grade=st.integers(0, 4))
    def grade(self, grade):
        target = self.grading.highlighted
        self.grading.grade(grade)
        self.expect({int(target.id): grade} if target else {})

    @rule()
    def advance(self):
        self.expect({at: PASSED for at in page(self.grading) if at not in self.past[-1]})
        self.grading.advance()

    @rule(redo=st.booleans())
    def undo(self, redo):
        self.grading.undo(redo=redo)
        if redo and self.future:
            self.past.append(self.future.pop())
        elif not redo and len(self.past) > 1:
            self.future.append(self.past.pop())

    @rule(step=st.sampled_from([-1, 1]), index=st.integers(0, 5))
    def browse_and_point(self, step, index):
        self.grading.browse(step)
        self.grading.point(index)

    @rule(columns=st.integers(1, 4))
    def resize(self, columns):
        self.grading.resize(columns, 2)

    @rule(scores=st.permutations(range(14)))
    def rerank(self, scores):
        before = page(self.grading)
        give_scores(self.grading.review, scores)
        assert page(self.grading) == before

    @rule(
        by=st.sampled_from(["score", "name", "shuffle"]), where=st.sampled_from(["", "grade > 1"])
    )
    def sort(self, by, where):
        self.grading.start_over(Order(by=by, where=where))

    @rule()
    def reopen(self):
        before, review = page(self.grading), self.grading.review
        highlight = self.grading.highlight
        review.close()
        self.grading = Grading(open_review(path=review.path))
        assert (page(self.grading), self.grading.highlight) == (before, highlight) or not before

    @invariant()
    def agrees(self):
        marks = self.grading.review.marks.tolist()
        assert {at: mark for at, mark in enumerate(marks) if mark != UNSEEN} == self.past[-1]
        assert (
            len(set(page(self.grading)))
            == len(self.grading.page)
            <= self.grading.review.settings.page_size
        )

    def teardown(self):
        if not self.grading.review.settings.order.where:
            for _ in range(200):
                self.grading.advance() if (self.grading.review.marks == UNSEEN).any() else None
            assert (self.grading.review.marks != UNSEEN).all()
        self.grading.review.close()
        self.folder.cleanup()


TestAgainstADictionary = AgainstADictionary.TestCase
