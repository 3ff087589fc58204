"""Training a finder."""

from dataclasses import dataclass

import numpy as np

from lensfind_core.cutouts.collection import CutoutInfo
from lensfind_core.errors import LensfindError
from lensfind_core.finder.fine_tuning import fine_tune
from lensfind_core.finder.fitting import balanced_sample, fit_svm, make_folds
from lensfind_core.finder.hybrid import HybridFeatures
from lensfind_core.finder.model import Finder, Training
from lensfind_core.finder.options import TrainingOptions
from lensfind_core.finder.training_sets import TrainingSet
from lensfind_core.runtime.arrays import Flags, Indices, Pixels
from lensfind_core.runtime.batches import Work

MAX_OBJECTS = 20_000  # the kernel takes 8 bytes for each pair: 3.2 GB
MIN_PER_CLASS = 3
MIN_TO_FINE_TUNE = 50  # of each class


@dataclass(frozen=True, eq=False)
class Measured:
    """The usable objects of a training set, with their features."""

    places: Indices
    rows: Pixels
    is_lens: Flags
    groups: Indices  # copies of an object share one, and so stay in one fold

    @classmethod
    def of(
        cls, training_set: TrainingSet, places: Indices, infos: list[CutoutInfo], rows: Pixels
    ) -> "Measured":
        """Return what `Features.read_all` found at ``places``, if that is enough to learn from."""
        places = places[[not info.problem for info in infos]]
        is_lens = training_set.labels[places] == 1
        copies = np.unique([s.fingerprint for s in infos if not s.problem], return_inverse=True)[1]
        check_classes(
            np.unique(2 * copies + is_lens) % 2 == 1, f"the usable objects of {training_set.source}"
        )
        return cls(
            places,
            rows,
            is_lens,
            copies if training_set.groups is None else training_set.groups[places],
        )


def labelled_sample(training_set: TrainingSet, count: int, seed: int) -> Indices:
    """Return at most ``count`` labelled objects, keeping as much of the rarer class as it can."""
    labelled = np.flatnonzero(~np.isnan(training_set.labels))
    check_classes(is_lens := training_set.labels[labelled] == 1, training_set.source)
    return labelled[balanced_sample(is_lens, count, np.random.default_rng(seed))]


def train(training_set: TrainingSet, options: TrainingOptions) -> Work[Finder]:
    """Return a finder trained on up to `MAX_OBJECTS` of ``training_set``."""
    cutouts, chosen = training_set.cutouts, labelled_sample(training_set, MAX_OBJECTS, options.seed)
    example = cutouts.example()
    features, ids = options.features_for(example), np.array(cutouts.ids, object)
    infos, rows = yield from features.read_all(cutouts, ids[chosen].tolist())
    found = Measured.of(training_set, chosen, infos, rows)
    for_svm = np.arange(len(rows))
    if options.fine_tune and isinstance(features, HybridFeatures):
        # The SVM gets objects that the network has not seen, or its scores would be too sure.
        check_classes(found.is_lens, f"{training_set.source}, to fine-tune on", MIN_TO_FINE_TUNE)
        for_svm = make_folds(found.is_lens, found.groups, options.seed)[0]
        rest = np.delete(np.arange(len(rows)), for_svm)
        names = ids[found.places[rest]].tolist()
        features = yield from fine_tune(
            features, cutouts, names, rows[rest], found.is_lens[rest], options.seed
        )
        _, rows = yield from features.read_all(cutouts, ids[found.places[for_svm]].tolist())
    svm, auc = yield from fit_svm(rows, found.is_lens[for_svm], found.groups[for_svm], options)
    training = Training(
        source=training_set.source,
        lenses=int(found.is_lens.sum()),
        non_lenses=int((~found.is_lens).sum()),
        auc=auc,
        skipped=len(chosen) - len(found.places),
    )
    prints = b"".join(s.fingerprint for s in infos if training_set.true_labels and not s.problem)
    seen = np.unique(np.frombuffer(prints, "<u8"))
    return Finder(features=features, svm=svm, training=training, seen=seen, bands=example.bands)


def check_classes(is_lens: Flags, source: str, fewest: int = MIN_PER_CLASS) -> None:
    """Refuse labels with too few of either class."""
    lenses, others = int(is_lens.sum()), int((~is_lens).sum())
    if min(lenses, others) < fewest:
        raise LensfindError(
            f"There are {lenses:,} lenses and {others:,} non-lenses in {source}; label at least {fewest} of each."
        )
