"""A review with two passes, as 0.1.0 wrote it. In its second, no key meant 0."""

import shutil
from pathlib import Path

from lensfind_core.publish.catalogue import catalogue_of
from lensfind_core.review.grading import Grading
from lensfind_core.review.inputs import ReviewContents
from lensfind_core.review.opening import open_review
from lensfind_core.review.passes import start_pass
from lensfind_core.runtime.batches import finish
from lensfind_core.sources.source import Source

FORMAT_1 = Path(__file__).parent / "format1"


def opened(folder):
    path = Path(shutil.copy(FORMAT_1 / "two_passes.lensfind", folder))
    return open_review(Source.of(FORMAT_1 / "cutouts.npz"), path)


def test_stored_passes_export_as_they_did_even_after_another(tmp_path):
    with opened(tmp_path) as review:
        start_pass(review, "third", ["a", "b", "c", "d"])
        Grading(review).advance()
    table = finish(catalogue_of(review.path))
    columns = map(table.text, ("id", "state", "grade", "grade_first", "grade_second"))
    assert sorted(zip(*columns, strict=True)) == [
        ("a", "graded", "2", "4", "2"),
        ("b", "passed", "0", "3", "0"),
        ("c", "graded", "4", "2", "4"),
        ("d", "graded", "1", "1", ""),
        ("e", "passed", "0", "0", "0"),
        ("f", "passed", "0", "0", ""),
    ]
    assert ReviewContents.at(review.path).graded().text("grade") == list("204100")


def test_with_no_highlight_stored_it_goes_on_after_the_last_grade(tmp_path):
    with opened(tmp_path) as review:
        assert Grading(review).highlighted.id == "e"
