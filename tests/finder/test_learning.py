import re
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from lensfind_core.analysis.store import ResultFile
from lensfind_core.errors import LensfindError
from lensfind_core.evaluation.calibration import at_base_rate
from lensfind_core.finder.learning import learn
from lensfind_core.finder.likeness import likeness
from lensfind_core.finder.options import TrainingOptions
from lensfind_core.finder.ranking import SCORING, score_with
from lensfind_core.finder.shipped import shipped_for
from lensfind_core.finder.training import train
from lensfind_core.finder.training_sets import TrainingSet, painted_on
from lensfind_core.mocks.collection import MockCutouts
from lensfind_core.mocks.painting import ArcPainter
from lensfind_core.mocks.survey import survey_named
from lensfind_core.mocks.varied import VariedMocks
from lensfind_core.runtime.batches import finish

KIDS = replace(survey_named("kids"), size_pix=64)


def values(scored):
    return scored["score"]


@pytest.fixture(scope="module")
def scored(tmp_path_factory):
    mocks, path = MockCutouts(KIDS, 400, 41, 0.2), tmp_path_factory.mktemp("scores") / "s"
    finder = shipped_for(mocks.example())
    before = values(finish(score_with(finder, mocks, keep_in=path, keep_features=True)))
    return mocks, finder, path, before, np.array(mocks.truth_table().text("kind"))


def test_grades_teach_it_what_the_grader_wants(scored):
    mocks, finder, path, before, kinds = scored
    wanted = kinds == "spiral"  # which the model ranks low
    labels = {at: (wanted[at], mocks[mocks.ids[at]].fingerprint) for at in range(150)}
    learnt = finish(learn(finder, path, finder.id, mocks.ids, labels, "new"))
    with ResultFile(path, mocks.ids) as file:
        kept = file.read("new", SCORING.row_type)
    assert (
        roc_auc_score(wanted[150:], values(kept)[150:])
        > roc_auc_score(wanted[150:], before[150:]) + 0.2
    )
    again = finish(score_with(learnt, mocks))
    np.testing.assert_allclose(values(again), values(kept), atol=2e-3)
    assert (
        again["trained_on"].tolist() == kept["trained_on"].tolist() == [True] * 150 + [False] * 250
    )


def test_a_few_grades_do_no_harm(scored):
    mocks, finder, path, before, kinds = scored
    top, *_, rest = np.split(np.argsort(-before), [32])
    learnt = finish(
        learn(
            finder,
            path,
            finder.id,
            mocks.ids,
            {at: (kinds[at] == "lens", b"") for at in top},
            "new",
        )
    )
    after = values(finish(score_with(learnt or finder, mocks)))
    truth = kinds[rest] == "lens"
    assert roc_auc_score(truth, after[rest]) > roc_auc_score(truth, before[rest]) - 0.005


def test_grades_that_gain_nothing_leave_the_ranking(scored):
    mocks, finder, path, before, _ = scored
    agreeing, heard = {at: (before[at] > 0.5, b"") for at in range(64)}, []
    assert finish(learn(finder, path, finder.id, mocks.ids, agreeing, "new"), heard.append) is None
    assert "against 1.000 for the model" in heard[-1].note


def test_more_like_this(scored):
    mocks, finder, path, _, kinds = scored
    star = int(np.argmax(kinds == "star"))
    nearest = np.argsort(-likeness(path, finder.id, star, mocks.ids))[:8]
    assert (nearest[0], (kinds[nearest] == "star").sum() >= 5) == (star, True)


def test_probabilities_at_a_base_rate_are_the_analytic_ones():
    rng = np.random.default_rng(0)
    x = rng.normal(size=200_000) + 3 * (np.arange(200_000) < 200)
    ratio = np.exp(3 * x - 4.5)
    found = at_base_rate(np.append(ratio / (1 + ratio), np.nan), 0.001)
    np.testing.assert_allclose(found[:-1], ratio / (ratio + 999), rtol=0.1)
    assert (np.nansum(found), np.isnan(found[-1])) == (pytest.approx(200), True)


@pytest.fixture(scope="module")
def galaxies():
    mocks = MockCutouts(survey_named("kids"), 200, 42, 0)
    return [mocks[name] for name in mocks]


def test_the_painter_matches_the_psf_and_the_units(galaxies):
    units = np.array([1, 1e3, 1e6, 1e9], np.float32)
    painter = ArcPainter.matching(
        [replace(c, pixels=c.pixels * units[:, None, None]) for c in galaxies], space=False
    )
    assert 0.2 * painter.fwhms_pix[1:] == pytest.approx([0.89, 0.68, 0.84], rel=0.25)
    assert np.abs(np.log10(painter.units / painter.units[2] / (units / 1e6))).max() < 0.45


@pytest.mark.parametrize("family", ["ground", "pictures"])
def test_arcs_of_no_flux_change_no_pixel(family):
    varied, rng = VariedMocks(family, 25, 0), np.random.default_rng(0)
    for cutout in map(varied.__getitem__, varied):
        painter = ArcPainter.matching([cutout], space=False)
        np.testing.assert_equal(painter.paint(cutout, rng, flux=0)[0].pixels, cutout.pixels)
        assert not np.array_equal(
            painter.paint(cutout, rng)[0].pixels, cutout.pixels, equal_nan=True
        )


def test_arcs_of_no_flux_teach_nothing(monkeypatch):
    paint = ArcPainter.paint
    monkeypatch.setattr(
        ArcPainter, "paint", lambda self, cutout, rng, lensed: paint(self, cutout, rng, flux=0)
    )
    monkeypatch.setattr("lensfind_core.finder.training_sets.FEWEST_PAINTED", 100)
    training_set = finish(painted_on(MockCutouts(KIDS, 100, 43, 0)))
    finder = finish(train(training_set, TrainingOptions()))
    assert finder.id == shipped_for(training_set.cutouts.example()).id
    aucs = [float(auc) for auc in re.findall(r"0\.\d{3}", finder.training.trial)]
    assert aucs == pytest.approx([0.5, 0.5], abs=0.01)


def test_painted_arcs_do_no_harm(scored, monkeypatch):
    monkeypatch.setattr("lensfind_core.finder.training_sets.FEWEST_PAINTED", 400)
    painted = finish(
        painted_on(MockCutouts(KIDS, 300, 44, 0.2))
    )  # with lenses that nobody knows of
    finder = finish(train(painted, TrainingOptions(by_name=True)))
    mocks, _, _, before, kinds = scored
    after = values(finish(score_with(finder, mocks)))
    assert roc_auc_score(kinds == "lens", after) > roc_auc_score(kinds == "lens", before) - 0.005


def test_too_few_labels_are_refused():
    with pytest.raises(LensfindError, match="1 lenses and 2 non-lenses in x; label at least 3"):
        finish(
            train(
                TrainingSet(MockCutouts(KIDS, 4, 0), np.array([1, 0, 0, np.nan]), "x"),
                TrainingOptions(),
            )
        )
