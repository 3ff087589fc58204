"""Labelled features, measured once, and the cross-validation that every diagnostic shares."""

import hashlib
import pickle
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lensfind_core.cutouts.collection import Cutouts
from lensfind_core.errors import LensfindError
from lensfind_core.evaluation.roc import Roc
from lensfind_core.finder.features import Features
from lensfind_core.finder.fitting import decide, fit_kernel, make_folds, rbf_kernel, standardisation
from lensfind_core.finder.options import TrainingOptions
from lensfind_core.finder.svm import rbf, squared_distances
from lensfind_core.finder.training import TrainingFeatures, check_classes, labelled_sample
from lensfind_core.finder.training_sets import TrainingSet
from lensfind_core.mocks.painting import PaintedCutouts
from lensfind_core.runtime.arrays import Flags, Floats, Indices, Pixels
from lensfind_core.runtime.batches import Progress, Work
from lensfind_core.runtime.files import cache_folder, replacing
from lensfind_core.version import __version__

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
    options: TrainingOptions
    features: Features
    found: TrainingFeatures
    folds: list[Indices]

    def splits(self, rows: Pixels | None = None, count: int | None = None) -> Iterator[Split]:
        """Yield the first ``count`` folds, of the bench's features or of other ``rows``."""
        rows, is_lens = self.found.rows if rows is None else rows, self.found.is_lens
        for test in self.folds[:count]:
            train = np.delete(np.arange(len(rows)), test)
            yield split_of(rows[train], is_lens[train], rows[test], is_lens[test])

    def auc(self, split: Split) -> float:
        """Return the held-out AUC of an RBF SVM with the given C and gamma, or the usual ones."""
        gamma = self.options.gamma or USUAL_GAMMA / max(float(split.train.var(axis=0).sum()), 1e-9)
        svc = fit_kernel(rbf_kernel(split.train, gamma), split.is_lens, self.options.c or USUAL_C)
        return auc_of(
            decide(svc, rbf(squared_distances(split.test, split.train), gamma)), split.test_is_lens
        )

    @property
    def ids(self) -> list[str]:
        """The objects."""
        return [self.cutouts.ids[place] for place in self.found.places.tolist()]

    @property
    def galaxy_ids(self) -> list[str]:
        """The objects as the user knows them: a painted one by the galaxy under its arcs."""
        if isinstance(self.cutouts, PaintedCutouts):
            return [self.cutouts.host_of(name) for name in self.ids]
        return self.ids


def set_up(training_set: TrainingSet, options: TrainingOptions) -> Work[Bench]:
    """Return the bench for up to `MAX_OBJECTS` of ``training_set``. Its features are cached."""
    cutouts, chosen = training_set.cutouts, labelled_sample(training_set, MAX_OBJECTS, options.seed)
    example, ids = cutouts.example(), [cutouts.ids[place] for place in chosen.tolist()]
    features = options.features_for(example)
    about = [
        __version__,
        options.seed,
        pickle.dumps(features.get_params()),  # with the grid, and any weights
        features.name,
        example.bands,
        example.pixel_scale_arcsec,
    ]
    about += [
        example.fingerprint,
        training_set.labels[chosen].tobytes(),
        *(n + cutouts.version(n) for n in ids),
    ]
    path = cache_folder() / f"features-{hashlib.sha256(repr(about).encode()).hexdigest()[:24]}.npz"
    try:
        with np.load(path) as arrays:
            found = TrainingFeatures(**arrays)
    except (OSError, ValueError, EOFError, zipfile.BadZipFile):
        found = TrainingFeatures.of(
            training_set, chosen, *(yield from features.read_all(cutouts, ids))
        )
        with suppress(LensfindError, OSError):  # a cache is a convenience
            with replacing(path) as scratch, scratch.open("wb") as file:
                np.savez(file, **vars(found))
            for old in sorted(path.parent.glob("features-*"), key=lambda f: -f.stat().st_mtime)[
                KEPT_CACHES:
            ]:
                old.unlink()
    check_classes(found.is_lens, training_set.source, MIN_PER_CLASS)
    return Bench(
        cutouts, options, features, found, make_folds(found.is_lens, found.groups, options.seed)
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
