"""The grid of cutouts."""

from html import escape
from typing import NamedTuple

from PyQt6.QtCore import QEvent, QPoint, QPointF, QRect, QRectF, QSizeF, Qt
from PyQt6.QtGui import (
    QColor,
    QCursor,
    QHelpEvent,
    QImage,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QShowEvent,
)
from PyQt6.QtWidgets import QToolTip, QWidget

from lensfind_app.grade.captions import describe
from lensfind_app.grade.on_screen import OnScreen
from lensfind_app.session.session import Session
from lensfind_app.widgets import theme
from lensfind_app.widgets.cells import Cell, Lettering, draw_frame, lettering_for
from lensfind_core.cutouts.collection import CutoutInfo
from lensfind_core.display.marks import scale_bar
from lensfind_core.display.span import Span

JITTER_PIX = 3  # a pointer that moves less, as when the desk is knocked, is at rest
SEAM_PIX = 2  # between two views


class Shown(NamedTuple):
    """A cutout in each view, and its width and height in the unit of the `Span`."""

    images: list[QImage]
    size: tuple[float, float]


class Grid(QWidget):
    """Shows the open page, and repaints only the cells that change."""

    def __init__(self, session: Session, on_screen: OnScreen) -> None:
        super().__init__()
        self._session, self._on_screen = session, on_screen
        self._objects: list[CutoutInfo] = []  # whose pictures it holds
        self._cells: list[Cell] = []
        self._shown: list[Shown | None] = []
        self._span = Span()
        self._look: object = None
        self._lettered: tuple[object, Lettering] = None, Lettering()
        self._pointer = QPoint()
        self.clicked: int | None = None  # the cell of the last click, until a key or another page
        self.setMouseTracking(True)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        font = self.font()
        font.setPointSizeF(0.9 * font.pointSizeF())
        self.setFont(font)
        session.page_changed.connect(self._show_page)
        session.marks_changed.connect(self._show_marks)
        session.settings_changed.connect(self._show_settings)
        session.pictures.restretched.connect(self._show_pictures)
        self._show_page()

    def cell_rect(self, index: int) -> QRect:
        """Return the room of a cell. Together the cells fill the widget."""
        columns, rows = self._session.settings.columns, self._session.settings.rows
        row, column = divmod(index, columns)
        left, right = (self.width() * at // columns for at in (column, column + 1))
        top, bottom = (self.height() * at // rows for at in (row, row + 1))
        return QRect(left, top, right - left, bottom - top)

    def return_to_clicked(self) -> None:
        """Highlight the clicked cell again: on its way to the inspector, the pointer crosses others."""
        clicked, self.clicked = self.clicked, None
        if clicked is not None:
            self._session.pager.point(clicked)

    def paintEvent(self, event: QPaintEvent | None) -> None:
        assert event is not None
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            shape, lettering = self._shape(), self._lettering()
            for index in range(self._session.settings.page_size):
                if not event.region().intersects(room := self.cell_rect(index)):
                    continue
                if index < len(self._cells):
                    frame = draw_frame(painter, room, self._cells[index], shape, lettering)
                    self._draw_pictures(painter, frame, index)
                elif index < len(self._session.review.pages.current):  # still being read
                    draw_frame(painter, room, Cell("…"), shape, lettering)
                else:
                    painter.fillRect(room, QColor(theme.BACKGROUND))
            if not self._session.review.pages.current:
                filtered = len(self._session.review.cutouts) > 0
                painter.setPen(QColor(theme.QUIET))
                text = "No object passes the filter." if filtered else "There are no objects here."
                painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, text)
        self._on_screen.record(self, self._objects[: self._session.settings.page_size])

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
        self.clicked = self._index_at(event.position().toPoint())

    def event(self, event: QEvent | None) -> bool:
        if isinstance(event, QHelpEvent):  # a problem may be too long for its cell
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

    def _shape(self) -> QSizeF:
        """Return the proportions of a cell's pictures, side by side."""
        return QSizeF(self._span.width * len(self._session.settings.views), self._span.height)

    def _lettering(self) -> Lettering:
        key = self._cells, self.cell_rect(0), self._shape()
        if self._lettered[0] != key:
            self._lettered = key, lettering_for(*key, self.font())
        return self._lettered[1]

    def _draw_pictures(self, painter: QPainter, frame: QRect, index: int) -> None:
        """Draw the middle of a cutout in each view. One that is too small leaves a margin."""
        if (shown := self._shown[index]) is None:
            return
        span, zoom, views = self._span, self._session.settings.zoom, len(shown.images)
        room = QSizeF((frame.width() - SEAM_PIX * (views - 1)) / views, frame.height())
        step = zoom * frame.height() / span.height  # of the screen's pixels, in the span's unit
        whole = QSizeF(*shown.size) * step
        size = whole.boundedTo(room)
        for at, image in enumerate(shown.images):
            place = QRectF(
                frame.topLeft().toPointF() + QPointF(at * (room.width() + SEAM_PIX), 0), room
            )
            target = QRectF(QPointF(), size)
            target.moveCenter(place.center())
            part = QRectF(QPointF(), size * (image.height() / whole.height()))
            part.moveCenter(QRectF(image.rect()).center())
            painter.drawImage(target, image, part)
            if at == 0 and span.shared and not any(self._shown[:index]):
                self._draw_scale_bar(painter, target, step, shown)

    def _draw_scale_bar(self, painter: QPainter, room: QRectF, step: float, shown: Shown) -> None:
        if room.width() < 50:
            return
        length, label = scale_bar(room.width() / step, self._span.usual_scale_arcsec and 1)
        start, pale = (
            room.bottomLeft() + QPointF(6, -6),
            shown.images[0].pixelColor(0, 0).value() > 128,
        )
        painter.setPen(QPen(QColor("black" if pale else "white"), 2, cap=Qt.PenCapStyle.FlatCap))
        painter.drawLine(start, start + QPointF(length * step, 0))
        painter.drawText(start + QPointF(0, -5), label)

    def _show_page(self) -> None:
        self.clicked = None
        self._cells = self._describe()
        self._render()
        self.repaint()  # now, or the next key would find another page on the screen

    def _show_marks(self) -> None:
        old, lettering, self._cells = self._cells, self._lettering(), self._describe()
        if self._lettering() != lettering:
            self.update()
        for index, (before, after) in enumerate(zip(old, self._cells, strict=False)):
            if before != after:
                self.update(self.cell_rect(index))

    def _show_settings(self) -> None:
        settings = self._session.settings
        if self._look != (settings.burnout, settings.views, settings.zoom):
            self._show_pictures()
        self._show_marks()

    def _show_pictures(self) -> None:
        self._render()
        self.update()

    def _describe(self) -> list[Cell]:
        return [describe(self._session, index) for index in range(len(self._session.grading.page))]

    def _render(self) -> None:
        settings, pictures = self._session.settings, self._session.pictures
        self._look = settings.burnout, settings.views, settings.zoom
        page = [pictures[info.id] for info in self._session.grading.page]
        self._objects = [loaded.info for loaded in page]
        self._span = Span.holding([loaded.cutout for loaded in page if loaded.cutout])
        self._shown = [
            Shown(
                [image for view in settings.views if (image := pictures.image(info.id, view))],
                self._span.size_of(cutout),
            )
            if cutout
            else None
            for info, cutout, _ in page
        ]
