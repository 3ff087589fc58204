"""Training a finder: on labels, on mocks, or on arcs painted over the user's galaxies."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from lensfind_core.arrays import Flags, Floats, Indices, Pixels
from lensfind_core.batches import Progress, Work, in_batches
from lensfind_core.cutouts.collection import Cutouts, Sighting
from lensfind_core.errors import LensfindError
from lensfind_core.finder.features import DEFAULT_FINDER, Features, features_class
from lensfind_core.finder.fine_tuning import fine_tune
from lensfind_core.finder.fitting import balanced_sample, fit_svm, make_folds
from lensfind_core.finder.hybrid import HybridFeatures
from lensfind_core.finder.model import Finder, Training
from lensfind_core.finder.shipped import shipped_for
from lensfind_core.mocks.collection import MockCutouts
from lensfind_core.mocks.painting import Brush, PaintedCutouts
from lensfind_core.mocks.survey import survey_like

MAX_OBJECTS = 20_000  # the kernel takes 8 bytes for each pair: 3.2 GB
MIN_PER_CLASS = 3
MIN_TO_FINE_TUNE = 50  # of each class
MAX_MOCK_ARCSEC = 20.3
MAX_PAINTED_GALAXIES = 6000
FEWEST_PAINTED = 2000  # a small collection is painted several times over
SUSPECTS = 0.02  # the share of the user's galaxies that may be real lenses


@dataclass(frozen=True, kw_only=True)
class Method:
    """How to train."""

    finder: str = DEFAULT_FINDER
    fine_tune: bool = False
    seed: int = 0

    def __post_init__(self) -> None:
        if features_class(self.finder) is not HybridFeatures and self.fine_tune:
            raise LensfindError(
                f"The {self.finder} finder has no network to fine-tune; use hybrid."
            )


def train(
    cutouts: Cutouts, labels: Floats, method: Method, *, source: str, groups: Indices | None = None
) -> Work[Finder]:
    """Return a finder trained on ``labels``: 1, 0 or NaN for each of ``cutouts.ids``.

    Beyond `MAX_OBJECTS` it takes a sample, which keeps as much of the rarer class as it can. Copies
    of an object stay in one fold, and so do the objects of one of the ``groups``.
    """
    labelled = np.flatnonzero(~np.isnan(labels))
    _check_classes(labels[labelled] == 1, source)
    rng = np.random.default_rng(method.seed)
    labelled = labelled[balanced_sample(labels[labelled] == 1, MAX_OBJECTS, rng)]
    example = cutouts.example()
    features = features_class(method.finder).suiting(example)
    if problem := features.misfit(example):
        raise LensfindError(f"The {method.finder} finder does not suit this data: {problem}.")
    sightings, rows = yield from measure(
        features, cutouts, [cutouts.ids[at] for at in labelled.tolist()]
    )
    usable = labelled[[not sighting.problem for sighting in sightings]]
    is_lens, prints = labels[usable] == 1, [s.fingerprint for s in sightings if not s.problem]
    copies = np.unique(prints, return_inverse=True)[1]
    _check_classes(np.unique(2 * copies + is_lens) % 2 == 1, f"the usable objects of {source}")
    groups = copies if groups is None else groups[usable]
    for_svm = np.arange(len(usable))
    if method.fine_tune and isinstance(features, HybridFeatures):
        # The SVM gets objects that the network has not seen, or its scores would be too sure.
        _check_classes(is_lens, f"{source}, to fine-tune on", MIN_TO_FINE_TUNE)
        for_svm = make_folds(is_lens, groups, method.seed)[0]
        rest, ids = (
            np.delete(np.arange(len(usable)), for_svm),
            np.array(cutouts.ids, object)[usable],
        )
        features = yield from fine_tune(
            features, cutouts, ids[rest].tolist(), rows[rest], is_lens[rest], method.seed
        )
        _, rows = yield from measure(features, cutouts, ids[for_svm].tolist())
    svm, auc = yield from fit_svm(rows, is_lens[for_svm], groups[for_svm], seed=method.seed)
    training = Training(
        source=source,
        lenses=int(is_lens.sum()),
        non_lenses=int((~is_lens).sum()),
        auc=auc,
        skipped=len(labelled) - len(usable),
    )
    seen = np.unique(np.frombuffer(b"".join(prints), "<u8"))
    return Finder(features=features, svm=svm, training=training, seen=seen)


def train_on_mocks(cutouts: Cutouts, count: int, method: Method) -> Work[Finder]:
    """Return a finder for ``cutouts``, trained on the mock survey that has their bands."""
    example = cutouts.example()
    survey = None if example.white else survey_like(example.bands)
    if survey is None:
        raise LensfindError(
            f"No mock survey is like data in the bands {', '.join(example.bands)}; train on painted "
            "arcs or on labels, or name the bands with --bands."
        )
    scale = example.pixel_scale_arcsec or survey.pixel_scale_arcsec
    size = min(*example.pixels.shape[1:], round(MAX_MOCK_ARCSEC / scale))
    # Far from the seeds that people give to `simulate`, so that it can be tested on those.
    mocks = MockCutouts(
        replace(survey, pixel_scale_arcsec=scale, size_pix=size), count, 2**40 + method.seed
    )
    labels = mocks.truth().numbers("is_lens")
    return (yield from train(mocks, labels, method, source=f"{survey.title} mocks"))


def train_on_painted(cutouts: Cutouts, method: Method) -> Work[Finder]:
    """Return a finder that tells the user's galaxies from the same galaxies with arcs.

    Those that the shipped model suspects most are left out, so that no clear lens is taught as a
    non-lens. No true label is used, so the galaxies do not count as seen.
    """
    yield Progress("Measuring the PSF and colours")
    rng, example = np.random.default_rng(method.seed), cutouts.example()
    ids = [cutouts.ids[at] for at in rng.permutation(len(cutouts))[:MAX_PAINTED_GALAXIES].tolist()]
    shipped = shipped_for(example)
    if shipped.features.misfit(example) is None:
        sightings, rows = yield from measure(shipped.features, cutouts, ids)
        ids = [sighting.id for sighting in sightings if not sighting.problem]
        calm = np.argsort(shipped.svm.decision(rows))[: len(ids) - int(SUSPECTS * len(ids))]
        ids = [ids[at] for at in np.sort(calm).tolist()]
    brush = Brush.for_survey(cutouts, ids[:300])
    painted = PaintedCutouts(
        cutouts, ids, brush, int(np.clip(FEWEST_PAINTED // len(ids), 1, 10)), method.seed
    )
    source = f"arcs painted on {len(ids):,} galaxies"
    finder = yield from train(
        painted, painted.labels, method, source=source, groups=painted.galaxies
    )
    return replace(finder, seen=finder.seen[:0])


def measure(
    features: Features, cutouts: Cutouts, ids: Sequence[str]
) -> Work[tuple[list[Sighting], Pixels]]:
    """Return what is under ``ids``, and the features of each object without a problem."""
    sightings: list[Sighting] = []
    blocks = []
    for progress, (some, rows) in in_batches(
        "Measuring features", partial(features.read, cutouts), ids
    ):
        sightings += some
        blocks += [rows] if len(rows) else []
        yield progress
    return sightings, np.concatenate(blocks) if blocks else np.empty((0, 0), np.float32)


def _check_classes(is_lens: Flags, source: str, fewest: int = MIN_PER_CLASS) -> None:
    lenses, others = int(is_lens.sum()), int((~is_lens).sum())
    if min(lenses, others) < fewest:
        raise LensfindError(
            f"There are {lenses:,} lenses and {others:,} non-lenses in {source}; "
            f"label at least {fewest} of each."
        )
