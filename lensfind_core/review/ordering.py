"""Putting objects in order."""

import hashlib
from collections.abc import Callable, Sequence

import numpy as np

from lensfind_core.arrays import Floats, Indices
from lensfind_core.review.settings import Order
from lensfind_core.tables.cuts import passing
from lensfind_core.tables.table import Table


def arrange(
    order: Order,
    ids: Sequence[str],
    scores: Floats,
    table: Callable[[], Table],
    listed: Indices | None = None,
) -> Indices:
    """Return the places of the objects to show, best first. Those without a value come last.

    With ``listed``, only those objects are shown.
    """
    if order.by in ("score", "likeness"):
        places = np.argsort(-scores, kind="stable")
    elif order.by == "shuffle":  # by a hash, so that adding a file moves no other object
        seed = f"{order.seed} "
        hashes = [
            hashlib.md5((seed + name).encode(errors="replace"), usedforsecurity=False)
            for name in ids
        ]
        places = np.argsort(np.frombuffer(b"".join(h.digest()[:8] for h in hashes), "<u8"))
    elif order.by == "column":
        values = _sortable(table(), order.column)
        places = np.argsort(-values if order.descending else values, kind="stable")
    else:
        places = listed if order.by == "listed" and listed is not None else np.arange(len(ids))
    if listed is not None:
        places = places[np.isin(places, listed, kind="table")]
    if order.where:
        places = places[passing(table(), order.where)[places]]
    return places[: order.top]


def ranks(scores: Floats) -> Indices:
    """Return each object's rank, 1 for the highest score, or 0 where it has none."""
    ranked = np.empty(len(scores), np.intp)
    ranked[np.argsort(-scores, kind="stable")] = np.arange(1, len(scores) + 1)
    return np.where(np.isnan(scores), 0, ranked)


def _sortable(table: Table, column: str) -> Floats:
    if column not in table.columns or table.columns[column].ndim > 1:
        return np.zeros(len(table))
    if table.typed(column).dtype != object:
        return table.numbers(column)
    cells = np.char.lower(table.columns[column].astype(str))
    return np.where(cells == "", np.nan, np.unique(cells, return_inverse=True)[1])
