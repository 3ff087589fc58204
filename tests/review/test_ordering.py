import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from lensfind_core.analysis.spec import Run
from lensfind_core.finder.ranking import SCORING
from lensfind_core.review import ordering
from lensfind_core.review.file import ReviewFile
from lensfind_core.review.review import Review
from lensfind_core.review.settings import Order
from lensfind_core.sources.source import Source
from tests.making import mocks


@given(st.lists(st.sampled_from([0.1, 0.5, 0.9, np.nan, np.inf]), max_size=30), st.integers(1, 30))
def test_the_head_is_that_of_a_full_stable_sort(scores, count):
    with Review(ReviewFile(None), Source(path="none"), mocks(len(scores), 0)) as review:
        review.use(SCORING, Run(reading=review.source.reading))
        review.findings[SCORING.name].rows["score"][:] = scores
        arrangement = ordering.Arrangement(review, Order(top=count))
        expected = np.argsort(-review.scores, kind="stable")[:count]
        assert arrangement.head(99).tolist() == expected.tolist()
        assert np.flatnonzero(arrangement.shown).tolist() == sorted(expected)
