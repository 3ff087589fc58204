"""The commands that make and inspect data."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

import lensfind_core as lf
from lensfind_app.cli import options as opt
from lensfind_app.cli.terminal import note, print_unless_written, run

if TYPE_CHECKING:
    from lensfind_core.sources.source import Source

commands = typer.Typer()
CataloguePath = Annotated[Path, Argument(metavar="CATALOGUE", help="A table of objects.")]


@commands.command("list")
@opt.with_source
def list_objects(
    source: Annotated["Source", opt.DataPath],
    out: opt.OutTable = None,
) -> None:
    """List every object, and what is wrong with the bad ones."""
    print_unless_written(run(lf.list_cutouts.steps(source, out=out)), out)


@commands.command()
@opt.with_source
def info(source: Annotated["Source", opt.DataOrReview]) -> None:
    """Say what was understood of the data, and where each fact is from."""
    typer.echo(run(lf.info.steps(source)))


@commands.command()
def simulate(
    out: opt.OutFolder,
    survey: Annotated[
        str, Option(metavar="NAME", help="kids, lsst, euclid or euclid-nisp.")
    ] = "kids",
    count: Annotated[int, Option(metavar="N", help="The number of objects.")] = 1000,
    seed: opt.Seed = 0,
    lens_fraction: Annotated[
        float | None, Option(help="The share of lenses. Default: 0.5.")
    ] = None,
    artifact_fraction: Annotated[float, Option(min=0, max=1, help="The share of artifacts.")] = 0,
    passes: Annotated[
        int, Option(metavar="N", min=0, help="Make stars and galaxies, each in N seeings.")
    ] = 0,
) -> None:
    """Write a mock survey as FITS cutouts, with truth.csv."""
    run(
        lf.simulate.steps(
            survey,
            count=count,
            seed=seed,
            lens_fraction=lens_fraction,
            artifact_fraction=artifact_fraction,
            passes=passes,
            out=out,
        )
    )


@commands.command()
def select(
    catalogue: CataloguePath,
    preset: Annotated[str | None, Option(metavar="NAME", help="kids: the paper's cuts.")] = None,
    cut: Annotated[
        list[str] | None, Option("--cut", metavar="CUT", help='Your own, as "MAG_AUTO < 21".')
    ] = None,
    out: opt.OutTable = None,
) -> None:
    """Keep the rows of a catalogue that pass some cuts."""
    print_unless_written(run(lf.select.steps(catalogue, cut or (), preset=preset, out=out)), out)


@commands.command()
def cut(
    catalogue: CataloguePath,
    tiles: Annotated[list[Path], Argument(metavar="TILE...", help="FITS tiles, or their folder.")],
    out: opt.OutFolder,
    size: opt.Size = None,
    bands: opt.Bands = None,
    column: opt.Columns = None,
    fwhm: opt.Fwhm = None,
    zero_point: opt.ZeroPoint = None,
) -> None:
    """Write a cutout of each object in each band, with its WCS, noise and PSF."""
    columns = opt.column_roles(column)
    told = opt.calibration(fwhm, zero_point)
    run(
        lf.cut.steps(catalogue, tiles, out=out, size_pix=size, bands=bands, columns=columns, **told)
    )


@commands.command()
def clear(
    reviews: Annotated[
        list[Path] | None,
        Argument(metavar="[REVIEW]...", help="Also drop their scores; grades stay."),
    ] = None,
) -> None:
    """Remove what is kept only to save time."""
    note(f"Freed {lf.clear(*reviews or ()) / 1e6:,.1f} MB.")
