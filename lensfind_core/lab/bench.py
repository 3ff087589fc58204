"""Labelled features, measured once, and the cross-validation that every diagnostic shares."""

import hashlib
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lensfind_core import __version__
from lensfind_core.arrays import Flags, Floats, Indices, Pixels
from lensfind_core.batches import Progress, Work
from lensfind_core.cutouts.collection import Cutouts
from lensfind_core.errors import LensfindError
from lensfind_core.evaluation.roc import Roc
from lensfind_core.files import cache_folder, replacing
from lensfind_core.finder.features import Features
from lensfind_core.finder.fitting import decide, fit_kernel, make_folds, rbf_kernel, standardisation
from lensfind_core.finder.material import Material
from lensfind_core.finder.method import Method
from lensfind_core.finder.svm import rbf, squared_distances
from lensfind_core.finder.training import Measured, check_classes, labelled_sample

MAX_OBJECTS = 5000
MIN_PER_CLASS = 10
KEPT_CACHES = 6
USUAL_C, USUAL_GAMMA = 10.0, 0.3  # gamma in units of 1 / the features' total variance


class Split(NamedTuple):
    """One fold, standardised by its training objects alone."""

    train: Pixels
    is_lens: Flags
    test: Pixels
    test_is_lens: Flags


@dataclass(frozen=True, eq=False)
class Bench:
    """What the diagnostics work on."""

    cutouts: Cutouts
    method: Method
    features: Features
    found: Measured
    folds: list[Indices]

    def splits(self, rows: Pixels | None = None, count: int | None = None) -> Iterator[Split]:
        """Yield the first ``count`` folds, of the bench's features or of other ``rows``."""
        rows, is_lens = self.found.rows if rows is None else rows, self.found.is_lens
        for test in self.folds[:count]:
            train = np.delete(np.arange(len(rows)), test)
            yield split_of(rows[train], is_lens[train], rows[test], is_lens[test])

    def auc(self, split: Split) -> float:
        """Return the held-out AUC of an RBF SVM with the method's C and gamma, or the usual ones."""
        gamma = self.method.gamma or USUAL_GAMMA / max(float(split.train.var(axis=0).sum()), 1e-9)
        svc = fit_kernel(rbf_kernel(split.train, gamma), split.is_lens, self.method.c or USUAL_C)
        return auc_of(
            decide(svc, rbf(squared_distances(split.test, split.train), gamma)), split.test_is_lens
        )

    @property
    def ids(self) -> list[str]:
        """The objects."""
        return [self.cutouts.ids[place] for place in self.found.places.tolist()]


def set_up(material: Material, method: Method) -> Work[Bench]:
    """Return the bench for up to `MAX_OBJECTS` of ``material``. Its features are cached."""
    cutouts, chosen = material.cutouts, labelled_sample(material, MAX_OBJECTS, method.seed)
    example, ids = cutouts.example(), [cutouts.ids[place] for place in chosen.tolist()]
    features = method.features_for(example)
    about = [
        __version__,
        method.seed,
        method.features,
        features.name,
        example.bands,
        example.pixel_scale_arcsec,
    ]
    about += [
        example.fingerprint,
        material.labels[chosen].tobytes(),
        *(n + cutouts.stamp(n) for n in ids),
    ]
    path = cache_folder() / f"features-{hashlib.sha256(repr(about).encode()).hexdigest()[:24]}.npz"
    try:
        with np.load(path) as arrays:
            found = Measured(**arrays)
    except (OSError, ValueError, EOFError, zipfile.BadZipFile):
        found = Measured.of(material, chosen, *(yield from features.read_all(cutouts, ids)))
        with suppress(LensfindError, OSError):  # a cache is a convenience
            with replacing(path) as scratch, scratch.open("wb") as file:
                np.savez(file, **vars(found))
            for old in sorted(path.parent.glob("features-*"), key=lambda f: -f.stat().st_mtime)[
                KEPT_CACHES:
            ]:
                old.unlink()
    check_classes(found.is_lens, material.source, MIN_PER_CLASS)
    return Bench(
        cutouts, method, features, found, make_folds(found.is_lens, found.groups, method.seed)
    )


def split_of(train: Pixels, is_lens: Flags, test: Pixels, test_is_lens: Flags) -> Split:
    """Return a split, standardised by its training objects."""
    mean, scale = standardisation(train)
    return Split((train - mean) / scale, is_lens, (test - mean) / scale, test_is_lens)


def auc_of(decisions: Floats, is_lens: Flags) -> float:
    """Return the AUC; NaN for a fold with one class."""
    return Roc.of(decisions, is_lens).auc if 0 < is_lens.sum() < len(is_lens) else np.nan


def averaged(
    stage: str,
    splits: Iterable[Split],
    count: int,
    measure: Callable[[Split], Iterable[float | Sequence[float]]],
) -> Work[Floats]:
    """Return the mean over ``count`` folds of all that ``measure`` yields for each."""
    results = []
    for done, split in enumerate(splits):
        values = []
        for value in measure(split):
            values.append(value)
            yield Progress(stage, done, count)
        results.append(values)
    return np.asarray(np.nanmean(results, axis=0))
