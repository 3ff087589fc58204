"""Putting objects in order."""

import zlib
from collections import ChainMap
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from lensfind_core.review.columns import review_table
from lensfind_core.review.positions import Positions, review_known
from lensfind_core.review.review import Review
from lensfind_core.review.settings import Order, is_trial
from lensfind_core.runtime.arrays import Flags, Floats, Indices
from lensfind_core.runtime.batches import finish
from lensfind_core.tables.cuts import passing
from lensfind_core.tables.table import Table

SHORTEST_HEAD = 4096


class Arrangement:
    """The objects that an order shows, best first. Those without a value come last.

    Only as much is sorted as is asked for, so a page costs little even while scores pour in.
    """

    def __init__(self, review: Review, order: Order) -> None:
        pass_name, table = review.settings.pass_name, review_table(review)
        names = review.listed("picked") if order.picked else review.members(pass_name)
        listed = None if names is None else review.cutouts.places(names)
        kept = np.full(len(review.cutouts), listed is None)
        if listed is not None:
            kept[listed] = True
        if order.where:
            table = _with_known(review, table, order.where)
            kept &= passing(table, order.where)
        if order.rejected != "show" and not order.picked and not is_trial(pass_name):
            kept &= review.rejected == (order.rejected == "only")
        self._kept, self._keys = kept, _keys(review, order, table, listed)
        self._head = np.empty(0, np.intp)
        self._candidates = int(np.count_nonzero(kept))
        self.count = min(self._candidates, order.top or self._candidates)

    @cached_property
    def shown(self) -> Flags:
        """Whether each object of the collection is among them."""
        if self.count == self._candidates:
            return self._kept
        shown = np.zeros_like(self._kept)
        shown[self.head(self.count)] = True
        return shown

    def head(self, count: int) -> Indices:
        """Return the places of the first ``count``."""
        if len(self._head) < min(count, self.count):
            self._head = self._sorted(min(max(2 * count, SHORTEST_HEAD), self.count))
        return self._head[:count]

    def _sorted(self, count: int) -> Indices:
        keys = self._keys
        if keys is None:
            return np.flatnonzero(self._kept)[:count]
        known = self._kept & ~np.isnan(keys)
        if (values := keys[known]).size > count:
            values.partition(count - 1)
            limit = values[count - 1]
            before, level = known & (keys < limit), known & (keys == limit)
        else:
            before, level = known, self._kept & ~known
        places = np.flatnonzero(before)
        ordered = places[np.argsort(keys[places], kind="stable")]
        return np.append(ordered, np.flatnonzero(level)[: count - len(ordered)])


def _with_known(review: Review, table: Table, cut: str) -> Table:
    """Return the table with the known lenses' columns, if a cut may want them."""
    if "known_" not in cut.lower() or not (known := review_known(review)):
        return table
    ra, dec = finish(Positions(review).find(np.arange(len(review.cutouts)))).T
    return replace(table, columns=ChainMap(known.table(ra, dec).columns, table.columns))  # type: ignore[arg-type]


def _keys(review: Review, order: Order, table: Table, listed: Indices | None) -> Floats | None:
    """Return a number for each object, the lowest to come first; None for their own order."""
    if order.by == "likeness" and review.likeness is not None:
        return -review.likeness
    if order.by in ("score", "likeness"):
        return -review.scores
    if order.by == "shuffle":
        return _shuffled(review.cutouts.ids, order.seed)
    if order.by == "column" and order.column in table.columns:
        values = _sortable(table, order.column)
        return -values if order.descending else values
    if order.by == "listed" and listed is not None:
        keys = np.zeros(len(review.cutouts))
        keys[listed] = np.arange(len(listed))
        return keys
    return None


def _shuffled(ids: Sequence[str], seed: int) -> Floats:
    """Return a hash of each ID, so that adding a file moves no other object."""
    names = "\0".join(ids).encode(errors="replace").split(b"\0")
    mixed = np.fromiter(map(zlib.crc32, names), np.uint64, len(ids))
    for factor in np.random.default_rng(seed).integers(2**62, size=2, dtype=np.uint64):
        mixed = (mixed ^ (mixed >> 29) ^ factor) * (2 * factor + 1)
    return mixed.astype(np.float64)


def _sortable(table: Table, column: str) -> Floats:
    if table.columns[column].ndim > 1:
        return np.zeros(len(table))
    if table.typed(column).dtype != object:
        return table.numbers(column)
    words = sorted(set(table.columns[column].tolist()) - {""}, key=str.casefold)
    ranks = dict(zip(words, range(len(words)), strict=True))
    return table.each(column, lambda word: ranks.get(word, np.nan))
