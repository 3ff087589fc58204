"""Judging files of grades and scores against a file of truth."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from lensfind_core.cutouts.roster import Roster
from lensfind_core.errors import LensfindError
from lensfind_core.evaluation.comparison import Comparison
from lensfind_core.evaluation.rankings import Ranking, Truth, rankings_in
from lensfind_core.review.file import is_review
from lensfind_core.review.inputs import ReviewReader
from lensfind_core.runtime.batches import Progress, Work
from lensfind_core.tables.matching import match_rows
from lensfind_core.tables.meanings import at_rows
from lensfind_core.tables.reading import TableLike, read_table
from lensfind_core.tables.table import Table, distinct
from lensfind_core.teams.merging import Team
from lensfind_core.teams.pooling import VotePool, holds_review, votes_of_team
from lensfind_core.teams.votes import Votes, votes_in, with_grades_as_numbers


def compare_files(
    truth: TableLike,
    paths: Sequence[TableLike],
    columns: Mapping[str, str],
    *,
    with_consensus: bool = False,
) -> Work[Comparison]:
    """Return the rankings in tables and reviews, side by side."""
    reader, tables = ReviewReader(), []
    for path in (truth, *paths):
        tables.append(
            (yield from reader.read(Path(path))) if is_review(path) else read_table(path, columns)
        )
    if unknown := [name for name in columns.values() if not any(t.named(name) for t in tables)]:
        raise LensfindError(f"No table has a column {unknown[0]}; check `columns`.")
    tables = [table.with_choices_it_has() for table in tables]
    (known, *ranked), notes = _under_common_ids(tables)
    facts = Truth.of(known if known.find("label") else with_grades_as_numbers(known, {}))
    rankings, graded = [], []
    for table, name in zip(ranked, distinct([*map(_name_of, paths, ranked)]), strict=True):
        by_score = "score" in table.chosen and "grade" not in table.chosen
        found = rankings_in(
            table if by_score else with_grades_as_numbers(table, {}), facts.ids, name
        )
        rankings += found
        graded += [table] if any(ranking.is_grade for ranking in found) else []
    if with_consensus:
        pool = VotePool([*map(_votes, graded)], Roster())
        rankings += [_consensus(pool.votes, facts.ids)]
        notes += pool.notes
    notes += [
        f"{ranking.name} ranks {ranking.count:,} of the {len(facts.ids):,} objects of {known.name}."
        for ranking in rankings
    ]
    for text in notes:
        yield Progress(note=text)
    return Comparison(facts, rankings)


def _name_of(given: TableLike, table: Table) -> str:
    if isinstance(given, str | os.PathLike):
        return Path(given).stem
    return "grades" if table.find("grade") else "scores"


def _under_common_ids(tables: list[Table]) -> tuple[list[Table], list[str]]:
    """Return the tables with one ID for each object that reviews know by several, and notes."""
    roster = Roster()
    places = {at: roster.add_review(t) for at, t in enumerate(tables) if holds_review(t)}
    if roster.agrees:
        return tables, []
    places |= {at: roster.add_table(t) for at, t in enumerate(tables) if at not in places}
    return [roster.named(table, places[at]) for at, table in enumerate(tables)], roster.notes


def _votes(table: Table) -> Table:
    if "team" in table.meta:
        return votes_of_team(table)
    return table if holds_review(table) else votes_in(table, {})


def _consensus(votes: list[Votes], ids: Sequence[str]) -> Ranking:
    if len(votes) < 2:
        raise LensfindError("`consensus` needs several graders; give another's grades, or drop it.")
    team = Team(votes)
    return Ranking.of_grades("Consensus", at_rows(team.means, match_rows(ids, team.table())))
