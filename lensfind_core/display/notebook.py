"""Cutouts as pictures in Jupyter."""

import io
from typing import TYPE_CHECKING

from lensfind_core.cutouts.collection import Cutout, Cutouts, notebook_png
from lensfind_core.display.look import Look

if TYPE_CHECKING:
    from PIL.Image import Image

ALONE_PIX, CELL_PIX, CAPTION_PIX = 303, 120, 16
COLUMNS, ROWS = 8, 4


@notebook_png.register
def cutout_png(cutout: Cutout) -> bytes:
    """Return a cutout as the window shows it."""
    return _png(Look().image(cutout, ALONE_PIX))


@notebook_png.register
def page_png(cutouts: Cutouts) -> bytes:
    """Return the first page of a collection, with the IDs."""
    from PIL import Image, ImageDraw

    ids, step_x, step_y = cutouts.ids[: COLUMNS * ROWS], CELL_PIX + 2, CELL_PIX + CAPTION_PIX
    size = min(len(ids), COLUMNS) * step_x, -(-len(ids) // COLUMNS) * step_y
    page = Image.new("RGB", size)
    for at, name in enumerate(ids):
        cell, (_, cutout) = Image.new("RGB", (CELL_PIX, step_y)), cutouts.read(name)
        if cutout:
            cell.paste(Look().image(cutout, CELL_PIX))
        ImageDraw.Draw(cell).text((2, CELL_PIX + 1), name if cutout else f"unreadable: {name}")
        page.paste(cell, (at % COLUMNS * step_x, at // COLUMNS * step_y))
    return _png(page)


def _png(image: "Image") -> bytes:
    file = io.BytesIO()
    image.save(file, "PNG")
    return file.getvalue()
