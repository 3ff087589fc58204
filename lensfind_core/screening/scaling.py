"""From parameters of any scale and skew to the inputs of a network."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Self

import numpy as np

from lensfind_core.runtime.arrays import Flags, Floats, Pixels

SHARES = np.array([0.002, *(np.arange(32) + 0.5) / 32, 0.998])
NORMAL = np.array([NormalDist().inv_cdf(share) for share in SHARES])


@dataclass(frozen=True, eq=False)
class Scaling:
    """Gives each parameter twice: by its rank, made normal, and linearly with its tails drawn in.

    The ranks show structure in skewed parameters; the linear values keep differences between them.
    A blank is the median, and sets a flag if that parameter had blanks in training.
    """

    knots: Floats  # each parameter's quantiles at `SHARES`, shape (parameter, share)
    flagged: Flags

    def __post_init__(self) -> None:
        if self.knots.shape != (len(self.flagged), len(SHARES)):
            raise ValueError("the arrays of the scaling do not fit together")

    @classmethod
    def of(cls, values: Floats) -> Self:
        """Return the scaling for ``values``, shape (parameter, row), NaN where blank."""
        known = [row[~np.isnan(row)] for row in values]
        knots = [np.quantile(row if row.size else [0.0], SHARES) for row in known]
        return cls(np.array(knots), np.array([len(row) < values.shape[1] for row in known]))

    @property
    def width(self) -> int:
        """The number of inputs."""
        return 2 * len(self.knots) + int(self.flagged.sum())

    def inputs(self, values: Floats) -> Pixels:
        """Return the inputs, shape (row, `width`), of ``values``, shape (parameter, row)."""
        count, blank = len(values), np.isnan(values)
        found = np.empty((self.width, values.shape[1]), np.float32)
        for at, (row, knots) in enumerate(zip(values, self.knots, strict=True)):
            found[at] = np.interp(row, *_untied(knots))
        middle, spread = self._middle_and_spread()
        linear = found[count : 2 * count]
        linear[:] = ((values - middle) / spread).clip(-1e6, 1e6)
        linear /= np.sqrt(1 + linear * linear / 9)
        found[:count][blank] = linear[blank] = 0
        found[2 * count :] = blank[self.flagged]
        return found.T

    def _middle_and_spread(self) -> tuple[Floats, Floats]:
        low, middle, high = (self.knots[:, [np.abs(NORMAL - z).argmin()]] for z in (-1, 0, 1))
        whole = self.knots[:, -1:] - self.knots[:, :1]
        return middle, np.where(high > low, (high - low) / 2, np.where(whole > 0, whole / 2, 1))


def _untied(knots: Floats) -> tuple[Floats, Floats]:
    """Return the distinct knots, each with the mean of its levels."""
    distinct, which = np.unique(knots, return_inverse=True)
    return distinct, np.bincount(which, NORMAL) / np.bincount(which)
