"""The grid of cutouts."""

from html import escape

from PyQt6.QtCore import QEvent, QPoint, QRect, Qt, pyqtSignal
from PyQt6.QtGui import (
    QColor,
    QCursor,
    QHelpEvent,
    QImage,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QShowEvent,
)
from PyQt6.QtWidgets import QToolTip, QWidget

from lensfind_app.grade.captions import describe
from lensfind_app.session.session import Session
from lensfind_app.widgets import theme
from lensfind_app.widgets.cells import Cell, draw_cell
from lensfind_core.cutouts.collection import CutoutInfo

JITTER_PIX = 3  # a pointer that moves less, as when the desk is knocked, is at rest


class Grid(QWidget):
    """Shows the open page, and repaints only the cells that change."""

    page_painted = pyqtSignal()  # a page is on the screen for the first time

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._cells: list[Cell] = []
        self._images: list[QImage | None] = []
        self._look = (0.0, "")
        self._pointer = QPoint()
        self._painted_page: list[CutoutInfo] = []
        self.setMouseTracking(True)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        font = self.font()
        font.setPointSizeF(0.9 * font.pointSizeF())
        self.setFont(font)
        session.page_changed.connect(self._show_page)
        session.marks_changed.connect(self._show_marks)
        session.settings_changed.connect(self._show_settings)
        self._show_page()

    @property
    def painted(self) -> bool:
        """Whether the open page has been on the screen."""
        return self._painted_page == self._session.grading.page

    def cell_rect(self, index: int) -> QRect:
        """Return the room of a cell. Together the cells fill the widget."""
        columns, rows = self._session.settings.columns, self._session.settings.rows
        row, column = divmod(index, columns)
        left, right = (self.width() * at // columns for at in (column, column + 1))
        top, bottom = (self.height() * at // rows for at in (row, row + 1))
        return QRect(left, top, right - left, bottom - top)

    def paintEvent(self, event: QPaintEvent | None) -> None:
        assert event is not None
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            for index in range(self._session.settings.page_size):
                if not event.region().intersects(room := self.cell_rect(index)):
                    continue
                if index < len(self._cells):
                    draw_cell(painter, room, self._cells[index], self._images[index])
                elif index < len(self._session.review.pages.current):  # still being read
                    draw_cell(painter, room, Cell("…"), None)
                else:
                    painter.fillRect(room, QColor(theme.BACKGROUND))
            if not self._session.review.pages.current:
                filtered = len(self._session.review.cutouts) > 0
                painter.setPen(QColor(theme.QUIET))
                text = "No object passes the filter." if filtered else "There are no objects here."
                painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, text)
        if not self.painted:
            self._painted_page = list(self._session.grading.page)
            self.page_painted.emit()

    def showEvent(self, event: QShowEvent | None) -> None:
        self._pointer = QCursor.pos()

    def mouseMoveEvent(self, event: QMouseEvent | None) -> None:
        assert event is not None
        place = event.globalPosition().toPoint()
        if (place - self._pointer).manhattanLength() >= JITTER_PIX:
            self._pointer = place
            self._point(event.position().toPoint())

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        assert event is not None
        self._point(event.position().toPoint())

    def event(self, event: QEvent | None) -> bool:
        if isinstance(event, QHelpEvent):  # a problem may be too long for its tile
            index = self._index_at(event.pos())
            problem = "" if index is None else self._cells[index].problem
            QToolTip.showText(
                event.globalPos(), f"<p>{escape(problem)}</p>" if problem else "", self
            )
            return True
        return super().event(event)

    def _index_at(self, place: QPoint) -> int | None:
        return next(
            (at for at in range(len(self._cells)) if self.cell_rect(at).contains(place)), None
        )

    def _point(self, place: QPoint) -> None:
        if (index := self._index_at(place)) is not None:
            self._session.pager.point(index)

    def _show_page(self) -> None:
        self._cells = self._describe()
        self._render()
        self.repaint()  # now, so that no key can grade or pass a page that was never on the screen

    def _show_marks(self) -> None:
        old, self._cells = self._cells, self._describe()
        for index, (before, after) in enumerate(zip(old, self._cells, strict=False)):
            if before != after:
                self.update(self.cell_rect(index))

    def _show_settings(self) -> None:
        if self._look != (self._session.settings.burnout, self._session.settings.view):
            self._render()
            self.update()
        self._show_marks()

    def _describe(self) -> list[Cell]:
        return [describe(self._session, index) for index in range(len(self._session.grading.page))]

    def _render(self) -> None:
        session = self._session
        self._look = session.settings.burnout, session.settings.view
        self._images = [
            session.pictures.image(info.id, session.settings.view) for info in session.grading.page
        ]
