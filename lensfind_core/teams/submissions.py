"""The inputs of a merge: reviews, and tables of votes."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from lensfind_core.errors import LensfindError
from lensfind_core.review.ballots import GRADE, Ballot, statements
from lensfind_core.review.counting import same_grader
from lensfind_core.review.file import is_review
from lensfind_core.review.inputs import ReviewContents, ReviewReader
from lensfind_core.review.notes import FIELDS
from lensfind_core.runtime.arrays import Indices
from lensfind_core.runtime.batches import Progress, Work
from lensfind_core.tables.reading import TableLike, read_table
from lensfind_core.tables.table import Table
from lensfind_core.teams.votes import VoteOptions, read_votes

Submission = ReviewContents | Table


def read_submissions(
    paths: Sequence[TableLike], reader: ReviewReader, options: VoteOptions
) -> Work[list[Submission]]:
    """Read each input, and refuse an option that none has use for."""
    read: list[Submission] = []
    for done, path in enumerate(paths):
        yield Progress("Reading grades", done, len(paths))
        if is_review(path):
            read.append((yield from reader.read(Path(path))))
        elif isinstance(path, str | os.PathLike):
            read.append(read_votes(path, options))
        else:
            read.append(read_votes(replace(read_table(path), name=f"table {done + 1}"), options))
    used = {option for one in read if isinstance(one, Table) for option in one.meta}
    if unused := [name for role, name in options.columns.items() if role not in used]:
        raise LensfindError(f"No table has a column {unused[0]}; check `columns`.")
    for name, given in {"workflow": options.workflow, "task": options.task}.items():
        if given and name not in used:
            raise LensfindError(f"No input is a Zooniverse export; leave out `{name}`.")
    return read


def table_ballots(table: Table, places: Indices) -> list[Ballot]:
    """Return a ballot for each grader in a table of votes, whose rows are the objects at ``places``.

    Their time is still to be set. A table with no votes gives one blank ballot.
    """
    stated = {GRADE: ~np.isnan(table.columns[GRADE])}
    stated |= {field: table.columns[field] != "" for field in FIELDS if field in table.columns}
    rows = np.flatnonzero(np.any([*stated.values()], axis=0) & (places >= 0))
    origin, checksum = _origin(table)
    ballots = []
    for name, own in (_rows_by_grader(table, rows) or {"": rows}).items():
        cells = {field: own[given[own]] for field, given in stated.items()}
        said = {f: statements(f, places[some], table.columns[f][some]) for f, some in cells.items()}
        ballots.append(
            Ballot(
                kind="table",
                origin=origin,
                file=table.name,
                grader=name or Path(table.name).stem,
                named_by="name" if name else "file",
                time=0,
                statements=said,
                checksum=checksum,
            )
        )
    return ballots


def _origin(table: Table) -> tuple[str, str]:
    """Return a table's path and checksum. One in memory is known by what it holds."""
    if os.path.isfile(table.name):
        with open(table.name, "rb") as file:
            return os.path.realpath(table.name), hashlib.file_digest(file, "sha256").hexdigest()
    cells = repr([table.text(name) for name in table.columns])
    return f"{table.name} ({hashlib.sha256(cells.encode()).hexdigest()[:12]})", ""


def _rows_by_grader(table: Table, rows: Indices) -> dict[str, Indices]:
    """Return the rows of each grader, under the first spelling of their name."""
    if "grader" not in table.columns:
        return {}
    names = table.columns["grader"][rows].tolist()
    spellings: dict[str, str] = {}
    first = {name: spellings.setdefault(same_grader(name), name) for name in dict.fromkeys(names)}
    found = defaultdict(list)
    for name, row in zip(names, rows.tolist(), strict=True):
        found[first[name]].append(row)
    return {name: np.array(some) for name, some in found.items()}
