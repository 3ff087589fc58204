"""A field's grades stay on their galaxies, whatever becomes of its bands and tiles."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import lensfind_core as lf
from lensfind_core.cutouts.fields import patches
from lensfind_core.review.opening import open_review
from lensfind_core.sources import source
from lensfind_core.sources.source import Source
from tests.fields import starry, write_field
from tests.making import write

PIXELS, X, _ = starry((300, 700))


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def tile(folder, name, left, right, seed=0):
    """Write some columns of the sky, as another exposure of it."""
    pixels = PIXELS[..., left:right] + np.random.default_rng(seed).normal(
        0, 3, (2, 300, right - left)
    )
    return write_field(Path(folder), pixels.astype("f4"), name=name, corner=(left, 0))


def grade_all(data, name="r", **said):
    """Give each object a grade that follows from its place on the sky."""
    said = {"detect": True} | said
    with open_review(Source.of(data, **said), Path(f"{name}.lensfind"), grader=name) as review:
        infos = [info for info in map(review.cutouts.info, review.cutouts.ids) if not info.problem]
        review.set_marks({info: int((info.dec_deg or 0) * 3600 / 14) % 5 for info in infos})
    return grades(f"{name}.lensfind")


def grades(review):
    table = lf.read_review(review)
    return dict(zip(table["id"], table["grade"].tolist(), strict=True))


def test_bands_come_and_go_on_the_real_sky(samples):
    files = {band: samples / f"tiles/cfhtls/CFHTLS-test_{band}.fits" for band in "gri"}
    Path("field").mkdir()
    for band in "gr":
        shutil.copy(files[band], "field")
    before = grade_all("field")
    shutil.copy(files["i"], "field")
    assert grades("r.lensfind") == before
    for band in "gr":
        Path("field", files[band].name).unlink()
    lf.clear()
    with open_review(path=Path("r.lensfind")) as review:
        assert dict(zip(review.cutouts.ids, review.marks.tolist(), strict=True)) == before
    assert len(before) > 60 and not any(lf.read_review("r.lensfind")["problem"])


def test_a_new_tile_adds_its_objects_and_moves_none():
    before = grade_all(tile("field", "a", 0, 420))
    tile("field", "b", 210, 700, seed=1)
    exported = grades("r.lensfind")
    assert (
        len(exported) == len(X) and {n: g for n, g in exported.items() if g is not None} == before
    )
    with open_review(path=Path("r.lensfind")) as review:
        assert set(review.cutouts.ids) == set(exported)
    for path in Path("field").glob("a_*"):
        path.unlink()
    assert grades("r.lensfind") == exported


def test_rows_of_a_catalogue_keep_their_grades_on_another_tile():
    lf.detect(tile("field", "a", 0, 420), out="found.csv")
    before = grade_all("field", table="found.csv", detect=None)
    tile("field", "b", 210, 700, seed=1)
    assert grades("r.lensfind") == before


def test_an_image_with_no_wcs_keeps_its_objects():
    write(Path("field/a_g.fits"), PIXELS[0])
    before = grade_all("field")
    write(Path("field/a_r.fits"), np.roll(PIXELS[1], 1, axis=1))
    assert grades("r.lensfind") == before


def test_a_search_that_was_cut_short_goes_on(monkeypatch):
    monkeypatch.setattr(patches, "CORE_PIX", 120)
    monkeypatch.setattr(source, "FIRST_OBJECTS", 5)
    with open_review(Source.of(tile("field", "a", 0, 700), so_far=0), Path("r.lensfind")) as review:
        first = list(review.cutouts.ids)
    assert 5 <= len(first) < len(X)
    with open_review(path=Path("r.lensfind")) as review:
        assert list(review.cutouts.ids) == list(lf.detect("field")["id"])


@pytest.mark.parametrize("order", [1, -1])
def test_graders_with_different_tiles_merge_by_position(order):
    ada, bo = (
        grade_all(tile("west", "a", 0, 490), "ada"),
        grade_all(tile("east", "b", 210, 700, 1), "bo"),
    )
    assert len(ada.keys() | bo.keys()) > len(X)  # some galaxies have two names
    files = ["ada.lensfind", "bo.lensfind"][::order]
    lf.export("bo.lensfind", keep="id,grade", out="cy.csv")
    for file in [*files, "cy.csv"]:
        lf.merge(file, out="team.lensfind")
    for table in (lf.merge(*files, "cy.csv"), lf.read_review("team.lensfind")):
        assert len(table) == len(X) and table["graders"].sum() == len(ada) + 2 * len(bo)
        assert np.nanmax(table["scatter"]) == 0


def test_a_dealt_file_opens_on_some_of_the_tiles():
    tile("field", "a", 0, 420)
    (dealt,) = lf.deal(
        lf.open_cutouts(tile("field", "b", 210, 700, seed=1), detect=True), ["ada"], out="out"
    )
    shutil.move(dealt, "ada.lensfind")
    given = {
        n: g
        for n, g in grade_all(tile("hers", "c", 280, 700, seed=2), "ada").items()
        if g is not None
    }
    lf.merge("ada.lensfind", out="team.lensfind")
    team = grades("team.lensfind")
    assert len(team) == len(X) > len(given) > 10 and given.items() <= team.items()
