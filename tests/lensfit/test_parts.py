import numpy as np
import pytest
from astropy.io import fits
from astropy.wcs import WCS
from hypothesis import given
from hypothesis import strategies as st
from lenstronomy.LensModel.lens_model import LensModel
from scipy.optimize import nnls
from scipy.signal import fftconvolve

import lensfind_core as lf
from lensfind_core.cutouts.psf import moffat
from lensfind_core.lensfit import psf
from lensfind_core.lensfit.clumps import DISC, GAUSSIAN, bent_rays, draw, straight_rays
from lensfind_core.lensfit.fitter import position_angle_deg
from lensfind_core.lensfit.galaxy import BULGE_COUNT, fit_galaxy
from lensfind_core.lensfit.hints import Hints
from lensfind_core.lensfit.lens_model import Companion, companion_deflection, lens_of, rays_of
from lensfind_core.lensfit.observation import observe
from lensfind_core.lensfit.solver import best_fluxes
from lensfind_core.lensfit.stating import Diagnostics, Radius, stated_radius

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
    kernel = fftconvolve(moffat(3), [[0, 0, 0.3], [0, 0.7, 0], [0, 0, 0]], "same")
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


def test_a_rejection_is_stored_with_the_clicks_and_a_new_click_ends_it():
    rejected = Hints(rejected=True)
    assert Hints.from_note(rejected.as_note()) == rejected and len(rejected) == 0
    assert Hints.from_note("[[[3, 4]], []]") == Hints(((3, 4),))
    assert Hints.joined([Hints(((3, 4),)), rejected]).rejected
    assert not rejected.clicked(3, 4, 2, mask=False).rejected


def test_a_companion_bends_rays_as_lenstronomys_sphere():
    centre, parameters = (
        np.array([30.2, 29.7]),
        np.array([12, 0.1, -0.15, 0.04, 0.03, 30.2, 29.7, 3]),
    )
    rays = rays_of(parameters, X, Y, companion_deflection(Companion(50.5, 12.5, 1), centre, X, Y))
    sphere = {"theta_E": 3, "center_x": 50.5, "center_y": 12.5}
    traced = LensModel(["SIE", "SHEAR", "SIS"]).ray_shooting(*np.float64([X, Y]), [*MASSES, sphere])
    origin = centre - LensModel(["SIS"]).alpha(*centre, [sphere])
    assert np.abs(rays[:2] - (traced - origin[:, None])).max() < 0.02


@pytest.mark.parametrize("disc_ratio", [1, 0.25])
def test_a_galaxy_gets_a_disc_only_if_it_has_one(disc_ratio):
    x, y = X - 30, Y - 30
    light = 300 * np.exp(-np.hypot(x, y) / 2) + 80 * np.exp(-np.hypot(x, y / disc_ratio) / 6)
    pixels = fftconvolve(light.reshape(61, 61), moffat(2.5), "same")
    pixels += np.random.default_rng(0).normal(size=pixels.shape)
    cutout = lf.open_cutouts(pixels[None, None], pixel_scale_arcsec=0.1, fwhm_arcsec=0.25)["0"]
    observation = observe(cutout, 0, Hints())
    galaxy = fit_galaxy(observation, observation.light)
    assert (len(galaxy.clumps) > BULGE_COUNT) == (disc_ratio < 1)
    assert np.std(observation.light - galaxy.light) < 1.3


@pytest.mark.parametrize(
    ("changes", "stated"),
    [
        ({}, "fit"),
        ({"fitted": Radius(13, 0.01, "fit")}, "network"),
        ({"fitted": Radius(13, 0.01, "fit"), "confidence": 0.6}, "agree"),
        ({"fitted": Radius(13, 0.01, "clicks"), "evidence": -5}, "clicks"),
        ({"evidence": -0.1}, "too little evidence"),
        ({"evidence": np.nan}, "too little evidence"),
        ({"blank_share": 0.4}, "burnt out"),
    ],
)
def test_whose_radius_is_stated(changes, stated):
    fitted, guessed = Radius(10.2, 0.01, "fit"), Radius(10, 0.05, "network")
    found = stated_radius(Diagnostics(fitted, guessed, 0.9, True, 2, 50, 2, 0)._replace(**changes))
    assert stated in found if isinstance(found, str) else found.origin == stated


@pytest.mark.parametrize("east", [-1, 1])
def test_position_angles_are_astropys(tmp_path, east):
    wcs = WCS(naxis=2)
    wcs.wcs.ctype, wcs.wcs.crval, wcs.wcs.crpix = ["RA---TAN", "DEC--TAN"], [150, 40], [16, 16]
    wcs.wcs.cd = np.array([[0.8 * east, 0.6], [-0.6 * east, 0.8]]) * 0.2 / 3600
    fits.writeto(tmp_path / "a.fits", np.eye(31, dtype="f4"), wcs.to_header())
    start, end = wcs.pixel_to_world([15, 15 + np.cos(0.4)], [15, 15 + np.sin(0.4)])
    found = position_angle_deg(lf.open_cutouts(tmp_path).example(), 0.4)
    assert found == pytest.approx(start.position_angle(end).deg % 180, abs=0.1)


@pytest.mark.parametrize("layout", ["euclid-q1", "des-sidecars"])
def test_surveys_psfs_and_noise_maps_are_used(samples, layout):
    basis = observe(lf.open_cutouts(samples / "layouts" / layout).example(), 0, Hints()).basis
    assert basis.endswith("is from the data, and the noise from the data")
