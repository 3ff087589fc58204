import numpy as np
import pytest

from lensfind_core.cutouts.collection import Cutout
from lensfind_core.display.bigeye import bigeye, burnout_levels
from lensfind_core.display.picture import Stretch
from lensfind_core.display.planes import display_bands
from tests.making import galaxy


def shown(pixels, bands="gri", burnout=1.0, **stretch):
    cutout = Cutout(id="a", pixels=np.array(pixels, np.float32), bands=tuple(bands))
    return bigeye(cutout, Stretch(**stretch)).render(burnout).astype(int)


def three(**options):
    return np.array([galaxy(seed, (61, 61), **options) for seed in range(3)])


def test_the_burnout_is_a_percentile_of_the_inner_ninth_above_a_floor():
    signal = np.full((2, 30, 30), 1e6, np.float32)
    signal[:, 10:20, 10:20] = np.arange(100).reshape(10, 10)
    noise = np.array([1, 20], np.float32)
    assert burnout_levels(signal, noise, Stretch()).tolist() == [96, 200]
    assert burnout_levels(signal, noise, Stretch(percentile=50, floor_sigma=3)).tolist() == [50, 60]
    assert burnout_levels(signal, noise, Stretch(true_colours=True)).tolist() == [200, 200]


def test_brightness_is_the_square_root_of_the_share_of_the_burnout():
    plane = np.random.default_rng(0).normal(0, 1e-3, (60, 60))
    plane[20:40, 20:40], plane[0, 0] = 100, 25
    options = {"bands": "r", "smoothing_pix": 0, "inverted": False}
    assert shown([plane], **options)[-1, 0, 0] == 127  # and row 0 is at the bottom, as in DS9
    assert shown([plane], burnout=4, **options)[30, 30, 0] == 127
    assert shown([plane], "r", smoothing_pix=0)[30, 30, 0] <= 1


def test_i_is_red_and_g_is_blue():
    pixels = three(peak=0)
    pixels[0, :9, :9] += 100
    pixels[2, :9, -9:] += 100
    picture = shown(pixels)
    assert picture[-3, 3].argmax() == 2
    assert picture[-3, -3].argmax() == 0


@pytest.mark.parametrize(
    ("bands", "expected"),
    [
        ("u g r i", "g r i"),
        ("g r z", "g r z"),
        ("VIS Y J H", "VIS Y H"),
        ("g r VIS i z Y J H", "VIS Y H"),
        ("u g z", "g g z"),
        ("r", "r"),
    ],
)
def test_the_choice_of_bands(bands, expected):
    assert display_bands(tuple(bands.split())) == tuple(expected.split())


@pytest.mark.parametrize(("level", "unit"), [(1000, 1), (-50, 1), (0, 1e-12)])
def test_sky_and_unit_change_nothing(level, unit):
    assert np.abs(shown((three() + level) * unit) - shown(three())).max() <= 2


def test_nans_in_the_core_change_little():
    holed = three(sigma=6)
    holed[:, 29:32, 29:32] = np.nan
    assert np.abs(shown(holed) - shown(three(sigma=6))).max() <= 8


@pytest.mark.parametrize("true_colours", [False, True])
def test_a_missing_band_is_dark_and_dims_no_other(true_colours):
    pixels = three() * 1e-12
    pixels[1] = np.nan
    picture = shown(pixels, true_colours=true_colours)
    assert picture[30, 30].tolist() == [255, 0, 255]


def test_pictures_are_shown_as_they_are():
    values = np.arange(256, dtype=np.float32).reshape(1, 16, 16)
    picture = bigeye(Cutout(id="a", pixels=values, bands=("1",), full_scale=255), Stretch())
    assert (picture.render()[::-1, :, 0] == values[0]).all()
