import numpy as np
import pytest
from scipy import ndimage
from skimage.registration import phase_cross_correlation

import lensfind_core as lf
from lensfind_core.display.look import Look
from lensfind_core.display.picture import Stretch
from lensfind_core.display.residuals import HATCH_LEVELS
from lensfind_core.imaging.registration import matched, registered
from lensfind_core.imaging.smoothing import smooth
from lensfind_core.imaging.stretches import light_of, stretch_strength
from lensfind_core.mocks.rendering import viewer_picture
from tests.benchmarks import pictures as legacy

Y, X = np.indices((101, 101)) - 50.0
R = np.hypot(X, Y)
ARC = np.exp(-((R - 24) ** 2) / 8) * (np.abs(np.arctan2(Y, X)) < 0.8)
ELLIPTICAL = np.array([0.3, 1, 1.5])[:, None, None]


def seen(peak=60, shifts=((0, 0),) * 3, seeing=(1.5,) * 3, colour=ELLIPTICAL, seed=0):
    """Return an elliptical in three bands, with a noise of 1."""
    planes = [
        ndimage.gaussian_filter((1 + ((X - x) ** 2 + (Y - y) ** 2 / 0.7) / 5) ** -1.5, sigma)
        for (y, x), sigma in zip(shifts, seeing, strict=True)
    ]
    light = 2 * peak * colour * planes
    return (light + np.random.default_rng(seed).normal(size=light.shape)).astype(np.float32)


def opened(*objects, bands="gri"):
    return lf.open_cutouts(np.array(objects, np.float32), bands=list(bands))


@pytest.mark.parametrize("view", [None, "asinh", "luminance", "subtracted"])
def test_the_sky_is_grey_a_faint_arc_is_blue_and_brightness_stays(view):
    cutout = opened(seen(20) + np.array([3, 2, 1])[:, None, None] * ARC)["0"]
    picture = lf.render(cutout, view)[::-1].astype(float)
    blueness = picture[..., 2] - picture[..., 0]
    assert blueness[R > 34].std() < 8 and blueness[ARC > 0.8].mean() > 30
    unfaded = Look(view=view, stretch=Stretch(grey_sky=False)).render(cutout)[::-1].astype(float)
    assert (unfaded[..., 2] - unfaded[..., 0])[R > 34].std() > 2 * blueness[R > 34].std()
    assert np.abs(unfaded.mean(axis=2) - picture.mean(axis=2)).max() <= 1


def test_asinh_has_one_stretch_and_one_orange_for_the_collection():
    cutouts = opened(*(seen(peak, seed=peak) for peak in (15, 40, 100, 250)))
    pictures = np.array([lf.render(cutouts[name], "asinh") for name in cutouts], float)
    assert (np.diff(pictures[:, R < 3].mean(axis=(1, 2))) > 20).all()
    red, green, blue = pictures[:, (R > 2) & (R < 5)].mean(axis=1).T
    assert (red > green).all() and (green > blue).all() and np.ptp(green / red) < 0.08
    assert (lf.render(cutouts[:1]["0"], "asinh") == pictures[0]).all()


def test_a_much_sharper_band_opens_as_luminance_but_never_among_gri():
    pixels = seen(300, seeing=(0.5, 3, 3))
    for bands, view in ((["F814W", "J", "H"], "luminance"), ("gri", "bigeye")):
        cutout = opened(pixels, bands=bands)["0"]
        assert (lf.render(cutout) == lf.render(cutout, view)).all()
    cutout = opened(seen(300), bands="YJH")["0"]
    assert (lf.render(cutout) == lf.render(cutout, "bigeye")).all()


@pytest.mark.parametrize("shift", [(0.3, -0.2), (-1.4, 0.9), (0, 2.2)])
def test_bands_are_registered_to_a_tenth_of_a_pixel(shift):
    signal = smooth(seen(200, (shift, (0, 0), (0, 0)), (2, 1.5, 1.2)), 1)
    blue, _, red = registered(signal, np.ones(3, np.float32))
    left, *_ = phase_cross_correlation(red, blue, upsample_factor=100, normalization=None)
    assert np.hypot(*left) < 0.1


def test_seeing_is_matched():
    signal = smooth(seen(500, seeing=(2.4, 1.5, 1.1)), 1)
    peaks = (matched(signal, np.ones(3, np.float32)) / ELLIPTICAL)[:, 50, 50]
    assert peaks == pytest.approx(signal[0, 50, 50] / 0.3, rel=0.03)


@pytest.mark.parametrize("view", ["difference", "subtracted"])
def test_a_core_leaves_no_dipole_or_ring_and_the_pixels_stay(view):
    pixels = seen(300, ((0.8, -0.6), (0, 0), (-0.3, 0)), (2.2, 1.6, 1.2))
    cutout = opened(pixels)["0"]
    picture = Look(view=view, stretch=Stretch(inverted=False)).render(cutout).astype(float)
    assert picture[R < 10].max() <= picture[R > 30].max()
    assert (cutout.pixels == pixels).all()


@pytest.mark.parametrize("strength", [2.5, 4.47, 6])
def test_the_stretch_of_pictures_is_found_from_their_noise(strength):
    lights = [0.05 * seen(200, seed=seed) + 0.5 for seed in range(20)]
    means = [np.maximum(light.mean(axis=0), 1e-6) for light in lights]
    pictures = [x * np.arcsinh(m) / (strength * m) for x, m in zip(lights, means, strict=True)]
    assert stretch_strength(pictures) == pytest.approx(strength, rel=0.1)
    faint = pictures[0].max(axis=0) < 0.9
    assert (strength * light_of(pictures[0], strength))[:, faint] == pytest.approx(
        lights[0][:, faint], rel=1e-3
    )


def test_a_burnt_core_leaves_no_ring_and_a_true_ring_stays():
    galaxies = [0.003 * seen(peak, seed=peak) for peak in (100, 300, 900, 1500)]
    ring = np.exp(-((R - 14) ** 2) / 6) * np.array([0.02, 0.015, 0.01])[:, None, None]
    pictures = [viewer_picture(light)[::-1] for light in (*galaxies, galaxies[1] + ring)]
    cutouts = lf.open_cutouts(np.array(pictures, np.uint8))
    *plain, lens = (lf.render(cutouts[name], "subtracted").astype(float) for name in cutouts)
    for picture in plain:
        rings = [picture[R.astype(int) == radius].mean() for radius in range(1, 20)]
        assert np.abs(rings - picture[R > 35].mean()).max() < 15
    assert lens[np.abs(R - 14) < 1, 2].mean() > 200
    assert set(np.unique(plain[-1][R < 3])) == set(HATCH_LEVELS)


@pytest.mark.parametrize("scale_pix", [2.5, 4])
def test_a_disc_that_is_bluer_outside_shows_no_ring(scale_pix):
    scales = scale_pix * np.array([1.15, 1.05, 1])[:, None, None]
    disc = np.array([0.3, 0.6, 0.9])[:, None, None] * np.exp(-np.hypot(legacy.R, 3) / scales)
    noise = np.random.default_rng(0).normal(0, 0.002, disc.shape)
    shown = viewer_picture((disc + noise).astype(np.float32))[::-1]
    assert not legacy.shows_a_ring(lf.open_cutouts(np.array([shown], np.uint8))["0"])


@pytest.mark.parametrize(("complete", "least"), [(False, 0.75), (True, 0.3)])
@pytest.mark.parametrize("radius_pix", [9, 14])
def test_blue_light_on_a_bright_galaxy_stays_in_its_picture(radius_pix, complete, least):
    galaxy = np.array([0.45, 1, 1.6])[:, None, None] * (1 + legacy.R**2 / 30) ** -1.3
    noise = np.random.default_rng(0).normal(0, 0.002, (4, 3, 128, 128))
    shown = [viewer_picture((0.9 * galaxy + one).astype(np.float32))[::-1] for one in noise]
    cutouts = lf.open_cutouts(np.array(shown, np.uint8))
    left = legacy.residual(cutouts["0"])
    assert np.abs([left[:, ring].mean(axis=1) for ring in legacy.RINGS]).max() < 1
    assert legacy.kept(cutouts["0"], radius_pix, complete) > least
