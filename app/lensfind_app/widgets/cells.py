"""Drawing one cutout, with its grade round it and its caption below: nothing covers the picture."""

from typing import NamedTuple

from PyQt6.QtCore import QMargins, QRect, QRectF, QSize, Qt
from PyQt6.QtGui import QColor, QFont, QImage, QPainter

from lensfind_app.widgets import theme
from lensfind_core.display.marks import GRADE_COLOURS
from lensfind_core.review.marks import UNSEEN

BORDER = 3
GAP = 2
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


def draw_cell(
    painter: QPainter, room: QRect, cell: Cell, image: QImage | None, part: QRectF | None = None
) -> QRect:
    """Draw a cutout, or a ``part`` of it, as large as fits in ``room``; return where the picture is."""
    # In a dense grid the caption shrinks to hold only the digit.
    strip = min(painter.fontMetrics().height() + 3, max(room.height() // 5, 8))
    edge, border = (GAP + 2 * BORDER, BORDER) if room.width() > 60 else (3, 1)
    inside = room.marginsRemoved(QMargins(edge, edge, edge, edge + strip))
    size = (image.size() if image else QSize(1, 1)).scaled(
        inside.size(), Qt.AspectRatioMode.KeepAspectRatio
    )
    picture = QRect(inside.topLeft(), size)
    picture.moveCenter(inside.center())
    framed = picture.marginsAdded(QMargins(border, border, border, border + strip))
    painter.fillRect(room, QColor(theme.BACKGROUND))
    if cell.highlighted:
        painter.fillRect(framed.adjusted(-border, -border, border, border), QColor("white"))
    painter.fillRect(framed, QColor(GRADE_COLOURS[cell.mark] if cell.mark >= 0 else theme.PANEL))
    if cell.standing is not None:  # a frame, but not the filled caption of a grade given now
        rim = picture.marginsAdded(QMargins(border, border, border, border))
        painter.fillRect(rim, QColor(GRADE_COLOURS[cell.standing]))
    if image:
        painter.drawImage(QRectF(picture), image, part or QRectF(image.rect()))
    elif cell.problem:
        _draw_problem(painter, picture, cell.problem)
    _draw_caption(
        painter, QRect(picture.left(), picture.bottom() + 2, picture.width(), strip), cell
    )
    return picture


def _draw_problem(painter: QPainter, picture: QRect, problem: str) -> None:
    painter.fillRect(picture, QColor("#24171a"))
    painter.setPen(QColor(theme.ALARM))
    flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
    breakable = problem.replace("_", "_\u200b").replace(".", ".\u200b")
    painter.drawText(picture.adjusted(4, 2, -4, -2), flags, f"Unreadable\n\n{breakable}")


def _draw_caption(painter: QPainter, strip: QRect, cell: Cell) -> None:
    graded, metrics = cell.mark >= 0, painter.fontMetrics()
    ink = QColor(theme.BACKGROUND if graded else theme.TEXT if cell.highlighted else theme.QUIET)
    if cell.sign:
        usual, bold = painter.font(), QFont(painter.font())
        bold.setBold(True)
        bold.setPixelSize(strip.height() - 1)
        painter.setFont(bold)
        painter.setPen(ink)
        painter.drawText(strip.adjusted(1, 0, 0, 0), _LEFT, cell.sign)
        strip = strip.adjusted(painter.fontMetrics().horizontalAdvance(cell.sign) + 6, 0, 0, 0)
        painter.setFont(usual)
    if strip.height() < metrics.height():
        return
    for text, colour in cell.details:
        text = metrics.elidedText(text, Qt.TextElideMode.ElideRight, strip.width())
        painter.setPen(QColor(colour) if colour and not graded else ink)
        painter.drawText(strip, _RIGHT, text)
        strip = strip.adjusted(0, 0, -metrics.horizontalAdvance(text) - 8, 0)
    painter.setPen(ink)
    painter.drawText(
        strip, _LEFT, metrics.elidedText(cell.name, Qt.TextElideMode.ElideMiddle, strip.width())
    )
