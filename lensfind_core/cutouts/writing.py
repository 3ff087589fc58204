"""Writing cutouts as FITS files."""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from lensfind_core.cutouts.bands import band_index, numbered
from lensfind_core.cutouts.fields.tiles import TileCutouts
from lensfind_core.cutouts.formats.header import BLOCK, CARD, Header
from lensfind_core.cutouts.wcs import WCS_CARDS
from lensfind_core.errors import LensfindError, UnreadableError
from lensfind_core.runtime.arrays import Pixels
from lensfind_core.runtime.batches import Progress, Work
from lensfind_core.runtime.files import cannot_write
from lensfind_core.tables.table import Table, distinct, text_column
from lensfind_core.tables.writing import write_table

# What a cutout takes over from its tile: the WCS but for CRPIX, the unit and the zero point.
INHERITED = re.compile(rf"(?!CRPIX)(?:{WCS_CARDS.pattern})|BUNIT +=|MAGZERO =")


def card(key: str, value: str | float) -> str:
    """Return a header card in the fixed format."""
    if isinstance(value, str):
        text = value.encode("ascii", "replace").decode()[:32].replace("'", "''")
        return f"{key:8}= '{text:8}'".ljust(CARD)
    return f"{key:8}= {str(value).upper():>20}".ljust(CARD)


def write_fits(path: Path, pixels: Pixels, cards: Iterable[str]) -> None:
    """Write an image. fitsio takes ten times as long, nearly all of it over the cards."""
    axes = [card(f"NAXIS{at}", size) for at, size in enumerate(pixels.shape[::-1], start=1)]
    start = [f"SIMPLE  = {'T':>20}".ljust(CARD), card("BITPIX", -32), card("NAXIS", pixels.ndim)]
    header = "".join([*start, *axes, *cards, "END"]).encode("latin-1")
    values = pixels.astype(">f4").tobytes()
    try:
        with open(path, "xb") as file:
            file.write(
                header + b" " * (-len(header) % BLOCK) + values + bytes(-len(values) % BLOCK)
            )
    except OSError as error:
        raise cannot_write(path, error) from error


def make_empty_folder(folder: Path) -> None:
    """Make a folder for output. One that has files is refused, so none is overwritten or mixed in."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise LensfindError(f"{folder} has files in it already; choose a new or empty folder.")
    except OSError as error:
        raise cannot_write(folder, error) from error


def write_cutouts(tiles: TileCutouts, folder: Path) -> Work[dict[str, str]]:
    """Write ``<ID>_<band>.fits`` with its own WCS; return why any object was not written."""
    make_empty_folder(folder)
    safe = distinct([re.sub(r'[\\/:*?"<>|\x00-\x1f]|^\.', "_", name) for name in tiles.ids])
    inherited = cache(_inherited)
    problems = {}
    for done, (object_id, name) in enumerate(zip(tiles.ids, safe, strict=True)):
        if done % 200 == 0:
            yield Progress("Cutting", done, len(tiles))
        try:
            planes = tiles.cut_bands(object_id)
        except UnreadableError as error:
            problems[object_id] = str(error)
            continue
        unnamed: Sequence[str] = tiles.assembler.given_bands or numbered(len(planes))
        for at, (layer, plane, corner) in enumerate(planes):
            band = plane.band or (unnamed[at] if unnamed != ("1",) else None)
            if band and band_index(tiles.bands, band) is None:
                continue
            cards = [card("OBJECT", object_id), *([card("FILTER", band)] if band else [])]
            if layer.wcs:
                image = layer.image
                kept, origin = inherited(
                    image.header if "CTYPE1" in image.header.text else image.primary
                )
                cards += [kept, *(card(f"CRPIX{a + 1}", origin[a] - corner[a]) for a in (0, 1))]
            write_fits(
                folder / (f"{name}_{band}.fits" if band else f"{name}.fits"), plane.pixels, cards
            )
    if problems:
        columns = {
            "id": text_column(list(problems)),
            "problem": text_column(list(problems.values())),
        }
        write_table(Table(columns), folder / "skipped.csv")
    return problems


def _inherited(header: Header) -> tuple[str, list[float]]:
    return header.cards(INHERITED), [header.number(f"CRPIX{a}") or 0.0 for a in (1, 2)]
