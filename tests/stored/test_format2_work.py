"""What 0.2.0 wrote beside plain reviews. Each zip has its data, with relative paths."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from astropy.io import fits

import lensfind_core as lf
from lensfind_core.review.opening import open_review
from lensfind_core.sources.source import Source

HERE = Path(__file__).parent
FIELD_GRADES = {
    "J095948.74+020203.3": 2,
    "J095951.78+020112.3": 1,
    "J095951.99+020025.7": 0,
    "J095954.94+020113.7": 4,
    "J095955.18+020021.8": 3,
}
TEAM_COLUMNS = "grade grader grade_login grade_login#2 grade_ada comment"
TEAM = {
    "a": ["3", "", "1", "4", "3", "login#2: second"],
    "b": ["2", "", "", "2", "", ""],
    "c": ["4", "lead", "3", "", "", ""],
    "d": ["1", "", "", "", "1", ""],
}


@pytest.fixture
def unpacked(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda name: shutil.unpack_archive(HERE / f"format2/{name}.zip", tmp_path)


def cells(review, names):
    """Return the graded rows of an export, which opening the review must not change."""
    exports = []
    for _ in range(2):
        table = lf.export(review, where="grade >= 0")
        exports.append({row["id"]: [text(row[name]) for name in names.split()] for row in table})
        open_review(path=Path(review)).close()
    assert exports[0] == exports[1]
    return exports[0]


def text(cell):
    if isinstance(cell, float):
        return f"{cell:.3g}" if cell == cell else ""
    return str(cell).replace("--", "")


def test_a_fields_review_opens_whole(unpacked):
    unpacked("field")
    assert cells("field.lensfind", "grade problem") == {
        name: [str(grade), ""] for name, grade in FIELD_GRADES.items()
    }
    table = lf.read_review("field.lensfind")
    assert len(table) == 12 and (table["mag_r"] < 25).all()


@pytest.mark.parametrize("opened_first", [True, False])
def test_a_fields_grades_outlast_a_change_of_bands(unpacked, opened_first):
    unpacked("field")
    if opened_first:
        open_review(path=Path("field.lensfind")).close()
    Path("field/tile_r.fits").unlink()
    with fits.open("field/tile_g.fits", "update") as hdus:
        hdus[0].data = np.roll(hdus[0].data, 1, axis=1)
    assert cells("field.lensfind", "grade") == {n: [str(g)] for n, g in FIELD_GRADES.items()}
    assert len(lf.read_review("field.lensfind")) == 12


def test_a_drawn_radius_follows_a_corrected_scale(unpacked):
    unpacked("fits")
    open_review(Source.of("fits.lensfind", pixel_scale_arcsec=0.1)).close()
    assert cells("fits.lensfind", "measured_radius_arcsec")["a"] == ["0.75"]


def test_clicks_fits_and_scores_are_kept(unpacked):
    unpacked("fits")
    columns = "grade score einstein_radius_arcsec clicks measured_radius_arcsec"
    assert cells("fits.lensfind", columns) == {
        "a": ["4", "0.928", "1.21", "0", "1.5"],
        "b": ["3", "0.858", "1", "2", ""],
        "c": ["1", "0.163", "", "", ""],
        "d": ["0", "0.117", "", "", ""],
    }


def test_grades_follow_colour_pictures_that_were_turned_grey(unpacked):
    """Each was taken for a band. Two of them made the object "pair", which never existed."""
    unpacked("pictures")
    assert cells("pictures.lensfind", "grade problem") == {
        "lone_r": ["4", ""],
        "other_r": ["1", ""],
        "pair": ["2", "is no longer in the data"],
    }


def test_a_fetched_folder_opens_with_its_review(unpacked):
    unpacked("fetched")
    cutouts = lf.open_cutouts("fetched")
    assert list(cutouts) == ["007", "a/b", "south"] and cutouts.bands == ("g", "r", "z")
    assert "Legacy Surveys" in cutouts.credit and "no coverage" in cutouts.info("south").problem
    assert cells("fetched.lensfind", "grade ra") == {"007": ["4", "10"], "a/b": ["1", "11"]}


def test_a_team_with_namesakes_and_a_second_deal_opens_whole(unpacked):
    unpacked("teams")
    assert cells("team.lensfind", TEAM_COLUMNS) == TEAM
    for files in (["one-old"], ["one", "two", "again/ada"], ["one-old"]):
        lf.merge(*(f"{name}.lensfind" for name in files), out="team.lensfind")
        assert cells("team.lensfind", TEAM_COLUMNS) == TEAM
    with open_review(path=Path("one.lensfind")) as review:
        review.set_marks({review.cutouts.info("b"): 4})
    lf.merge("one.lensfind", "table.csv", out="team.lensfind")
    assert cells("team.lensfind", TEAM_COLUMNS) == TEAM | {"b": ["4", "", "", "4", "", ""]}


@pytest.mark.filterwarnings("ignore:The model learnt from")
@pytest.mark.parametrize(
    ("name", "scores"),
    [
        ("blended", [0.9997, 0.0427, 0.9954, 0.9463, 0.0065, 0.0278]),
        ("fine-tuned", [0.9999, 0.0514, 0.8285, 0.4517, 0.0104, 0.0163]),
    ],
)
def test_a_model_scores_as_it_did(name, scores):
    found = lf.score(HERE / "format1/cutouts.npz", HERE / f"format2/{name}.lfmodel")
    assert list(found["score"]) == pytest.approx(scores, abs=2e-3)


@pytest.mark.parametrize("name", ["rubin", "webb", "tiles"])
def test_grades_follow_pixels_that_are_now_read_otherwise(unpacked, name):
    """It applied no mask of Rubin's DP2, shared MJy/sr out as flux, and kept a tile's gaps."""
    unpacked("calibration")
    expected = {f"J{at}": [str(at + 2), ""] for at in range(3)}
    assert cells(f"{name}.lensfind", "grade problem") == expected
    assert len(lf.read_review(f"{name}.lensfind")) == 3
