"""Graders' votes, from reviews, tables and other tools' files."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from lensfind_core.arrays import AnyArray, Floats
from lensfind_core.cutouts.naming import read_names, split_suffix
from lensfind_core.errors import LensfindError, reason
from lensfind_core.review.file import is_review
from lensfind_core.review.inputs import stored_grades
from lensfind_core.review.marks import GRADE_NAMES
from lensfind_core.tables import meanings
from lensfind_core.tables.reading import read_table
from lensfind_core.tables.roles import ROLES, plain
from lensfind_core.tables.table import Table, distinct

# Answers in words, as `plain` spells them. None is no answer.
ANSWERS: dict[str, float | None] = {
    **{plain(name): grade for grade, name in enumerate(GRADE_NAMES)},
    "a": 4,
    "b": 3,
    "c": 2,
    "x": 0,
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


@dataclass(frozen=True, eq=False)
class Votes:
    """One grader's grade for each object that they saw."""

    grader: str
    ids: list[str]
    grades: Floats
    fingerprints: AnyArray | None = None

    @classmethod
    def of(cls, grader: str, grades: Mapping[str, float | None]) -> "Votes":
        """Return the votes among ``grades``; an object with none was not seen."""
        given = {
            name: grade
            for name, grade in grades.items()
            if name and grade is not None and grade == grade
        }
        return cls(grader, list(given), np.array(list(given.values()), float))


def read_team(
    paths: Sequence[Path], answers: Answers | None = None, columns: Mapping[str, str] | None = None
) -> tuple[list[Votes], list[str]]:
    """Return everyone's votes, and notes. A copy or an export of another input counts once."""
    sources: dict[str, tuple[int, Path, list[Votes]]] = {}
    notes = []
    for path in paths:
        if is_review(path):
            table = stored_grades(path)
            identity, age = table.meta["uid"], int(table.meta["events"])
            votes = [
                Votes(
                    table.meta["grader"],
                    table.columns["id"].tolist(),
                    table.numbers("grade"),
                    table.columns["fingerprint"],
                )
            ]
        else:
            votes, age = _read_file(path, answers or {}, columns), 0
            identity = hashlib.sha256(path.read_bytes()).hexdigest()
        if identity in sources:
            notes.append(
                f"{path} and {sources[identity][1]} are copies of one file, which counts once."
            )
        if identity not in sources or age > sources[identity][0]:
            sources[identity] = age, path, votes
    team: list[Votes] = []
    by_name: dict[str, list[Votes]] = defaultdict(list)
    for _, path, votes in sources.values():
        for one in votes:
            if any(_same(one, other) for other in by_name[one.grader]):
                notes.append(f"{path} repeats the grades of {one.grader}, which count once.")
                continue
            team.append(one)
            by_name[one.grader].append(one)
    notes += [
        f"{len(alike)} inputs are by {name}; each counts as a grader."
        for name, alike in by_name.items()
        if alike[1:]
    ]
    names = distinct([one.grader for one in team])
    return [replace(one, grader=name) for one, name in zip(team, names, strict=True)], notes


def holds_votes(path: Path) -> bool:
    """Tell a file of grades from one of scores."""
    if is_review(path) or _bigeye_log(path):
        return True
    table = read_table(path)
    return bool(table.find("grade") or table.named("classification") or table.named("annotations"))


def _read_file(path: Path, answers: Answers, columns: Mapping[str, str] | None) -> list[Votes]:
    if logged := _bigeye_log(path):
        ids = _object_ids(name for name, _ in logged)
        keys = {
            name: float(key)
            for name, (_, key) in zip(ids, logged, strict=True)
            if key in "01234" and len(key) == 1
        }
        return [Votes.of(path.stem, keys)]
    table = read_table(path, columns)
    if {"user_name", "annotations", "subject_data"} <= set(table.columns):
        return _zooniverse(table, answers)
    if not table.find("grade") and (column := table.named("classification")):
        said = [cell.removesuffix(".0") for cell in table.text(column)]
        usual = MOSAIC if set(said) <= set(MOSAIC) else {}
        grades = [_grade(answer, {**usual, **answers}, table) for answer in said]
        ids = _object_ids(table.text(table.named("file_name") or table.require("id")))
        return [Votes.of(path.stem, dict(zip(ids, grades, strict=True)))]
    ids, values = _object_ids(table.text(table.require("id"))), _numbers(table, answers)
    who = table.named("grader")
    graded: dict[str, dict[str, float]] = defaultdict(dict)
    for grader, name, value in zip(
        table.text(who) if who else [""] * len(ids), ids, values.tolist(), strict=True
    ):
        if value == value and graded[grader or path.stem].setdefault(name, value) != value and name:
            raise LensfindError(
                f"{path} gives {name!r} two grades; keep one, or add a grader column."
            )
    return [Votes.of(grader, grades) for grader, grades in graded.items()]


def _numbers(table: Table, answers: Answers) -> Floats:
    column = table.require("grade")
    if table.typed(column).dtype == object:
        words = {cell: _grade(cell, answers, table) for cell in set(table.text(column))}
        table = replace(
            table,
            columns={
                **table.columns,
                column: np.array([words[c] for c in table.text(column)], float),
            },
        )
    values = meanings.grades(table)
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
        f"{table.name} has the answer {answer!r}; give its grade, as --answer '{answer}=3'."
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


def _zooniverse(table: Table, answers: Answers) -> list[Votes]:
    """Return each volunteer's last answer to the first question, for each subject."""
    graded: dict[str, dict[str, float | None]] = defaultdict(dict)
    cells = zip(
        *(table.text(name) for name in ("user_name", "annotations", "subject_data")), strict=True
    )
    for row, (user, annotations, subject) in enumerate(cells, start=1):
        try:
            ((number, about),) = json.loads(subject).items()
            values = [task.get("value") for task in json.loads(annotations)]
            fields = {plain(key): str(value) for key, value in about.items()}
        except (ValueError, AttributeError, TypeError) as error:
            raise LensfindError(
                f"Row {row} of {table.name} is no Zooniverse classification; export it again."
            ) from error
        answer = next((v for v in values if isinstance(v, str)), None)
        answer = answer or next(
            (v[0] for v in values if isinstance(v, list) and v and isinstance(v[0], str)), ""
        )
        name = next((fields[key] for key in ROLES["id"] if key in fields), number)
        graded[user][_object_ids([name])[0]] = _grade(answer, answers, table)
    return [Votes.of(user, grades) for user, grades in graded.items()]


def _object_ids(names: Iterable[str]) -> list[str]:
    """Return IDs as they are, and file names as the IDs that opening the files would give."""
    names = list(names)
    if not names or not split_suffix(names[0])[1]:
        return names
    stems = [
        stem if kind else name
        for name in names
        for stem, kind in [split_suffix(re.split(r"[\\/]", name)[-1])]
    ]
    told = read_names(list(dict.fromkeys(stems)))
    return [told[stem][0] or stem if stem in told else stem for stem in stems]


def _same(one: Votes, other: Votes) -> bool:
    """Tell whether one is an export of the other: reviews themselves are told apart by their IDs."""
    if (one.fingerprints is not None and other.fingerprints is not None) or len(one.ids) != len(
        other.ids
    ):
        return False
    return dict(zip(one.ids, one.grades, strict=True)) == dict(
        zip(other.ids, other.grades, strict=True)
    )
