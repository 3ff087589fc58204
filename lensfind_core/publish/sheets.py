"""Contact sheets and figures: objects in rows, each with its panels and its caption."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from lensfind_core.cutouts.collection import Cutout
from lensfind_core.errors import LensfindError, UnreadableError
from lensfind_core.publish.panels import Framing, PanelKind, draw_panel
from lensfind_core.publish.paper import LEADING, PT_A_MM, Box, Page, printing, text_width, wrapped
from lensfind_core.publish.shortlist import Shortlist
from lensfind_core.runtime.batches import Progress, Work
from lensfind_core.tables.sky import iau_name

MAX_PANELS = {".png": 600, ".pdf": 6000}
WIDTHS_MM = {"column": 84.0, "page": 178.0}  # of MNRAS; A&A and the AAS journals are a little wider
MAX_WIDTH_MM = 1000
HEIGHT_MM = 225  # of a figure that leaves room for its caption
PANEL_PT, MARGIN_PT = 108, 3.6  # on a sheet of no set width
PRINTED_PANEL_PT, SMALLEST_PANEL_PT = 80, 30
GAP_PT, SEAM_PT = 3.6, 1  # between objects; between the panels of one
TEXT_PT, SMALLEST_TEXT_PT = 7, 5.5
SHEET_ROWS = 6


@dataclass(frozen=True, kw_only=True)
class Design:
    """What a sheet shows of each object, and how large."""

    kinds: Sequence[PanelKind]
    framing: Framing = field(default_factory=Framing)
    iau_names: bool = True  # under the IDs
    columns: int | None = None  # objects in a row
    width: str | float | None = None  # one of `WIDTHS_MM`, or millimetres

    def __post_init__(self) -> None:
        if self.columns is not None and self.columns < 1:
            raise LensfindError(f"A row cannot hold {self.columns} objects; give 1 or more.")

    @property
    def width_pt(self) -> float | None:
        """The width of the page, if it is set."""
        if self.width is None:
            return None
        text = str(self.width).lower().removesuffix("mm").strip()
        width_mm = WIDTHS_MM.get(text) or (
            float(text) if text.replace(".", "", 1).isdecimal() else 0
        )
        if not 0 < width_mm <= MAX_WIDTH_MM:
            raise LensfindError(
                f"`width` is {self.width!r}; give column, page, or millimetres up to {MAX_WIDTH_MM}."
            )
        return width_mm * PT_A_MM


class CaptionedObject(NamedTuple):
    """An object, with the lines of its caption and their sizes."""

    cutout: Cutout | None
    problem: str
    lines: list[tuple[str, float]]


def check_size(out: Path, objects: int, panels_each: int = 1) -> None:
    """Refuse a file that is no kind of sheet, or would be too large."""
    kind = out.suffix.lower()
    if kind not in MAX_PANELS:
        raise LensfindError(f"{out} names no kind of sheet; end it in .png or .pdf.")
    if not 0 < objects <= (most := MAX_PANELS[kind] // panels_each):
        raise LensfindError(
            f"This {kind} sheet holds 1 to {most:,} objects, not {objects:,}; choose with `top` or `where`."
        )


def write_sheet(chosen: Shortlist, out: Path, design: Design) -> Work[None]:
    """Write a PNG, or a PDF of pages."""
    check_size(out, len(chosen.ids), len(design.kinds))
    sheet = Sheet(chosen, design, out)
    rows: list[list[CaptionedObject]] = []
    with printing(out) as add:
        for start in range(0, len(chosen.ids), sheet.columns):
            yield Progress("Drawing", start, len(chosen.ids))
            row = [sheet.cell(name) for name in chosen.ids[start : start + sheet.columns]]
            if rows and out.suffix.lower() == ".pdf" and sheet.overflows([*rows, row]):
                add(sheet.page(rows))
                rows = []
            rows.append(row)
        add(sheet.page(rows))


class Sheet:
    """Lays out pages. A figure of a set width has no margin, and is as high as its rows."""

    def __init__(self, chosen: Shortlist, design: Design, out: Path) -> None:
        self._chosen, self._design, self._out = chosen, design, out
        views, width = len(design.kinds), design.width_pt
        fitting = (
            round(width / PRINTED_PANEL_PT / views) if width else (6 if views > 1 else 5) // views
        )
        self.columns = design.columns or max(fitting, 1)
        if not (width and design.columns):
            self.columns = min(self.columns, len(chosen.ids))
        spaces = (self.columns - 1) * GAP_PT + self.columns * (views - 1) * SEAM_PT
        self._margin = 0 if width else MARGIN_PT
        self._side = (width - spaces) / (self.columns * views) if width else PANEL_PT
        if self._side < SMALLEST_PANEL_PT:
            raise LensfindError(
                f"{self.columns * views} panels in a row are too small for this `width`; "
                "give fewer objects in a row, or fewer views."
            )
        self._cell_width = views * (self._side + SEAM_PT) - SEAM_PT
        self._text_width = self._cell_width - 1
        self._width = self.columns * views * self._side + spaces + 2 * self._margin
        self._titles = [
            wrapped(kind.title, TEXT_PT, self._side) if views > 1 else [] for kind in design.kinds
        ]
        self._credit = wrapped(chosen.cutouts.credit, TEXT_PT, self._width - 2 * self._margin)
        self._top = self._margin + LEADING * TEXT_PT * max(map(len, self._titles))

    def cell(self, name: str) -> CaptionedObject:
        """Read an object. A long name is set smaller, and only then broken."""
        info, cutout = self._chosen.cutouts.read(name)
        position = self._chosen.position_of(info)
        texts = [name, iau_name(*position) if position and self._design.iau_names else ""]
        lines = []
        for text in dict.fromkeys(filter(None, texts)):
            size = min(TEXT_PT, 0.99 * self._text_width / max(text_width(text, 1), 1))
            size = max(size, SMALLEST_TEXT_PT)
            lines += [(line, size) for line in wrapped(text, size, self._text_width)]
        facts = wrapped(self._chosen.captions[name], TEXT_PT, self._text_width)
        return CaptionedObject(cutout, info.problem, lines + [(line, TEXT_PT) for line in facts])

    def overflows(self, rows: Sequence[Sequence[CaptionedObject]]) -> bool:
        """Tell whether some rows are too many for a page."""
        if self._design.width is None:
            return len(rows) > SHEET_ROWS
        return self._height(rows) > HEIGHT_MM * PT_A_MM

    def page(self, rows: Sequence[Sequence[CaptionedObject]]) -> Page:
        """Draw some rows, under the titles of the views."""
        page = Page(self._width, self._height(rows), 300 if self._design.width else 200, self._out)
        lefts = [self._margin + at * (self._cell_width + GAP_PT) for at in range(self.columns)]
        for left in lefts[: len(rows[0])]:
            for at, lines in enumerate(self._titles):
                for above, line in enumerate(reversed(lines)):
                    x = left + at * (self._side + SEAM_PT) + self._side / 2
                    y = self._top - TEXT_PT * (0.35 + LEADING * above)
                    page.text(x, y, line, TEXT_PT, align="center")
        top = self._top
        for row in rows:
            for left, cell in zip(lefts, row, strict=False):
                self._draw_cell(page, left, top, cell)
            top += self._row_height(row)
        for at, line in enumerate(self._credit):
            page.text(self._margin, top + TEXT_PT * (0.7 + LEADING * at), line, TEXT_PT)
        return page

    def _height(self, rows: Sequence[Sequence[CaptionedObject]]) -> float:
        foot = LEADING * TEXT_PT * len(self._credit)
        return self._top + sum(map(self._row_height, rows)) + foot

    def _row_height(self, row: Sequence[CaptionedObject]) -> float:
        return self._side + LEADING * TEXT_PT * max(len(cell.lines) for cell in row) + 1.5 * GAP_PT

    def _draw_cell(self, page: Page, left: float, top: float, cell: CaptionedObject) -> None:
        for at, kind in enumerate(self._design.kinds):
            box = Box(left + at * (self._side + SEAM_PT), top, self._side, self._side)
            try:
                if cell.cutout is None:
                    raise UnreadableError(cell.problem)
                panel = kind.draw(cell.cutout, self._chosen.look)
                draw_panel(page, box, cell.cutout, panel, self._design.framing)
            except UnreadableError as error:
                _draw_problem(page, box, str(error))
        for at, (line, size) in enumerate(cell.lines, start=1):
            page.text(left + 0.5, top + self._side + at * LEADING * TEXT_PT - 1, line, size)


def _draw_problem(page: Page, box: Box, problem: str) -> None:
    page.picture(Image.new("RGB", (1, 1), "#e6e6e6"), box)
    step = LEADING * SMALLEST_TEXT_PT
    lines = wrapped(problem, SMALLEST_TEXT_PT, box.width - 6)[: int(box.height / step) - 1]
    for at, line in enumerate(lines, start=1):
        page.text(box.left + 3, box.top + 2 + at * step, line, SMALLEST_TEXT_PT, "#a00")
