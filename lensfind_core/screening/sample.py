"""The labelled detections that a classifier learns from."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lensfind_core.analysis.epochs import Epochs
from lensfind_core.errors import LensfindError
from lensfind_core.evaluation.calibration import chance
from lensfind_core.runtime.arrays import AnyArray, Flags, Floats, Indices
from lensfind_core.runtime.batches import Progress, Work
from lensfind_core.screening.detections import detect_all
from lensfind_core.screening.inputs import ScreeningInput
from lensfind_core.screening.model import Classifier, finite
from lensfind_core.screening.morphology import Morphology
from lensfind_core.screening.parameters import Parameter, choose, values_of
from lensfind_core.screening.questions import Question

MAX_ROWS = 300_000
MIN_OBJECTS = 5  # of each class


@dataclass(frozen=True, kw_only=True, eq=False)
class LabelledDetections:
    """A row for each detection."""

    question: Question
    source: str
    parameters: list[Parameter]
    values: Floats  # shape (parameter, row)
    labels: Floats
    epochs: Epochs
    kinds: AnyArray
    morphology: Morphology | None = None  # how they were measured, if from cutouts
    pixel_scale_arcsec: float | None = None

    def __post_init__(self) -> None:
        counts = np.bincount(self.object_labels, minlength=2)
        if counts.min() < MIN_OBJECTS:
            raise LensfindError(
                f"{self.source} has {counts[1]:,} {self.question.yes[0]} and {counts[0]:,} "
                f"{self.question.no[0]}; label at least {MIN_OBJECTS} of each."
            )

    @property
    def seeing(self) -> Floats:
        """Each row's seeing."""
        return self.epochs.seeing

    @cached_property
    def object_labels(self) -> Flags:
        """Each object's label: that of most of its rows."""
        return self.epochs.mean(self.labels) >= 0.5

    def verdicts(self, logits: Floats) -> Floats:
        """Return each object's probability, from the log-odds of the rows."""
        return self.epochs.verdicts(chance(logits), by_seeing=self.question.uses_seeing)


def sample_of(
    data: ScreeningInput,
    question: Question,
    *,
    ignored: Collection[str] = (),
    start: Classifier | None = None,
) -> Work[LabelledDetections]:
    """Return the labelled part of ``data``, with the parameters of ``start`` or all."""
    parameters, how = (start.parameters, start.morphology) if start else (None, None)
    how = how or Morphology()
    labels = data.labels(question)
    rows, scale = _at_most(np.flatnonzero(~np.isnan(labels)), data.epochs), None
    if data.cutouts is None:
        table = data.parameters.take(rows)
    else:
        found = yield from detect_all(data.cutouts, [data.ids[at] for at in rows.tolist()], how)
        used = found.rows_for(question)
        table, rows = found.parameters.take(used), rows[found.cutouts[used]]
        if np.isfinite(scales := table.numbers("pixel_scale")).any():
            scale = float(np.nanmedian(scales))
        if problems := [seen.problem for seen in found.infos if seen.problem]:
            yield Progress(note=f"Left out {len(problems):,} objects: {problems[0]}.")
    if unknown := [name for name in ignored if not table.named(name)]:
        raise LensfindError(f"{table.name} has no column {unknown[0]}; check `ignore`.")
    if not len(rows):
        raise LensfindError(
            f"No usable object of {data.name} has a label under {question.label}; give some."
        )
    if parameters is None:
        apart = table.find("seeing") if question.uses_seeing else None
        parameters, reasons = choose(table, labels[rows], {*map(table.named, ignored), apart})
        left_out = ", ".join(f"{name} ({why})" for name, why in reasons.items() if name != apart)
        if data.cutouts is None:
            yield Progress(note=f"{len(parameters):,} parameters. Left out: {left_out or 'none'}.")
    objects, owners = np.unique(data.epochs.owners[rows], return_inverse=True)
    return LabelledDetections(
        question=question,
        source=data.name,
        parameters=parameters,
        values=finite(values_of(table, parameters)),
        labels=labels[rows],
        epochs=Epochs(
            owners, data.epochs.seeing[rows], [data.epochs.names[at] for at in objects.tolist()]
        ),
        kinds=data.kinds[rows],
        morphology=None if data.cutouts is None else how,
        pixel_scale_arcsec=scale,
    )


def _at_most(rows: Indices, epochs: Epochs) -> Indices:
    """Return about `MAX_ROWS` at most, in whole objects."""
    draws = np.random.default_rng(0).random(len(epochs.names))
    return rows[draws[epochs.owners[rows]] * len(rows) < MAX_ROWS]
