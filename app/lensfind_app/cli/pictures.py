"""The command that draws sheets."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

import lensfind_core as lf
from lensfind_app.cli import options as opt
from lensfind_app.cli.terminal import run

if TYPE_CHECKING:
    from lensfind_core.sources.source import Source

commands = typer.Typer()


@commands.command()
@opt.with_source
def sheet(
    source: Annotated["Source", opt.DataOrReview],
    out: Annotated[Path, Option(metavar="PICTURE", help="A .png, or a .pdf of pages.")],
    top: opt.Top = None,
    where: opt.Where = "",
    view: Annotated[
        str | None,
        Option(
            metavar="NAME", help="bigeye, asinh, luminance, difference, subtracted or 'band r'."
        ),
    ] = None,
    columns: Annotated[int, Option(metavar="N", min=1, max=20, help="Cutouts in a row.")] = 5,
) -> None:
    """Draw a contact sheet, with names, grades and scale bars."""
    run(lf.sheet.steps(source, out=out, where=where, top=top, view=view, columns=columns))
