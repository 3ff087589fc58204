"""No output replaces an input, a review or another output, and no command ends in a traceback."""

import os
import shutil
import sqlite3
import subprocess
import sys

import numpy as np
import pytest

from lensfind_core.errors import LensfindError
from lensfind_core.finder.shipped import shipped_path
from lensfind_core.review.copying import save_copy
from lensfind_core.review.file import is_review
from lensfind_core.review.grading import Grading
from lensfind_core.review.opening import open_review
from lensfind_core.sources.source import Source
from tests.making import folder_of, rows_of, sky, write

# Every option that names a file to write, with a suffix that it takes.
WRITERS = [
    ("list data --out", ".csv"),
    ("measure data --out", ".csv"),
    ("select labels.csv --cut id!=x --out", ".csv"),
    ("score data --out", ".csv"),
    ("train data --labels labels.csv --out", ".lfmodel"),
    ("artifacts train data --labels labels.csv --out", ".lfmodel"),
    ("stars train data --labels labels.csv --out", ".lfmodel"),
    ("artifacts score data --out", ".csv"),
    ("artifacts score data --watch --out", ".csv"),
    ("stars score data --out", ".csv"),
    ("export me.lensfind --out", ".csv"),
    ("sheet data --out", ".png"),
    ("merge me.lensfind --out", ".csv"),
    ("merge me.lensfind --disputed", ".csv"),
    ("evaluate --truth labels.csv --scores me.lensfind --data data --report", ".html"),
]


@pytest.fixture
def here(tmp_path, monkeypatch):
    """A folder with cutouts, their labels and a review."""
    monkeypatch.chdir(tmp_path)
    folder_of(tmp_path / "data", 6, "r")
    (tmp_path / "labels.csv").write_text(
        "id,is_lens\n" + "".join(f"obj{n:03},{n % 2}\n" for n in range(6))
    )
    with open_review(Source.of("data"), tmp_path / "me.lensfind") as review:
        Grading(review).grade(4)
    return tmp_path


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(("command", "suffix"), WRITERS)
def test_no_output_replaces_a_review_a_cutout_or_a_folder(
    lensfind, here, command, suffix, monkeypatch
):
    monkeypatch.setattr("lensfind_app.cli.finder.in_child_process", lambda task, **_: task())
    shutil.copy("me.lensfind", f"renamed{suffix}")
    os.mkdir(f"folder{suffix}")
    write(here / "elsewhere" / "linked_r.fits.gz")
    os.symlink(here / "elsewhere" / "linked_r.fits.gz", "data/linked_r.fits.gz")
    before = contents(here)
    reviews = ["me.lensfind", f"renamed{suffix}", "me.lensfind.lock"]
    reviews += ["new.lensfind"] * (command != "merge me.lensfind --out")  # which makes a team's
    cutouts = ["data/obj001_r.fits", "elsewhere/linked_r.fits.gz"] * ("select" not in command)
    for out in [*reviews, *cutouts, f"folder{suffix}", ".", shipped_path("ground")]:
        said = lensfind(*command.split(), out, status=1).err
        assert said.startswith(f"lensfind: {out} is ") and said.count("\n") == 1
    assert contents(here) == before


@pytest.mark.parametrize(
    "command",
    [
        "merge me.lensfind --out same.csv --disputed ./Same.csv",
        "stars train data --labels labels.csv --report r --out r/parameters.png",
    ],
)
def test_two_outputs_cannot_share_a_name(lensfind, here, command):
    assert "two outputs" in lensfind(*command.split(), status=1).err


def test_an_output_may_replace_an_earlier_one_among_the_data(lensfind, here):
    for _ in range(2):
        lensfind("list", "data", "--out", "data/list.csv")
    assert len(rows_of(here / "data" / "list.csv")) == 6


def test_a_review_under_the_name_of_a_stopped_run_stays(lensfind, here):
    shutil.copy("me.lensfind", "s.csv.partial")
    assert "is a review" in lensfind("score", "data", "--out", "s.csv", status=1).err
    assert is_review(here / "s.csv.partial")


def test_a_model_is_never_saved_over_a_review(here):
    from lensfind_core.finder.model import Finder

    with pytest.raises(LensfindError, match="is a review"):
        Finder.load(shipped_path("ground")).save(here / "me.lensfind")


@pytest.mark.skipif(os.name != "posix", reason="is about POSIX locks")
def test_looking_at_a_review_drops_none_of_its_locks(here):
    def locked(name):
        code = f"import sqlite3; sqlite3.connect({name!r}, timeout=0).execute('BEGIN IMMEDIATE')"
        said = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
        return "database is locked" in said.stderr

    with open_review(path=here / "me.lensfind") as review:
        save_copy(review.file, here / "copy.lensfind")
        with review.writing():
            review.file.set("anything", 1)
            assert is_review(review.path) and not is_review(here / "me.lensfind.lock")
            assert locked("me.lensfind") and locked("me.lensfind.lock")
        pragmas = [f"PRAGMA {name}" for name in ("synchronous", "fullfsync")]
        assert [review.file.db.execute(p).fetchone()[0] for p in pragmas] == [3, 1]  # EXTRA, on


def test_a_truncated_review_is_still_a_review(here):
    (here / "cut.csv").write_bytes((here / "me.lensfind").read_bytes()[:5000])
    sqlite3.connect(here / "other.db").executescript("CREATE TABLE t (a)").connection.close()
    assert is_review(here / "cut.csv") and not is_review(here / "other.db")


@pytest.mark.parametrize(
    ("scale", "advice"),
    [(0.0000556, "in degrees, give 0.2"), (9.7e-7, "in radians, give 0.2"), (200, "give 0.2")],
)
def test_a_pixel_scale_in_another_unit_is_refused(lensfind, here, scale, advice):
    assert advice in lensfind("score", "data", "--pixel-scale", scale, status=1).err


def test_options_given_with_a_review_go_for_its_data(tmp_path):
    np.save(tmp_path / "stack.npy", np.random.default_rng(0).normal(size=(4, 3, 21, 21)))
    with open_review(Source.of(tmp_path / "stack.npy"), tmp_path / "me.lensfind") as review:
        Grading(review).grade(3)
    told = Source.of(tmp_path / "me.lensfind", pixel_scale_arcsec=0.3, bands="i,r,g")
    open_review(told).close()
    with open_review(path=tmp_path / "me.lensfind") as review:
        cutout = review.cutouts["0"]
        assert (cutout.pixel_scale_arcsec, cutout.bands) == (0.3, ("g", "r", "i"))
        assert review.mark("0") == 3


def test_top_ranks_data_that_has_no_scores(lensfind, survey, tmp_path):
    scores = rows_of(lensfind("score", survey).out)
    best = sorted(scores, key=lambda row: -float(row["score"]))[:3]
    lensfind("subjects", survey, "--top", 3, "--out", tmp_path / "subjects")
    chosen = rows_of(tmp_path / "subjects" / "manifest.csv")
    assert {row["#id"] for row in chosen} == {row["id"] for row in best}


@pytest.mark.parametrize("size_pix", [None, 31])
def test_a_review_of_tiles_outlives_its_catalogue(lensfind, tmp_path, size_pix):
    pixels = np.random.default_rng(0).normal(size=(300, 300)).astype("f4")
    tile = write(tmp_path / "tile_r.fits", pixels, sky(centre=(150, 150)))
    table, path = tmp_path / "cat.csv", tmp_path / "me.lensfind"
    table.write_text("id,ra,dec\nA,150.0,2.0\nB,150.002,2.002\n")
    with open_review(Source.of(tile, table=table, size_pix=size_pix), path) as review:
        Grading(review).grade(4)
    moved = table.rename(tmp_path / "moved.csv")

    said = lensfind("export", path)
    assert [(r["id"], r["grade"], r["ra"]) for r in rows_of(said.out)] == [("A", "4", "150")]
    assert "cat.csv is gone" in said.err
    with pytest.raises(LensfindError, match=r"catalogue .* is not at"):
        open_review(path=path)
    with open_review(Source.of(path, table=moved)) as review:
        assert review.mark("A") == 4 and len(review.cutouts) == 2


def test_tables_are_printed_in_utf8_whatever_the_locale(tmp_path):
    (tmp_path / "cat.csv").write_text("id,z,θE\nJ1,0.5,1.2\n", "utf-8")
    command = [sys.executable, "-m", "lensfind_app", "select", tmp_path / "cat.csv", "--cut", "z>0"]
    plain = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0"}
    assert subprocess.check_output(command, env=plain).decode() == "id,z,θE\nJ1,0.5,1.2\n"


def test_an_error_of_its_own_is_one_line_and_a_log(lensfind, here, home, monkeypatch):
    monkeypatch.setattr(Source, "open", lambda _: 1 / 0)
    said = lensfind("list", "data", status=1).err
    assert said.count("\n") == 1 and "errors.log" in said
    assert "ZeroDivisionError" in (home / "errors.log").read_text()
