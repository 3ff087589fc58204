"""Finder charts for the telescope: a page for each object, with north up and east to the left."""

import math
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from lensfind_core.cutouts.collection import Cutout
from lensfind_core.cutouts.wcs import Tangent
from lensfind_core.display.palette import palette_of
from lensfind_core.errors import LensfindError
from lensfind_core.imaging.sky import in_noise_units
from lensfind_core.publish.lens_panels import FigurePanel
from lensfind_core.publish.panels import Framing, PanelKind, draw_panel
from lensfind_core.publish.paper import LEADING, Box, Page, printing, wrapped
from lensfind_core.publish.sheets import check_size
from lensfind_core.publish.shortlist import Shortlist
from lensfind_core.runtime.arrays import Bytes
from lensfind_core.runtime.batches import Progress, Work
from lensfind_core.tables.sky import iau_name

SIDE_PT, MARGIN_PT, TEXT_PT = 460, 40, 10
SIDE_PIX = 700
INK = "#d55e00"
OFFSETS = "ABC"
NEAREST_ARCSEC = 3  # a source that is nearer may be a part of the target
CLEAR_SIGMA = 10

Position = tuple[float, float]


class OffsetStar(NamedTuple):
    """A bright neighbour, from which a telescope can offset."""

    position_deg: Position
    east_arcsec: float  # of the target
    north_arcsec: float


def write_charts(
    chosen: Shortlist, out: Path, kind: PanelKind | None, framing: Framing
) -> Work[None]:
    """Write a chart for each object; by default in its sharpest band, dark on white."""
    check_size(out, len(chosen.ids), 10)
    if len(chosen.ids) > 1 and out.suffix.lower() != ".pdf":
        raise LensfindError(f"Each chart is a page, and {out} holds one; end it in .pdf.")
    with printing(out) as add:
        for at, name in enumerate(chosen.ids):
            yield Progress("Drawing", at, len(chosen.ids))
            info, cutout = chosen.cutouts.read(name)
            if cutout is None:
                raise LensfindError(f"{name} cannot be read ({info.problem}); leave it out.")
            if not (cutout.wcs and (target := chosen.position_of(info))):
                raise LensfindError(
                    f"{name} has no WCS, so a chart could not say where north is; use FITS "
                    "cutouts that have one."
                )
            if kind:
                values = kind.draw(cutout, chosen.look).values
            else:
                band = cutout.bands[palette_of(cutout).sharpest]
                stretch = replace(chosen.look.stretch, inverted=True, percentile=50)
                values = replace(chosen.look, view=f"band {band}", stretch=stretch).render(cutout)
            heading = [name, f"ICRS {_sexagesimal(target)}   ({target[0]:.6f} {target[1]:+.6f})"]
            heading += [chosen.captions[name], kind.title if kind else f"{band} band"]
            heading += [chosen.cutouts.credit]
            add(_chart(cutout, values, target, heading, framing, out))


def offset_sources(cutout: Cutout, target: Position, reach_arcsec: float) -> list[OffsetStar]:
    """Return the sources with the brightest peaks in a square round the target, brightest first."""
    import sep

    assert cutout.wcs is not None
    band = palette_of(cutout).sharpest
    snr = np.ascontiguousarray(in_noise_units(cutout.pixels[band : band + 1])[0])
    found = sep.extract(snr, CLEAR_SIGMA / 3)
    found = found[(found["cpeak"] > CLEAR_SIGMA) & (found["flag"] & sep.OBJ_TRUNC == 0)]
    found = found[np.argsort(-found["cpeak"])]
    xs, ys, _ = sep.winpos(snr, found["xcpeak"], found["ycpeak"], np.full(len(found), 2.0))
    plane, sources = Tangent(target, (0, 0), (1 / 3600, 0, 0, 1 / 3600)), []
    for x, y in zip(xs.tolist(), ys.tolist(), strict=True):
        east, north = plane.to_pixel(*(position := cutout.wcs.to_sky(x, y)))
        if math.hypot(east, north) > NEAREST_ARCSEC and max(abs(east), abs(north)) < reach_arcsec:
            sources.append(OffsetStar(position, float(east), float(north)))
    return sources[: len(OFFSETS)]


def _chart(
    cutout: Cutout, values: Bytes, target: Position, heading: list[str], framing: Framing, out: Path
) -> Page:
    assert cutout.wcs is not None
    side_arcsec = (
        framing.crop_arcsec or max(cutout.pixels.shape[1:]) * cutout.wcs.pixel_scale_arcsec
    )
    sources = offset_sources(cutout, target, 0.47 * side_arcsec)
    above = [line for text in heading for line in wrapped(text, TEXT_PT, SIDE_PT)]
    below = [f"The field is {side_arcsec:.1f}″ wide. North is up and east is to the left."]
    below += ["From each bright source to the target:"] * bool(sources)
    for letter, (position, east, north) in zip(OFFSETS, sources, strict=False):
        below.append(
            f"{letter}   {_sexagesimal(position)}   {abs(east):.2f}″ {'EW'[east > 0]},"
            f" {abs(north):.2f}″ {'NS'[north > 0]}   ({math.hypot(east, north):.2f}″"
            f" at PA {math.degrees(math.atan2(-east, -north)) % 360:.1f}°)"
        )
    step = 1.2 * LEADING * TEXT_PT
    box = Box(MARGIN_PT, MARGIN_PT + step * len(above), SIDE_PT, SIDE_PT)
    height = SIDE_PT + 2 * MARGIN_PT + step * (len(above) + len(below))
    page = Page(SIDE_PT + 2 * MARGIN_PT, height, 200, out)
    for at, line in enumerate(above):
        page.text(MARGIN_PT, MARGIN_PT + step * (at + 0.5), line, TEXT_PT)
    for at, line in enumerate(below, start=1):
        page.text(MARGIN_PT, box.top + SIDE_PT + step * at, line, TEXT_PT)
    upright, turned = _north_up(cutout, values, target, side_arcsec)
    draw_panel(page, box, upright, FigurePanel(turned), Framing(compass=True))
    _draw_marks(page, box, sources, SIDE_PT / side_arcsec)
    return page


def _north_up(
    cutout: Cutout, values: Bytes, target: Position, side_arcsec: float
) -> tuple[Cutout, Bytes]:
    """Return the geometry of a square round the target, and the picture on it."""
    assert cutout.wcs is not None
    scale, middle = side_arcsec / SIDE_PIX, (SIDE_PIX - 1) / 2
    wcs = Tangent(target, (middle, middle), (-scale / 3600, 0, 0, scale / 3600))
    # Pillow counts from the top left corner of the first pixel, and here from the picture's.
    corners = [(0, 0), (SIDE_PIX, 0), (0, SIDE_PIX)]
    there = np.array(
        [cutout.wcs.to_pixel(*wcs.to_sky(x - 0.5, SIDE_PIX - 0.5 - y)) for x, y in corners]
    )
    _, height, width = cutout.pixels.shape
    there = (there * [1, -1] + [0.5, height - 0.5]) * values.shape[1] / width
    affine = np.column_stack([*((there[1:] - there[0]) / SIDE_PIX), there[0]]).ravel().tolist()
    turned = Image.fromarray(values).transform(
        (SIDE_PIX, SIDE_PIX), Image.Transform.AFFINE, affine, Image.Resampling.BICUBIC, 1, "white"
    )
    blank = np.zeros((1, SIDE_PIX, SIDE_PIX), np.float32)
    return replace(cutout, pixels=blank, wcs=wcs, pixel_scale_arcsec=scale), np.asarray(turned)


def _draw_marks(page: Page, box: Box, sources: list[OffsetStar], pt_an_arcsec: float) -> None:
    left, top, side, _ = box
    page.line(left + side * np.array([0, 1, 1, 0, 0]), top + side * np.array([0, 0, 1, 1, 0]), "k")
    x, y, gap = left + side / 2, top + side / 2, min(max(2 * pt_an_arcsec, 10), 45)
    page.line([x + gap, x + gap + 25], [y, y], INK, 1.5)
    page.line([x, x], [y - gap, y - gap - 25], INK, 1.5)
    turn = np.linspace(0, 2 * np.pi, 50)
    for letter, source in zip(OFFSETS, sources, strict=False):
        across, down = x - source.east_arcsec * pt_an_arcsec, y - source.north_arcsec * pt_an_arcsec
        page.line(across + 0.7 * gap * np.cos(turn), down + 0.7 * gap * np.sin(turn), INK, 1, box)
        inwards = math.copysign(0.7 * gap + 8, x - across)
        page.text(across + inwards, down + 4, letter, 12, INK, "center")


def _sexagesimal(position_deg: Position) -> str:
    name = iau_name(*position_deg)
    return f"{name[1:3]}:{name[3:5]}:{name[5:10]} {name[10:13]}:{name[13:15]}:{name[15:]}"
