"""The arguments that several commands share."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, get_args

from typer import Argument, Option

from lensfind_core.errors import LensfindError

DataPath = Annotated[
    Path,
    Argument(metavar="PATH", help="A folder of cutouts, a stack, a field, or tiles with --table."),
]
DataOrReview = Annotated[
    Path, Argument(metavar="PATH", help="Cutouts, or a review with its grades and scores.")
]
Top = Annotated[int | None, Option(metavar="N", min=1, help="Only the N best by score.")]
Where = Annotated[str, Option(metavar="CUT", help='Only those that pass, as "grade >= 3".')]
Bands = Annotated[
    str | None,
    Option(metavar="g,r,i", help="Names for unnamed bands, in the file's order; or those to use."),
]
PixelScale = Annotated[
    float | None, Option(metavar="ARCSEC", help="The pixel scale, for data that does not say.")
]
Fwhm = Annotated[
    list[str] | None,
    Option(metavar="ARCSEC", help="The PSF's width: one, or one a band, as 0.9,0.7,0.8."),
]
ZeroPoint = Annotated[
    list[str] | None,
    Option(metavar="MAG", help="The AB magnitude of a flux of 1: one, or one a band."),
]
Catalogue = Annotated[
    list[Path] | None,
    Option(
        "--table", metavar="TABLE", help="About the cutouts, or of objects on tiles; repeatable."
    ),
]
Size = Annotated[
    int | None, Option(metavar="PIXELS", help="The side of cutouts cut from tiles (default 101).")
]
Detect = Annotated[
    bool | None,
    Option("--detect/--no-detect", help="Whether the images are fields. Default: if over 2' wide."),
]
Columns = Annotated[
    list[str] | None,
    Option("--column", metavar="ROLE=NAME", help="A column with an unusual name, as id=OBJ_NO."),
]
OutTable = Annotated[
    Path | None,
    Option("--out", metavar="TABLE", help="The suffix sets the format. Default: CSV on stdout."),
]
OutFolder = Annotated[Path, Option("--out", metavar="DIR", help="A new or empty folder.")]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Work on the workers of this Dask scheduler.")
]
Seed = Annotated[int, Option(min=0, help="The same seed gives the same result.")]


def column_roles(pairs: list[str] | None) -> dict[str, str]:
    """Return the roles and names of ``--column``."""
    from lensfind_core.tables.roles import role_named

    roles = {}
    for pair in pairs or ():
        role, _, name = pair.partition("=")
        if not name:
            raise LensfindError(f"--column {pair} lacks a role; write it like --column id={pair}.")
        roles[role_named(role)] = name.strip()
    return roles


def calibration(fwhm: list[str] | None, zero_point: list[str] | None) -> dict[str, Any]:
    """Return ``--fwhm`` and ``--zero-point`` as the parameters of the Python functions."""
    return {"fwhm_arcsec": fwhm, "zero_point": zero_point}


def with_source(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options that describe data, in place of its first parameter, a `Source`.

    That parameter's annotation says, after the type, what kind of path it takes.
    """

    def described(
        path: Path,
        bands: Bands = None,
        pixel_scale: PixelScale = None,
        fwhm: Fwhm = None,
        zero_point: ZeroPoint = None,
        table: Catalogue = None,
        size: Size = None,
        column: Columns = None,
        detect: Detect = None,
        **own: object,
    ) -> None:
        from lensfind_core.sources.source import Source

        if column and path.is_dir() and not (table or own.get("labels")):
            raise LensfindError("--column names a column of a table; give one with --table.")
        told: dict[str, Any] = {"bands": bands, "pixel_scale_arcsec": pixel_scale, "size_pix": size}
        told |= calibration(fwhm, zero_point)
        command(
            Source.of(path, table=table, detect=detect, columns=column_roles(column), **told), **own
        )

    source, *own = inspect.signature(command).parameters.values()
    path, *shared, _ = inspect.signature(described).parameters.values()
    parameters = [path.replace(annotation=get_args(source.annotation)[1]), *own, *shared]
    described.__name__, described.__doc__ = command.__name__, command.__doc__
    described.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    vars(described)["__signature__"] = inspect.Signature(parameters)  # which is what Typer reads
    return described
