"""Rankings side by side, on the objects that all of them cover."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from lensfind_core.errors import LensfindError
from lensfind_core.evaluation.bootstrap import FIGURES, Intervals, bootstrap
from lensfind_core.evaluation.rankings import RADIUS, Ranking, Truth
from lensfind_core.evaluation.roc import Roc
from lensfind_core.runtime.arrays import Flags, Floats, Indices
from lensfind_core.runtime.batches import Work
from lensfind_core.tables.table import Table

STEPS = 20


class Comparison:
    """Judges rankings. An unseen object, or one that a model learnt from, is left out for all."""

    def __init__(self, truth: Truth, rankings: Sequence[Ranking]) -> None:
        covered, learnt = ~np.isnan(truth.labels), np.zeros(len(truth.labels), bool)
        for ranking in rankings:
            covered &= ~np.isnan(ranking.values)
            learnt |= ranking.trained_on
        self.truth, self.rankings = truth, rankings
        self.left_out = int((covered & learnt).sum())
        self.rows: Indices = np.flatnonzero(covered & ~learnt)
        self.is_lens: Flags = truth.labels[self.rows] == 1
        if self.is_lens.all() or not self.is_lens.any():
            remedy = (
                "score objects that the model has not seen"
                if self.left_out
                else "grade or score more"
            )
            raise LensfindError(
                f"{self.summary.removesuffix('.')}, and a comparison needs both kinds; {remedy}."
            )
        self.intervals: Intervals | None = None

    @cached_property
    def rocs(self) -> list[Roc]:
        """The curve of each ranking."""
        return [Roc.of(ranking.values[self.rows], self.is_lens) for ranking in self.rankings]

    @property
    def summary(self) -> str:
        """What the rankings were judged on."""
        lenses, others = int(self.is_lens.sum()), int((~self.is_lens).sum())
        left_out = f", leaving out {self.left_out:,} that a model was trained on" * bool(
            self.left_out
        )
        reference = f"No truth: the grades of {self.truth.stand_in} are the reference. " * bool(
            self.truth.stand_in
        )
        return f"{reference}Every ranking covers {lenses:,} lenses and {others:,} non-lenses{left_out}."

    def find_intervals(self) -> Work[None]:
        """Work out `intervals`."""
        self.intervals = yield from bootstrap(self.rocs, self.is_lens)

    def lenses_by(self, quantity: str = RADIUS) -> tuple[Indices, Floats]:
        """Return the lenses that have a quantity, as places in `rows`, in its order; and its values."""
        values = self.truth.quantity(quantity)[self.rows]
        known = np.flatnonzero(self.is_lens & np.isfinite(values))
        known = known[np.argsort(values[known])]
        return known, values[known]

    def cumulative(self, quantity: str = RADIUS) -> tuple[Indices, Floats, Indices]:
        """Return all the lenses in order of a quantity, some limits of it, and the count up to each.

        Lenses that lack the quantity come last, and join the last step. So that step has all the
        lenses, and its AUC is the overall one.
        """
        known, values = self.lenses_by(quantity)
        lacking = self.is_lens.copy()
        lacking[known] = False
        lenses = np.append(known, np.flatnonzero(lacking))
        ends = quantile_ends(values, STEPS)
        limits, ends[-1:] = values[ends - 1], len(lenses)
        return lenses, limits, ends

    def for_python(self) -> Table:
        """Return the `records` as a table, with a pair of columns for each interval."""
        records, columns = self.records(), {}
        for name in (name for name in records[0] if name != "by_radius"):
            cells = np.array(
                [record[name] for record in records], object if name == "name" else None
            )
            if name.endswith("_interval"):
                figure = name.removesuffix("_interval")
                columns[f"{figure}_low"], columns[f"{figure}_high"] = cells.T
            else:
                columns[name] = cells
        return Table(columns, meta={"summary": self.summary})

    def records(self) -> list[dict[str, Any]]:
        """Return each ranking's figures as plain values. Differences are from the first ranking."""
        lenses, radii, ends = self.cumulative(self.truth.radius)
        limit = "max_arcsec" if self.truth.radius == RADIUS else "max_pix"
        records = []
        for at, (ranking, roc) in enumerate(zip(self.rankings, self.rocs, strict=True)):
            steps = zip(radii.tolist(), auc_up_to(roc, lenses, ends).tolist(), strict=True)
            record = {
                "name": ranking.name,
                **roc.figures(),
                "lenses": roc.lenses,
                "non_lenses": roc.non_lenses,
            }
            record["by_radius"] = [{limit: radius, "auc": auc} for radius, auc in steps]
            if self.intervals:
                record |= {
                    f"{figure}_interval": self.intervals.of(at, figure) for figure in FIGURES
                }
                record["auc_difference"] = roc.auc - self.rocs[0].auc
                record["auc_difference_interval"] = self.intervals.of(at, less=0)
            records.append(record)
        return records


def quantile_ends(ordered: Floats, count: int) -> Indices:
    """Return where to cut sorted values into about ``count`` equal parts, never within a tie."""
    if not len(ordered):
        return np.empty(0, np.intp)
    limits = ordered[-(-np.arange(1, count + 1) * len(ordered) // count) - 1]
    return np.unique(ordered.searchsorted(limits, "right"))


def auc_up_to(roc: Roc, lenses: Indices, ends: Indices) -> Floats:
    """Return the AUC of ``lenses[:end]`` against all the non-lenses, for each of ``ends``.

    With lenses in order of Einstein radius, this is figure 14 of Hartley et al. (2017).
    """
    return np.asarray(roc.beaten(lenses).cumsum()[ends - 1] / ends)
