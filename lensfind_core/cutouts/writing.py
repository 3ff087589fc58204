"""Writing cutouts as FITS files."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from lensfind_core.cutouts.bands import band_index, numbered
from lensfind_core.cutouts.fields.tiles import TileCutouts
from lensfind_core.cutouts.formats import maps
from lensfind_core.cutouts.formats.header import BLOCK, CARD, Header
from lensfind_core.cutouts.formats.planes import Plane
from lensfind_core.cutouts.given import Given
from lensfind_core.cutouts.psf import rebinned
from lensfind_core.cutouts.wcs import WCS_CARDS, read_wcs
from lensfind_core.errors import LensfindError, UnreadableError
from lensfind_core.runtime.arrays import Pixels
from lensfind_core.runtime.batches import Progress, Work
from lensfind_core.runtime.files import cannot_write, portable_stem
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


def write_fits(
    path: Path, pixels: Pixels, cards: Iterable[str], extensions: Mapping[str, Pixels] = {}
) -> None:
    """Write an image, and others by name. fitsio takes ten times as long, nearly all over the cards."""
    true = f"{'T':>20}".ljust(CARD - 10)
    more = [f"EXTEND  = {true}"] * bool(extensions)
    units = [_header_and_data(f"SIMPLE  = {true}", pixels, [*more, *cards])]
    for name, values in extensions.items():
        own = [card("PCOUNT", 0), card("GCOUNT", 1), card("EXTNAME", name)]
        units.append(_header_and_data(card("XTENSION", "IMAGE"), values, own))
    try:
        with open(path, "xb") as file:
            file.writelines(units)
    except OSError as error:
        raise cannot_write(path, error) from error


def _header_and_data(first_card: str, pixels: Pixels, cards: list[str]) -> bytes:
    axes = [card(f"NAXIS{at}", size) for at, size in enumerate(pixels.shape[::-1], start=1)]
    start = [first_card, card("BITPIX", -32), card("NAXIS", pixels.ndim)]
    header = "".join([*start, *axes, *cards, "END"]).encode("latin-1")
    values = pixels.astype(">f4").tobytes()
    return header + b" " * (-len(header) % BLOCK) + values + bytes(-len(values) % BLOCK)


def make_empty_folder(folder: Path) -> None:
    """Make a folder for output. One that has files is refused, so none is overwritten or mixed in."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise LensfindError(f"{folder} has files in it already; choose a new or empty folder.")
    except OSError as error:
        raise cannot_write(folder, error) from error


def write_cutouts(tiles: TileCutouts, folder: Path) -> Work[dict[str, str]]:
    """Write ``<ID>_<band>.fits`` with its own WCS; return why any object was not written.

    The noise and the PSF that the tiles have go into the extensions RMS and PSF.
    """
    make_empty_folder(folder)
    safe = distinct([portable_stem(name) for name in tiles.ids])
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
            stated, extensions = _calibration(plane, band or tiles.bands[0], tiles.given)
            kept, counting = inherited(
                layer.image.header, layer.image.primary, bool(band), tuple(stated)
            )
            cards += [*stated.values(), kept]
            cards += [card(key, at + sign * corner[a]) for key, at, sign, a in counting]
            path = folder / (f"{name}_{band}.fits" if band else f"{name}.fits")
            write_fits(path, plane.pixels, cards, extensions)
    if problems:
        columns = {
            "id": text_column(list(problems)),
            "problem": text_column(list(problems.values())),
        }
        write_table(Table(columns), folder / "skipped.csv")
    return problems


def _calibration(plane: Plane, band: str, given: Given) -> tuple[dict[str, str], dict[str, Pixels]]:
    """Return the cards and the extensions for what the user or the data has said about a plane."""
    cards, extensions = {}, {}
    point = given.number(given.zero_point, band)
    if point is None and (stated := maps.zero_point_of(plane)):
        point = stated.value
    if point is not None:
        cards["ZP_AB"] = _commented("ZP_AB", point, "AB magnitude of a pixel value of 1")
    if noise := maps.noise_of(plane):
        extensions["RMS"] = noise.value
    if fwhm_arcsec := given.number(given.fwhm_arcsec, band):
        cards["PSF_FWHM"] = _commented("PSF_FWHM", fwhm_arcsec, "[arcsec] width of the PSF")
    elif psf := maps.psf_of(plane):
        kernel = rebinned(psf.value.kernel.astype(np.float64), 1 / psf.value.step)
        extensions["PSF"] = kernel.astype(np.float32)
    return cards, extensions


def _commented(key: str, value: float, comment: str) -> str:
    return f"{card(key, round(value, 6)).rstrip()} / {comment}".ljust(CARD)


def _inherited(
    header: Header, primary: Header, has_band: bool, replaced: tuple[str, ...]
) -> tuple[str, list[tuple[str, float, int, int]]]:
    """Return the cards that hold as they are, and the key, value, sign and axis of the others."""
    cards, own_wcs = dict(primary.entries()), read_wcs(header)
    if own_wcs:
        cards = {key: text for key, text in cards.items() if not WCS_CARDS.match(text)}
    cards |= {key: text for key, text in header.entries() if own_wcs or not WCS_CARDS.match(text)}
    for key in (*replaced, *["FILTER"] * has_band):
        cards.pop(key, None)
    counted = [key for key in cards if _SHIFTED.fullmatch(key)]
    counted += [key for key in ("CRPIX1", "CRPIX2") if "CTYPE1" in cards and key not in cards]
    counting = []
    for key in counted:
        value, on_plate = Header(cards.pop(key, "")).number(key) or 0.0, key.startswith("CNPIX")
        axis = int("2" in key)
        counting.append((key, int(value) if on_plate else value, 1 if on_plate else -1, axis))
    kept = (text for key, text in cards.items() if not _NOT_INHERITED.fullmatch(key))
    return "".join(kept), counting
