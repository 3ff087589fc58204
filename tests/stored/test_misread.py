"""Reviews that 0.1.0 made on data that it misread. Each lies beside its data, with relative paths.

Unless a test says otherwise J1 has grade 1, and J2 grade 4 and a comment. The images are at level 1.
"""

import shutil
from pathlib import Path

import numpy as np
import pytest
from astropy.io import fits

from lensfind_core import LensfindError, merge
from lensfind_core.publish.catalogue import catalogue_of
from lensfind_core.review.grading import Grading
from lensfind_core.review.marks import UNSEEN
from lensfind_core.review.opening import open_review
from lensfind_core.runtime.batches import finish
from lensfind_core.sources.source import Source

RIGHT = {"J1": ("1", "", ""), "J2": ("4", "arc", "")}
GONE, OTHER = "is no longer in the data", "its ID now holds other pixels"


@pytest.fixture(autouse=True)
def unpacked(tmp_path, monkeypatch):
    shutil.unpack_archive(Path(__file__).parent / "format1/misread.zip", tmp_path)
    monkeypatch.chdir(tmp_path)


def exported(name):
    """Return the grade, comment and problem of each row, which opening the review must not change."""
    path, exports = Path(f"{name}.lensfind"), []
    for _ in range(2):
        table = finish(catalogue_of(path))
        cells = zip(*map(table.text, ("grade", "comment", "problem")), strict=True)
        exports.append(dict(zip(table.text("id"), cells, strict=True)))
        open_review(path=path).close()
    assert exports[0] == exports[1]
    return exports[0]


@pytest.mark.parametrize(
    "name",
    [
        "asinh",  # cutouts that were left in Pan-STARRS's scale
        "skycell",  # and a tile
        "brick",  # cut from its blobmodel
        "tile_errors",  # cut from its map of errors
        "hdf5",  # one map of exposure was shown for both objects
        "stack",  # maps of depth were shown
        "context",  # the extension CON was shown
        "pupil",  # reviewed with the band F150W, which is F162M
        "roman",  # reviewed with names for bands that had none
        "previews",  # only pictures were seen, beside files in bzip2
        "cutana",  # under the files' names, with a table and a second pass
    ],
)
def test_grades_stay_on_their_objects(name):
    merged = merge(f"{name}.lensfind")
    assert dict(zip(merged["id"], merged["mean_grade"], strict=True)) == {"J1": 1, "J2": 4}
    assert exported(name) == RIGHT
    with open_review(path=Path(f"{name}.lensfind")) as review:
        level = np.median(review.cutouts["J1"].pixels)
        assert level == pytest.approx(217 if name in ("asinh", "skycell") else 1, rel=0.1)
        Grading(review)
        assert set(review.pages.current) <= {"J1", "J2"}


@pytest.mark.parametrize("name", ["asinh", "brick", "hdf5", "tile_errors", "cutana"])
def test_the_data_may_have_moved(name):
    Path(name).rename("moved")
    open_review(Source.of("moved"), Path(f"{name}.lensfind")).close()
    assert exported(name) == RIGHT


def test_other_pixels_still_take_no_grade():
    with fits.open("context/J2.fits", "update") as hdus:
        hdus[1].data, hdus[2].data = hdus[1].data + 1, hdus[2].data + 1
    with open_review(path=Path("context.lensfind")) as review:
        assert (review.mark("J1"), review.mark("J2")) == (1, UNSEEN)
    for path in Path("tile_errors").rename("other").iterdir():
        with fits.open(path, "update") as hdus:
            hdus[0].data += 1
    with pytest.raises(LensfindError, match="has other pixels"):
        open_review(Source.of("other"), Path("tile_errors.lensfind"))


def test_positions_are_put_right():
    table = finish(catalogue_of(Path("epoch.lensfind")))
    assert table.numbers("ra") == pytest.approx([150.6451] * 2, abs=1e-4)
    assert exported("epoch") == RIGHT


def test_a_grade_of_another_place_stays_off_the_object():
    """The tile's rotation was missed: J1, at its centre, was in view, and J2 was not."""
    assert exported("turned") == {
        "J1": RIGHT["J1"],
        "J2": ("", "", ""),
        "J2~replaced1": ("4", "arc", OTHER),
    }


def test_the_grade_of_an_error_map_keeps_a_row_of_its_own():
    assert exported("errors") == RIGHT | {"J1_sig": ("3", "", GONE)}


def test_the_grade_of_a_deleted_copy_replaces_none():
    assert exported("copies") == RIGHT | {"J0": ("3", "", GONE)}


def test_bands_that_were_objects_give_their_highest_grade():
    """J1_F475X had 4 and then 0, and J2_F475X had 4 where J2 was passed."""
    assert exported("wide") == RIGHT | {
        "J1_F475X": ("0", "", GONE),
        "J2~replaced2": ("0", "", OTHER),
    }
    assert {name.partition("_")[0]: row for name, row in exported("hsc").items() if not row[2]} == {
        "2": RIGHT["J1"],
        "5": RIGHT["J2"],
    }
