"""The mocks that only the recipe of the shipped models asks for."""

from dataclasses import replace

import numpy as np
import pytest

from lensfind_core.mocks import galaxies
from lensfind_core.mocks.canvas import Canvas
from lensfind_core.mocks.scene import Scene
from lensfind_core.mocks.survey import survey_named
from lensfind_core.mocks.varied import VariedMocks


def test_red_sources_are_redder():
    colours = []
    for red_share in (0, 1):
        survey = replace(survey_named("lsst"), red_share=red_share)
        fluxes = np.array(
            [Scene(survey, 1, n, 1).render().arcs.sum(axis=(1, 2)) for n in range(12)]
        )
        colours.append(np.median(2.5 * np.log10(fluxes[:, 2] / fluxes[:, 0])))
    assert colours[0] < 0.6 and colours[1] > 1.5  # g - i


def test_the_quasars_outshine_their_lenses():
    mocks, shares = VariedMocks("quasars", 20, 1), []
    mocks.lens_fraction = 1
    for name in mocks:
        scene = mocks.scene(name)
        shares.append(scene.render().arcs[1].sum() / scene.galaxy.flux)
    assert np.median(shares) > 1


def test_an_early_type_is_an_elliptical_but_for_a_few_per_cent():
    departures = []
    for seed in range(15):
        galaxy, lights = galaxies.draw_galaxy(18, 1, np.random.default_rng(seed)), []
        for kind in (galaxies.elliptical, galaxies.early_type):
            canvas = Canvas((60, 60), 0.1, np.array([625.0]))
            kind(canvas, galaxy, np.random.default_rng(seed))
            lights.append(canvas.light)
        departures.append(np.std(lights[1] / lights[0]))
    assert 0.005 < np.median(departures) < 0.08


@pytest.mark.parametrize("family", ["resolved", "red-arcs", "quasars"])
def test_an_observation_is_the_cutout_with_its_arcs(family):
    mocks = VariedMocks(family, 6, 2)
    for name in mocks:
        cutout, rendering = mocks.observe(name)
        np.testing.assert_array_equal(cutout.pixels, mocks[name].pixels)
        assert rendering.arcs.shape == cutout.pixels.shape
        assert rendering.arcs.any() == mocks.scene(name).is_lens
