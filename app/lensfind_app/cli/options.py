"""The arguments that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from lensfind_core.errors import LensfindError

if TYPE_CHECKING:
    from lensfind_core.sources import Source

DataPath = Annotated[
    Path, Argument(metavar="PATH", help="A folder of cutouts, a stack, or tiles with --table.")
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
Catalogue = Annotated[
    Path | None,
    Option("--table", metavar="TABLE", help="A table about the cutouts, or of objects on tiles."),
]
Size = Annotated[
    int | None, Option(metavar="PIXELS", help="The side of stamps cut from tiles (default 101).")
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


def source_of(
    path: Path,
    bands: str | None,
    pixel_scale: float | None,
    table: Path | None = None,
    size: int | None = None,
    column: list[str] | None = None,
) -> "Source":
    """Return the source that the options describe."""
    from lensfind_core.sources import Source

    return Source.of(
        path,
        bands=bands,
        pixel_scale_arcsec=pixel_scale,
        table=table,
        size_pix=size,
        columns=column_roles(column) if table else {},
    )
