"""The radius network: its accuracy, its symmetries, and its file."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from lensfind_core.cutouts.collection import Cutout
from lensfind_core.errors import LensfindError
from lensfind_core.imaging.polar_layers import unpack
from lensfind_core.mocks.collection import MockCutouts
from lensfind_core.mocks.survey import survey_named
from lensfind_core.mocks.varied import VariedMocks
from lensfind_core.radius.estimates import TARGET_WIDTH, arc_map, estimate_radii, summarise
from lensfind_core.radius.inputs import RADII, VERSION, PolarImage
from lensfind_core.radius.network import RadiusNetwork, shapes, shipped_network
from lensfind_core.runtime.modelfile import write_model
from tests.benchmarks.models import recipe_module
from tests.benchmarks.radii import hubble_lenses, mock_lenses


@pytest.fixture(scope="module")
def lenses():
    return mock_lenses(MockCutouts(survey_named("kids"), 6, 3))[0]


def einstein_ring(radius_arcsec, scale_arcsec, side, centre_arcsec=(0, 0)):
    """A source right behind a round lens, made without lensfind's simulator."""
    y, x = (np.indices((side, side)) - (side - 1) / 2) * scale_arcsec
    r = np.hypot(y - centre_arcsec[0], x - centre_arcsec[1])
    ring = np.exp(-0.5 * ((r - radius_arcsec) / 0.11) ** 2)
    light = 3e4 * np.exp(-7.67 * (np.hypot(r, 0.07) / 0.8) ** 0.25) + 12 * ring
    pixels = light * scale_arcsec / 0.1 + np.random.default_rng(0).normal(size=r.shape)
    cutout = Cutout(
        id="", pixels=np.float32(pixels[None]), bands=("VIS",), pixel_scale_arcsec=scale_arcsec
    )
    return cutout, ring


@pytest.mark.parametrize(
    ("radius", "scale", "side"), [(0.7, 0.03, 200), (1.0, 0.05, 121), (1.8, 0.1, 400)]
)
def test_an_einstein_ring_gives_its_radius_and_its_place(radius, scale, side):
    cutout, ring = einstein_ring(radius, scale, side, (0.4, -0.2))
    assert estimate_radii([cutout]).radius_arcsec == pytest.approx([radius], rel=0.05)
    arcs = arc_map(cutout)
    assert arcs.shape == ring.shape and 0 <= arcs.min() <= arcs.max() <= 1
    assert arcs[ring > 0.8].mean() > 0.5 and arcs[ring < 1e-4].mean() < 0.03


@pytest.mark.parametrize(
    ("mocks", "least"),
    [
        (MockCutouts(survey_named("euclid"), 60, 7), 0.7),
        (MockCutouts(survey_named("kids"), 60, 7), 0.65),
        (VariedMocks("pictures", 60, 7), 0.45),
    ],
    ids=["space", "ground", "pictures"],
)
def test_mock_radii_are_right_and_their_errors_hold(mocks, least):
    cutouts, truth = mock_lenses(mocks)
    radii, errors, _ = estimate_radii(cutouts)
    assert np.mean(abs(radii / truth - 1) < 0.1) > least
    assert np.mean(abs(radii - truth) < 2 * errors) > 0.8 > np.mean(abs(radii - truth) < errors / 2)


def test_hubble_lenses_get_their_published_radii(samples):
    cutouts, published = hubble_lenses(samples)
    assert np.mean(abs(estimate_radii(cutouts).radius_arcsec / published - 1) < 0.1) > 0.75


def test_the_map_follows_the_arcs_and_the_peak_is_lower_without_them():
    mocks = MockCutouts(survey_named("euclid"), 60, 8)
    is_lens, inside = mocks.truth_table().numbers("is_lens") == 1, []
    assert roc_auc_score(is_lens, estimate_radii(mocks[n] for n in mocks).peak_share) > 0.8
    for name in np.array(mocks.ids)[is_lens]:
        light, arcs = mocks.scene(name).render().arcs[0], arc_map(mocks[str(name)])
        inside.append(light.ravel()[arcs.argmax()] > 0.1 * light.max())
    assert np.mean(inside) > 0.8


@pytest.mark.parametrize(
    "change",
    [np.flip, np.transpose, np.fliplr, np.rot90, lambda plane: 1e12 * plane + 5],
    ids=["turned", "transposed", "mirrored", "quarter turn", "other units"],
)
def test_orientation_and_units_change_nothing(lenses, change):
    changed = [replace(c, pixels=np.array([*map(change, c.pixels)])) for c in lenses]
    np.testing.assert_allclose(estimate_radii(changed), estimate_radii(lenses), rtol=5e-3)


def test_a_result_depends_only_on_the_objects_own_pixels(lenses):
    before = lenses[2].pixels.copy()
    assert np.array_equal(np.array(estimate_radii(lenses))[:, 2:3], estimate_radii(lenses[2:3]))
    assert np.array_equal(before, lenses[2].pixels)


def test_no_pixel_scale_is_assumed_unasked(lenses):
    unstated = [replace(lenses[0], pixel_scale_arcsec=None)]
    radius, error, share = estimate_radii(unstated)
    assert np.isnan([radius, error]).all() and share > 0
    assumed = estimate_radii(unstated + lenses[:1], assumed_scale_arcsec=0.4).radius_arcsec
    assert assumed[0] == pytest.approx(2 * assumed[1])


def test_blank_tiny_and_masked_cutouts(lenses):
    lens, masked = lenses[0], lenses[0].pixels.copy()
    masked[0] = masked[:, :20] = np.nan
    spoilt = [np.nan * masked, 0 * lens.pixels, lens.pixels[:, :8, :8], masked]
    cutouts = [replace(lens, pixels=pixels) for pixels in spoilt]
    estimates = np.array(estimate_radii(cutouts))
    assert np.isnan(estimates[:, :3]).all() and np.isfinite(estimates[:, 3]).all()
    assert not arc_map(cutouts[0]).any() and not arc_map(cutouts[3])[:20].any()
    assert estimate_radii([]).radius_arcsec.shape == (0,)


@given(st.floats(4, 25), st.sampled_from([0, 0.05, 0.1]))
def test_a_gaussian_gives_its_centre_and_its_extra_width(radius, extra):
    logits = -0.5 * (np.log(RADII / radius) / np.hypot(TARGET_WIDTH, extra)) ** 2
    found, spread, share = summarise(logits)
    assert found == pytest.approx(radius, rel=0.005 + 0.15 * extra) and share > 0.85
    assert spread == pytest.approx(extra, abs=0.015)


def test_onnx_runtime_and_pytorch_agree(lenses):
    import torch

    network, channels = shipped_network(), PolarImage.of(lenses[0]).channels
    parameters = [torch.tensor(part) for part in unpack(network.weights, shapes())]
    expected = recipe_module("radius").forward(parameters, torch.from_numpy(channels[None]))
    for ours, theirs in zip(network.run(channels), expected, strict=True):
        np.testing.assert_allclose(ours, theirs[0], atol=1e-3)


@pytest.mark.parametrize(
    ("version", "message"), [(VERSION, "is damaged"), (VERSION + 1, "another version")]
)
def test_a_file_that_does_not_fit_is_refused(tmp_path, version, message):
    record = {"version": version, "error_floor": 0}
    write_model(tmp_path / "model", "radius", record, {"weights": np.zeros(3)})
    with pytest.raises(LensfindError, match=message):
        RadiusNetwork.load(tmp_path / "model")
