"""What a finder learns from: the user's labels, mocks, or arcs painted on the user's galaxies."""

from dataclasses import dataclass, replace

import numpy as np

from lensfind_core.cutouts.collection import Cutouts
from lensfind_core.errors import LensfindError
from lensfind_core.finder.shipped import shipped_for
from lensfind_core.mocks.collection import MockCutouts
from lensfind_core.mocks.painting import ArcPainter, PaintedCutouts
from lensfind_core.mocks.survey import survey_like
from lensfind_core.runtime.arrays import Flags, Floats, Indices
from lensfind_core.runtime.batches import Progress, Work

MAX_MOCK_ARCSEC = 20.3
MAX_PAINTED_GALAXIES = 3000
FEWEST_PAINTED = 1200  # a small collection is painted several times over
SUSPECTS = (0.02, 0.5)  # the least and the greatest share of the galaxies that may be real lenses


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Cutouts with a label each: 1, 0 or NaN."""

    cutouts: Cutouts
    labels: Floats
    source: str
    groups: Indices | None = None  # of objects that must stay in one fold
    true_labels: bool = True  # if not, learning from the objects does not bar them from judging
    fair: Flags | None = None  # the objects on which to compare finders, if not all
    simulated: bool = False  # so that what is learnt from it may only correct the shipped model


def mocks_like(cutouts: Cutouts, count: int, seed: int = 0) -> TrainingSet:
    """Return the mock survey that has the bands of ``cutouts``, at their pixel scale."""
    example = cutouts.example()
    survey = None if example.is_picture else survey_like(example.bands)
    if survey is None:
        raise LensfindError(
            f"No mock survey is like data in the bands {', '.join(example.bands)}; train on painted "
            "arcs or on labels, or name the bands with `bands`."
        )
    scale = example.pixel_scale_arcsec or survey.pixel_scale_arcsec
    size = min(*example.pixels.shape[1:], round(MAX_MOCK_ARCSEC / scale))
    # Far from the seeds that people give to `simulate`, so that it can be tested on those.
    mocks = MockCutouts(
        replace(survey, pixel_scale_arcsec=scale, size_pix=size), count, 2**40 + seed
    )
    return TrainingSet(
        mocks, mocks.truth_table().numbers("is_lens"), f"{survey.title} mocks", simulated=True
    )


def painted_on(cutouts: Cutouts, seed: int = 0) -> Work[TrainingSet]:
    """Return the user's galaxies as non-lenses, and the same galaxies with arcs as lenses.

    Those that the shipped model suspects are left out, so that no lens is taught as a non-lens. So
    that paint alone is no sign of a lens, they also get plain neighbours, and finders are compared
    only on arcs against those.
    """
    yield Progress("Measuring the PSF and colours")
    rng, example = np.random.default_rng(seed), cutouts.example()
    ids = [cutouts.ids[at] for at in rng.permutation(len(cutouts))[:MAX_PAINTED_GALAXIES].tolist()]
    shipped = shipped_for(example)
    if shipped.features.why_unusable(example) is None:
        infos, rows = yield from shipped.features.read_all(cutouts, ids)
        usable = [info.id for info in infos if not info.problem]
        if usable:
            scores = shipped.svm.score(rows)
            suspects = int(np.clip(np.mean(scores > 0.5), *SUSPECTS) * len(usable))
            ids = [usable[at] for at in np.sort(np.argsort(scores)[: len(usable) - suspects])]
    copies = int(np.clip(FEWEST_PAINTED // len(ids), 1, 10))
    painted = PaintedCutouts(cutouts, ids, ArcPainter.for_survey(cutouts, ids[:300]), copies, seed)
    source = f"arcs painted on {len(ids):,} galaxies"
    return TrainingSet(
        painted,
        painted.labels,
        source,
        painted.galaxies,
        true_labels=False,
        fair=painted.painted,
        simulated=True,
    )
