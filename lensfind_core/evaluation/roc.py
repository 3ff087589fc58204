"""The ROC curve and its figures: Hartley et al. (2017), section 2.6."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from lensfind_core.arrays import Flags, Floats, Indices


@dataclass(frozen=True, eq=False)
class Roc:
    """How many lenses and non-lenses lie at or above each distinct value, from the top down."""

    thresholds: Floats
    true_positives: Indices  # one longer than the thresholds: it starts from 0
    false_positives: Indices
    levels: Indices  # each object's threshold

    @classmethod
    def of(cls, values: Floats, is_lens: Flags) -> Self:
        """Return the curve of finite ``values``; higher is more like a lens."""
        distinct, levels = np.unique(-values, return_inverse=True)
        lenses, others = (
            np.bincount(levels[m], minlength=len(distinct)) for m in (is_lens, ~is_lens)
        )
        return cls(-distinct, np.append(0, lenses.cumsum()), np.append(0, others.cumsum()), levels)

    @property
    def lenses(self) -> int:
        """The number of lenses."""
        return int(self.true_positives[-1])

    @property
    def non_lenses(self) -> int:
        """The number of non-lenses, on which TPR0 and TPR10 depend."""
        return int(self.false_positives[-1])

    @property
    def tpr(self) -> Floats:
        """The true-positive rate, eq. 12."""
        return self.true_positives / self.lenses

    @property
    def fpr(self) -> Floats:
        """The false-positive rate, eq. 13."""
        return self.false_positives / self.non_lenses

    @property
    def auc(self) -> float:
        """The chance that a lens ranks above a non-lens, ties counting a half."""
        return float(np.trapezoid(self.tpr, self.fpr))

    def completeness(self, max_false_positives: int) -> float:
        """Return the best TPR of a threshold that admits at most so many non-lenses."""
        return float(self.tpr[self.false_positives.searchsorted(max_false_positives, "right") - 1])

    def beaten(self) -> Floats:
        """Return the share of non-lenses below each object. Its mean over lenses is their AUC."""
        fpr = self.fpr
        return np.asarray(1 - (fpr[:-1] + fpr[1:])[self.levels] / 2)
