"""Drawing one cutout, with its grade round it and its caption below: nothing covers the picture."""

from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple

from PyQt6.QtCore import QMargins, QRect, QRectF, QSizeF, Qt
from PyQt6.QtGui import QColor, QFont, QFontMetrics, QImage, QPainter

from lensfind_app.widgets import theme
from lensfind_core.display.marks import GRADE_COLOURS
from lensfind_core.review.marks import UNSEEN

BORDER = 3
GAP = 2
SPACE = 7  # between the parts of a caption
MOST_CAPTION = 0.36  # of a cell's height
_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


class Cell(NamedTuple):
    """All that is drawn for a cutout besides its picture."""

    name: str
    mark: int = UNSEEN
    sign: str = ""  # the grade's digit or letter
    highlighted: bool = False
    # Texts, each with its colour or none, the first on the right.
    details: tuple[tuple[str, str], ...] = ()
    problem: str = ""
    standing: int | None = None  # an earlier pass's grade that still holds
    spare: str = ""  # one more detail, if there is room


class Lettering(NamedTuple):
    """How captions are set."""

    name_lines: int = 0  # above the details; with none, the name stands beside them
    scale: float = 1.0  # of the font

    def font(self, usual: QFont) -> QFont:
        """Return the font of the captions."""
        font = QFont(usual)
        font.setPointSizeF(self.scale * usual.pointSizeF())
        return font


LETTERINGS = [
    Lettering(*choice)
    for choice in ((0, 1), (1, 1), (1, 0.88), (1, 0.78), (2, 0.88), (2, 0.78), (3, 0.78))
]


def lettering_for(cells: Sequence[Cell], room: QRect, shape: QSizeF, font: QFont) -> Lettering:
    """Return the plainest lettering that cuts no caption short, or else the best that has room."""
    advance, best = QFontMetrics(font).horizontalAdvance, LETTERINGS[0]
    # A page keeps room for its grades, so that a key does not change its lettering.
    sign = advance("XX") * 1.2 if len(cells) != 1 or cells[0].sign else 0
    names = [advance(cell.name) for cell in cells]
    details = [sum(advance(text) + SPACE for text, _ in cell.details) + sign for cell in cells]
    spares = [advance(cell.spare) for cell in cells]
    beside = max(map(sum, zip(names, details, spares, strict=True)), default=0)
    for lettering in LETTERINGS:
        lines, scale = lettering
        strip = _strip_height(QFontMetrics(lettering.font(font)), lettering)
        if lines and strip > MOST_CAPTION * room.height():
            continue
        # A broken name loses up to a letter a line.
        needed = max(max(names) / lines + 9 * (lines > 1), *details) if lines and cells else beside
        best = lettering
        if 1.03 * scale * needed <= _picture_in(room, shape, strip).width():
            break
    return best


def draw_cell(
    painter: QPainter, room: QRect, cell: Cell, image: QImage | None, part: QRectF | None = None
) -> QRect:
    """Draw a cutout, or a ``part`` of it, as large as fits in ``room``; return where the picture is."""
    shape, font = QSizeF(image.size()) if image else QSizeF(1, 1), painter.font()
    picture = draw_frame(painter, room, cell, shape, lettering_for([cell], room, shape, font))
    if image:
        painter.drawImage(QRectF(picture), image, part or QRectF(image.rect()))
    return picture


def draw_frame(
    painter: QPainter, room: QRect, cell: Cell, shape: QSizeF | None, lettering: Lettering
) -> QRect:
    """Draw all of a cell but its picture, which has the ``shape`` or any; return where that goes."""
    usual = painter.font()
    painter.setFont(lettering.font(usual))
    strip = _strip_height(painter.fontMetrics(), lettering)
    if not lettering.name_lines:  # in a dense grid the caption shrinks to hold only the digit
        strip = min(strip, max(room.height() // 5, 8))
    picture, border = _picture_in(room, shape, strip), BORDER if room.width() > 60 else 1
    framed = picture.marginsAdded(QMargins(border, border, border, border + strip))
    painter.fillRect(room, QColor(theme.BACKGROUND))
    if cell.highlighted:
        painter.fillRect(framed.adjusted(-border, -border, border, border), QColor("white"))
    painter.fillRect(framed, QColor(GRADE_COLOURS[cell.mark] if cell.mark >= 0 else theme.PANEL))
    if cell.standing is not None:  # a frame, but not the filled caption of a grade given now
        rim = picture.marginsAdded(QMargins(border, border, border, border))
        painter.fillRect(rim, QColor(GRADE_COLOURS[cell.standing]))
    if cell.problem:
        _draw_problem(painter, picture, cell.problem)
    caption = QRect(picture.left(), picture.bottom() + 2, picture.width(), strip)
    _draw_caption(painter, caption, cell, lettering.name_lines)
    painter.setFont(usual)
    return picture


def _strip_height(metrics: QFontMetrics, lettering: Lettering) -> int:
    return (lettering.name_lines + 1) * metrics.height() + 3


def _picture_in(room: QRect, shape: QSizeF | None, strip: int) -> QRect:
    edge = GAP + 2 * BORDER if room.width() > 120 else 2 * BORDER if room.width() > 60 else 3
    inside = room.marginsRemoved(QMargins(edge, edge, edge, edge + strip))
    if shape is None:
        return inside
    size = shape.scaled(QSizeF(inside.size()), Qt.AspectRatioMode.KeepAspectRatio)
    picture = QRect(inside.topLeft(), size.toSize())
    picture.moveCenter(inside.center())
    return picture


def _draw_problem(painter: QPainter, picture: QRect, problem: str) -> None:
    painter.fillRect(picture, QColor("#24171a"))
    painter.setPen(QColor(theme.ALARM))
    flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
    breakable = problem.replace("_", "_\u200b").replace(".", ".\u200b")
    painter.drawText(picture.adjusted(4, 2, -4, -2), flags, f"Unreadable\n\n{breakable}")


def _draw_caption(painter: QPainter, strip: QRect, cell: Cell, name_lines: int) -> None:
    graded, metrics = cell.mark >= 0, painter.fontMetrics()
    ink = QColor(theme.BACKGROUND if graded else theme.TEXT if cell.highlighted else theme.QUIET)
    name = cell.name
    painter.setPen(ink)
    for left in reversed(range(name_lines)):
        shown = _beginning(name, metrics, strip.width()) if left else _elided(name, metrics, strip)
        painter.drawText(strip.left(), strip.top() + metrics.ascent() + 1, shown)
        name = name[len(shown) :] if left else ""
        strip = strip.adjusted(0, metrics.height(), 0, 0)
    if cell.sign:
        usual, bold = painter.font(), QFont(painter.font())
        bold.setBold(True)
        bold.setPixelSize(strip.height() - 1)
        painter.setFont(bold)
        painter.drawText(strip.adjusted(1, 0, 0, 0), _LEFT, cell.sign)
        strip = strip.adjusted(painter.fontMetrics().horizontalAdvance(cell.sign) + 6, 0, 0, 0)
        painter.setFont(usual)
    if strip.height() < metrics.height():
        return
    for text, colour in cell.details:
        text = metrics.elidedText(text, Qt.TextElideMode.ElideRight, strip.width())
        painter.setPen(QColor(colour) if colour and not graded else ink)
        painter.drawText(strip, _RIGHT, text)
        strip = strip.adjusted(0, 0, -metrics.horizontalAdvance(text) - SPACE, 0)
    painter.setPen(ink)
    if metrics.horizontalAdvance(name + cell.spare) + SPACE * bool(name) <= strip.width():
        painter.drawText(strip, _RIGHT, cell.spare)
    painter.drawText(strip, _LEFT, _elided(name, metrics, strip))


def _elided(name: str, metrics: QFontMetrics, strip: QRect) -> str:
    return metrics.elidedText(name, Qt.TextElideMode.ElideMiddle, strip.width())


def _beginning(name: str, metrics: QFontMetrics, width: int) -> str:
    """Return as much of a name as fits on a line."""
    sizes = range(1, len(name) + 1)
    fitting = bisect_right(sizes, width, key=lambda n: metrics.horizontalAdvance(name[:n]))
    return name if fitting == len(name) else name[: name.rfind(" ", 0, fitting) + 1 or fitting]
