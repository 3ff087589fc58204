"""Writing cutouts as FITS files."""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from lensfind_core.cutouts.bands import band_index, numbered
from lensfind_core.cutouts.fields.tiles import TileCutouts
from lensfind_core.cutouts.formats.header import BLOCK, CARD, Header
from lensfind_core.cutouts.wcs import WCS_CARDS, read_wcs
from lensfind_core.errors import LensfindError, UnreadableError
from lensfind_core.runtime.arrays import Pixels
from lensfind_core.runtime.batches import Progress, Work
from lensfind_core.runtime.files import cannot_write
from lensfind_core.tables.table import Table, distinct, text_column
from lensfind_core.tables.writing import write_table

# A cutout takes over every card of its tile but these, which would be untrue of it.
_NOT_INHERITED = re.compile(
    r"Z?(?:SIMPLE|X?TENSION|BITPIX|NAXIS\d*|EXTEND|[PG]COUNT|BLOCKED|C?HECKSUM|DATASUM|BLANK)"
    r"|EXT(?:NAME|VER|LEVEL|TYPE)|NEXTEND|INHERIT|LONGSTRN"  # the make-up of the file
    r"|T(?:FIELDS|HEAP|TYPE\d+|FORM\d+)|Z(?:IMAGE|CMPTYPE|MASKCMP|QUANTIZ|DITHER0|(?:TILE|NAME|VAL)\d+)"
    r"|[BZ](?:SCALE|ZERO)|BSOFTEN|BOFFSET"  # how its values were stored
    r"|OBJECT|RA|DEC|DATAM(?:IN|AX)|(?:DATA|TRIM|BIAS|CCD|DET)SEC"  # the whole image
    r"|BAND(?:S|\d+)|FILTERS|WCSAXES\w?|C(?:TYPE|RVAL|RPIX|DELT|UNIT)[3-9]|(?:CD|PC)(?:[3-9]_\d|\d_[3-9])"
    r"|(?:C[PQ](?:DIS|ERR)|D[PQ])\d|D2IM\w+|NPOLEXT"  # distortions that lie in other extensions
)
# Cards that count pixels: with its sign, the corner of a cutout is added to each.
_SHIFTED = re.compile(r"(?:CRPIX|LTV|CNPIX)[12][A-Z]?")
_TEXT_LETTERS = CARD - 12


def card(key: str, value: str | float) -> str:
    """Return a header card in the fixed format. A long text goes on in ``CONTINUE`` cards."""
    if not isinstance(value, str):
        return f"{key:8}= {str(value).upper():>20}".ljust(CARD)
    text = re.sub(r"[^ -~]", "?", value).replace("'", "''")
    if len(text) <= _TEXT_LETTERS:
        return f"{key:8}= '{text:8}'".ljust(CARD)
    cards: list[str] = []
    while text:
        part = text[: _TEXT_LETTERS - 1]
        part = part[: len(part) - part.count("'") % 2]  # a doubled quote stays whole
        text = text[len(part) :]
        cards.append(f"{'CONTINUE  ' if cards else f'{key:8}= '}'{part}{'&' * bool(text)}'")
    return "".join(one.ljust(CARD) for one in cards)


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
            kept, counting = inherited(layer.image.header, layer.image.primary, bool(band))
            cards += [kept, *(card(key, at + sign * corner[a]) for key, at, sign, a in counting)]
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


def _inherited(
    header: Header, primary: Header, has_band: bool
) -> tuple[str, list[tuple[str, float, int, int]]]:
    """Return the cards that hold as they are, and the key, value, sign and axis of the others."""
    cards, own_wcs = dict(primary.entries()), read_wcs(header)
    if own_wcs:
        cards = {key: text for key, text in cards.items() if not WCS_CARDS.match(text)}
    cards |= {key: text for key, text in header.entries() if own_wcs or not WCS_CARDS.match(text)}
    if has_band:
        cards.pop("FILTER", None)
    counted = [key for key in cards if _SHIFTED.fullmatch(key)]
    counted += [key for key in ("CRPIX1", "CRPIX2") if "CTYPE1" in cards and key not in cards]
    counting = []
    for key in counted:
        value, on_plate = Header(cards.pop(key, "")).number(key) or 0.0, key.startswith("CNPIX")
        axis = int("2" in key)
        counting.append((key, int(value) if on_plate else value, 1 if on_plate else -1, axis))
    kept = (text for key, text in cards.items() if not _NOT_INHERITED.fullmatch(key))
    return "".join(kept), counting
