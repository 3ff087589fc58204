"""Which task of a Zooniverse workflow is the verdict."""

import json

import pytest

from lensfind_core.errors import LensfindError
from lensfind_core.tables.table import Table, text_column
from lensfind_core.teams.zooniverse import classifications


def export(*classified):
    columns = {
        "user_name": ["a"] * len(classified),
        "annotations": [json.dumps(tasks) for tasks in classified],
        "subject_data": [json.dumps({at: {"id": f"J{at}"}}) for at in range(len(classified))],
    }
    return Table({name: text_column(cells) for name, cells in columns.items()})


def task(key, label, value):
    return {"task": key, "task_label": label, "value": value}


def marks(*tools):
    return [{"x": 4, "y": 5, "tool": len(tool), "tool_label": tool} for tool in tools]


def answers(table, **options):
    return classifications(table, **options).text("answer")


def test_several_tasks_are_listed_until_one_is_chosen():
    table = export(
        [task("T0", "Mark any lens", marks("Arc", "Arc")), task("T1", "Faulty?", "No")],
        [task("T0", "Mark any lens", []), task("T1", "Faulty?", "Yes")],
        [task("T1", "Faulty?", "Yes")],
    )
    for wanted in ("", "T7"):
        with pytest.raises(LensfindError, match=r"T0 \(Mark any lens\), T1 \(Faulty\?\)"):
            answers(table, task=wanted)
    assert answers(table, task="t0") == answers(table, task="mark any lens") == ["yes", "no", ""]
    assert answers(table, task="T1") == ["No", "Yes", "Yes"]
    assert classifications(table, task="T1").meta == {"task": "used"}


def test_marks_of_several_tools_are_their_labels():
    drawn = (marks("Lens"), marks("Trail", "Lens"), [])
    table = export(*([task("T0", "Mark it", some)] for some in drawn))
    assert answers(table) == ["Lens", "Lens, Trail", "no"]


def test_a_task_whose_question_changed_needs_choosing():
    table = export([task("T0", "Faulty?", "Yes")], [task("T0", "Lens?", "No")])
    with pytest.raises(LensfindError, match="`task`"):
        answers(table)
    assert answers(table, task="Lens?") == ["", "No"]
    assert answers(table, task="T0") == ["Yes", "No"]


def test_a_combo_task_stands_for_its_parts():
    parts = [task("T1", "Faulty?", "No"), task("T2", "Lens?", [{"label": "Maybe", "value": "a1"}])]
    assert answers(export([task("T0", None, parts)]), task="T2") == ["Maybe"]
