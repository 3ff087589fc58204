"""Pages for print, by Matplotlib. Lengths are in points from the top left corner."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure
from matplotlib.font_manager import findfont, get_font
from matplotlib.ft2font import LoadFlags
from matplotlib.image import AxesImage
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.transforms import Bbox, TransformedBbox
from numpy.typing import ArrayLike
from PIL.Image import Image

from lensfind_core.publish.typesetting import NO_BREAK, split_subscript
from lensfind_core.runtime.files import replacing

PT_A_MM = 72 / 25.4
FONT = "DejaVu Sans"  # which comes with Matplotlib
TEXT_STAYS_TEXT: dict[Any, Any] = {"pdf.fonttype": 42}
LEADING = 1.25  # from line to line, over the size of the letters
SUBSCRIPT_SIZE, SUBSCRIPT_DROP = 0.72, 0.18  # likewise


class Box(NamedTuple):
    """A rectangle on a page."""

    left: float
    top: float
    width: float
    height: float


class Page:
    """One page. Text is never read as mathematics, but may come `with_subscripts`."""

    def __init__(self, width: float, height: float, dpi: float, out: Path) -> None:
        self.is_picture = out.suffix.lower() != ".pdf"
        self.figure = Figure((width / 72, height / 72), dpi=dpi)
        self._axes = self.figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(height, 0))
        self._axes.set_axis_off()

    def picture(self, image: Image, box: Box) -> None:
        """Fill a box with a picture, whose pixels a PDF holds as they are."""
        extent = (box.left, box.left + box.width, box.top + box.height, box.top)
        drawn = AxesImage(self._axes, interpolation="none", origin="upper", extent=extent)
        drawn.set_data(np.asarray(image))
        self._axes.add_image(drawn)

    def line(
        self, x: ArrayLike, y: ArrayLike, ink: str, width: float = 0.8, within: Box | None = None
    ) -> None:
        """Join some points."""
        line = Line2D(x, y, color=ink, linewidth=width, solid_capstyle="butt")
        self._axes.add_artist(line)
        if within:
            line.set_clip_box(TransformedBbox(Bbox.from_bounds(*within), self._axes.transData))

    def text(
        self, x: float, y: float, text: str, size: float, ink: str = "black", align: Any = "left"
    ) -> None:
        """Write one line, with its baseline at ``y``."""
        letters = map(split_subscript, text.replace(NO_BREAK, " "))
        runs = [
            ("".join(letter for letter, _ in run), lowered)
            for lowered, run in groupby(letters, lambda letter: letter[1])
        ]
        if len(runs) > 1:
            x, align = (
                x - text_width(text, size) * {"center": 0.5, "right": 1}.get(align, 0),
                "left",
            )
        style: dict[str, Any] = {"family": FONT, "ha": align, "parse_math": False, "usetex": False}
        for run, lowered in runs:
            own_size, drop = (
                (size * SUBSCRIPT_SIZE, size * SUBSCRIPT_DROP) if lowered else (size, 0)
            )
            self._axes.add_artist(Text(x, y + drop, run, color=ink, size=own_size, **style))
            x += text_width(run, own_size)


@contextmanager
def printing(out: Path) -> Iterator[Callable[[Page], object]]:
    """Give the function that adds a page to a PDF, or saves the only one of a PNG."""
    style: Any = TEXT_STAYS_TEXT | {"image.composite_image": False, "savefig.bbox": None}
    with replacing(out) as scratch, mpl.rc_context(style):
        if out.suffix.lower() == ".pdf":
            from matplotlib.backends.backend_pdf import PdfPages

            with PdfPages(scratch) as pdf:
                yield lambda page: pdf.savefig(page.figure)
        else:
            quick = {"compress_level": 2}
            yield lambda page: page.figure.savefig(
                scratch, format="png", dpi="figure", pil_kwargs=quick
            )


def text_width(text: str, size: float) -> float:
    """Return the width of a line."""
    return size * sum(map(_advance, text))


def wrapped(text: str, size: float, width: float) -> list[str]:
    """Return all of a text as lines that fit: broken at spaces, or else wherever they must be."""
    lines: list[str] = []
    line = ""
    for word in re.split(r"[ \t\r\n]+", text):
        if text_width(longer := f"{line} {word}".lstrip(), size) <= width:
            line = longer
            continue
        lines, line = [*lines, line], ""
        for letter in word:
            if line and text_width(line + letter, size) > width:
                lines, line = [*lines, line], ""
            line += letter
    return [line for line in (*lines, line) if line]


@cache
def _advance(letter: str) -> float:
    plain, lowered = split_subscript(letter)
    if lowered:
        return SUBSCRIPT_SIZE * _advance(plain)
    font = get_font(findfont(FONT))
    font.set_size(100, 72)
    return float(font.load_char(ord(letter), LoadFlags.NO_HINTING).linearHoriAdvance / 65536 / 100)
