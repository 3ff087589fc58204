"""Finding names in a long list."""

from bisect import bisect_left
from collections.abc import Collection, Sequence
from itertools import compress, count
from operator import ne

import numpy as np

from lensfind_core.errors import LensfindError
from lensfind_core.runtime.arrays import Indices


class Index:
    """The place of each name, by its hash: smaller than a dictionary, and quicker to build."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        hashes = np.fromiter(map(hash, names), np.int64, len(names))
        self._order = np.argsort(hashes)
        self._hashes = hashes[self._order]

    def __reduce__(self) -> tuple[type["Index"], tuple[Sequence[str]]]:
        return Index, (self._names,)  # another process has other hashes

    def __getitem__(self, name: str) -> int:
        if (place := self.get(name)) is None:
            raise KeyError(name)
        return place

    def get(self, name: object) -> int | None:
        """Return the place of a name, if it is there."""
        hashes, wanted = self._hashes.data, hash(name)
        at = bisect_left(hashes, wanted)
        while at < len(hashes) and hashes[at] == wanted:
            if self._names[place := self._order.data[at]] == name:
                return place
            at += 1
        return None

    def places(self, names: Sequence[str]) -> Indices:
        """Return the place of each name, or -1."""
        if not len(self._order):
            return np.full(len(names), -1)
        hashes = np.fromiter(map(hash, names), np.int64, len(names))
        found: Indices = self._order[
            self._hashes.searchsorted(hashes).clip(max=len(self._order) - 1)
        ]
        differ = map(ne, map(self._names.__getitem__, found.tolist()), names)
        for at in compress(count(), differ):
            found[at] = -1 if (other := self.get(names[at])) is None else other
        return found


def all_differ(names: Sequence[str]) -> bool:
    """Tell whether no name repeats."""
    hashes = np.sort(np.fromiter(map(hash, names), np.int64, len(names)))
    return bool(np.diff(hashes).all()) or len(set(names)) == len(names)


def refuse_unknown(ids: Collection[str], owner: str) -> None:
    """Refuse the IDs that a user asked for and ``owner`` lacks, if there are any."""
    if ids:
        others = f", nor {len(ids) - 1:,} more of those asked for" * (len(ids) > 1)
        raise LensfindError(
            f"{owner} has no object {min(ids)!r}{others}; lensfind list gives the IDs."
        )
