"""The share of some trials that succeed, with its 95% interval."""

import math
from typing import NamedTuple

import numpy as np

from lensfind_core.runtime.arrays import Flags, Indices

Z = 1.959964  # standard deviations that hold 95%


class Share(NamedTuple):
    """All but the counts are NaN where there was no trial."""

    trials: int
    successes: int
    value: float
    low: float
    high: float

    @classmethod
    def of(cls, succeeded: Flags, groups: Indices | None = None) -> "Share":
        """Return the share with Wilson's (1927) interval.

        Trials in one of the ``groups`` may go together, so they count for as many independent ones
        as the scatter between groups allows (Kish 1965).
        """
        trials, successes = len(succeeded), int(np.count_nonzero(succeeded))
        if not trials:
            return cls(0, 0, math.nan, math.nan, math.nan)
        share, count = successes / trials, float(trials)
        if groups is not None:
            variance = np.sum(np.bincount(groups, succeeded - share) ** 2) / trials**2
            distinct = len(np.unique(groups))
            count = min(share * (1 - share) / variance, trials) if variance > 1e-15 else distinct
        middle = share + Z**2 / (2 * count)
        reach = Z * math.sqrt(share * (1 - share) / count + (Z / count / 2) ** 2)
        low, high = ((middle + sign * reach) / (1 + Z**2 / count) for sign in (-1, 1))
        return cls(trials, successes, share, min(max(low, 0), share), max(min(high, 1), share))

    def times(self, other: "Share") -> tuple[float, float, float]:
        """Return the product of two independent shares, and the ends of its interval.

        Their relative errors add in quadrature on each side (Zou & Donner 2008), or simply multiply
        where a share is 0.
        """
        product = self.value * other.value
        if not product > 0:
            return product, product, self.high * other.high
        below = math.hypot(*(math.log(one.value / one.low) for one in (self, other)))
        above = math.hypot(*(math.log(one.high / one.value) for one in (self, other)))
        return product, product / math.exp(below), product * math.exp(above)

    def __str__(self) -> str:
        return share_text(self.value, self.low, self.high)


def share_text(value: float, low: float, high: float) -> str:
    """Return a share and its interval in per cent, or nothing."""
    return "" if math.isnan(value) else f"{value:.0%} ({100 * low:.0f} to {100 * high:.0f})"
