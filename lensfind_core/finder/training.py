"""Training a finder."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from lensfind_core.cutouts.collection import Cutout, CutoutInfo, Cutouts
from lensfind_core.cutouts.families import family_of
from lensfind_core.errors import LensfindError
from lensfind_core.finder.adapting import adapt
from lensfind_core.finder.features import Features
from lensfind_core.finder.fine_tuning import fine_tune
from lensfind_core.finder.fitting import balanced_sample, fit_svm, make_folds
from lensfind_core.finder.hybrid import HybridFeatures
from lensfind_core.finder.model import Finder, Training
from lensfind_core.finder.options import TrainingOptions
from lensfind_core.finder.shipped import shipped_for
from lensfind_core.finder.training_sets import TrainingSet
from lensfind_core.finder.trial import Trial
from lensfind_core.mocks.varied import VariedMocks
from lensfind_core.runtime.arrays import Flags, Floats, Indices, Pixels
from lensfind_core.runtime.batches import Progress, Work, gather, notes

MAX_OBJECTS = 20_000  # the kernel takes 8 bytes for each pair: 3.2 GB
MIN_PER_CLASS = 3
MIN_TO_FINE_TUNE = 50  # of each class
OTHER_MOCKS = 600


@dataclass(frozen=True, eq=False)
class TrainingFeatures:
    """The usable objects of a training set, with their features."""

    places: Indices
    rows: Pixels
    is_lens: Flags
    groups: Indices  # copies of an object share one, and so stay in one fold

    @classmethod
    def of(
        cls, training_set: TrainingSet, places: Indices, infos: list[CutoutInfo], rows: Pixels
    ) -> "TrainingFeatures":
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
    """Return a finder trained on up to `MAX_OBJECTS` of a training set.

    The hybrid builds on the shipped model. Every finder is compared with that on held-out objects,
    and one that the user has not asked for by name gives way to it if it has gained nothing.
    """
    cutouts, chosen = training_set.cutouts, labelled_sample(training_set, MAX_OBJECTS, options.seed)
    example, ids = cutouts.example(), np.array(cutouts.ids, object)
    features, shipped = options.features_for(example), shipped_for(example)
    infos, rows = yield from features.read_all(cutouts, ids[chosen].tolist())
    found = TrainingFeatures.of(training_set, chosen, infos, rows)
    infos = [info for info in infos if not info.problem]
    base = replace(shipped, features=features) if isinstance(features, HybridFeatures) else None
    held = np.arange(len(rows))  # the objects that the SVM learns from, and is judged on
    if options.fine_tune and isinstance(features, HybridFeatures):
        features, held = yield from _fine_tuned(features, training_set, found, options.seed)
        _, rows = yield from features.read_all(cutouts, ids[found.places[held]].tolist())
    is_lens = found.is_lens[held]
    groups = found.groups[held]
    if base:
        known = base.svm.logit(found.rows[held])
        kept, svm, auc, ranking = yield from adapt(
            rows, known, is_lens, groups, options, simulated=training_set.simulated
        )
        base = base.scaled(kept)
    else:
        svm, auc, ranking = yield from fit_svm(rows, is_lens, groups, options)
    if base and _reads_alike(base.features, shipped, example):
        before = known
    else:
        before = yield from _shipped_logits(shipped, cutouts, ids[found.places[held]].tolist())

    fair = ~np.isnan(before) & ~shipped.has_seen([infos[at] for at in held.tolist()])
    fair &= True if training_set.fair is None else training_set.fair[found.places[held]]
    trial = Trial.of(before[fair], ranking[fair], is_lens[fair])
    training = Training(
        source=training_set.source,
        lenses=int(found.is_lens.sum()),
        non_lenses=int((~found.is_lens).sum()),
        auc=auc,
        skipped=len(chosen) - len(found.places),
        trial=trial.against("the shipped model") if trial else "",
    )
    prints = b"".join(info.fingerprint for info in infos if training_set.true_labels)
    finder = Finder(
        features=features,
        svm=svm,
        training=training,
        seen=np.union1d(np.frombuffer(prints, "<u8"), shipped.seen[: None if base else 0]),
        seen_at_deg=shipped.seen_at_deg[: None if base else 0],
        bands=example.bands,
        base=base,
    )
    if options.as_asked or np.isnan(before).all():
        yield from notes([f"The new finder has an {training.trial}."] if trial else [])
        return finder
    return (yield from _the_better(finder, shipped, trial, training_set))


def _the_better(
    finder: Finder, shipped: Finder, trial: Trial | None, training_set: TrainingSet
) -> Work[Finder]:
    """Return ``finder`` if it has surely gained, and else the shipped model under its record."""
    figures = finder.training.trial or "too few objects that the shipped model has not seen"
    gained = trial is not None and trial.gained
    if gained and training_set.simulated:  # a simulation may teach only its own quirks
        check = yield from _on_other_mocks(
            finder, shipped, family_of(training_set.cutouts.example())
        )
        gained = check.after > check.before
        figures += f"; on mocks of other surveys {check.after:.3f}, against {check.before:.3f}"
    if gained:
        yield Progress(note=f"The new finder has an {figures}.")
        return finder
    yield Progress(
        note=f"Training gained nothing sure ({figures}), so the shipped ranking is kept."
    )
    about = replace(finder.training, trial=f"{figures}; it ranks as the shipped model does")
    return replace(shipped, training=about)


def _on_other_mocks(finder: Finder, shipped: Finder, family: str) -> Work[Trial]:
    mocks = VariedMocks(family, OTHER_MOCKS, 2**41)
    prepared = np.stack(
        (
            yield from gather(
                "Checking on mocks", lambda name: shipped.features.prepare(mocks[name]), mocks.ids
            )
        )
    )
    before, after = (
        one.logits(prepared, one.features.measure(prepared)) for one in (shipped, finder)
    )
    trial = Trial.of(before, after, mocks.truth_table().numbers("is_lens") == 1)
    assert trial is not None
    return trial


def _fine_tuned(
    features: HybridFeatures, training_set: TrainingSet, found: TrainingFeatures, seed: int
) -> Work[tuple[HybridFeatures, Indices]]:
    """Return the tuned features, and the objects that they have not seen, which the SVM must get."""
    check_classes(found.is_lens, f"{training_set.source}, to fine-tune on", MIN_TO_FINE_TUNE)
    held = make_folds(found.is_lens, found.groups, seed)[0]
    rest, cutouts = np.delete(np.arange(len(found.rows)), held), training_set.cutouts
    ids = [cutouts.ids[at] for at in found.places[rest].tolist()]
    tuned = yield from fine_tune(
        features, cutouts, ids, found.rows[rest], found.is_lens[rest], seed
    )
    return tuned, held


def _reads_alike(features: Features, shipped: Finder, example: Cutout) -> bool:
    usable = shipped.features.why_unusable(example) is None
    return usable and np.array_equal(features.prepare(example), shipped.features.prepare(example))


def _shipped_logits(shipped: Finder, cutouts: Cutouts, ids: Sequence[str]) -> Work[Floats]:
    """Return NaN for objects that the shipped model cannot score."""
    infos, rows = yield from shipped.features.read_all(cutouts, ids)
    logits = np.full(len(ids), np.nan)
    if len(rows):
        logits[[not info.problem for info in infos]] = shipped.svm.logit(rows)
    return logits


def check_classes(is_lens: Flags, source: str, fewest: int = MIN_PER_CLASS) -> None:
    """Refuse labels with too few of either class."""
    lenses, others = int(is_lens.sum()), int((~is_lens).sum())
    if min(lenses, others) < fewest:
        raise LensfindError(
            f"There are {lenses:,} lenses and {others:,} non-lenses in {source}; label at least {fewest} of each."
        )
