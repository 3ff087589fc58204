"""Which of an object's grades counts, where it has one in several passes or from a team."""

from collections.abc import Mapping, Sequence

import numpy as np

from lensfind_core.review.marks import PASSED, UNSEEN, Marks
from lensfind_core.review.settings import Settings


def final_of(by_pass: Mapping[str, Marks | Sequence[int]], settings: Settings) -> Marks:
    """Return the marks that count, from those of the same objects in some passes, the first first.

    A key replaces any earlier mark. No key replaces an earlier grade only in a pruning pass.
    """
    (_, first), *later = by_pass.items()
    final = np.asarray(first, np.int8)
    for name, given in later:
        marks = np.asarray(given, np.int8)
        stands = (marks == PASSED) & (final > PASSED) & (name in settings.keeping_passes)
        final = np.where((marks < PASSED) | stands, final, marks)
    return final


def overruled(voted: Marks, own: Marks) -> Marks:
    """Return the marks of a team's review. A key overrules the votes; turning a page does not."""
    return np.where((own > PASSED) | ((voted == UNSEEN) & (own != PASSED)), own, voted)
