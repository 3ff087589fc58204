"""Every true lens takes part in the plots by radius, and no interval is surer than its sample."""

import json

import numpy as np
import pytest
from astropy.table import Table
from scipy.stats import binomtest

import lensfind_core as lf
from lensfind_core.analysis.driver import analyse
from lensfind_core.evaluation import figures
from lensfind_core.evaluation.comparison import Comparison
from lensfind_core.evaluation.rankings import RADIUS, RADIUS_PIX, Ranking, Truth
from lensfind_core.finder.ranking import SCORING
from lensfind_core.review.analysing import adopt
from lensfind_core.review.opening import open_review
from lensfind_core.runtime.batches import finish
from lensfind_core.sources.source import Source
from lensfind_core.tables.reading import read_table
from lensfind_core.teams.comparing import ReviewRankings
from lensfind_core.teams.evaluating import compare_files
from tests.making import rows_of


@pytest.fixture(scope="module")
def survey(tmp_path_factory):
    folder = tmp_path_factory.mktemp("radii") / "data"
    return folder, lf.simulate("euclid", count=24, seed=3, out=folder)


def test_scores_come_with_radii_and_do_not_change(survey, lensfind):
    folder, mocks = survey
    rows = rows_of(lensfind("score", folder, "--estimate-radii").out)
    radii, errors, scores = (
        np.array([row[name] for row in rows], float)
        for name in ("radius_estimate_arcsec", "radius_estimate_error_arcsec", "score")
    )
    np.testing.assert_allclose(scores, lf.score(folder)["score"], rtol=1e-6)
    lenses = np.array(mocks.truth["is_lens"]) == 1
    offsets = radii[lenses] / mocks.truth["einstein_radius_arcsec"][lenses] - 1
    assert (errors > 0).all() and np.median(abs(offsets)) < 0.1


def test_with_no_pixel_scale_radii_are_in_pixels(survey):
    _, mocks = survey
    stack = np.array([mocks[name].pixels for name in mocks])
    with pytest.warns(lf.LensfindWarning):
        found = lf.score(stack, lambda batch: batch.sum(axis=(1, 2, 3)), estimate_radii=True)
    assert np.isnan(found["radius_estimate_arcsec"]).all() and min(found["radius_estimate_pix"]) > 1
    truth = Table({"id": found["id"], "is_lens": mocks.truth["is_lens"]})
    plot = figures.sections(finish(compare_files(truth, [found], {})))["By radius"]()[0]
    assert plot.x_label.startswith(RADIUS_PIX)


def test_the_lenses_that_the_eye_missed_have_a_radius_too(survey, lensfind, tmp_path):
    folder, mocks = survey
    mocks.truth["id", "is_lens"].write(tmp_path / "truth.csv")
    found = mocks.truth["is_lens"] * (np.arange(24) % 2)
    Table({"id": mocks.truth["id"], "grade": 4 * found}).write(tmp_path / "eye.csv")
    files = ("--truth", tmp_path / "truth.csv", "--scores", tmp_path / "eye.csv")
    (eye,) = json.loads(lensfind("evaluate", *files, "--data", folder, "--json").out)
    assert len(eye["by_radius"]) == eye["lenses"]
    assert eye["by_radius"][-1]["auc"] == pytest.approx(eye["auc"]) and eye["auc"] < 0.95


def test_lenses_with_no_radius_join_the_last_step():
    table = Table({"id": list("abcd"), "is_lens": [1, 1, 1, 0], "theta_e": [1, 2, np.nan, np.nan]})
    eye = Ranking.of_grades("Eye", np.array([4, 4, 0, 1.0]))
    plot = figures.auc_plot(Comparison(Truth.of(read_table(table)), [eye]), RADIUS)
    assert plot.series[0].y.tolist() == pytest.approx([1, 2 / 3])
    assert plot.x_label.endswith("2 true, 1 unknown")


def test_a_perfect_ranking_of_few_objects_has_an_interval():
    ids, labels = np.arange(24), np.arange(24) // 12
    truth = Table({"id": ids, "is_lens": labels})
    found = lf.evaluate(
        truth, Table({"id": ids, "score": ids}), Table({"id": ids, "grade": 4 * labels})
    )
    wilson = binomtest(12, 12).proportion_ci(method="wilson").low
    assert list(found["tpr0_low"]) == pytest.approx([wilson] * 2, abs=1e-4)
    assert list(found["auc_low"]) == pytest.approx([(1 + wilson) / 2] * 2, abs=1e-4)
    assert found["auc_difference_low"][1] < -0.1 < 0.1 < found["auc_difference_high"][1]


def test_one_model_is_listed_once(survey, tmp_path):
    folder, _ = survey
    lf.score(folder, out=tmp_path / "scores.csv")
    for scale in (0.11, None):
        source = Source.of(folder, pixel_scale_arcsec=scale)
        with open_review(source, tmp_path / "r.lensfind") as review:
            plan = finish(adopt(review, SCORING))
            scores = analyse(SCORING, plan, review.cutouts, keep_in=review.findings.path)
            review.findings.add(SCORING.name, finish(scores))
            review.configure(rankings=(str(tmp_path / "scores.csv"),))
            gathered = ReviewRankings.of(review)
            finish(gathered.read_others())
    assert [ranking.name for ranking in gathered.rankings] == ["Shipped space model"]
