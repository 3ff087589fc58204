import numpy as np
import pytest
from astropy.io import fits

import lensfind_core as lf
from lensfind_core.cutouts.fields import patches
from lensfind_core.errors import LensfindError
from lensfind_core.sources.source import Source
from tests.fields import ZERO_POINT, blob, mosaic, starry, write_field
from tests.making import folder_of, rows_of, sky, write

PIXELS, X, Y = starry()


@pytest.fixture
def field(tmp_path):
    return write_field(tmp_path / "field", PIXELS)


def assert_each_once(found, x=X, y=Y):
    there = np.array(sky(centre=(0, 0)).world_to_pixel_values(found["ra"], found["dec"]))
    apart = np.hypot(there[0] - x[:, None], there[1] - y[:, None])
    assert len(found) == len(x) and apart.min(axis=1).max() < 0.3


def test_positions_sizes_and_fluxes_are_those_of_the_gaussians(field):
    found = lf.detect(field)
    assert_each_once(found)
    assert found.colnames[:5] == ["id", "ra", "dec", "x", "y"]
    np.testing.assert_allclose(np.sort(found["x"]), np.sort(X), atol=0.3)
    np.testing.assert_allclose(found["flux_g"], 4000, rtol=0.04)
    np.testing.assert_allclose(found["mag_r"], ZERO_POINT - 2.5 * np.log10(8000), atol=0.03)
    np.testing.assert_allclose(found["half_light_radius_arcsec"], 1.177 * 3 * 0.2, rtol=0.1)
    assert len(lf.select(found, "mag_g - mag_r > 0.7 and axis_ratio > 0.85")) == len(X)


def test_seams_and_overlaps_give_each_object_once(tmp_path, monkeypatch):
    monkeypatch.setattr(patches, "CORE_PIX", 90)  # which puts seams through galaxies
    write_field(tmp_path, PIXELS[:, :, :420], name="west")
    write_field(tmp_path, PIXELS[:, :, 211:], name="east", corner=(211, 0))
    write_field(tmp_path, PIXELS[:, :, 211:] + 1, name="again", corner=(211, 0))
    assert_each_once(lf.detect(tmp_path))


def test_a_galaxy_with_arcs_is_one_object_centred_on_it(tmp_path):
    shape, angles = (200, 200), np.linspace(-0.9, 0.9, 15)
    arcs = sum(blob(shape, 100 + 14 * np.cos(a), 90 + 14 * np.sin(a), 600, 1.8) for a in angles)
    arcs += blob(shape, 90, 90, 1500, 1.8)
    red = blob(shape, 100, 90, 5000) + blob(shape, 100, 125, 3000)
    noise = np.random.default_rng(1).normal(size=(2, *shape))
    found = lf.detect(write_field(tmp_path, noise + np.array([arcs + red / 4, arcs / 2 + red])))
    found.sort("y")
    np.testing.assert_allclose([found["x"], found["y"]], [[100, 100], [90, 125]], atol=0.6)


def test_the_central_galaxies_of_a_mosaic_of_mocks_are_found(tmp_path):
    pixels, x, y = mosaic(lf.simulate("lsst", count=121, seed=11), 11)
    found = lf.detect(write_field(tmp_path, pixels, "gri"))
    apart = np.hypot(found["x"] - x[:, None], found["y"] - y[:, None]).min(axis=1) * 0.2
    assert np.mean(apart < 0.5) >= 0.95


def test_gaps_and_a_band_on_another_grid(tmp_path):
    holed = PIXELS[:1].copy()
    holed[0, :, 560:630], holed[0, :, 630:] = np.nan, 0
    write_field(tmp_path, holed, "g")
    coarse = PIXELS[1].reshape(320, 2, 350, 2).sum(axis=(1, 3))
    write(tmp_path / "tile_r.fits", coarse, sky(scale=0.4, centre=(-0.25, -0.25)))
    found = lf.detect(tmp_path)
    assert_each_once(found)
    assert list(np.isnan(np.ma.filled(found["flux_g"], np.nan))) == list(found["x"] > 560)
    np.testing.assert_allclose(found["flux_r"], 8000, rtol=0.04)


def test_empty_sky_is_said_to_be_so(tmp_path):
    write_field(tmp_path, np.random.default_rng(0).normal(size=(2, 640, 640)))
    with pytest.raises(LensfindError, match="No object stands out"):
        lf.open_cutouts(tmp_path)


@pytest.mark.parametrize("wcs", [sky(), None])
def test_the_table_serves_for_the_same_path(lensfind, tmp_path, wcs):
    image, table = write(tmp_path / "one.fits", PIXELS[0], wcs), tmp_path / "found.csv"
    lensfind("detect", image, "--out", table)
    listed, found = lf.open_cutouts(image, table=table), lf.open_cutouts(image, detect=True)
    assert list(listed) == list(found) and len(found) == len(X)
    for name in listed.ids[::9]:
        assert listed[name].fingerprint == found[name].fingerprint
        assert listed[name].pixels[0, 50, 50] > 150


def test_a_field_is_never_one_cutout_unless_the_user_says_so(lensfind, field, tmp_path):
    assert len(rows_of(lensfind("list", field).out)) == len(X)
    assert len(rows_of(lensfind("list", field, "--no-detect").out)) == 1
    narrow = write_field(tmp_path / "narrow", PIXELS[:, :280, :280])
    assert len(lf.open_cutouts(narrow)) == 1
    assert len(rows_of(lensfind("list", narrow, "--detect", "--size", 41).out)) == 16
    mixed = write_field(folder_of(tmp_path / "mixed", 9, "gr"), PIXELS)
    assert "is a field" in lf.open_cutouts(mixed).info("tile").problem


def test_score_takes_the_objects_of_a_field(field):
    assert list(lf.score(field)["id"]) == list(lf.detect(field)["id"])


def test_a_stopped_search_resumes_and_a_changed_file_is_searched_again(field, monkeypatch):
    monkeypatch.setattr(patches, "CORE_PIX", 120)
    first = list(Source.of(field, so_far=5).open())
    seen = []
    found = lf.detect(field, progress=seen.append)
    assert 5 <= len(first) < len(X) and list(found["id"][: len(first)]) == first
    assert seen[0].done > 0
    assert_each_once(found)
    fits.setval(field / "tile_r.fits", "MAGZERO", value=ZERO_POINT + 1)
    np.testing.assert_allclose(lf.detect(field)["mag_r"], found["mag_r"] + 1, atol=0.002)
    assert lf.clear() > 0
