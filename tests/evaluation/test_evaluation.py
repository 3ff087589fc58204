import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from lensfind_core.errors import LensfindError
from lensfind_core.evaluation import figures
from lensfind_core.evaluation.comparison import Comparison
from lensfind_core.evaluation.rankings import Ranking, Truth, rankings_in
from lensfind_core.evaluation.roc import Roc
from lensfind_core.runtime.batches import finish
from lensfind_core.tables.delimited import read_delimited
from lensfind_core.tables.table import Table

TRUTH = Truth.of(read_delimited(b"id,is_lens\na,1\nb,1\nc,0\nd,0\ne,\n", "truth"))


def compare(*texts):
    tables = [read_delimited(text.encode(), "ranking") for text in texts]
    return Comparison(TRUTH, [r for table in tables for r in rankings_in(table, TRUTH.ids, "x")])


@pytest.mark.parametrize(
    ("lenses", "others", "auc"),
    [
        ((13293, 8370, 4281, 3308, 10723), (53384, 6321, 251, 51, 18), 0.8028),
        ((8374, 7288, 4637, 4000, 25636), (42159, 5730, 1172, 539, 465), 0.8817),
    ],
)
def test_table_3_of_the_paper(lenses, others, auc):
    grades = np.concatenate([np.repeat(np.arange(5.0), counts) for counts in (lenses, others)])
    assert Roc.of(grades, np.arange(len(grades)) < sum(lenses)).auc == pytest.approx(auc, abs=5e-5)


@given(st.integers(0, 1000), st.integers(2, 30))
def test_auc_and_auc_by_radius_are_scikit_learns(seed, levels):
    rng = np.random.default_rng(seed)
    is_lens, values = np.arange(60) < 25, rng.integers(0, levels, 60).astype(float)
    radii = rng.uniform(0.3, 3, 60).round(1)
    roc = Roc.of(values, is_lens)
    assert roc.auc == pytest.approx(roc_auc_score(is_lens, values))
    truth = Truth.of(Table({"id": np.arange(60), "is_lens": is_lens, "theta_e": radii}))
    for step in Comparison(truth, [Ranking.of_grades("eye", values)]).records()[0]["by_radius"]:
        limit, auc = step.values()
        kept = ~is_lens | (radii <= limit)
        assert auc == pytest.approx(roc_auc_score(is_lens[kept], values[kept]))


def test_tpr0_and_tpr10_never_split_a_tie():
    values = np.array([9, 8, 7, 5, 3, 1] + [7] + [6] * 8 + [3], float)
    roc = Roc.of(values, np.arange(16) < 6)
    assert (roc.completeness(0), roc.completeness(9)) == pytest.approx((2 / 6, 4 / 6))


def test_unseen_is_not_grade_0():
    (roc,) = compare("id,state,grade\na,graded,3\nb,unseen,0\nc,passed,0\nd,unseen,\n").rocs
    assert (roc.lenses, roc.non_lenses, roc.auc) == (1, 1, 1)


def test_training_objects_judge_nobody():
    comparison = compare(
        "id,score,trained_on\na,1,1\nb,.2,0\nc,.3,0\nd,0,1\n", "id,grade\na,4\nb,4\nc,0\nd,0"
    )
    assert [(v.lenses, v.auc) for v in comparison.rocs] == [(1, 0), (1, 1)]
    with pytest.raises(LensfindError, match="leaving out 2 that a model was trained on"):
        compare("id,score,trained_on\na,1,1\nc,0,1\n")


@pytest.fixture(scope="module")
def gathered():
    """An eye that misses small radii, and two machines that share most of their noise."""
    rng = np.random.default_rng(0)
    is_lens, radii, noise = (
        np.arange(4000) < 2000,
        rng.uniform(0.5, 2.5, 4000),
        rng.normal(size=4000),
    )
    eye = np.clip(np.round(4 * (is_lens & (radii > 1.5)) + rng.normal(0, 0.5, 4000)), 0, 4)
    machines = [
        1 / (1 + np.exp(-shift * (shift * (is_lens - 0.5) + noise))) for shift in (1.5, 1.4)
    ]
    rankings = [
        Ranking.of_grades("eye", eye),
        *(Ranking("m", m, np.zeros(4000, bool)) for m in machines),
    ]
    truth = Truth.of(
        Table({"id": np.arange(4000), "is_lens": is_lens, "theta_e": radii, "snr": radii**2})
    )
    return Comparison(truth, rankings)


def test_intervals_agree_with_delong_and_pairing_sharpens_them(gathered):
    finish(gathered.find_intervals())
    for at, roc in enumerate(gathered.rocs):
        expected = roc.auc + 1.96 * roc.auc_error * np.array([-1, 1])
        assert gathered.intervals.of(at) == pytest.approx(expected, abs=0.002)
    low, high = gathered.intervals.of(1, less=2)
    assert 0 < low < high < low + 0.005


def test_auc_in_bins_of_any_column(gathered):
    assert gathered.truth.quantities == ["Einstein radius (arcsec)", "snr"]
    eye, machine, _ = figures.auc_plot(gathered, "snr", binned=True).series
    assert (eye.y[0], eye.y[-1]) == pytest.approx((0.5, 1), abs=0.03)
    assert machine.y == pytest.approx(0.856, abs=0.04)  # the normal distribution at 1.5 / sqrt(2)
    assert gathered.truth.quantity("snr")[eye.objects(0, 0)].max() < eye.x[1]


def test_calibration_purity_and_yield(gathered):
    calibrated = figures.calibration_plot(gathered).series[0]
    assert calibrated.y == pytest.approx(calibrated.x, abs=0.06)
    assert figures.purity_plot(gathered, 0.01).series[0].y[-1] == pytest.approx(0.01)
    found = figures.yield_plot(gathered).series[0]
    assert (found.x[-1], found.y[-1]) == (4000, 2000)
    assert set(gathered.rankings[0].values[found.objects(1, 1)]) == {4}


def test_table_3_and_the_galleries_know_their_objects(gathered):
    (tally,) = figures.grade_tallies(gathered)
    grades = gathered.rankings[0].values
    assert tally.rows[1][1] == f"{(grades[2000:] == 0).sum():,}"
    assert tally.objects[0, 5].tolist() == np.flatnonzero(grades[:2000] == 4).tolist()
    eye_only, machine_only, _, fooled_machine = (
        g.objects[:20] for g in figures.galleries(gathered)
    )
    radii = gathered.truth.quantity()
    assert (
        (eye_only < 2000).all()
        and (radii[eye_only] > 1.5).all()
        and (radii[machine_only] <= 1.5).all()
    )
    assert (fooled_machine >= 2000).all() and (grades[fooled_machine] == 0).all()
    high_by_eye = np.concatenate([g.objects for g in list(figures.galleries(gathered))[::2]])
    assert (grades[high_by_eye] > 0).all()
