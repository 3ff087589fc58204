"""The commands that make and inspect data."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from lensfind_app.cli import options as opt
from lensfind_app.cli.terminal import check_out, deliver, note, opened, report_problems, run
from lensfind_core.errors import LensfindError

if TYPE_CHECKING:
    from lensfind_core.sources import Source

commands = typer.Typer()
CataloguePath = Annotated[Path, Argument(metavar="CATALOGUE", help="A table of objects.")]


@commands.command("list")
@opt.with_source
def list_objects(
    source: Annotated["Source", opt.DataPath],
    out: opt.OutTable = None,
) -> None:
    """List every object, and what is wrong with the bad ones."""
    from lensfind_core.cutouts.listing import list_cutouts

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
    artifact_fraction: Annotated[float, Option(min=0, max=1, help="The share of artifacts.")] = 0,
    passes: Annotated[
        int, Option(metavar="N", min=0, help="Make stars and galaxies, each in N seeings.")
    ] = 0,
) -> None:
    """Write a mock survey as FITS cutouts, with truth.csv."""
    from lensfind_core.mocks.collection import MockCutouts
    from lensfind_core.mocks.passes import MockPasses
    from lensfind_core.mocks.survey import survey_named
    from lensfind_core.pools import local_pool

    sky = replace(survey_named(survey), artifact_share=artifact_fraction)
    mocks = (
        MockPasses(sky, count, passes, seed)
        if passes
        else MockCutouts(sky, count, seed, lens_fraction)
    )
    run(mocks.write(out, local_pool(10 * len(mocks))))
    note(f"Wrote {len(mocks):,} cutouts and truth.csv to {out}.")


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
    from lensfind_core.sources import Source

    source = Source.of(tiles[0], bands=bands, table=catalogue, columns=opt.column_roles(column))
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


@commands.command()
def clear(
    reviews: Annotated[
        list[Path] | None,
        Argument(metavar="[REVIEW]...", help="Also drop their scores; grades stay."),
    ] = None,
) -> None:
    """Remove what is kept only to save time."""
    from lensfind_core.files import cache_folder, remove_files
    from lensfind_core.review.copying import clear_scores
    from lensfind_core.review.file import find_review

    freed = sum(clear_scores(find_review(path)) for path in reviews or ())
    note(f"Freed {(freed + remove_files(cache_folder().glob('features-*'))) / 1e6:,.1f} MB.")
