"""Screening, as an analysis."""

from collections.abc import Mapping
from typing import Any

from lensfind_core.analysis.epochs import Epochs
from lensfind_core.analysis.results import Column
from lensfind_core.analysis.spec import Analysis, Plan, Values
from lensfind_core.cutouts.collection import Cutouts
from lensfind_core.runtime.arrays import Flags
from lensfind_core.screening.questions import ARTIFACTS, STARS
from lensfind_core.sources.source import Source
from lensfind_resources import path_of

QUESTIONS = {"filter": ARTIFACTS, "classifier": STARS}  # by the role of the model that answers it


def _load(_: Source, __: Cutouts, only: str = "", **models: Any) -> Plan:
    """Load the artifact ``filter`` and the star ``classifier``, or ``only`` the one of that role."""
    from lensfind_core.screening.measuring import screening_plan
    from lensfind_core.screening.model import load

    return screening_plan(
        [load(QUESTIONS[role], models.get(role)) for role in ([only] if only else QUESTIONS)]
    )


def _over_epochs(values: Values, epochs: Epochs) -> Values:
    return {
        one.answer: epochs.verdicts(values[one.answer], by_seeing=one.uses_seeing)[epochs.owners]
        for one in QUESTIONS.values()
    }


def _rejected(values: Values, limits: Mapping[str, float]) -> dict[str, Flags]:
    artifacts = values[ARTIFACTS.answer] < limits["min_p_real"]
    stars = values[STARS.answer] > limits["max_stellarity"]
    return {"artifact": artifacts, "star": stars & ~artifacts}


SCREENING = Analysis(
    name="screening",
    stage="Screening",
    columns=(
        Column(ARTIFACTS.answer, "The chance of being no artifact"),
        Column(STARS.answer, "1 for a star, 0 for a galaxy"),
    ),
    load=_load,
    models={role: [path_of(f"{asked.name}.lfmodel")] for role, asked in QUESTIONS.items()},
    needs=("seeing",),
    combine=_over_epochs,
    reject=_rejected,
)
