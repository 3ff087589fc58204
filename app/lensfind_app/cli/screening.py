"""The commands that screen out artifacts and stars."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

import lensfind_core as lf
from lensfind_app.cli import options as opt
from lensfind_app.cli.terminal import print_unless_written, resumable, run
from lensfind_core.errors import LensfindError

if TYPE_CHECKING:
    from lensfind_core.screening.training import Trained
    from lensfind_core.sources.source import Source

commands = typer.Typer()
artifacts = typer.Typer(help="Tell real detections from artifacts.", no_args_is_help=True)
stars = typer.Typer(help="Tell stars from galaxies, over many passes.", no_args_is_help=True)
commands.add_typer(artifacts, name="artifacts")
commands.add_typer(stars, name="stars")

InputPath = Annotated[Path, Argument(metavar="INPUT", help="A table of parameters, or cutouts.")]
OutModel = Annotated[Path, Option("--out", metavar="MODEL", help="The model file to write.")]
Labels = Annotated[Path | None, Option(metavar="TABLE", help="The labels, if INPUT has none.")]
Model = Annotated[
    Path | None, Option("--model", metavar="MODEL", help="Default: the shipped one, for cutouts.")
]
Ignored = Annotated[
    list[str] | None, Option("--ignore", metavar="COLUMN", help="A column not to learn from.")
]
Report = Annotated[
    Path | None, Option(metavar="DIR", help="Gets the held-out tables and the parameter plots.")
]
Keep = Annotated[
    float | None, Option(metavar="SHARE", min=0.01, max=1, help="Of real objects. Default: 0.99.")
]


@artifacts.command("train")
@opt.with_source
def train_filter(
    source: Annotated["Source", InputPath],
    out: OutModel,
    labels: Labels = None,
    keep: Keep = None,
    ignore: Ignored = None,
    report: Report = None,
    seed: opt.Seed = 0,
) -> None:
    """Train an artifact filter on the column is_real."""
    work = lf.train_artifacts.steps(
        source, labels, keep=keep or 0.99, ignore=ignore or (), seed=seed, report=report, out=out
    )
    _print_tallies(run(work))


@stars.command("train")
@opt.with_source
def train_classifier(
    source: Annotated["Source", InputPath],
    out: OutModel,
    labels: Labels = None,
    design: Annotated[
        str | None,
        Option(metavar="NAME", help="single, tree, overlap or seeing. Default: the best."),
    ] = None,
    ignore: Ignored = None,
    report: Report = None,
    seed: opt.Seed = 0,
) -> None:
    """Train a star classifier on the columns is_star and seeing."""
    work = lf.train_stars.steps(
        source, labels, design=design, ignore=ignore or (), seed=seed, report=report, out=out
    )
    _print_tallies(run(work))


@artifacts.command("score")
@opt.with_source
def score_artifacts(
    source: Annotated["Source", InputPath],
    model: Model = None,
    out: opt.OutTable = None,
    keep: Keep = None,
    scheduler: opt.Scheduler = None,
    watch: Annotated[
        bool, Option("--watch", help="Score files as they arrive in the folder, until Ctrl+C.")
    ] = False,
) -> None:
    """Give each object its probability of being real."""
    if watch and scheduler:
        raise LensfindError("--watch scores each file here; leave out --scheduler.")
    if watch:
        with suppress(KeyboardInterrupt):
            run(lf.watch_artifacts.steps(source, model, keep=keep, out=out or sys.stdout))
        return
    with resumable(out):
        work = lf.score_artifacts.steps(source, model, keep=keep, scheduler=scheduler, out=out)
        print_unless_written(run(work), out)


@stars.command("score")
@opt.with_source
def score_stars(
    source: Annotated["Source", InputPath],
    model: Model = None,
    out: opt.OutTable = None,
    scheduler: opt.Scheduler = None,
) -> None:
    """Give each object its stellarity."""
    with resumable(out):
        print_unless_written(
            run(lf.score_stars.steps(source, model, scheduler=scheduler, out=out)), out
        )


@commands.command()
@opt.with_source
def measure(source: Annotated["Source", opt.DataPath], out: opt.OutTable = None) -> None:
    """Write the morphological parameters of every cutout, a row for each band."""
    print_unless_written(run(lf.measure.steps(source, out=out)), out)


def _print_tallies(trained: "Trained") -> None:
    from lensfind_core.screening.reports import tallies

    typer.echo("\n\n".join(map(str, tallies(trained).values())))
