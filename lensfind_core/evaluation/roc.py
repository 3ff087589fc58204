"""The ROC curve and its figures: Hartley et al. (2017), section 2.6."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from lensfind_core.runtime.arrays import Flags, Floats, Indices


@dataclass(frozen=True, eq=False)
class Roc:
    """How many lenses and non-lenses lie at or above each distinct value, from the top down."""

    thresholds: Floats
    true_positives: Indices  # one longer than the thresholds: it starts from 0
    false_positives: Indices
    levels: Indices  # each object's threshold

    @classmethod
    def of(cls, values: Floats, is_lens: Flags) -> Self:
        """Return the curve of the rates of eq. 12 and 13.

        Parameters
        ----------
        values : ndarray, shape (object,)
            Finite; higher is more like a lens. Equal values share a point of the curve.
        is_lens : ndarray of bool, shape (object,)
        """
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
        last = self.false_positives.searchsorted(max_false_positives, "right") - 1
        return int(self.true_positives[last]) / self.lenses

    def figures(self) -> dict[str, float]:
        """Return the AUC, and the completeness at no and at fewer than ten false positives."""
        return {"auc": self.auc, "tpr0": self.completeness(0), "tpr10": self.completeness(9)}

    @property
    def auc_error(self) -> float:
        """The standard error of the AUC (DeLong et al. 1988)."""
        variance = 0.0
        for rate, counts in ((self.fpr, self.true_positives), (self.tpr, self.false_positives)):
            levels = np.flatnonzero(counts[1:] != counts[:-1])
            placements, times = (
                (rate[levels] + rate[levels + 1]) / 2,
                counts[levels + 1] - counts[levels],
            )
            total = counts[-1]
            variance += times @ (placements - times @ placements / total) ** 2 / (total - 1) / total
        return float(variance**0.5)

    def beaten(self, objects: Indices) -> Floats:
        """Return the share of non-lenses below some objects. Its mean over lenses is their AUC."""
        levels, fpr = self.levels[objects], self.fpr
        return 1 - (fpr[levels] + fpr[levels + 1]) / 2

    def standing(self, ties: float = 0.5) -> Floats:
        """Return how high each object ranks, from 0 to 1, were half of all objects lenses.

        It stands above the share ``ties`` of its equals.
        """
        above = (self.tpr + self.fpr) / 2
        return 1 - ties * above[self.levels] - (1 - ties) * above[self.levels + 1]

    def with_weights(self, levels: Sequence[Indices], weights: Sequence[Indices]) -> Self:
        """Return the curve if the lenses and the non-lenses, at ``levels``, count so many times."""
        lenses, others = (
            np.bincount(at + 1, times, len(self.thresholds) + 1).cumsum()
            for at, times in zip(levels, weights, strict=True)
        )
        return replace(self, true_positives=lenses, false_positives=others)
