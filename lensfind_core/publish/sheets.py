"""Pictures on disk: contact sheets, and subjects for Zooniverse."""

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from lensfind_core.cutouts.collection import Cutouts
from lensfind_core.cutouts.writing import make_empty_folder
from lensfind_core.display.look import Look
from lensfind_core.display.marks import scale_bar
from lensfind_core.errors import LensfindError
from lensfind_core.runtime.batches import Progress, Work, gather
from lensfind_core.runtime.files import cannot_write, replacing
from lensfind_core.tables.sky import iau_name
from lensfind_core.tables.table import Table, text_column
from lensfind_core.tables.writing import write_table

CELL_PIX, GAP_PIX, CAPTION_PIX = 300, 10, 46
PAGE_ROWS = 6  # with 5 columns, about the shape of a page
MAX_OBJECTS = {".png": 600, ".pdf": 6000}


def write_sheet(
    cutouts: Cutouts,
    ids: Sequence[str],
    out: Path,
    look: Look,
    captions: Mapping[str, str] | None = None,
    columns: int = 5,
) -> Work[None]:
    """Write a PNG, or a PDF of pages, with each object's name, caption and scale bar."""
    kind = out.suffix.lower()
    if kind not in MAX_OBJECTS:
        raise LensfindError(f"{out} names no kind of sheet; end it in .png or .pdf.")
    if not 0 < len(ids) <= MAX_OBJECTS[kind]:
        raise LensfindError(
            f"A {kind} sheet holds 1 to {MAX_OBJECTS[kind]:,} objects, not {len(ids):,}; choose with `top` or `where`."
        )
    columns = min(columns, len(ids))
    per_page = len(ids) if kind == ".png" else columns * PAGE_ROWS
    step_x, step_y = CELL_PIX + GAP_PIX, CELL_PIX + CAPTION_PIX
    size = (columns * step_x + GAP_PIX, -(-min(per_page, len(ids)) // columns) * step_y + GAP_PIX)
    with replacing(out) as scratch:
        for start in range(0, len(ids), per_page):
            page = Image.new("RGB", size, "white")
            for at, name in enumerate(ids[start : start + per_page]):
                yield Progress("Drawing", start + at, len(ids))
                cell = _cell(cutouts, name, look, (captions or {}).get(name, ""))
                page.paste(
                    cell, (GAP_PIX + at % columns * step_x, GAP_PIX + at // columns * step_y)
                )
            if kind == ".png":
                page.save(scratch, "PNG", compress_level=2)
            else:
                page.save(scratch, "PDF", resolution=200, quality=92, append=start > 0)


def write_subjects(cutouts: Cutouts, ids: Sequence[str], folder: Path, look: Look) -> Work[int]:
    """Write a Zooniverse subject set, and return its size. Volunteers see no ID and no order."""
    make_empty_folder(folder)
    numbers = np.random.default_rng(0).permutation(len(ids)).tolist()

    def write_one(at: int) -> tuple[str, str] | None:
        if (cutout := cutouts.read(ids[at])[1]) is None:
            return None
        path = folder / f"subject{numbers[at]:06}.png"
        try:
            look.image(cutout, 500).save(path, compress_level=2)
        except OSError as error:
            raise cannot_write(path, error) from error
        return path.name, ids[at]

    written = sorted(filter(None, (yield from gather("Drawing", write_one, range(len(ids))))))
    files, names = (text_column([row[part] for row in written]) for part in (0, 1))
    write_table(Table({"image": files, "#id": names}), folder / "manifest.csv")
    return len(written)


def _cell(cutouts: Cutouts, name: str, look: Look, caption: str) -> Image.Image:
    cell = Image.new("RGB", (CELL_PIX, CELL_PIX + CAPTION_PIX), "white")
    draw, (info, cutout) = ImageDraw.Draw(cell), cutouts.read(name)
    if cutout is None:
        draw.rectangle((0, 0, CELL_PIX, CELL_PIX), "#ddd")
        draw.text((8, CELL_PIX / 2), _fitted(info.problem, 13), "#a00", _font(13))
    else:
        image = look.image(cutout, CELL_PIX)
        cell.paste(image, (0, CELL_PIX - image.height))
        length, label = scale_bar(cutout.pixels.shape[2], cutout.pixel_scale_arcsec)
        right, ink = (
            12 + length * image.width / cutout.pixels.shape[2],
            "black" if np.asarray(image).mean() > 128 else "white",
        )
        draw.line((12, CELL_PIX - 12, right, CELL_PIX - 12), ink, 3)
        draw.text(((12 + right) / 2, CELL_PIX - 17), label, ink, _font(15), anchor="ms")
        if cutout.ra_deg is not None and cutout.dec_deg is not None:
            caption = f"{iau_name(cutout.ra_deg, cutout.dec_deg)}   {caption}"
    for line, text in enumerate((name, caption)):
        size = 15 if _font(15).getlength(text) <= CELL_PIX else 12
        draw.text((0, CELL_PIX + 3 + 19 * line), _fitted(text, size), "black", _font(size))
    return cell


def _fitted(text: str, size: int) -> str:
    text = " ".join(text.split())[:120]
    while _font(size).getlength(text) > CELL_PIX - 8:
        text = text.removesuffix("...")[:-1] + "..."
    return text


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)
