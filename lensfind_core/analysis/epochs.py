"""The epochs of each object, and one value from them all."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from lensfind_core.evaluation.calibration import chance, log_odds
from lensfind_core.runtime.arrays import Floats, Indices
from lensfind_core.sources.attached import Attached
from lensfind_core.tables.index import all_differ
from lensfind_core.tables.table import blank_at, text_column


@dataclass(frozen=True, eq=False)
class Epochs:
    """Rows or cutouts, each with its object and its seeing."""

    owners: Indices  # objects count from 0, as they first appear
    seeing: Floats  # NaN where unknown
    names: Sequence[str]  # of the objects

    @classmethod
    def listed(cls, ids: Sequence[str], attached: Attached) -> Self:
        """Return the epochs that tables tell of. Where they name no object, an ID is its own."""
        if found := attached.having("object"):
            shared = blank_at(
                text_column(found.table.text(found.table.require("object"))), found.rows
            )
            ids = np.where(shared == "", text_column(ids), shared).tolist()
        seeing = attached.numbers("seeing")
        seeing[~((seeing > 0) & np.isfinite(seeing))] = np.nan
        if all_differ(ids):
            return cls(np.arange(len(ids)), seeing, ids)
        numbers: dict[str, int] = {}
        owners = np.array([numbers.setdefault(name, len(numbers)) for name in ids], np.intp)
        return cls(owners, seeing, list(numbers))

    def take(self, rows: Indices) -> "Epochs":
        """Return some of the rows, which may repeat. The objects stay the same."""
        return Epochs(self.owners[rows], self.seeing[rows], self.names)

    def mean(self, values: Floats, *, by_seeing: bool = False) -> Floats:
        """Return each object's mean over the values that are not NaN.

        By seeing, an epoch weighs 1 / seeing², and one of unknown seeing as little as the object's worst.
        """
        weights = 1.0 * ~np.isnan(values)
        if by_seeing:
            worst = np.full(len(self.names), np.nan)
            np.fmax.at(worst, self.owners, self.seeing)
            weights *= np.nan_to_num((worst[self.owners] / self.seeing) ** 2, nan=1)
        total, weight = (
            np.bincount(self.owners, of, len(self.names))
            for of in (weights * np.nan_to_num(values), weights)
        )
        return np.asarray(total / np.where(weight > 0, weight, np.nan))

    def verdicts(self, chances: Floats, *, by_seeing: bool = False) -> Floats:
        """Return each object's probability: that of the mean of its rows' log-odds."""
        if len(self.names) == len(chances) and (np.diff(self.owners) == 1).all():
            return chances
        return chance(self.mean(log_odds(chances), by_seeing=by_seeing))

    def siblings(self, row: int, most: int) -> Indices:
        """Return up to ``most`` rows of the same object, spread from its best seeing to its worst."""
        rows: Indices = np.flatnonzero(self.owners == self.owners[row])
        spread: Indices = np.unique(np.linspace(0, len(rows) - 1, most).round().astype(int))
        return rows[np.argsort(self.seeing[rows], kind="stable").take(spread)]
