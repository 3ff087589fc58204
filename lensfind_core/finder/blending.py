"""Building on the shipped model: its logit and a new SVM's, weighed on held-out objects."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from lensfind_core.finder.svm import Svm
from lensfind_core.runtime.arrays import Flags, Floats

LEAST_KEPT = 0.1  # the weight of the shipped logit, whatever the labels say
SIMULATED_SHARE = 0.25  # the most that a simulation may add, over the spread of the shipped logit
PRIOR = 3.0  # in objects: how firmly the weights stay at those of the shipped model alone


class Blend(NamedTuple):
    """``logit = kept * shipped logit + added * new decision + offset``."""

    kept: float
    added: float
    offset: float

    @classmethod
    def fitted(cls, shipped: Floats, new: Floats, is_lens: Flags, *, simulated: bool) -> "Blend":
        """Return the likeliest weights, for classes of equal weight. ``new`` are held-out decisions."""
        columns = np.column_stack([shipped, new, np.ones_like(new)])
        balance = len(new) / (2 * np.where(is_lens, is_lens.sum(), (~is_lens).sum()))
        alone, firmness = np.array([1.0, 0, 0]), PRIOR * np.array([1, 0.1, 0])

        def loss(weights: Floats) -> tuple[float, Floats]:
            logits, away = columns @ weights, weights - alone
            value = balance @ np.logaddexp(0, np.where(is_lens, -logits, logits))
            slope = columns.T @ (balance * (expit(logits) - is_lens))
            return value + firmness @ away**2 / 2, slope + firmness * away

        bounds = [(LEAST_KEPT, None), (0, None), (None, None)]
        kept, added, offset = minimize(loss, alone, jac=True, bounds=bounds).x.tolist()
        if not simulated:
            return cls(kept, added, offset)
        # A simulation knows neither the real lenses nor their share, so the scale stays the shipped one.
        added = min(added / kept, SIMULATED_SHARE * shipped.std() / (new.std() or 1))
        return cls(1, added, -added * float(new.mean()))

    def logits(self, shipped: Floats, new: Floats) -> Floats:
        """Return the blend of the shipped logits and the new decisions."""
        return self.kept * shipped + self.added * new + self.offset

    def applied(self, shipped: Svm, new: Svm) -> tuple[Svm, Svm]:
        """Return the two SVMs, scaled so that their logits add up to the blend."""
        slope, offset = self.kept * shipped.platt_slope, self.kept * shipped.platt_offset
        return (
            replace(shipped, platt_slope=slope, platt_offset=offset),
            replace(new, platt_slope=self.added, platt_offset=self.offset),
        )
