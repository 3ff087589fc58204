"""Rankings side by side, on the objects that all of them cover."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lensfind_core.arrays import Flags, Floats, Indices
from lensfind_core.errors import LensfindError
from lensfind_core.evaluation.rankings import Ranking, Truth
from lensfind_core.evaluation.roc import Roc

RADIUS_STEPS = 20


@dataclass(frozen=True, eq=False)
class Verdict:
    """How one ranking fared."""

    name: str
    roc: Roc
    max_radii_arcsec: Floats
    auc_by_radius: Floats

    def record(self) -> dict[str, Any]:
        """Return the figures as plain values."""
        steps = zip(self.max_radii_arcsec.tolist(), self.auc_by_radius.tolist(), strict=True)
        return {
            "name": self.name,
            "auc": self.roc.auc,
            "tpr0": self.roc.completeness(0),
            "tpr10": self.roc.completeness(9),
            "lenses": self.roc.lenses,
            "non_lenses": self.roc.non_lenses,
            "by_radius": [{"max_arcsec": radius, "auc": auc} for radius, auc in steps],
        }


class Comparison:
    """Judges rankings. An unseen object, or one that a model learnt from, is left out for all."""

    def __init__(self, truth: Truth, rankings: Sequence[Ranking]) -> None:
        covered = ~np.isnan([truth.labels, *(ranking.values for ranking in rankings)]).any(axis=0)
        learnt = covered & np.any([ranking.trained_on for ranking in rankings], axis=0)
        self.truth, self.rankings = truth, rankings
        self.left_out = int(learnt.sum())
        self.rows: Indices = np.flatnonzero(covered & ~learnt)
        self.is_lens: Flags = truth.labels[self.rows] == 1
        if self.is_lens.all() or not self.is_lens.any():
            raise LensfindError(
                f"{self.summary.removesuffix('.')}, and a comparison needs both kinds; "
                + (
                    "score objects that the model has not seen."
                    if self.left_out
                    else "grade or score more."
                )
            )
        radii = truth.radii_arcsec[self.rows]
        self.verdicts = [self._judge(ranking, radii) for ranking in rankings]

    @property
    def summary(self) -> str:
        """What the rankings were judged on."""
        lenses, others = int(self.is_lens.sum()), int((~self.is_lens).sum())
        left_out = f", leaving out {self.left_out:,} that a model was trained on" * bool(
            self.left_out
        )
        return f"Every ranking covers {lenses:,} lenses and {others:,} non-lenses{left_out}."

    def _judge(self, ranking: Ranking, radii_arcsec: Floats) -> Verdict:
        roc = Roc.of(ranking.values[self.rows], self.is_lens)
        return Verdict(ranking.name, roc, *auc_up_to(roc, self.is_lens, radii_arcsec))


def auc_up_to(roc: Roc, is_lens: Flags, values: Floats) -> tuple[Floats, Floats]:
    """Return limits on ``values``, and the AUC of the lenses up to each against all non-lenses.

    With Einstein radii, this is figure 14 of Hartley et al. (2017). The limits are quantiles.
    """
    known = np.flatnonzero(is_lens & np.isfinite(values))
    if not known.size:
        return np.empty(0), np.empty(0)
    known = known[np.argsort(values[known])]
    shares = np.arange(1, RADIUS_STEPS + 1) / RADIUS_STEPS
    limits = np.unique(values[known][np.ceil(shares * len(known)).astype(int) - 1])
    counts = values[known].searchsorted(limits, "right")
    return limits, roc.beaten()[known].cumsum()[counts - 1] / counts
