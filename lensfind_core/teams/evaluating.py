"""Judging files of grades and scores against a file of truth."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from lensfind_core.errors import LensfindError
from lensfind_core.evaluation.comparison import Comparison
from lensfind_core.evaluation.rankings import Ranking, Truth, rankings_in
from lensfind_core.identity.ids import match_rows
from lensfind_core.identity.roster import Roster
from lensfind_core.review.file import is_review
from lensfind_core.review.inputs import ReviewContents, ReviewReader
from lensfind_core.review.opening import copy_review
from lensfind_core.review.poll import Poll
from lensfind_core.runtime.batches import Progress, Work
from lensfind_core.sources.source import Source
from lensfind_core.tables.meanings import at_rows
from lensfind_core.tables.reading import TableLike, read_table
from lensfind_core.tables.table import Table, distinct, text_column
from lensfind_core.teams.radii import with_estimated_radii, with_listed_estimates
from lensfind_core.teams.submissions import Submission
from lensfind_core.teams.union import Union, add_review
from lensfind_core.teams.votes import votes_in, with_grades_as_numbers


def compare_files(
    truth: TableLike,
    paths: Sequence[TableLike],
    columns: Mapping[str, str],
    *,
    with_consensus: bool = False,
    source: Source | None = None,
) -> Work[Comparison]:
    """Return the rankings in tables and reviews, side by side.

    A lens with no true radius gets the network's: from a table that has it, or else from the
    pixels of ``source`` or of a review.
    """
    reader, inputs = ReviewReader(), list[Submission]()
    for path in (truth, *paths):
        inputs.append(
            (yield from reader.read(Path(path))) if is_review(path) else read_table(path, columns)
        )
    tables = [one if isinstance(one, Table) else one.graded() for one in inputs]
    if unknown := [name for name in columns.values() if not any(t.named(name) for t in tables)]:
        raise LensfindError(f"No table has a column {unknown[0]}; check `columns`.")
    tables = [table.with_choices_it_has() for table in tables]
    roster = Roster()
    known, *ranked = _under_common_ids(inputs, tables, roster)
    facts = Truth.of(known if known.find("label") else with_grades_as_numbers(known, {}))
    rankings, graded, notes = [], list[Submission](), [*roster.notes]
    names = distinct([*map(_name_of, paths, ranked)])
    for given, table, name in zip(inputs[1:], ranked, names, strict=True):
        by_score = "score" in table.chosen and "grade" not in table.chosen
        found = rankings_in(
            table if by_score else with_grades_as_numbers(table, {}), facts.ids, name
        )
        rankings += found
        facts = with_listed_estimates(facts, table)
        if with_consensus and any(ranking.is_grade for ranking in found):
            graded.append(given if isinstance(given, ReviewContents) else votes_in(table, {}))
    if with_consensus:
        union = Union(graded, Roster() if roster.agrees else roster)
        rankings += [_consensus(union, facts.ids)]
        notes += union.count.remarks
    if facts.lenses_without_radius.any():
        facts = yield from _with_radii_from_pixels(facts, source, [truth, *paths])
    notes += [
        f"{ranking.name} ranks {ranking.count:,} of the {len(facts.ids):,} objects of {known.name}."
        for ranking in rankings
    ]
    for text in notes:
        yield Progress(note=text)
    return Comparison(facts, rankings)


def _with_radii_from_pixels(
    truth: Truth, source: Source | None, paths: Sequence[TableLike]
) -> Work[Truth]:
    if source:
        return (yield from with_estimated_radii(truth, source, source.open()))
    for path in paths:
        if is_review(path):
            with suppress(LensfindError), copy_review(Path(path)) as review:  # its data may be gone
                return (yield from with_estimated_radii(truth, review.source, review.cutouts))
    return truth


def _name_of(given: TableLike, table: Table) -> str:
    if isinstance(given, str | os.PathLike):
        return Path(given).stem
    return "grades" if table.find("grade") else "scores"


def _under_common_ids(inputs: list[Submission], tables: list[Table], roster: Roster) -> list[Table]:
    """Return the table of each input, with one ID for each object that reviews know by several."""
    places = {
        at: add_review(roster, one)[tables[at].columns["key"]]
        for at, one in enumerate(inputs)
        if isinstance(one, ReviewContents)
    }
    if roster.agrees:
        return tables
    places |= {at: roster.add_table(t) for at, t in enumerate(tables) if at not in places}
    return [
        replace(t, columns={**t.columns, t.require("id"): text_column(roster.ids_at(places[at]))})
        for at, t in enumerate(tables)
    ]


def _consensus(union: Union, ids: Sequence[str]) -> Ranking:
    objects, voters = union.roster.objects, union.count.voters()
    if len(voters) < 2:
        raise LensfindError("`consensus` needs several graders; give another's grades, or drop it.")
    rows = match_rows(ids, Table({"id": objects.ids}, "the graders' files"))
    return Ranking.of_grades("Consensus", at_rows(Poll(voters, len(objects)).means, rows))
