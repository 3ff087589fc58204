"""Zooniverse's export of classifications."""

import json
from typing import Any

import numpy as np

from lensfind_core.errors import LensfindError
from lensfind_core.tables.roles import ROLES, plain
from lensfind_core.tables.table import Table, text_column


def classifications(export: Table, workflow: str = "") -> Table:
    """Return ``id, grader, answer, ra, dec`` for each classification of one workflow.

    The answer is that to the workflow's first question. The ID and the position are from the
    subject's data, or from a column that the user has chosen.
    """
    rows = _rows_of_workflow(export, workflow)
    annotations, subjects = export.text("annotations"), export.text("subject_data")
    numbers, fields, answers = [], [], []
    for row in rows:
        try:
            ((number, about),) = json.loads(subjects[row]).items()
            fields.append(
                {plain(key): str(cell) for key, cell in about.items() if cell is not None}
            )
            answers.append(_answers(json.loads(annotations[row])))
        except (ValueError, AttributeError, TypeError) as error:
            raise LensfindError(
                f"Row {row + 1} of {export.name} is no Zooniverse classification; export it again."
            ) from error
        numbers.append(number)
    question = _first_question(answers)
    columns = {
        "grader": text_column(export.text("user_name"))[rows],
        "answer": text_column([_choice(said.get(question)) for said in answers]),
    }
    used = {"workflow": "used"} if workflow else {}
    for role in ("id", "ra", "dec"):
        chosen = export.chosen.get(role, "")
        if chosen and (column := export.named(chosen)):
            cells = text_column(export.text(column))[rows]
        else:
            cells = text_column(_from_subjects(fields, (plain(chosen),) if chosen else ROLES[role]))
        if chosen and role == "id" and not cells.all():
            raise LensfindError(
                f"Subject {numbers[np.argmin(cells != '')]} of {export.name} has no {chosen} in its "
                "data; name a column of the manifest with `columns` id=NAME."
            )
        used |= {role: "used"} if chosen and cells.any() else {}
        columns[role] = cells
    columns["id"] = np.where(columns["id"] != "", columns["id"], text_column(numbers))
    return Table(columns, export.name, meta=used)


def _rows_of_workflow(export: Table, wanted: str) -> list[int]:
    numbers, names = (
        export.text(column) if column in export.columns else [""] * len(export)
        for column in ("workflow_id", "workflow_name")
    )
    labels = list(zip(numbers, names, strict=True))
    workflows = {number or name: name for number, name in labels}
    fitting = {
        number or name
        for number, name in set(labels)
        if not wanted or wanted.casefold() in (number, name.casefold())
    }
    if len(fitting) > 1 or (wanted and not fitting):
        listed = ", ".join(f"{key} ({name})" for key, name in workflows.items())
        raise LensfindError(
            f"{export.name} has the workflows {listed}; choose the one that asks for lenses with "
            "merge's `workflow` NUMBER, or export it alone."
        )
    return [row for row, (number, name) in enumerate(labels) if (number or name) in fitting]


def _answers(tasks: list[dict[str, Any]]) -> dict[str, Any]:
    return {task.get("task", str(at)): task.get("value") for at, task in enumerate(tasks)}


def _first_question(answers: list[dict[str, Any]]) -> str:
    """Return the first task that anyone answered with one choice, or else with several."""
    asked = dict.fromkeys(task for said in answers for task in said)
    for kind in (str, list):
        for task in asked:
            if any(isinstance(said.get(task), kind) and _choice(said[task]) for said in answers):
                return task
    return ""


def _choice(value: object) -> str:
    first = value[0] if isinstance(value, list) and value else value
    return first if isinstance(first, str) else ""


def _from_subjects(fields: list[dict[str, str]], names: tuple[str, ...]) -> list[str]:
    return [next((about[name] for name in names if name in about), "") for about in fields]
