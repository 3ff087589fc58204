"""Bootstrap intervals for the figures of ROC curves, and for their differences."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lensfind_core.evaluation.roc import Roc
from lensfind_core.runtime.arrays import Flags, Floats
from lensfind_core.runtime.batches import Work, gather

FIGURES = ("auc", "tpr0", "tpr10")


@dataclass(frozen=True, eq=False)
class Intervals:
    """The figures of every resample, shape (resample, ranking, figure)."""

    draws: Floats

    def of(
        self, ranking: int, figure: str = "auc", *, less: int | None = None
    ) -> tuple[float, float]:
        """Return the central 95% of a figure, or of its paired difference from another ranking's."""
        values = self.draws[:, :, FIGURES.index(figure)]
        low, high = np.percentile(
            values[:, ranking] - (0 if less is None else values[:, less]), (2.5, 97.5)
        )
        return float(low), float(high)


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
        np.array((yield from gather("Finding the intervals", resample, range(count), size=4)))
    )
