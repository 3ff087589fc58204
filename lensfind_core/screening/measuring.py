"""Screening a batch of cutouts."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from lensfind_core.analysis.checksums import checksum
from lensfind_core.analysis.epochs import Epochs
from lensfind_core.analysis.spec import Measured, Plan, Run, Values
from lensfind_core.cutouts.collection import Cutouts
from lensfind_core.errors import LensfindError
from lensfind_core.screening.detections import detect
from lensfind_core.screening.model import Classifier
from lensfind_core.screening.questions import ARTIFACTS, MIN_STELLARITY


def screening_plan(classifiers: Sequence[Classifier]) -> Plan:
    """Return the plan for an artifact filter, a star classifier or both."""
    if not all(classifier.on_cutouts for classifier in classifiers):
        raise LensfindError("That model learnt from a table of parameters; give it such a table.")
    filters = [one for one in classifiers if one.question == ARTIFACTS]
    run = Run(
        key=" ".join(one.id for one in classifiers),
        summary="artifact filter and the star classifier",
        checksums={
            "realsha" if one.question == ARTIFACTS else "starsha": checksum(one)
            for one in classifiers
        },
        limits={
            "min_p_real": filters[0].threshold() if filters else 0,
            "max_stellarity": MIN_STELLARITY,
        },
    )
    return Plan(run, partial(_screen_batch, classifiers))


def _screen_batch(
    classifiers: Sequence[Classifier], cutouts: Cutouts, ids: Sequence[str], inputs: Values
) -> Measured:
    """Return the answers over all bands. Classifiers that measure alike share the measurement."""
    ways = dict.fromkeys(one.morphology for one in classifiers)
    measured = {how: detect(cutouts, ids, how) for how in ways if how}
    seeing = inputs.get("seeing", np.full(len(ids), np.nan))
    seeing, answers = np.where((seeing > 0) & np.isfinite(seeing), seeing, np.nan), {}
    for classifier in classifiers:
        assert classifier.morphology is not None
        found = measured[classifier.morphology]
        used = found.rows_for(classifier.question)
        bands = Epochs(found.cutouts[used], seeing[found.cutouts[used]], ids)
        chances = classifier.chances(found.parameters.take(used), bands.seeing)
        answers[classifier.question.answer] = bands.verdicts(chances)
    return Measured(next(iter(measured.values())).infos, answers)
