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
        list[str] | None,
        Option(
            metavar="NAME,...",
            help="bigeye, asinh, luminance, difference, subtracted or 'band r'; several stand side by side.",
        ),
    ] = None,
    columns: Annotated[
        int | None, Option(metavar="N", min=1, max=20, help="Objects in a row.")
    ] = None,
    crop_arcsec: Annotated[
        float | None,
        Option("--crop-arcsec", "--crop", metavar="N", help="The side of each panel on the sky."),
    ] = None,
    caption: Annotated[
        list[str] | None,
        Option(metavar="COLUMN,...", help="Columns to print under each ID, as grade,z=z_spec."),
    ] = None,
    width: Annotated[
        str | None, Option(metavar="column|page|MM", help="A journal's width, or millimetres.")
    ] = None,
    scale_bar: Annotated[bool, Option(help="On each panel.")] = True,
    compass: Annotated[bool, Option("--compass", help="North and east on each panel.")] = False,
    chart: Annotated[
        bool, Option("--chart", help="A finder chart for the telescope, a page an object.")
    ] = False,
) -> None:
    """Draw a contact sheet, a figure for a paper, or finder charts."""
    work = lf.sheet.steps(
        source,
        out=out,
        where=where,
        top=top,
        view=view,
        columns=columns,
        crop_arcsec=crop_arcsec,
        caption=caption,
        width=width,
        scale_bar=scale_bar,
        compass=compass,
        chart=chart,
    )
    run(work)
