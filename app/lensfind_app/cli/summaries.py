"""The commands that sum a search up."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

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
from lensfind_app.cli.terminal import print_unless_written, run

if TYPE_CHECKING:
    from lensfind_core.sources.source import Source

commands = typer.Typer()

MinScore = Annotated[
    float | None,
    Option(metavar="SCORE", help="The score cut. Default: as deep as the review went, or 0.5."),
]
Top = Annotated[int | None, Option(metavar="N", min=1, help="Cut at the score of the Nth best.")]
MinGrade = Annotated[
    int, Option(metavar="GRADE", min=1, max=4, help="The lowest grade of a candidate.")
]


@commands.command()
def recovered(
    review: ReviewPath,
    more: MoreKnown = None,
    known: Known = None,
    known_radius: KnownRadius = None,
    out: opt.OutTable = None,
    min_score: MinScore = None,
    top: Top = None,
    min_grade: MinGrade = 3,
    column: KnownColumns = None,
) -> None:
    """List the known lenses in the searched data, with the rank and grade that each got."""
    work = lf.recovered.steps(
        review,
        known_in(known, more),
        out=out,
        known_radius_arcsec=known_radius,
        columns=opt.column_roles(column),
        min_score=min_score,
        top=top,
        min_grade=min_grade,
    )
    print_unless_written(run(work), out)


@commands.command()
def funnel(
    review: ReviewPath,
    more: MoreKnown = None,
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="An .html report, or a table. Default: CSV on stdout."),
    ] = None,
    known: Known = None,
    known_radius: KnownRadius = None,
    min_grade: MinGrade = 3,
    parent: Annotated[
        Path | None,
        Option(metavar="TABLE", help="The catalogue that the objects were chosen from."),
    ] = None,
    cut: Annotated[
        list[str] | None, Option("--cut", metavar="CUT", help="A cut that was made on --parent.")
    ] = None,
    preset: Annotated[str | None, Option(metavar="NAME", help="As for select.")] = None,
    column: KnownColumns = None,
) -> None:
    """Report the objects at each stage of a search, with the model and settings used."""
    work = lf.funnel.steps(
        review,
        out=out,
        known=known_in(known, more),
        known_radius_arcsec=known_radius,
        columns=opt.column_roles(column),
        min_grade=min_grade,
        parent=parent,
        cuts=cut or (),
        preset=preset,
    )
    print_unless_written(run(work), out)


@commands.command()
@opt.with_source
def completeness(
    source: Annotated["Source", opt.DataOrReview],
    out: opt.OutFolder,
    more: MoreKnown = None,
    model: Annotated[
        Path | None,
        Option(
            "--model",
            metavar="MODEL",
            help="A finder or an .onnx file. Default: the review's, or the shipped one.",
        ),
    ] = None,
    count: Annotated[int, Option(metavar="N", min=1, help="How many lenses to paint.")] = 2000,
    where: Annotated[str, Option(metavar="CUT", help="Paint only on those that pass.")] = "",
    min_score: MinScore = None,
    top: Top = None,
    screening: Annotated[
        bool | None, Option(help="Default: on, but for a review that was not screened.")
    ] = None,
    radii: Annotated[
        tuple[float, float] | None,
        Option(metavar="LOW HIGH", help="The Einstein radii to paint, in arcsec."),
    ] = None,
    arc_snr: Annotated[
        tuple[float, float], Option(metavar="LOW HIGH", help="The arcs' signal-to-noise.")
    ] = (10, 1000),
    known: Known = None,
    known_radius: KnownRadius = None,
    min_grade: MinGrade = 3,
    seed: opt.Seed = 0,
) -> None:
    """Paint simulated lenses on your galaxies, and find the share that the search would keep."""
    work = lf.completeness.steps(
        source,
        model,
        out=out,
        count=count,
        where=where,
        min_score=min_score,
        top=top,
        screening=screening,
        radii_arcsec=radii,
        arc_snr=arc_snr,
        known=known_in(known, more),
        known_radius_arcsec=known_radius,
        min_grade=min_grade,
        seed=seed,
    )
    run(work)
