"""The commands that make and inspect data."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from lensfind_app.cli import options as opt
from lensfind_app.cli.terminal import check_out, deliver, note, opened, report_problems, run
from lensfind_core.errors import LensfindError

commands = typer.Typer()
CataloguePath = Annotated[Path, Argument(metavar="CATALOGUE", help="A table of objects.")]


@commands.command("list")
def list_objects(
    path: opt.DataPath,
    out: opt.OutTable = None,
    bands: opt.Bands = None,
    pixel_scale: opt.PixelScale = None,
    table: opt.Catalogue = None,
    size: opt.Size = None,
    column: opt.Columns = None,
) -> None:
    """List every object, and what is wrong with the bad ones."""
    from lensfind_core.cutouts.listing import list_cutouts

    source = opt.source_of(path, bands, pixel_scale, table, size, column)
    check_out(out, *source.files)
    listed = run(list_cutouts(opened(source)))
    deliver(listed, out)
    report_problems(listed.text("problem"), "have a problem")


@commands.command()
def simulate(
    out: opt.OutFolder,
    survey: Annotated[
        str, Option(metavar="NAME", help="kids, lsst, euclid or euclid-nisp.")
    ] = "kids",
    count: Annotated[int, Option(metavar="N", help="The number of objects.")] = 1000,
    seed: opt.Seed = 0,
    lens_fraction: Annotated[float, Option(help="The share of lenses.")] = 0.5,
) -> None:
    """Write a mock survey as FITS cutouts, with truth.csv."""
    from lensfind_core.mocks.collection import MockCutouts
    from lensfind_core.mocks.survey import survey_named

    run(MockCutouts(survey_named(survey), count, seed, lens_fraction).write(out))
    note(f"Wrote {count:,} cutouts and truth.csv to {out}.")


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
    from lensfind_core.tables import cuts
    from lensfind_core.tables.reading import read_table

    if not preset and not cut:
        raise LensfindError("There is nothing to select by; give --preset kids or a --cut.")
    check_out(out, catalogue)
    table = read_table(catalogue)
    kept, removed = cuts.select(
        table, [*(cuts.preset_cuts(preset, table) if preset else ()), *(cut or ())]
    )
    for step in removed:
        note(f"{step.cut}: removed {step.rows:,}")
    note(f"{len(kept):,} of {len(table):,} rows pass.")
    deliver(kept.with_types() if out and out.suffix.lower() != ".csv" else kept, out)


@commands.command()
def cut(
    catalogue: CataloguePath,
    tiles: Annotated[list[Path], Argument(metavar="TILE...", help="FITS tiles, or their folder.")],
    out: opt.OutFolder,
    size: opt.Size = None,
    bands: opt.Bands = None,
    column: opt.Columns = None,
) -> None:
    """Write a stamp of each object in each band, with its WCS."""
    from lensfind_core.cutouts.tiles import DEFAULT_SIZE_PIX, TileCutouts
    from lensfind_core.cutouts.writing import write_stamps

    source = opt.source_of(tiles[0], bands, None, catalogue, size, column)
    assert source.catalogue is not None
    size = DEFAULT_SIZE_PIX if size is None else size
    stamps = TileCutouts(
        [tile.absolute() for tile in tiles], source.catalogue, size, source.assembler
    )
    for text in stamps.notes:
        note(text)
    problems = run(write_stamps(stamps, out))
    note(f"Wrote {len(stamps) - len(problems):,} objects to {out}.")
    if problems:
        named = ", ".join(list(problems)[:10]) + (", ..." if len(problems) > 10 else "")
        note(f"Not written, with the reasons in {out / 'skipped.csv'}: {named}")
