"""The commands that turn grades and scores into results."""

import json
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import lensfind_core as lf
from lensfind_app.cli import options as opt
from lensfind_app.cli.terminal import print_unless_written, run
from lensfind_core.errors import LensfindError

commands = typer.Typer()


ReviewPath = Annotated[
    Path, Argument(metavar="REVIEW", help="A review, or the data that you graded.")
]
Known = Annotated[
    list[Path] | None, Option(metavar="TABLE...", help="Known lenses to cross-match with.")
]
MoreKnown = Annotated[list[Path] | None, Argument(hidden=True, metavar="TABLE")]
KnownRadius = Annotated[float | None, Option(metavar="ARCSEC", help="For --known. Default: 5.")]
KnownColumns = Annotated[
    list[str] | None,
    Option("--column", metavar="ROLE=NAME", help="An unusual column of --known, as ra=X_WORLD."),
]


def known_in(known: list[Path] | None, more: list[Path] | None) -> list[Path]:
    """Return the catalogues, whether each has its own ``--known`` or they follow one."""
    if more and not known:
        raise LensfindError(f"{more[0]} is one path too many; known lenses follow --known.")
    return [*(known or ()), *(more or ())]


@commands.command()
def export(
    review: ReviewPath,
    more: MoreKnown = None,
    out: Annotated[
        Path | None,
        Option(
            metavar="TABLE", help="A table, or .tex, .mrt, .reg or .sub. Default: CSV on stdout."
        ),
    ] = None,
    where: opt.Where = "",
    top: opt.Top = None,
    keep: Annotated[
        str, Option("--keep", "--columns", metavar="name,grade", help="Only these columns.")
    ] = "",
    known: Known = None,
    known_radius: KnownRadius = None,
    fit: Annotated[
        bool, Option("--fit", help="Fit the rows that have no Einstein radius yet.")
    ] = False,
    hide_names: Annotated[bool, Option("--hide-names", help="Name no grader.")] = False,
    grader: Annotated[str | None, Option(metavar="NAME", help="Whose review of the data.")] = None,
    column: KnownColumns = None,
) -> None:
    """Write the catalogue of a review: a row for each object."""
    work = lf.export.steps(
        review,
        out=out,
        where=where,
        top=top,
        keep=keep,
        known=known_in(known, more),
        known_radius_arcsec=known_radius,
        columns=opt.column_roles(column),
        hide_names=hide_names,
        fit=fit,
        grader=grader,
    )
    print_unless_written(run(work), out)


@commands.command()
def evaluate(
    truth: Annotated[
        Path,
        Option(metavar="TABLE", help="id, is_lens and Einstein radius; or grades to stand in."),
    ],
    scores: Annotated[
        list[Path], Option(metavar="TABLE...", help="id with score or grade, or a review.")
    ],
    more: Annotated[list[Path] | None, Argument(hidden=True, metavar="TABLE")] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON, with AUC by radius.")] = False,
    report: Annotated[
        Path | None, Option(metavar="FILE.html", help="Write every plot into one file.")
    ] = None,
    data: Annotated[
        Path | None,
        Option(metavar="PATH", help="The cutouts, for galleries and to estimate radii."),
    ] = None,
    against: Annotated[
        str | None, Option(metavar="COLUMN", help="For the report, in place of the radius.")
    ] = None,
    base_rate: Annotated[
        float | None,
        Option(metavar="SHARE", min=1e-9, max=0.999, help="For the report. Default: 0.001."),
    ] = None,
    with_consensus: Annotated[
        bool, Option("--consensus", help="Also judge the graders' mean.")
    ] = False,
    column: opt.Columns = None,
) -> None:
    """Judge rankings against the truth, on the objects that all of them cover."""
    from lensfind_core.evaluation.figures import figures_tally

    work = lf.evaluate.steps(
        truth,
        *scores,
        *more or (),
        consensus=with_consensus,
        columns=opt.column_roles(column),
        report=report,
        data=data,
        against=against,
        base_rate=base_rate,
    )
    comparison = run(work)
    typer.echo(json.dumps(comparison.records(), indent=2) if as_json else figures_tally(comparison))
