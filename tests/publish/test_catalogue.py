import numpy as np
import pytest
from astropy.table import Table

from lensfind_core.review.grading import Grading
from lensfind_core.review.opening import open_review
from lensfind_core.sources.source import Source
from tests.making import folder_of, galaxy, rows_of


@pytest.fixture
def review(tmp_path):
    data = folder_of(tmp_path / "data", 6, "r")
    (data / "obj002_r.fits").write_bytes(b"")
    (tmp_path / "cnn.csv").write_text(
        "name;P_lens;Grade;code\nobj001.fits;0,9;A;007\nobj000;0,2;B;010\nx;1;C;1\n"
    )
    with open_review(
        Source.of(data, table=tmp_path / "cnn.csv"), tmp_path / "r", grader="me"
    ) as opened:
        grading = Grading(opened)
        grading.resize(2, 2)
        grading.grade(4)
        grading.advance()
        grading.grade(0)
        yield opened.path


@pytest.mark.parametrize("suffix", ["fits", "ecsv", "vot", "csv"])
def test_the_export_keeps_the_states_apart(review, lensfind, suffix):
    lensfind("export", review, "--out", out := review.with_name(f"out.{suffix}"))
    table = Table.read(out)
    assert table.colnames[:7] == ["id", "ra", "dec", "state", "grade", "score", "rank"]
    assert list(table["id"]) == ["obj001", "obj000", "obj002", "obj003", "obj004", "obj005"]
    assert list(table["state"]) == ["graded", "passed", "unreadable", "passed", "graded", "unseen"]
    assert table["grade"].tolist() == [4, 0, None, 0, 0, None]
    assert table["rank"].tolist() == [1, 2, None, None, None, None]
    assert table["ra"].tolist() == pytest.approx([11, 10, None, 13, 14, 15])


def test_the_attached_columns_are_carried(review, lensfind):
    first, _, third, *_ = rows_of(lensfind("export", review).out)
    assert [first[name] for name in ("score", "table_Grade", "code", "grader")] == [
        "0.9",
        "A",
        "007",
        "me",
    ]
    assert (third["code"], third["problem"]) == ("", "obj002_r.fits is empty")


@pytest.mark.parametrize("name", ["cnn.csv", "data/obj000_r.fits"])
def test_an_input_is_never_overwritten(review, lensfind, name):
    before = (review.parent / name).read_bytes()
    assert "is an input" in lensfind("export", review, "--out", review.parent / name, status=1).err
    assert (review.parent / name).read_bytes() == before


def test_known_lenses_may_have_unusual_columns_and_unplaced_objects_are_counted(review, lensfind):
    (known := review.with_name("known.csv")).write_text("name,east,north\nL1,11,2\n")
    assert "--column ra=NAME" in lensfind("export", review, "--known", known, status=1).err
    columns = "--column", "ra=east", "--column", "dec=north"
    out, err = lensfind("export", review, "--known", known, *columns)
    assert [row["known_lens"] for row in rows_of(out)] == ["L1", "", "", "", "", ""]
    assert "1 of 6 objects have no sky position" in err
    assert "--known" in lensfind("export", review, *columns, status=1).err


def test_options_that_can_do_nothing_are_refused(tmp_path, lensfind):
    np.save(tmp_path / "stack.npy", [[galaxy(0)], [galaxy(1)]])
    open_review(Source.of(tmp_path / "stack.npy"), review := tmp_path / "r").close()
    (known := tmp_path / "known.csv").write_text("name,ra,dec\nL1,150,2\n")
    assert "sky position" in lensfind("export", review, "--known", known, status=1).err
    assert "score it first" in lensfind("export", review, "--top", 1, status=1).err
