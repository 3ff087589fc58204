import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from lensfind_core.errors import LensfindError
from lensfind_core.evaluation.comparison import Comparison, auc_up_to
from lensfind_core.evaluation.rankings import Truth, rankings_in
from lensfind_core.evaluation.roc import Roc
from lensfind_core.tables.delimited import parse_delimited

TRUTH = Truth.of(parse_delimited("id,is_lens\na,1\nb,1\nc,0\nd,0\ne,\n", "truth"))


def compare(*texts):
    tables = [parse_delimited(text, "ranking") for text in texts]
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
    for limit, auc in zip(*auc_up_to(roc, is_lens, radii), strict=True):
        kept = ~is_lens | (radii <= limit)
        assert auc == pytest.approx(roc_auc_score(is_lens[kept], values[kept]))


def test_tpr0_and_tpr10_never_split_a_tie():
    values = np.array([9, 8, 7, 5, 3, 1] + [7] + [6] * 8 + [3], float)
    roc = Roc.of(values, np.arange(16) < 6)
    assert (roc.completeness(0), roc.completeness(9)) == pytest.approx((2 / 6, 4 / 6))


def test_unseen_is_not_grade_0():
    (verdict,) = compare("id,state,grade\na,graded,3\nb,unseen,0\nc,passed,0\nd,unseen,\n").verdicts
    assert (verdict.roc.lenses, verdict.roc.non_lenses, verdict.roc.auc) == (1, 1, 1)


def test_training_objects_judge_nobody():
    comparison = compare(
        "id,score,trained_on\na,1,1\nb,.2,0\nc,.3,0\nd,0,1\n", "id,grade\na,4\nb,4\nc,0\nd,0"
    )
    assert [(v.roc.lenses, v.roc.auc) for v in comparison.verdicts] == [(1, 0), (1, 1)]
    with pytest.raises(LensfindError, match="leaving out 2 that a model was trained on"):
        compare("id,score,trained_on\na,1,1\nc,0,1\n")
