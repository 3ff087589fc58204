"""The commands that make a collection of a field, or of a list of positions."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import lensfind_core as lf
from lensfind_app.cli import options as opt
from lensfind_app.cli.terminal import print_unless_written, resumable, run

commands = typer.Typer()
SURVEYS = (
    "ls-dr10, ls-dr9, hsc-dr3, des-dr1, panstarrs, euclid-q1, des-dr2, hsc-dr2, rubin-dp1 (with "
    "LENSFIND_RUBIN_TOKEN set), or sia with the --url of any SIA2 service."
)


@commands.command()
def detect(
    path: Annotated[Path, Argument(metavar="PATH", help="A FITS image, or a folder of tiles.")],
    out: opt.OutTable = None,
    bands: opt.Bands = None,
    pixel_scale: opt.PixelScale = None,
    fwhm: opt.Fwhm = None,
    zero_point: opt.ZeroPoint = None,
) -> None:
    """Find the galaxies of a field that has no catalogue."""
    told = opt.calibration(fwhm, zero_point)
    work = lf.detect.steps(path, bands=bands, pixel_scale_arcsec=pixel_scale, out=out, **told)
    with resumable(path):
        print_unless_written(run(work), out)


@commands.command()
def fetch(
    table: Annotated[Path, Argument(metavar="TABLE", help="Positions, with their IDs.")],
    survey: Annotated[str, Option(metavar="NAME", help=SURVEYS)],
    out: Annotated[
        Path, Option("--out", metavar="DIR", help="A new folder, or an earlier run's to resume.")
    ],
    url: Annotated[
        str | None, Option(metavar="BASE", help="The scheme, host and port of a mirror.")
    ] = None,
    size_arcsec: Annotated[
        float | None, Option(metavar="N", help="The side of a cutout. Default: 101 pixels.")
    ] = None,
    bands: Annotated[str | None, Option(metavar="g,r,i", help="Default: all.")] = None,
    column: opt.Columns = None,
) -> None:
    """Download a cutout of each position from a survey's service."""
    columns = opt.column_roles(column)
    with resumable(out):
        run(
            lf.fetch.steps(
                table,
                survey,
                out=out,
                url=url,
                size_arcsec=size_arcsec,
                bands=bands,
                columns=columns,
            )
        )
