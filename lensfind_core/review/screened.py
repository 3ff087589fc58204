"""What screening says of a review's objects."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lensfind_core.arrays import Flags, Floats
from lensfind_core.review.settings import Screening
from lensfind_core.scores.rows import Scores
from lensfind_core.screening.verdicts import Passes, combined


@dataclass(frozen=True, eq=False)
class Screened:
    """Each cutout's own verdict in ``rows``, which are none if nothing was screened; and what follows."""

    count: int
    rows: Scores
    limits: Screening
    visits: Callable[[], Passes]

    @cached_property
    def values(self) -> dict[str, Floats]:
        """``p_real`` and ``stellarity`` of each cutout, over all its object's passes."""
        return combined(self.rows, self.visits()) if len(self.rows) else {}

    @cached_property
    def artifacts(self) -> Flags:
        """Which are taken for artifacts."""
        return (
            self.values["p_real"] < self.limits.min_p_real
            if self.values
            else np.zeros(self.count, bool)
        )

    @cached_property
    def stars(self) -> Flags:
        """Which of the others are taken for stars."""
        if not self.values:
            return self.artifacts
        return (self.values["stellarity"] > self.limits.max_stellarity) & ~self.artifacts
