"""The commands that model lenses."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument

import lensfind_core as lf
from lensfind_app.cli import options as opt
from lensfind_app.cli.terminal import resumable, run

if TYPE_CHECKING:
    from lensfind_core.sources.source import Source

commands = typer.Typer()


@commands.command()
@opt.with_source
def fit(
    source: Annotated["Source", opt.DataOrReview],
    out: opt.OutTable = None,
    where: opt.Where = "",
    top: opt.Top = None,
    scheduler: opt.Scheduler = None,
) -> None:
    """Fit a lens to every object, for its Einstein radius. A stopped run resumes."""
    with resumable(out):
        run(
            lf.fit_lenses.steps(
                source,
                where=where,
                top=top,
                scheduler=scheduler,
                out=out or sys.stdout,
            )
        )


@commands.command()
@opt.with_source
def handover(
    source: Annotated["Source", opt.DataOrReview],
    object_id: Annotated[str, Argument(metavar="ID", help="The candidate.")],
    out: opt.OutFolder,
) -> None:
    """Write a candidate's images and starting values for lenstronomy."""
    run(lf.hand_over.steps(source, object_id, out=out))
