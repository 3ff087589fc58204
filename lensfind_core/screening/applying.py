"""Screening tables and cutouts with trained classifiers."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from lensfind_core.arrays import Floats
from lensfind_core.batches import Work
from lensfind_core.cutouts.collection import Cutouts
from lensfind_core.errors import LensfindError
from lensfind_core.pools import Pool, on_threads
from lensfind_core.scores.rows import Scores
from lensfind_core.scores.runs import workers_with
from lensfind_core.screening.detections import detect
from lensfind_core.screening.inputs import Input
from lensfind_core.screening.model import Classifier
from lensfind_core.screening.questions import ARTIFACTS
from lensfind_core.screening.verdicts import VERDICT, Passes
from lensfind_core.tables.table import Table, sparse_text, text_column


def require_cutouts(classifiers: Sequence[Classifier]) -> None:
    """Refuse models that cannot measure cutouts."""
    if not all(classifier.on_cutouts for classifier in classifiers):
        raise LensfindError("That model learnt from a table of parameters; give it such a table.")


def screen_cutouts(
    classifiers: Sequence[Classifier],
    cutouts: Cutouts,
    seeing_arcsec: Floats,
    *,
    keep_in: Path | None = None,
    key: str = "",
    pool: Pool = on_threads,
) -> Work[Scores]:
    """Return each cutout's answers, over all its bands; see `Workers.judge`."""
    require_cutouts(classifiers)
    seeing = {
        cutouts.ids[at]: float(seeing_arcsec[at])
        for at in np.flatnonzero(seeing_arcsec > 0).tolist()
    }
    with workers_with(partial(judge_batch, classifiers, seeing), pool) as workers:
        return (yield from workers.judge(cutouts, "Screening", keep_in, key, kind=VERDICT))


def judge_batch(
    classifiers: Sequence[Classifier],
    seeing_arcsec: Mapping[str, float],
    cutouts: Cutouts,
    ids: Sequence[str],
) -> Scores:
    """Return the answers for a few cutouts, which are measured once for all classifiers."""
    found = detect(cutouts, ids)
    answers = Scores.of(found.sightings, VERDICT)
    bands = Passes(
        found.cutouts, np.array([seeing_arcsec.get(n, np.nan) for n in ids])[found.cutouts], ids
    )
    for classifier in classifiers:
        used = found.rows_for(classifier.question)
        chances = classifier.chances(found.parameters.take(used), bands.seeing[used])
        answers[classifier.question.answer][:] = bands.take(used).verdicts(chances)
    return answers


def screen(
    classifier: Classifier, data: Input, *, keep: float | None = None, pool: Pool = on_threads
) -> Work[Table]:
    """Return a row for each object: ``id`` and its answer; see `answers_table`."""
    passes, problems = data.passes, None
    if data.cutouts is None:
        if classifier.on_cutouts and not data.parameters.named(classifier.parameters[0].column):
            raise LensfindError(
                f"{data.name} is a table, and the model measures cutouts; train one on such a table "
                f"with lensfind {classifier.question.name} train, and give it with --model."
            )
        chances = yield from classifier.all_chances(data.parameters, passes.seeing)
    else:
        found = yield from screen_cutouts([classifier], data.cutouts, passes.seeing, pool=pool)
        chances = found[classifier.question.answer]
        problems = {int(passes.owners[at]): text for at, text in found.problems.items()}
    verdicts = passes.verdicts(chances, by_seeing=classifier.question.uses_seeing)
    return answers_table(classifier, passes.names, verdicts, problems, keep)


def caveats(classifier: Classifier, data: Input) -> list[str]:
    """Say why the answers will be less sure than they could be."""
    if classifier.design == "single" or not data.ids:
        return []
    if blind := int(np.isnan(data.passes.seeing).sum()):
        return [
            f"{blind:,} of {len(data.ids):,} have no seeing; a column of that name makes stars much surer."
        ]
    if classifier.any_survey and data.cutouts and not data.cutouts.example().pixel_scale_arcsec:
        return ["The seeing is of no use without the pixel scale; give --pixel-scale."]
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
    return Table(columns)
