"""Drawing one cutout, with its grade round it and its caption below: nothing covers the picture."""

from typing import NamedTuple

from PyQt6.QtCore import QMargins, QRect, QSize, Qt
from PyQt6.QtGui import QColor, QFont, QImage, QPainter

from lensfind_app import theme
from lensfind_app.session import Session
from lensfind_core.review.marks import PASSED

BORDER = 3
GAP = 2
_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


class Cell(NamedTuple):
    """All that is drawn for a cutout besides its picture."""

    name: str
    mark: int
    highlighted: bool
    detail: str  # the score, or a column of the table
    warning: str
    problem: str


def describe(session: Session, index: int) -> Cell:
    """Return the cell of a cutout on the open page."""
    review, settings, sighting = session.review, session.settings, session.grading.page[index]
    place, cutout = review.cutouts.place(sighting.id), session.tiles[sighting.id].cutout
    details = []
    if place is not None:
        details = [review.attached_text(settings.shown_column, place)]
        if settings.show_scores and (score := review.scores[place]) == score:
            details.append(f"{score:.3f}")
    missing = cutout.missing_bands if cutout else ()
    return Cell(
        sighting.id,
        review.mark(sighting.id),
        index == session.grading.highlight,
        "  ".join(filter(None, details)),
        f"no {','.join(missing)}" if missing else "",
        sighting.problem,
    )


def draw_cell(painter: QPainter, room: QRect, cell: Cell, image: QImage | None) -> None:
    """Draw a cutout as large as fits in ``room``."""
    # In a dense grid the caption shrinks to hold only the digit.
    strip = min(painter.fontMetrics().height() + 3, max(room.height() // 5, 8))
    edge = GAP + 2 * BORDER if room.width() > 60 else 3
    inside = room.marginsRemoved(QMargins(edge, edge, edge, edge + strip))
    size = (image.size() if image else QSize(1, 1)).scaled(
        inside.size(), Qt.AspectRatioMode.KeepAspectRatio
    )
    picture = QRect(inside.topLeft(), size)
    picture.moveCenter(inside.center())
    border = BORDER if edge > 3 else 1
    framed = picture.marginsAdded(QMargins(border, border, border, border + strip))
    painter.fillRect(room, QColor(theme.BACKGROUND))
    if cell.highlighted:
        painter.fillRect(framed.adjusted(-border, -border, border, border), QColor("white"))
    painter.fillRect(
        framed, QColor(theme.GRADE_COLOURS[cell.mark] if cell.mark >= 0 else theme.PANEL)
    )
    if image:
        painter.drawImage(picture, image)
    else:
        _draw_problem(painter, picture, cell.problem)
    _draw_caption(
        painter, QRect(picture.left(), picture.bottom() + 2, picture.width(), strip), cell
    )


def _draw_problem(painter: QPainter, picture: QRect, problem: str) -> None:
    painter.fillRect(picture, QColor("#24171a"))
    painter.setPen(QColor(theme.ALARM))
    flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
    breakable = problem.replace("_", "_\u200b").replace(".", ".\u200b")
    painter.drawText(picture.adjusted(4, 2, -4, -2), flags, f"Unreadable\n\n{breakable}")


def _draw_caption(painter: QPainter, strip: QRect, cell: Cell) -> None:
    graded, metrics = cell.mark >= 0, painter.fontMetrics()
    painter.setPen(
        QColor(theme.BACKGROUND if graded else theme.TEXT if cell.highlighted else theme.QUIET)
    )
    if cell.mark >= PASSED:
        usual, bold = painter.font(), QFont(painter.font())
        bold.setBold(True)
        bold.setPixelSize(strip.height() - 1)
        painter.setFont(bold)
        painter.drawText(strip.adjusted(1, 0, 0, 0), _LEFT, str(cell.mark) if graded else "✓")
        painter.setFont(usual)
        strip = strip.adjusted(strip.height(), 0, 0, 0)
    if strip.height() < metrics.height():
        return
    for text, colour in ((cell.detail, None), (cell.warning, None if graded else theme.ALARM)):
        if text:
            text = metrics.elidedText(text, Qt.TextElideMode.ElideRight, strip.width())
            pen = painter.pen()
            painter.setPen(QColor(colour) if colour else pen.color())
            painter.drawText(strip, _RIGHT, text)
            painter.setPen(pen)
            strip = strip.adjusted(0, 0, -metrics.horizontalAdvance(text) - 8, 0)
    painter.drawText(
        strip, _LEFT, metrics.elidedText(cell.name, Qt.TextElideMode.ElideMiddle, strip.width())
    )
