"""Whether learning has gained anything: the new ranking against the old, on held-out objects."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from lensfind_core.evaluation.roc import Roc
from lensfind_core.runtime.arrays import Flags, Floats

FEWEST = 3  # of each class
SURE_ERRORS = 1.5  # standard errors: a useless model passes one time in fifteen


@dataclass(frozen=True)
class Trial:
    """Two AUCs on the same objects, and the standard error of their difference."""

    before: float
    after: float
    error: float
    objects: int

    @classmethod
    def of(cls, before: Floats, after: Floats, is_lens: Flags) -> Self | None:
        """Compare two rankings as DeLong et al. (1988) do; None if a class has too few objects."""
        if min(is_lens.sum(), (~is_lens).sum()) < FEWEST:
            return None
        aucs, placements = [], []
        for values in (before, after):
            roc, mirrored = Roc.of(values, is_lens), Roc.of(-values, ~is_lens)
            aucs.append(roc.auc)
            placements.append(
                (roc.beaten(np.flatnonzero(is_lens)), mirrored.beaten(np.flatnonzero(~is_lens)))
            )
        changes = (new - old for old, new in zip(*placements, strict=True))
        error = sum(change.var(ddof=1) / len(change) for change in changes) ** 0.5
        return cls(aucs[0], aucs[1], float(error), len(is_lens))

    @property
    def gained(self) -> bool:
        """Whether the new ranking is surely better. No adapted finder is taken otherwise."""
        return self.after - self.before > SURE_ERRORS * self.error + 1e-9

    def against(self, old: str) -> str:
        """Return both figures; ``old`` names the ranking from before."""
        return f"AUC {self.after:.3f} on {self.objects:,} held-out objects, against {self.before:.3f} for {old}"
