import numpy as np
import pytest
from astropy.io import fits
from hypothesis import given
from hypothesis import strategies as st
from lenstronomy.LensModel.lens_model import LensModel
from scipy.optimize import nnls
from scipy.signal import fftconvolve

import lensfind_core as lf
from lensfind_core.cutouts.calibration import calibration_of
from lensfind_core.lensfit import psf
from lensfind_core.lensfit.arcs import lens_of
from lensfind_core.lensfit.clumps import DISC, GAUSSIAN, bent_rays, draw, straight_rays
from lensfind_core.lensfit.hints import Hints
from lensfind_core.lensfit.seeing import Seeing
from lensfind_core.lensfit.solver import best_fluxes

Y, X = np.indices((61, 61)).reshape(2, -1).astype(np.float32)
LENS = lens_of(np.array([12, 0.1, -0.15, 0.04, 0.03, 30.2, 29.7]))
MODEL = LensModel(["SIE", "SHEAR"])
MASSES = [
    {"theta_E": 12, "e1": 0.1, "e2": -0.15, "center_x": 30.2, "center_y": 29.7},
    {"gamma1": 0.04, "gamma2": 0.03, "ra_0": 30.2, "dec_0": 29.7},
]


def test_the_critical_curve_and_the_images_are_lenstronomys():
    assert np.abs(1 / MODEL.magnification(*np.float64(LENS.critical_curve()), MASSES)).max() < 1e-3
    for source, count in (((0.5, 0.3), 4), ((5, -2), 2), ((20, 0), 1)):
        back = np.array(MODEL.ray_shooting(*np.float64(LENS.images_of(*source)), MASSES)).T
        assert back - (30.2, 29.7) == pytest.approx(np.tile(source, (count, 1)), abs=0.1)


def test_a_lensed_point_has_the_flux_of_its_magnification():
    expected = np.abs(MODEL.magnification(*np.float64(LENS.images_of(5, -2)), MASSES)).sum()
    drawn = draw(bent_rays(LENS, X, Y), np.array([[5, -2, -6.0, 0, 0]]), DISC)
    assert drawn[0, 0].sum() == pytest.approx(expected, rel=0.03)


def test_a_clumps_derivatives_are_its_differences():
    clump, rays = np.array([30.3, 29.1, 0.9, 0.4, -0.7]), straight_rays(X, Y)
    drawn, steps = draw(rays, clump[None], DISC)[0], 0.01 * np.eye(5)
    differences = (draw(rays, clump + steps, DISC) - draw(rays, clump - steps, DISC))[:, 0] / 0.02
    assert np.abs(differences - drawn[1:6]).max() < 0.005 * drawn[0].max()


def test_a_point_is_drawn_as_the_psf_even_a_lopsided_one():
    kernel = fftconvolve(psf.moffat(3), [[0, 0, 0.3], [0, 0.7, 0], [0, 0, 0]], "same")
    point = draw(straight_rays(X, Y), np.array([[30, 30, -9.0, 0, 0]]), GAUSSIAN)[:, 0]
    seen = psf.Blur([kernel])(point.reshape(1, 1, 61, 61))[0, 0]
    assert np.abs(seen[18:43, 18:43] - kernel).max() < 0.02 * kernel.max()


@given(st.integers(0, 10**6))
def test_fluxes_are_scipys_non_negative_least_squares(seed):
    rng = np.random.default_rng(seed)
    images, data = rng.normal(size=(40, 5)), 30 * rng.normal(size=40)
    fluxes, _ = best_fluxes(images.T @ images, images.T @ data)
    assert fluxes == pytest.approx(nnls(images, data)[0], abs=0.02)


def test_a_second_click_takes_a_hint_back():
    hints = Hints().clicked(3, 4, 2, mask=False).clicked(9, 9, 2, mask=True)
    assert Hints.from_note(hints.as_note()) == Hints(((3, 4),), ((9, 9),))
    assert hints.clicked(9.5, 9, 2, mask=False).clicked(3, 4, 2, mask=False).as_note() is None


def test_the_psf_is_the_datas_or_the_users_or_the_headers(tmp_path):
    pixels = np.random.default_rng(0).normal(size=(30, 30)).astype("f4")
    for name, comment in (("a1", "[arcsec]"), ("b1", "[arcsec]"), ("c1", "")):
        header = fits.Header([("PIXSCALE", 0.2), ("FWHM", 1.2, comment)])
        fits.writeto(tmp_path / f"{name}_r_sci.fits", pixels, header)
    fits.writeto(tmp_path / "a1_r_PSF.fits", psf.moffat(3))
    fits.writeto(tmp_path / "a1_r_wht.fits", np.full((30, 30), 0.25))
    cutouts = lf.open_cutouts(tmp_path)

    def used(name, **told):
        kernel, origin = Seeing(**told).kernel(cutouts[name], calibration_of(cutouts[name]), 0)
        return round(psf.width_of(kernel)), origin

    assert used("a1", fwhm_arcsec=1) == (3, "the data")
    assert used("b1", fwhm_arcsec=1) == (5, "the given width")
    assert used("b1") == (6, "the header's width")
    assert used("c1") == (4, "an estimate")
    assert (calibration_of(cutouts["a1"]).noise["r"] == 2).all()
    assert not calibration_of(cutouts["b1"]).noise


@pytest.mark.parametrize("layout", ["euclid-q1", "des-sidecars"])
def test_surveys_psfs_and_noise_maps_are_found(samples, layout):
    cutout = lf.open_cutouts(samples / "layouts" / layout).example()
    found = calibration_of(cutout)
    assert found.psf.keys() == found.noise.keys() == set(cutout.bands)
