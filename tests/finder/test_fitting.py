import numpy as np
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from lensfind_core.finder import fitting
from lensfind_core.runtime.batches import finish


def blobs(count, seed, shift=2.0):
    rng = np.random.default_rng(seed)
    labels = rng.random(count) < 0.3
    features = rng.normal(size=(count, 6))
    features[:, 0] += shift * (labels - 0.5)
    return (features * [1, 10, 100, 1e-3, 1, 1]).astype(np.float32), labels


def test_the_svm_is_scikit_learns():
    features, labels = blobs(200, 0)
    theirs = make_pipeline(StandardScaler(), SVC(C=3, gamma=0.1, class_weight="balanced"))
    others, _ = blobs(50, 1)
    expected = theirs.fit(features, labels).decision_function(others)
    ours = fitting.fit_at(features, labels, 3, 0.1).decision(others)
    np.testing.assert_allclose(ours, expected, atol=5e-3)


@pytest.mark.parametrize("searched", [4000, 300])
def test_scores_are_the_analytic_probabilities(monkeypatch, searched):
    monkeypatch.setattr(fitting, "SEARCH_OBJECTS", searched)
    features, labels = blobs(900, 0)
    svm, auc, _ = finish(fitting.fit_svm(features, labels, np.arange(900)))
    others, truth = blobs(2000, 1)
    exact = 1 / (1 + np.exp(-2 * others[:, 0]))
    assert np.abs(svm.score(others) - exact).mean() < 0.06
    assert auc == pytest.approx(0.921, abs=0.03)  # the normal distribution at 2 / sqrt(2)
    assert roc_auc_score(truth, svm.score(others)) > 0.9


def test_copies_of_an_object_cannot_inflate_the_auc():
    features, labels = blobs(150, 0, shift=0)
    copies = np.tile(np.arange(150), 3)
    assert finish(fitting.fit_svm(features[copies], labels[copies], copies)).auc < 0.65
