from dataclasses import replace

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from lensfind_core.finder.paper import PaperFeatures
from lensfind_core.imaging.sky import in_noise_units
from lensfind_core.mocks.collection import MockCutouts
from lensfind_core.mocks.survey import survey_named
from tests.finder.reference import reference_features


@pytest.mark.parametrize(("survey", "angles", "count"), [("kids", 8, 1600), ("euclid", 16, 800)])
def test_features_agree_with_the_plain_reference(survey, angles, count):
    mocks = MockCutouts(survey_named(survey), 30, 5)
    cutouts = [mocks[name] for name in mocks]
    ours = PaperFeatures.for_data(cutouts[0]).transform(cutouts)
    assert ours.shape == (30, count)
    for row, cutout in zip(ours, cutouts[:2], strict=False):
        error = np.abs(row - reference_features(in_noise_units(cutout.pixels), angles))
        assert (error < 1e-3 * ours.std(axis=0)).all()


def test_features_do_not_depend_on_flux_unit_or_sky():
    cutout = MockCutouts(survey_named("kids"), 1, 0)["mock000000"]
    moved = replace(cutout, pixels=cutout.pixels * np.float32(2**42) + 16)
    usual, other = PaperFeatures.for_data(cutout).transform([cutout, moved])
    np.testing.assert_allclose(other, usual, rtol=1e-2, atol=1e-3)


def test_features_are_a_scikit_learn_transformer():
    mocks = MockCutouts(survey_named("euclid"), 4, 0)
    cutouts = [mocks[name] for name in mocks]
    pipeline = clone(make_pipeline(PaperFeatures.for_data(cutouts[0]), StandardScaler()))
    np.testing.assert_allclose(pipeline.fit(cutouts).transform(cutouts).mean(axis=0), 0, atol=1e-3)
