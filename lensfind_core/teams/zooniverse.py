"""Zooniverse's export of classifications."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from lensfind_core.errors import LensfindError
from lensfind_core.tables.roles import ROLES, plain
from lensfind_core.tables.table import Table, text_column


class Task(NamedTuple):
    """One step of a workflow. Its label may differ between the workflow's versions."""

    key: str
    label: str

    def __str__(self) -> str:
        return f"{self.key} ({self.label})" if self.label else self.key


def classifications(export: Table, workflow: str = "", task: str = "") -> Table:
    """Return ``id, grader, answer, ra, dec`` for each classification of one workflow.

    The answer is that to ``task``, a key such as ``T0`` or the text of the question, which is
    needed if the workflow has several. The ID and the position are from the subject's data, or
    from a column that the user has chosen. The meta names the options that were used.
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
            answers.append(dict(_annotations(json.loads(annotations[row]))))
        except (ValueError, AttributeError, TypeError) as error:
            raise LensfindError(
                f"Row {row + 1} of {export.name} is no Zooniverse classification; export it again."
            ) from error
        numbers.append(number)
    chosen_tasks = _chosen_tasks(answers, task, export.name)
    values = [next((said[one] for one in chosen_tasks if one in said), None) for said in answers]
    columns = {
        "grader": text_column(export.text("user_name"))[rows],
        "answer": text_column(_as_answers(values)),
    }
    used = {name: "used" for name, given in (("workflow", workflow), ("task", task)) if given}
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


def _annotations(tasks: list[dict[str, Any]]) -> Iterator[tuple[Task, Any]]:
    """Yield each task with its value. A combo task stands for the tasks within it."""
    for at, task in enumerate(tasks):
        value = task.get("value")
        if any("task" in part for part in _records(value)):
            yield from _annotations(_records(value))
        else:
            label = " ".join(str(task.get("task_label") or "").split())
            yield Task(str(task.get("task", at)), label), value


def _chosen_tasks(answers: list[dict[Task, Any]], wanted: str, name: str) -> list[Task]:
    """Return the task that holds the verdict, once for each label that it has had."""
    tasks = list(dict.fromkeys(task for said in answers for task in said))
    if not wanted and len(tasks) <= 1:
        return tasks
    fitting = [t for t in tasks if wanted and plain(wanted) in (plain(t.key), plain(t.label))]
    if len({task.key for task in fitting}) != 1:
        raise LensfindError(
            f"{name} has the tasks {', '.join(map(str, tasks))}; choose the one that asks for "
            "lenses with merge's `task` KEY."
        )
    return fitting


def _as_answers(values: list[Any]) -> list[str]:
    """Return the values of one task as text. Several choices are joined by commas.

    In a drawing task a mark is yes and none is no. Where several tools were used, a mark is its
    tool's label instead.
    """
    tools = {_text(mark) for value in values for mark in _records(value) if "tool" in mark}
    answers = []
    for value in values:
        parts = value if isinstance(value, list) else [value]
        if not parts:
            answers.append("no" if tools else "")
        elif len(tools) == 1 and _records(value):
            answers.append("yes")
        else:
            texts = [*dict.fromkeys(filter(None, map(_text, parts)))]
            answers.append(", ".join(sorted(texts) if tools else texts))
    return answers


def _records(value: object) -> list[dict[str, Any]]:
    return [part for part in value if isinstance(part, dict)] if isinstance(value, list) else []


def _text(part: object) -> str:
    """Return a choice, a mark's tool, or the choice in a menu or a survey task."""
    if not isinstance(part, dict):
        return "" if part is None else str(part)
    if "tool" in part:
        return str(part.get("tool_label") or f"tool {part['tool']}")
    return _text(part.get("label") or part.get("choice") or part.get("value"))


def _from_subjects(fields: list[dict[str, str]], names: tuple[str, ...]) -> list[str]:
    return [next((about[name] for name in names if name in about), "") for about in fields]
