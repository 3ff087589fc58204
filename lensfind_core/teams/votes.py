"""Graders' votes, from tables and other tools' files."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from lensfind_core.errors import LensfindError, reason
from lensfind_core.identity.ids import ids_in, ids_of_files
from lensfind_core.identity.roster import positions_in
from lensfind_core.review.file import is_review
from lensfind_core.review.marks import GRADE_NAMES
from lensfind_core.review.notes import notes_in
from lensfind_core.runtime.arrays import Floats
from lensfind_core.tables import meanings
from lensfind_core.tables.reading import TableLike, read_table
from lensfind_core.tables.roles import plain
from lensfind_core.tables.table import Table, joined, text_column
from lensfind_core.teams.zooniverse import classifications

# Answers in words, as `plain` spells them. None is no answer.
ANSWERS: dict[str, float | None] = {
    **{plain(name): grade for grade, name in enumerate(GRADE_NAMES)},
    **meanings.LETTER_GRADES,
    "i": 0,
    "yes": 4,
    "lens": 4,
    "maybe": 2,
    "no": 0,
    "notalens": 0,
    **dict.fromkeys(["", "empty", "none", "nan"]),
}
MOSAIC = {"0": 0, "1": 3, "2": 0}  # Qt-stamp-visualizer's: uninteresting, candidate, interesting
BIGEYE_LINE = re.compile(
    r"\s*([^,;]+?\.(?:fits?|png|jpe?g|npy)(?:\.gz)?)\s+(\w+)\s*", re.IGNORECASE
)
Answers = Mapping[str, float]


@dataclass(frozen=True, kw_only=True)
class VoteOptions:
    """What the user has said about files of votes."""

    answers: Answers = field(default_factory=dict)
    columns: Mapping[str, str] = field(default_factory=dict)
    workflow: str = ""  # of a Zooniverse export: its number or its name
    task: str = ""  # likewise: the key or the question of the task that is the verdict


def holds_votes(path: Path) -> bool:
    """Tell a file of grades from one of scores."""
    if is_review(path) or _bigeye_log(path):
        return True
    table = read_table(path)
    return bool(table.find("grade") or table.named("classification") or table.named("annotations"))


def read_votes(path: TableLike, options: VoteOptions) -> Table:
    """Return ``id`` and ``grade`` of a file that is no review, with any ``grader``, ``ra`` and ``dec``.

    Its meta has a key for each role of `columns`, and for the workflow, that it had use for.
    """
    if isinstance(path, str | os.PathLike) and (logged := _bigeye_log(Path(path))):
        ids = ids_of_files(name for name, _ in logged)
        keys = {
            name: float(key)
            for name, (_, key) in zip(ids, logged, strict=True)
            if key in "01234" and len(key) == 1
        }
        return _votes(str(path), list(keys), list(keys.values()))
    table = read_table(path, options.columns)
    if {"user_name", "annotations", "subject_data"} <= set(table.columns):
        return _zooniverse(table, options)
    return votes_in(table.with_choices_it_has(), options.answers)


def votes_in(table: Table, answers: Answers) -> Table:
    """Return the votes of a table, as `read_votes` does."""
    if not table.find("grade") and (column := table.named("classification")):
        said = [cell.removesuffix(".0") for cell in table.text(column)]
        usual = MOSAIC if set(said) <= set(MOSAIC) else {}
        grades = [_grade(answer, {**usual, **answers}, table) for answer in said]
        ids = ids_of_files(table.text(table.named("file_name") or table.require("id")))
        last = list(dict(zip(ids, range(len(ids)), strict=True)).values())
        votes = _with_notes(_with_positions(_votes(table.name, ids, grades), table), table)
        votes = votes.take(np.array(last, np.intp))
    elif _is_merged(table):
        ids = ids_in(table)
        votes = joined(
            [
                _with_positions(
                    _votes(table.name, ids, table.numbers(column), [name] * len(ids)), table
                )
                for column in table.columns
                if (name := column.removeprefix("grade_")) != column
            ]
        )
    else:
        who = table.named("grader")
        graders = table.text(who) if who else None
        votes = _votes(table.name, ids_of_files(ids_in(table)), _numbers(table, answers), graders)
        votes = _with_notes(_with_positions(votes, table), table)
    return replace(votes, meta=dict.fromkeys(table.chosen, "used"))


def with_grades_as_numbers(table: Table, answers: Answers) -> Table:
    """Return a table with numbers for any grades in letters or words."""
    column = table.find("grade")
    if column is None or table.typed(column).dtype != object:
        return table
    cells = table.text(column)
    words = {cell: _grade(cell, answers, table) for cell in set(cells)}
    grades = np.array([words[cell] for cell in cells], float)
    return replace(table, columns={**table.columns, column: grades})


def _votes(
    name: str,
    ids: list[str],
    grades: Sequence[float | None] | Floats,
    graders: list[str] | None = None,
) -> Table:
    columns = {"id": text_column(ids), "grade": np.array(grades, float)}
    return Table(columns | ({"grader": text_column(graders)} if graders else {}), name)


def _with_positions(votes: Table, table: Table) -> Table:
    ra, dec = positions_in(table).T
    return replace(votes, columns={**votes.columns, "ra": ra, "dec": dec})


def _with_notes(votes: Table, table: Table) -> Table:
    return replace(votes, columns={**votes.columns, **notes_in(table)})


def _is_merged(table: Table) -> bool:
    """Tell whether a table is a merge's, or a team's export, and lists each grader's grades."""
    listed = any(name.startswith("grade_") for name in table.columns)
    return listed and {"graders", "mean_grade"} <= set(table.columns)


def _numbers(table: Table, answers: Answers) -> Floats:
    values = meanings.grades(with_grades_as_numbers(table, answers))
    if (wrong := np.flatnonzero((values < 0) | (values > 4))).size:
        raise LensfindError(
            f"Row {wrong[0] + 1} of {table.name} has the grade {values[wrong[0]]:g}; a grade is from 0 to 4, or blank."
        )
    return values


def _grade(answer: str, answers: Answers, table: Table) -> float | None:
    known = {**ANSWERS, **{plain(word): grade for word, grade in answers.items()}}
    if plain(answer) in known and not answer.startswith("-"):
        return known[plain(answer)]
    if digit := re.match(r"[0-4](\.\d+)?\b", answer):
        return float(digit[0])
    raise LensfindError(
        f"{table.name} has the answer {answer!r}; give its grade, as `answers` '{answer}=3'."
    )


def _bigeye_log(path: Path) -> list[tuple[str, str]]:
    """Return the file names and keys of a log, or nothing for any other file."""
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            lines = filter(str.strip, file)
            if not (first := BIGEYE_LINE.fullmatch(next(lines, "")[:1000])):
                return []
            return [
                (found[1], found[2])
                for found in (first, *map(BIGEYE_LINE.fullmatch, lines))
                if found
            ]
    except OSError as error:
        raise LensfindError(f"Cannot read {path} ({reason(error)}); check the path.") from error


def _zooniverse(table: Table, options: VoteOptions) -> Table:
    """Return each volunteer's last answer to one task, for each subject."""
    said = classifications(table, options.workflow, options.task)
    ids = ids_of_files(said.text("id"))
    answers, graders = said.text("answer"), said.text("grader")
    words = {answer: _grade(answer, options.answers, table) for answer in set(answers)}
    grades = [words[answer] for answer in answers]
    last = dict(zip(zip(graders, ids, strict=True), range(len(ids)), strict=True))
    votes = _with_positions(_votes(table.name, ids, grades, graders), said)
    return replace(votes.take(np.array(list(last.values()), np.intp)), meta=said.meta)
