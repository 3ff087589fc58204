"""The commands that turn grades and scores into results."""

import json
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from lensfind_app.cli import options as opt
from lensfind_app.cli.terminal import deliver, note, run
from lensfind_core.errors import LensfindError

commands = typer.Typer()


@commands.command()
def export(
    review: Annotated[
        Path, Argument(metavar="REVIEW", help="A review, or the data that you graded.")
    ],
    out: opt.OutTable = None,
    grader: Annotated[str | None, Option(metavar="NAME", help="Whose review of the data.")] = None,
) -> None:
    """Write the catalogue of a review: a row for each object."""
    from lensfind_core.publish.catalogue import catalogue_of
    from lensfind_core.review.file import find_review

    table, notes = run(catalogue_of(find_review(review, grader), out))
    for text in notes:
        note(text)
    deliver(table, out)


@commands.command()
def evaluate(
    truth: Annotated[Path, Option(metavar="TABLE", help="id, is_lens and Einstein radius.")],
    scores: Annotated[
        list[Path], Option(metavar="TABLE...", help="id with score or grade, or a review.")
    ],
    more: Annotated[list[Path] | None, Argument(hidden=True, metavar="")] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON, with AUC by radius.")] = False,
    column: opt.Columns = None,
) -> None:
    """Judge rankings against the truth, on the objects that all of them cover."""
    from lensfind_core.evaluation.comparison import Comparison
    from lensfind_core.evaluation.rankings import Truth, rankings_in
    from lensfind_core.review.inputs import table_or_review
    from lensfind_core.tables.reading import read_table
    from lensfind_core.tables.table import distinct

    roles = opt.column_roles(column)
    paths = [*scores, *(more or ())]
    tables = [read_table(truth, roles), *(run(table_or_review(path, roles)) for path in paths)]
    if unknown := [name for name in roles.values() if not any(t.named(name) for t in tables)]:
        raise LensfindError(f"No table has a column {unknown[0]}; check --column.")
    known, *ranked = (table.with_choices_it_has() for table in tables)
    facts = Truth.of(known)
    rankings = [
        ranking
        for table, name in zip(ranked, distinct([path.stem for path in paths]), strict=True)
        for ranking in rankings_in(table, facts.ids, name)
    ]
    for ranking in rankings:
        note(
            f"{ranking.name} ranks {ranking.count:,} of the {len(facts.ids):,} objects of {truth}."
        )
    comparison = Comparison(facts, rankings)
    note(comparison.summary)
    records = [verdict.record() for verdict in comparison.verdicts]
    if as_json:
        typer.echo(json.dumps(records, indent=2))
        return
    width = max(len("ranking"), *(len(record["name"]) for record in records))
    typer.echo(f"{'ranking':{width}}     AUC    TPR0   TPR10    lenses  non-lenses")
    for r in records:
        figures = f"{r['auc']:8.4f}{r['tpr0']:8.4f}{r['tpr10']:8.4f}"
        typer.echo(f"{r['name']:{width}}{figures}{r['lenses']:10}{r['non_lenses']:12}")
