import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lensfind_core
from lensfind_core.errors import LensfindError
from lensfind_core.imaging.sky import sky_and_noise
from lensfind_core.lensing.equation import Lens
from lensfind_core.mocks.arcs import point_images
from lensfind_core.mocks.canvas import Canvas, Ellipse
from lensfind_core.mocks.collection import MockCutouts
from lensfind_core.mocks.scene import Scene
from lensfind_core.mocks.survey import CONTAMINANTS, survey_named
from lensfind_core.runtime.batches import finish
from tests.making import rows_of

KIDS = survey_named("kids")


def canvas():
    return Canvas((101, 101), 0.2, np.array([625.0]))


@pytest.mark.filterwarnings("ignore")
@given(st.floats(0.3, 3), st.floats(0.3, 0.99), st.floats(0, 3.2), st.floats(-0.2, 0.2))
def test_the_lens_is_lenstronomys(radius, q, angle, shear):
    from lenstronomy.LensModel.lens_model import LensModel
    from lenstronomy.Util.param_util import phi_q2_ellipticity

    x, y = np.random.default_rng(0).uniform(-4, 4, (2, 200))
    e1, e2 = phi_q2_ellipticity(angle, q)
    theirs = LensModel(["SIE", "SHEAR"]).ray_shooting(
        x, y, [{"theta_E": radius, "e1": e1, "e2": e2}, {"gamma1": shear, "gamma2": 0.05}]
    )
    lens = Lens(einstein_radius_arcsec=radius, axis_ratio=q, angle_rad=angle, shear=(shear, 0.05))
    np.testing.assert_allclose(lens.source_plane(x, y), theirs, atol=1e-4)


def test_a_round_lens_makes_the_two_analytic_images():
    sky = canvas()
    x, y = Lens(einstein_radius_arcsec=2).source_plane(sky.x, sky.y)
    found = sorted(point_images(sky, x - 0.5, y))
    np.testing.assert_allclose([image[:2] for image in found], [(-1.5, 0), (2.5, 0)], atol=0.01)
    assert [image[2] for image in found] == pytest.approx([3, 5], rel=0.15)  # at the nearest sample


def test_a_galaxy_has_its_flux_and_half_light_radius():
    sky = canvas()
    sky.add_sersic(Ellipse(radius=1.5), 1, np.array([7.0]))
    (image,) = sky.observed(np.ones(1, np.float32))
    radius = 0.2 * np.hypot(*(np.indices(image.shape) - 50))
    assert image.sum() == pytest.approx(7, rel=0.01)
    assert image[radius < 1.5].sum() == pytest.approx(3.5, rel=0.02)


def test_a_star_has_the_seeing():
    sky = canvas()
    sky.add_point(0, 0, np.array([1.0]))
    (image,) = sky.observed(sky.moffat(np.array([0.8]), 2.5))
    assert image[50, 52] / image[50, 50] == pytest.approx(0.5, abs=0.01)


def test_the_noise_gives_the_depth():
    empty = replace(KIDS, neighbours=0, galaxy_mag=(30, 30.1, 30.2))
    _, noise = sky_and_noise(Scene(empty, 0, 0, 0).render().pixels[2])
    assert -2.5 * math.log10(5 * noise * math.sqrt(math.pi) / 0.2) == pytest.approx(25.0, abs=0.08)


@pytest.mark.parametrize("index", range(6))
def test_nothing_but_the_arcs_tells_a_lens_from_an_elliptical(index):
    only = replace(KIDS, contaminants={"elliptical": 1})
    lens, plain = Scene(only, 3, index, 1), Scene(only, 3, index, 0)
    pixels, arcs = lens.render()
    snr = np.sqrt(np.sum((arcs / KIDS.noise[:, None, None]) ** 2))
    assert snr == pytest.approx(lens.arc_snr, rel=1e-3)
    lens.arc_snr = 0
    assert (lens.kind, plain.kind) == ("lens", "elliptical")
    assert np.array_equal(lens.render().pixels, plain.render().pixels)
    assert not np.array_equal(pixels, plain.render().pixels)


def test_an_object_depends_only_on_seed_and_index():
    few, many, other = MockCutouts(KIDS, 5, 1), MockCutouts(KIDS, 500, 1), MockCutouts(KIDS, 5, 2)
    assert few["mock000003"].fingerprint == many["mock000003"].fingerprint
    assert few["mock000003"].fingerprint != other["mock000003"].fingerprint
    assert set(many.truth_table().text("kind")) == {"lens", *CONTAMINANTS}


@pytest.mark.parametrize("name", ["kids", "lsst", "euclid", "euclid-nisp"])
def test_a_written_survey_opens_as_the_same_objects(tmp_path, name):
    mocks = MockCutouts(survey_named(name), 20, 0)
    finish(mocks.write(tmp_path))
    opened = lensfind_core.open_cutouts(tmp_path)
    assert (list(opened.ids), opened.bands) == (mocks.ids, mocks.bands)
    for name in mocks:
        assert np.isfinite(opened[name].pixels).all()
        assert opened[name].fingerprint == mocks[name].fingerprint
        assert opened[name].pixel_scale_arcsec == mocks.survey.pixel_scale_arcsec
    for row in rows_of(tmp_path / "truth.csv"):
        assert (
            (row["kind"] == "lens")
            == (row["is_lens"] == "1")
            == bool(row["einstein_radius_arcsec"])
        )
    with pytest.raises(LensfindError, match="has files in it"):
        finish(mocks.write(tmp_path))
