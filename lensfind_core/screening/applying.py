"""Screening tables and cutouts with trained classifiers."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from lensfind_core.analysis.checksums import checksum
from lensfind_core.analysis.driver import analyse
from lensfind_core.errors import LensfindError
from lensfind_core.runtime.arrays import Floats
from lensfind_core.runtime.batches import Work
from lensfind_core.runtime.pools import Pool, on_threads
from lensfind_core.screening.inputs import ScreeningInput
from lensfind_core.screening.model import Classifier
from lensfind_core.screening.questions import ARTIFACTS
from lensfind_core.screening.verdicts import QUESTIONS, SCREENING
from lensfind_core.tables.table import MODEL_KEY, Table, sparse_text, text_column
from lensfind_core.version import SOFTWARE


def screen(
    classifier: Classifier,
    data: ScreeningInput,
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
        role = next(role for role, asked in QUESTIONS.items() if asked == classifier.question)
        plan = SCREENING.plan(data.source, data.cutouts, only=role, **{role: classifier})
        inputs = {"seeing": epochs.seeing}
        found = yield from analyse(
            SCREENING, plan, data.cutouts, keep_in=keep_in, pool=pool, inputs=inputs
        )
        chances = found[classifier.question.answer]
        problems = {int(epochs.owners[at]): text for at, text in found.problems.items()}
    verdicts = epochs.verdicts(chances, by_seeing=classifier.question.uses_seeing)
    return answers_table(classifier, epochs.names, verdicts, problems, keep)


def caveats(classifier: Classifier, data: ScreeningInput) -> list[str]:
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
