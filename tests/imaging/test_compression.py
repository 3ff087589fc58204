import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from lensfind_core.imaging.compression import compress_image, decompress
from lensfind_core.imaging.sky import sky_and_noise
from tests.making import galaxy


@pytest.mark.parametrize(("unit", "sky"), [(1, 0), (1e-12, 0), (40, 3e4)])
def test_the_error_is_uniform_and_far_below_the_noise(unit, sky):
    plane = galaxy(shape=(101, 101), peak=1e4) * np.float32(unit) + np.float32(sky)
    packed = compress_image(plane)
    error = (decompress(packed) - plane) / unit
    assert error.std() == pytest.approx(1 / (8 * 12**0.5), rel=0.1)
    assert abs(error).max() < 0.07 and abs(error.mean()) < 0.002
    assert len(packed) < plane.size
    before, after = sky_and_noise(plane), sky_and_noise(decompress(packed))
    assert after == pytest.approx(before, abs=0.03 * unit)


def test_a_noisy_half_costs_the_quiet_half_little():
    plane = galaxy(shape=(100, 100), peak=0)
    plane[50:] *= 30
    assert (decompress(compress_image(plane)) - plane)[:50].std() < 0.08


def test_bad_pixels_padding_and_counts_stay_as_they_are():
    plane = galaxy(shape=(60, 60))
    plane[:40], plane[50, 3:9] = 0, np.nan
    back = decompress(compress_image(plane))
    assert ((back == 0) == (plane == 0)).all() and (np.isnan(back) == np.isnan(plane)).all()
    assert np.nanmax(abs(back - plane)) < 0.08
    counts = np.rint(3 * plane)
    np.testing.assert_array_equal(decompress(compress_image(counts)), counts)


@given(arrays(np.float32, array_shapes(min_dims=2, max_dims=2), elements=st.floats(width=32)))
def test_exact_is_exact(plane):
    np.testing.assert_array_equal(decompress(compress_image(plane, exact=True)), plane)


def test_a_wild_pixel_or_damage_gives_no_wrong_image():
    plane = galaxy()
    packed = compress_image(plane)
    plane[3, 3] = 1e30
    np.testing.assert_array_equal(decompress(compress_image(plane)), plane)
    for damaged in (packed[:5], packed[:-3], packed[:99] + b"abc" + packed[102:]):
        with pytest.raises(ValueError):
            decompress(damaged)


def test_what_a_share_has_stored_is_read_the_same_for_ever():
    packed = bytes.fromhex(
        "0200000003000000000000000000e03f0100000078016260606462600088859b8361c36480188080"
        "85052006300008020003001b920166"
    )
    expected = [[1.0415, -2.1102, np.nan], [0.0, 300.1766, 7.2038]]
    np.testing.assert_allclose(decompress(packed), expected, atol=1e-4)
