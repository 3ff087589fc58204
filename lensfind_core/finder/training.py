"""Training a finder on labelled cutouts."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from lensfind_core.arrays import Flags, Floats, Pixels
from lensfind_core.batches import Work, in_batches
from lensfind_core.cutouts.collection import Cutouts, Sighting
from lensfind_core.errors import LensfindError
from lensfind_core.finder.features import DEFAULT_FINDER, Features, features_class
from lensfind_core.finder.fitting import balanced_sample, fit_svm
from lensfind_core.finder.model import Finder, Training
from lensfind_core.mocks.collection import MockCutouts
from lensfind_core.mocks.survey import survey_like

MAX_OBJECTS = 20_000  # the kernel takes 8 bytes for each pair: 3.2 GB
MIN_PER_CLASS = 3
MAX_MOCK_ARCSEC = 20.3


def train(
    cutouts: Cutouts, labels: Floats, *, source: str, finder: str = DEFAULT_FINDER, seed: int = 0
) -> Work[Finder]:
    """Return a finder trained on ``labels``: 1, 0 or NaN for each of ``cutouts.ids``.

    Beyond `MAX_OBJECTS` it takes a sample, which keeps as much of the rarer class as it can.
    """
    kind = features_class(finder)
    labelled = np.flatnonzero(~np.isnan(labels))
    _check_classes(labels[labelled] == 1, source)
    labelled = labelled[
        balanced_sample(labels[labelled] == 1, MAX_OBJECTS, np.random.default_rng(seed))
    ]
    features = kind.suiting(cutouts.example())
    sightings, rows = yield from measure(
        features, cutouts, [cutouts.ids[at] for at in labelled.tolist()]
    )
    usable = np.array([not sighting.problem for sighting in sightings])
    is_lens = labels[labelled][usable] == 1
    prints = [sighting.fingerprint for sighting in sightings if not sighting.problem]
    groups = np.unique(prints, return_inverse=True)[1]  # copies of an object stay in one fold
    _check_classes(
        is_lens[np.unique(groups, return_index=True)[1]], f"the usable objects of {source}"
    )
    svm, auc = yield from fit_svm(rows, is_lens, groups, seed=seed)
    training = Training(
        source=source,
        lenses=int(is_lens.sum()),
        non_lenses=int((~is_lens).sum()),
        auc=auc,
        skipped=int((~usable).sum()),
    )
    seen = np.unique(np.frombuffer(b"".join(prints), "<u8"))
    return Finder(features=features, svm=svm, training=training, seen=seen)


def train_on_mocks(
    cutouts: Cutouts, count: int, *, finder: str = DEFAULT_FINDER, seed: int = 0
) -> Work[Finder]:
    """Return a finder for ``cutouts``, trained on the mock survey that has their bands."""
    example = cutouts.example()
    survey = None if example.white else survey_like(example.bands)
    if survey is None:
        raise LensfindError(
            f"No mock survey is like data in the bands {', '.join(example.bands)}; train on labels, "
            "or name the bands with --bands."
        )
    scale = example.pixel_scale_arcsec or survey.pixel_scale_arcsec
    size = min(*example.pixels.shape[1:], round(MAX_MOCK_ARCSEC / scale))
    # Far from the seeds that people give to `simulate`, so that it can be tested on those.
    mocks = MockCutouts(
        replace(survey, pixel_scale_arcsec=scale, size_pix=size), count, 2**40 + seed
    )
    labels = mocks.truth().numbers("is_lens")
    return (
        yield from train(mocks, labels, source=f"{survey.title} mocks", finder=finder, seed=seed)
    )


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


def _check_classes(is_lens: Flags, source: str) -> None:
    lenses, others = int(is_lens.sum()), int((~is_lens).sum())
    if min(lenses, others) < MIN_PER_CLASS:
        raise LensfindError(
            f"There are {lenses:,} lenses and {others:,} non-lenses in {source}; "
            f"label at least {MIN_PER_CLASS} of each."
        )
