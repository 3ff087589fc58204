import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from lensfind_core.imaging.sampling import polar_offsets, sample
from lensfind_core.imaging.sky import in_noise_units, sky_and_noise
from lensfind_core.imaging.smoothing import fill_gaps, smooth
from tests.making import galaxy


@given(st.integers(1, 30), st.integers(1, 30), st.floats(0.2, 4))
def test_smoothing_is_scipys(height, width, sigma):
    pixels = np.random.default_rng(0).normal(size=(2, height, width)).astype(np.float32)
    expected = ndimage.gaussian_filter(pixels, (0, sigma, sigma), mode="nearest", truncate=3)
    np.testing.assert_allclose(smooth(pixels, sigma), expected, atol=2e-6)


@pytest.mark.parametrize(("level", "unit"), [(0, 1), (1000, 1), (-30, 1), (0, 1e-12), (1000, 1e9)])
@pytest.mark.parametrize("padding", [None, 0, np.nan])
def test_sky_and_noise_are_found_behind_a_galaxy(level, unit, padding):
    plane = (galaxy(shape=(101, 101), peak=500, sigma=6) + level) * np.float32(unit)
    if padding is not None:
        plane[:, :30] = padding
    found, noise = sky_and_noise(plane)
    assert found / unit == pytest.approx(level, abs=0.15)
    assert noise / unit == pytest.approx(1, abs=0.12)


@pytest.mark.parametrize("value", [0, 7, np.nan])
def test_a_flat_image_has_no_signal(value):
    assert not in_noise_units(np.full((1, 9, 9), value, np.float32)).any()


def test_a_gap_in_the_core_is_neither_hole_nor_spike():
    clean = galaxy(shape=(41, 41), peak=200, sigma=6)[None]
    holed = clean.copy()
    holed[0, 19:22, 19:22] = holed[0, :, :14] = np.nan
    filled = fill_gaps(holed)
    np.testing.assert_allclose(filled[0, 19:22, 19:22], clean[0, 19:22, 19:22], rtol=0.08)
    assert np.abs(filled[0, :, :3]).max() < 0.01


def test_a_ring_is_one_row_of_the_polar_image():
    radius = np.hypot(*(np.indices((61, 61)) - 30))
    ring = np.exp(-((radius - 12) ** 2) / 18).astype(np.float32)[None]
    y, x = polar_offsets(np.arange(30.0), 64)
    expected = np.exp(-((np.arange(30) - 12) ** 2) / 18)[:, None]
    assert np.abs(sample(ring, y + 30, x + 30)[0] - expected).max() < 0.02
