"""Fields with weights, gaps and other noise than the usual."""

import numpy as np
import pytest

import lensfind_core as lf
from tests.fields import blob, write_field
from tests.making import sky, write

SHAPE = (300, 400)
LIGHT = sum(blob(SHAPE, x, y, 2000) for x in (80, 160, 240, 320) for y in (75, 150, 225))
NOISE = np.random.default_rng(0).normal(size=(2, *SHAPE)).astype("f4")
Y, X = np.indices(SHAPE)


def assert_all_found(path, flux=2000):
    found = lf.detect(path)
    assert len(found) == 12
    assert list(found["flux_r"]) == pytest.approx([flux] * 12, rel=0.15)
    return found


@pytest.mark.parametrize(("word", "power"), [("weight", -2), ("rms", 1), ("var", 2)])
def test_a_map_marks_dead_and_shallow_parts(tmp_path, word, power):
    sigma = np.where(abs(X - 200) < 15, 4.0, 1.0)
    write(tmp_path / "t_r.fits", LIGHT + np.where(X < 45, 500, sigma) * NOISE[0], sky())
    write(tmp_path / f"t_r.{word}.fits", np.where(X < 45, 0, (1e-9 * sigma) ** power))
    assert_all_found(tmp_path)


@pytest.mark.parametrize("fill", [-999, 9999])
def test_a_wide_patch_of_one_value_is_no_data(tmp_path, fill):
    write(tmp_path / "t_r.fits", np.where(X + Y < 101, fill, LIGHT + NOISE[0]), sky())
    assert_all_found(tmp_path)
    cutouts = lf.open_cutouts(tmp_path, detect=True)
    assert all(np.nanmax(abs(cutouts[name].pixels)) < 100 for name in cutouts)


@pytest.mark.parametrize("fill", [np.nan, 0, "weight"])
def test_where_tiles_overlap_the_one_with_data_counts(tmp_path, fill):
    dead = abs(X - 150) < 45
    first = np.where(dead, 30 * NOISE[1] if fill == "weight" else fill, LIGHT + NOISE[0])
    write_field(tmp_path, [first], "r", "a")
    write_field(tmp_path, [(LIGHT + NOISE[1])[:, 100:]], "r", "b", corner=(100, 0))
    if fill == "weight":
        write(tmp_path / "a_r_weight.fits", 1.0 * ~dead)
    assert_all_found(tmp_path)
    cutouts = lf.open_cutouts(tmp_path, detect=True, size_pix=41)
    assert [cutouts[name].pixels.sum() for name in cutouts] == pytest.approx([2000] * 12, rel=0.1)


@pytest.mark.parametrize("rate", [0.005, 0.1])
def test_single_photons_are_no_objects(tmp_path, rate):
    counts = np.random.default_rng(1).poisson(LIGHT / 2 + rate) * (X > 30)
    write(tmp_path / "t_r.fits", counts / 1500, sky())
    assert_all_found(tmp_path, 1000 / 1500)


def test_a_skycell_is_measured_in_flux_with_the_users_zero_point(tmp_path):
    stored = np.arcsinh((LIGHT + NOISE[0]) / 2) / 0.4 / np.log(10)
    write(tmp_path / "t_r.fits", stored, sky(), BSOFTEN=1.0, MAGZERO=20)
    assert_all_found(tmp_path)
    assert list(lf.detect(tmp_path, zero_point=30)["mag_r"]) == pytest.approx([21.75] * 12, abs=0.1)


def test_a_much_coarser_band_takes_no_part(tmp_path):
    write_field(tmp_path, [LIGHT + NOISE[0]], "r")
    write_field(tmp_path, [NOISE[1, :30, :40] + blob((30, 40), 20, 15, 1e5)], ["W1"], scale=2)
    assert "flux_W1" not in assert_all_found(tmp_path).colnames
