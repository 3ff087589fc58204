import shutil

import numpy as np
import pytest

from lensfind_core.errors import LensfindError
from lensfind_core.publish.catalogue import catalogue_of
from lensfind_core.review import opening
from lensfind_core.review.grading import Grading
from lensfind_core.review.marks import UNREADABLE, UNSEEN
from lensfind_core.review.opening import open_review
from lensfind_core.runtime.batches import finish
from lensfind_core.sources.source import Source
from tests.making import folder_of, galaxy, write


@pytest.fixture(params=["checked on opening", "checked on sight"])
def graded(tmp_path, request, monkeypatch):
    """A folder whose first four objects have the grades 1 to 4."""
    if request.param == "checked on sight":
        monkeypatch.setattr(opening, "CHECK_AT_ONCE", 0)
    with open_review(Source.of(folder_of(tmp_path / "data", 5)), tmp_path / "r") as review:
        grading = Grading(review)
        for grade in (1, 2, 3, 4):
            grading.grade(grade)
    return tmp_path / "data"


def grades(data):
    """Return the grades in the export, after checking that the window would show the same."""
    table = finish(catalogue_of(data.parent / "r"))
    exported = {n: int(g) for n, g in zip(table.text("id"), table.text("grade"), strict=True) if g}
    with open_review(Source.of(data), data.parent / "r") as review:
        grading = Grading(review)
        grading.start_over()
        shown = {s.id: review.mark(s.id) for s in grading.page if review.mark(s.id) >= 0}
        assert shown == {name: grade for name, grade in exported.items() if name in review.cutouts}
    return exported


def rename(data, old, new):
    for band in "gri":
        (data / f"{old}_{band}.fits").rename(data / f"{new}_{band}.fits")


ALL = {"obj000": 1, "obj001": 2, "obj002": 3, "obj003": 4}


def test_files_added_and_removed(graded):
    write(graded / "aaa_g.fits", galaxy(99))
    write(graded / "obj002_z.fits", galaxy(98))
    for name in ("obj000_g", "obj001_g", "obj001_r", "obj001_i"):
        (graded / f"{name}.fits").unlink()
    (graded / "obj003_r.fits").write_bytes(b"")
    assert grades(graded) == ALL


def test_a_grade_follows_a_renamed_object(graded):
    rename(graded, "obj001", "new")
    assert grades(graded) == {"obj000": 1, "new": 2, "obj002": 3, "obj003": 4}


def test_grades_follow_objects_that_swap_names(graded):
    for old, new in (("obj000", "x"), ("obj003", "obj000"), ("obj004", "obj003"), ("x", "obj004")):
        rename(graded, old, new)
    assert grades(graded) == {"obj004": 1, "obj001": 2, "obj002": 3, "obj000": 4}


def test_other_pixels_under_an_old_name_get_no_grade(graded, tmp_path):
    kept = shutil.copytree(graded, tmp_path / "kept")
    for seed, band in enumerate("gri"):
        write(graded / f"obj000_{band}.fits", galaxy(900 + seed))
    assert grades(graded) == {"obj000~replaced0": 1, "obj001": 2, "obj002": 3, "obj003": 4}
    shutil.copytree(kept, graded, dirs_exist_ok=True)
    assert grades(graded) == ALL


def test_a_copy_is_an_object_of_its_own(graded):
    for band in "gri":
        shutil.copy(graded / f"obj000_{band}.fits", graded / f"copy_{band}.fits")
    assert grades(graded) == ALL


def test_the_data_may_move_or_vanish(graded, tmp_path):
    moved = graded.rename(tmp_path / "moved")
    assert grades(moved) == ALL
    assert grades(moved) == ALL


def test_other_data_with_the_same_ids_is_refused(graded, tmp_path):
    for at in range(5):
        write(tmp_path / f"space/obj{at:03}_VIS.fits", galaxy(500 + at))
    with pytest.raises(LensfindError, match="has other pixels"):
        open_review(Source.of(tmp_path / "space"), tmp_path / "r")
    assert grades(graded) == ALL


def test_a_stack_that_gains_a_row_keeps_its_grades(tmp_path):
    pixels = np.random.default_rng(0).normal(size=(6, 5, 5))
    np.save(tmp_path / "s.npy", pixels[1:])
    with open_review(Source.of(tmp_path / "s.npy")) as review:
        Grading(review).grade(4)
    np.save(tmp_path / "s.npy", pixels)
    with open_review(Source.of(tmp_path / "s.npy")) as review:
        assert review.marks[:3].tolist() == [UNSEEN, 4, UNSEEN]


def test_a_mended_file_is_unseen_again(tmp_path):
    (folder_of(tmp_path, 2, "r") / "obj000_r.fits").write_bytes(b"")
    with open_review(Source.of(tmp_path)) as review:
        grading = Grading(review)
        grading.grade(4)
        grading.grade(3)
        assert review.marks.tolist() == [UNREADABLE, 3]
    with open_review(Source.of(folder_of(tmp_path, 1, "r"))) as review:
        assert review.marks.tolist() == [UNSEEN, 3]
