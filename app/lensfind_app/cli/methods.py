"""The command that writes a methods paragraph."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

import lensfind_core as lf
from lensfind_app.cli import options as opt
from lensfind_app.cli.results import (
    Known,
    KnownColumns,
    KnownRadius,
    MoreKnown,
    ReviewPath,
    known_in,
)
from lensfind_app.cli.summaries import MinGrade
from lensfind_app.cli.terminal import run

commands = typer.Typer()


@commands.command()
def methods(
    review: ReviewPath,
    more: MoreKnown = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="A .tex or .txt file. Default: text on stdout.")
    ] = None,
    bibtex: Annotated[
        Path | None, Option(metavar="FILE", help="A .bib file for what it cites.")
    ] = None,
    known: Known = None,
    known_radius: KnownRadius = None,
    min_grade: MinGrade = 3,
    column: KnownColumns = None,
) -> None:
    """Write a methods paragraph with the search's own numbers, and its BibTeX."""
    work = lf.methods.steps(
        review,
        out=out,
        bibtex=bibtex,
        known=known_in(known, more),
        known_radius_arcsec=known_radius,
        columns=opt.column_roles(column),
        min_grade=min_grade,
    )
    paragraph = run(work)
    if not out:
        typer.echo(paragraph.text)
