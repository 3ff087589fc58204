"""Bootstrap intervals for the figures of ROC curves, and for their differences."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lensfind_core.evaluation.roc import Roc
from lensfind_core.runtime.arrays import Flags, Floats
from lensfind_core.runtime.batches import Work, gather

FIGURES = ("auc", "tpr0", "tpr10")


def least_interval(value: Any, count: Any, figure: str, *, sigmas: float = 1.96) -> tuple[Any, Any]:
    """Return the narrowest interval that ``count`` objects allow round the value of a figure.

    A resample holds only the kinds of object that were seen. But a share ``z² / (count + z²)`` may
    be of a kind that was not (Wilson 1927, for no successes), and is taken to rank at random for
    the AUC, and to be all missed or all found for a completeness.
    """
    unseen = sigmas**2 / (count + sigmas**2) / (2 if figure == "auc" else 1)
    return value * (1 - unseen), value + unseen * (1 - value)


@dataclass(frozen=True, eq=False)
class Intervals:
    """The figures of every resample, shape (resample, ranking, figure), and the curves resampled."""

    draws: Floats
    rocs: Sequence[Roc]

    def of(
        self, ranking: int, figure: str = "auc", *, less: int | None = None
    ) -> tuple[float, float]:
        """Return the 95% interval of a figure, or of its paired difference from another ranking's.

        It holds the central 95% of the resamples, and the `least_interval`.
        """
        values, (value, low, high) = (
            self.draws[:, :, FIGURES.index(figure)],
            self._least(ranking, figure),
        )
        draws = values[:, ranking]
        if less is not None:
            if np.array_equal(self.rocs[ranking].levels, self.rocs[less].levels):
                return 0.0, 0.0
            other, other_low, _ = self._least(less, figure)
            draws, low, high = draws - values[:, less], low - other, value - other_low
        central = np.percentile(draws, (2.5, 97.5))
        return float(min(central[0], low)), float(max(central[1], high))

    def _least(self, ranking: int, figure: str) -> tuple[float, float, float]:
        roc = self.rocs[ranking]
        count = min(roc.lenses, roc.non_lenses) if figure == "auc" else roc.lenses
        value = roc.figures()[figure]
        return value, *least_interval(value, count, figure)


def bootstrap(rocs: Sequence[Roc], is_lens: Flags, *, seed: int = 0) -> Work[Intervals]:
    """Resample lenses and non-lenses apart, with the same draw for every ranking."""
    levels = [[roc.levels[members] for members in (is_lens, ~is_lens)] for roc in rocs]

    def resample(number: int) -> list[list[float]]:
        rng = np.random.default_rng([seed, number])
        weights = [
            np.bincount(rng.integers(len(side), size=len(side)), minlength=len(side))
            for side in levels[0]
        ]
        again = (roc.with_weights(sides, weights) for roc, sides in zip(rocs, levels, strict=True))
        return [list(roc.figures().values()) for roc in again]

    count = int(np.clip(5e7 / len(is_lens), 200, 1000))
    return Intervals(
        np.array((yield from gather("Finding the intervals", resample, range(count), size=4))), rocs
    )
