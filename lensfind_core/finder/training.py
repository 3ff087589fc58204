"""Training a finder."""

from dataclasses import dataclass

import numpy as np

from lensfind_core.arrays import Flags, Indices, Pixels
from lensfind_core.batches import Work
from lensfind_core.cutouts.collection import Sighting
from lensfind_core.errors import LensfindError
from lensfind_core.finder.fine_tuning import fine_tune
from lensfind_core.finder.fitting import balanced_sample, fit_svm, make_folds
from lensfind_core.finder.hybrid import HybridFeatures
from lensfind_core.finder.material import Material
from lensfind_core.finder.method import Method
from lensfind_core.finder.model import Finder, Training

MAX_OBJECTS = 20_000  # the kernel takes 8 bytes for each pair: 3.2 GB
MIN_PER_CLASS = 3
MIN_TO_FINE_TUNE = 50  # of each class


@dataclass(frozen=True, eq=False)
class Measured:
    """The usable objects of some material, with their features."""

    places: Indices
    rows: Pixels
    is_lens: Flags
    groups: Indices  # copies of an object share one, and so stay in one fold

    @classmethod
    def of(
        cls, material: Material, places: Indices, sightings: list[Sighting], rows: Pixels
    ) -> "Measured":
        """Return what `Features.read_all` found at ``places``, if that is enough to learn from."""
        places = places[[not sighting.problem for sighting in sightings]]
        is_lens = material.labels[places] == 1
        copies = np.unique(
            [s.fingerprint for s in sightings if not s.problem], return_inverse=True
        )[1]
        check_classes(
            np.unique(2 * copies + is_lens) % 2 == 1, f"the usable objects of {material.source}"
        )
        return cls(
            places, rows, is_lens, copies if material.groups is None else material.groups[places]
        )


def labelled_sample(material: Material, count: int, seed: int) -> Indices:
    """Return at most ``count`` labelled objects, keeping as much of the rarer class as it can."""
    labelled = np.flatnonzero(~np.isnan(material.labels))
    check_classes(is_lens := material.labels[labelled] == 1, material.source)
    return labelled[balanced_sample(is_lens, count, np.random.default_rng(seed))]


def train(material: Material, method: Method) -> Work[Finder]:
    """Return a finder trained on up to `MAX_OBJECTS` of ``material``."""
    cutouts, chosen = material.cutouts, labelled_sample(material, MAX_OBJECTS, method.seed)
    example = cutouts.example()
    features, ids = method.features_for(example), np.array(cutouts.ids, object)
    sightings, rows = yield from features.read_all(cutouts, ids[chosen].tolist())
    found = Measured.of(material, chosen, sightings, rows)
    for_svm = np.arange(len(rows))
    if method.fine_tune and isinstance(features, HybridFeatures):
        # The SVM gets objects that the network has not seen, or its scores would be too sure.
        check_classes(found.is_lens, f"{material.source}, to fine-tune on", MIN_TO_FINE_TUNE)
        for_svm = make_folds(found.is_lens, found.groups, method.seed)[0]
        rest = np.delete(np.arange(len(rows)), for_svm)
        names = ids[found.places[rest]].tolist()
        features = yield from fine_tune(
            features, cutouts, names, rows[rest], found.is_lens[rest], method.seed
        )
        _, rows = yield from features.read_all(cutouts, ids[found.places[for_svm]].tolist())
    svm, auc = yield from fit_svm(rows, found.is_lens[for_svm], found.groups[for_svm], method)
    training = Training(
        source=material.source,
        lenses=int(found.is_lens.sum()),
        non_lenses=int((~found.is_lens).sum()),
        auc=auc,
        skipped=len(chosen) - len(found.places),
    )
    prints = b"".join(s.fingerprint for s in sightings if material.true_labels and not s.problem)
    seen = np.unique(np.frombuffer(prints, "<u8"))
    return Finder(features=features, svm=svm, training=training, seen=seen, bands=example.bands)


def check_classes(is_lens: Flags, source: str, fewest: int = MIN_PER_CLASS) -> None:
    """Refuse labels with too few of either class."""
    lenses, others = int(is_lens.sum()), int((~is_lens).sum())
    if min(lenses, others) < fewest:
        raise LensfindError(
            f"There are {lenses:,} lenses and {others:,} non-lenses in {source}; label at least {fewest} of each."
        )
