"""Screening tables and cutouts with trained classifiers."""

import zlib
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from lensfind_core.analysis.analysis import Plan, Run
from lensfind_core.analysis.checksums import checksum
from lensfind_core.analysis.epochs import Epochs
from lensfind_core.analysis.results import Results
from lensfind_core.analysis.runs import analyse
from lensfind_core.cutouts.collection import Cutouts
from lensfind_core.errors import LensfindError
from lensfind_core.runtime.arrays import Floats
from lensfind_core.runtime.batches import Work
from lensfind_core.runtime.pools import Pool, on_threads
from lensfind_core.screening.detections import detect
from lensfind_core.screening.inputs import Input
from lensfind_core.screening.model import Classifier
from lensfind_core.screening.questions import ARTIFACTS, MIN_STELLARITY
from lensfind_core.screening.verdicts import SCREENING
from lensfind_core.sources.source import Source
from lensfind_core.tables.table import MODEL_KEY, Table, sparse_text, text_column
from lensfind_core.version import SOFTWARE


def screening_plan(
    source: Source, cutouts: Cutouts, classifiers: Sequence[Classifier], seeing_arcsec: Floats
) -> Plan:
    """Return the plan for an artifact filter, a star classifier or both; NaN is an unknown seeing."""
    if not all(classifier.on_cutouts for classifier in classifiers):
        raise LensfindError("That model learnt from a table of parameters; give it such a table.")
    known = np.flatnonzero(seeing_arcsec > 0).tolist()
    seeing = {cutouts.ids[at]: float(seeing_arcsec[at]) for at in known}
    parts = [one.id for one in classifiers] + [
        str(zlib.crc32(seeing_arcsec.tobytes()) if known else 0)
    ]
    filters = [one for one in classifiers if one.question == ARTIFACTS]
    run = Run(
        key=source.key_for(" ".join(parts)),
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
    return Plan(run, partial(_screen_batch, classifiers, seeing))


def _screen_batch(
    classifiers: Sequence[Classifier],
    seeing_arcsec: Mapping[str, float],
    cutouts: Cutouts,
    ids: Sequence[str],
) -> Results:
    """Return the answers over all bands. Classifiers that measure alike share the measurement."""
    ways = dict.fromkeys(one.morphology for one in classifiers)
    measured = {how: detect(cutouts, ids, how) for how in ways if how}
    answers = Results.of(next(iter(measured.values())).infos, SCREENING.row_type)
    seeing = np.array([seeing_arcsec.get(name, np.nan) for name in ids])
    for classifier in classifiers:
        assert classifier.morphology is not None
        found = measured[classifier.morphology]
        used = found.rows_for(classifier.question)
        bands = Epochs(found.cutouts[used], seeing[found.cutouts[used]], ids)
        chances = classifier.chances(found.parameters.take(used), bands.seeing)
        answers[classifier.question.answer][:] = bands.verdicts(chances)
    return answers


def screen(
    classifier: Classifier,
    data: Input,
    *,
    keep: float | None = None,
    pool: Pool = on_threads,
    keep_in: Path | None = None,
) -> Work[Table]:
    """Return a row for each object: ``id`` and its answer; see `answers_table`."""
    epochs, problems = data.epochs, None
    if data.cutouts is None:
        if classifier.on_cutouts and not data.parameters.named(classifier.parameters[0].column):
            raise LensfindError(
                f"{data.name} is a table, and the model measures cutouts; train one on such a table "
                f"with lensfind {classifier.question.name} train, and give it with `model`."
            )
        chances = yield from classifier.all_chances(data.parameters, epochs.seeing)
    else:
        plan = screening_plan(data.source, data.cutouts, [classifier], epochs.seeing)
        found = yield from analyse(SCREENING, plan, data.cutouts, keep_in=keep_in, pool=pool)
        chances = found[classifier.question.answer]
        problems = {int(epochs.owners[at]): text for at, text in found.problems.items()}
    verdicts = epochs.verdicts(chances, by_seeing=classifier.question.uses_seeing)
    return answers_table(classifier, epochs.names, verdicts, problems, keep)


def caveats(classifier: Classifier, data: Input) -> list[str]:
    """Say why the answers will be less sure than they could be."""
    if classifier.design == "single" or not data.ids:
        return []
    if blind := int(np.isnan(data.epochs.seeing).sum()):
        return [
            f"{blind:,} of {len(data.ids):,} have no seeing; a column of that name makes stars much surer."
        ]
    if classifier.any_survey and data.cutouts and not data.cutouts.example().pixel_scale_arcsec:
        return ["The seeing is of no use without the pixel scale; give `pixel_scale_arcsec`."]
    return []


def answers_table(
    classifier: Classifier,
    ids: Sequence[str],
    verdicts: Floats,
    problems: Mapping[int, str] | None,
    keep: float | None,
) -> Table:
    """Return ``id, p_real, rejected`` or ``id, stellarity``; for cutouts, also ``problem``."""
    columns = {"id": text_column(ids), classifier.question.answer: verdicts}
    if classifier.question == ARTIFACTS:
        rejected = (verdicts < classifier.threshold(keep)).astype(np.int64)
        columns["rejected"] = np.ma.array(rejected, mask=np.isnan(verdicts))
    if problems is not None:
        unanswered = {at: text for at, text in problems.items() if np.isnan(verdicts[at])}
        columns["problem"] = sparse_text(unanswered, len(ids))
    return Table(columns, meta={"software": SOFTWARE, MODEL_KEY: checksum(classifier)})
