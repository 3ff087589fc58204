"""Labelled sets that a user adds to the mixture. Each goes to the finder of its own family."""

import hashlib
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from light import any_of
from samples import part_of

from lensfind_core import open_cutouts
from lensfind_core.cutouts.collection import Cutouts
from lensfind_core.cutouts.families import family_of
from lensfind_core.errors import LensfindError
from lensfind_core.finder.shipped import FAMILIES
from lensfind_core.identity.ids import labels_for
from lensfind_core.tables.reading import read_table


@dataclass(frozen=True, eq=False)
class AddedSet:
    """Cutouts, and whether each of the readable and labelled ones is a lens."""

    name: str
    cutouts: Cutouts
    is_lens: dict[str, bool]

    def ids(self, *parts):
        return [name for name in self.is_lens if part_of(name) in parts]

    def record(self):
        """Return the size of the training part, and a SHA-256 of its pixels and labels."""
        ids = self.ids("train", "study")
        parts = (self.cutouts[name].fingerprint + bytes([self.is_lens[name]]) for name in ids)
        return {"objects": len(ids), "pixels": hashlib.sha256(b"".join(parts)).hexdigest()[:16]}

    def example(self, rng):
        """Return a turned and mirrored object, and its kind. Half of them are lenses."""
        wanted = bool(rng.random() < 0.5)
        cutout = self.cutouts[any_of(_training_ids(self, wanted), rng)]
        pixels = np.rot90(cutout.pixels[:, :: rng.choice([1, -1])], rng.integers(4), (1, 2))
        return replace(cutout, pixels=pixels.copy()), "lens" if wanted else "irregular"


@cache
def _training_ids(added, is_lens):
    return [name for name in added.ids("train", "study") if added.is_lens[name] == is_lens]


def added_sets(samples, family):
    """Return the user's sets for the finder of ``family``."""
    sets = _read(samples.added) if family in FAMILIES else []
    return [some for some in sets if family_of(some.cutouts.example()) == family]


@cache
def _read(paths):
    sets = []
    for number, (path, table) in enumerate(paths, 1):
        cutouts = open_cutouts(path)
        labels = zip(cutouts.ids, labels_for(cutouts.ids, read_table(table))[0], strict=True)
        known = {
            name: bool(label) for name, label in labels if label in (0, 1) and cutouts.read(name)[1]
        }
        sets.append(AddedSet(f"{path.name} (added {number})", cutouts, known))
        if not all(_training_ids(sets[-1], is_lens) for is_lens in (True, False)):
            raise LensfindError(
                f"{table} leaves {path} without both lenses and non-lenses to train on; label "
                "more of each. With one class, the survey itself would be learnt."
            )
    return sets
