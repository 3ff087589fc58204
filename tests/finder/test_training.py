"""Training builds on the shipped model, and never makes things worse."""

from dataclasses import replace

import numpy as np
import pytest
from astropy.table import Table
from sklearn.metrics import roc_auc_score

import lensfind_core as lf
from lensfind_core.finder.fitting import fit_with_point_at_infinity
from lensfind_core.finder.shipped import shipped_path
from lensfind_core.finder.trial import Trial
from lensfind_core.mocks.collection import MockCutouts
from lensfind_core.mocks.survey import survey_named


def stack(count, seed):
    mocks = MockCutouts(replace(survey_named("lsst"), size_pix=56), count, seed, 0.3)
    pixels = np.array([mocks[name].pixels for name in mocks])
    return lf.open_cutouts(pixels, bands="g,r,i", pixel_scale_arcsec=0.2), mocks.truth["kind"]


@pytest.fixture(scope="module")
def known():
    return stack(200, 51)


@pytest.fixture(scope="module")
def others():
    return stack(120, 52)


def labelled(is_lens):
    return Table({"id": np.arange(len(is_lens)).astype(str), "is_lens": np.asarray(is_lens, int)})


def test_labels_that_teach_nothing_keep_the_shipped_ranking(known, others):
    cutouts, kinds = known
    spoilt, heard = (kinds == "lens") ^ (np.arange(len(kinds)) % 10 == 0), []
    finder = lf.train(cutouts, labelled(spoilt), progress=heard.append)
    assert np.array_equal(lf.score(others[0], finder)["score"], lf.score(others[0])["score"])
    assert any("against" in now.note and "shipped ranking is kept" in now.note for now in heard)


def test_labels_unlike_the_shipped_ones_gain_and_survive_saving(known, others, tmp_path):
    finder = lf.train(known[0], labelled(known[1] == "spiral"), out=tmp_path / "m")
    scores = lf.score(others[0], finder)["score"]
    assert roc_auc_score(others[1] == "spiral", scores) > 0.9 and finder.base
    assert np.array_equal(lf.score(others[0], tmp_path / "m")["score"], scores)
    assert lf.score(known[0], finder)["trained_on"].all()


def test_a_finder_that_is_named_is_saved_as_asked_with_both_figures(known):
    finder = lf.train(known[0], labelled(known[1] == "lens"), finder="paper")
    assert finder.features.name == "paper" and "for the shipped model" in str(finder)


def test_the_error_of_a_trial_is_the_bootstraps():
    rng = np.random.default_rng(0)
    is_lens = np.arange(300) < 100
    before = is_lens + rng.normal(size=300)
    after = before + 0.5 * is_lens + rng.normal(0, 0.7, 300)
    trial = Trial.of(before, after, is_lens)
    draws = rng.integers(300, size=(200, 300))
    changes = [Trial.of(before[d], after[d], is_lens[d]) for d in draws]
    assert trial.after == pytest.approx(roc_auc_score(is_lens, after))
    assert trial.error == pytest.approx(np.std([t.after - t.before for t in changes]), rel=0.15)
    assert Trial.of(before[98:], after[98:], is_lens[98:]) is None


def test_a_wary_svm_takes_the_unknown_for_no_lens():
    rng, is_lens = np.random.default_rng(0), np.arange(200) < 100
    rows = (rng.normal(size=(200, 2)) * np.where(is_lens, 3, 0.5)[:, None]).astype(np.float32)
    svm = fit_with_point_at_infinity(rows, is_lens, 1, 1)
    assert roc_auc_score(is_lens, svm.decision(rows)) > 0.9
    assert svm.decision(np.float32([[1e3, 1e3]])) < -0.99


def test_training_objects_are_known_by_position_too(others):
    finder = replace(lf.load_finder(shipped_path("ground")), seen_at_deg=np.array([[150.0, 2.0]]))
    table = Table({"id": ["0", "1", "2"], "ra": [150, 150, 10], "dec": [2.0003, 2.001, 2]})
    pixels = np.array([others[0][name].pixels for name in "0123"])
    cutouts = lf.open_cutouts(pixels, bands="g,r,i", pixel_scale_arcsec=0.2, table=table)
    assert list(lf.score(cutouts, finder)["trained_on"]) == [1, 0, 0, 0]
