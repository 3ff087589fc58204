"""Screening, as an analysis."""

from collections.abc import Callable, Mapping
from pathlib import Path

from lensfind_core.analysis.analysis import Analysis, Column, Models, Plan
from lensfind_core.analysis.epochs import Epochs
from lensfind_core.analysis.results import Results
from lensfind_core.cutouts.collection import Cutouts
from lensfind_core.runtime.arrays import Flags, Floats
from lensfind_core.screening.questions import ARTIFACTS, STARS
from lensfind_core.sources.source import Source
from lensfind_resources import path_of

QUESTIONS = {"filter": ARTIFACTS, "classifier": STARS}  # by the role of the model that answers it


class Screening(Analysis):
    """The answers of an artifact ``filter`` and a star ``classifier``, over all an object's epochs."""

    name = "screening"
    stage = "Screening"
    columns = (
        Column(ARTIFACTS.answer, "The chance of being no artifact"),
        Column(STARS.answer, "1 for a star, 0 for a galaxy"),
    )
    rejects = ("artifact", "star")

    def plan(self, source: Source, cutouts: Cutouts, models: Models) -> Plan:
        from lensfind_core.screening.applying import screening_plan
        from lensfind_core.screening.model import load

        classifiers = [load(question, models.get(role)) for role, question in QUESTIONS.items()]
        epochs = Epochs.listed(cutouts.ids, source.catalogue, source.catalogue_rows(cutouts))
        return screening_plan(source, cutouts, classifiers, epochs.seeing)

    def files(self, source: Source, models: Models) -> list[str | Path | None]:
        shipped = {role: path_of(f"{asked.name}.lfmodel") for role, asked in QUESTIONS.items()}
        return [source.table, *(models.get(role, path) for role, path in shipped.items())]

    def values(self, rows: Results, epochs: Callable[[], Epochs]) -> dict[str, Floats]:
        known, values = epochs(), {}
        for question in QUESTIONS.values():
            by_object = known.verdicts(rows[question.answer], by_seeing=question.uses_seeing)
            values[question.answer] = by_object[known.owners]
        return values

    def rejected(
        self, values: Mapping[str, Floats], limits: Mapping[str, float]
    ) -> dict[str, Flags]:
        artifacts = values[ARTIFACTS.answer] < limits["min_p_real"]
        stars = values[STARS.answer] > limits["max_stellarity"]
        return {"artifact": artifacts, "star": stars & ~artifacts}


SCREENING = Screening()
