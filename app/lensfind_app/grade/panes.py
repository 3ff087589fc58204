"""The loupe's pictures: every view and band of one cutout, with one zoom and one pan."""

import math
from dataclasses import dataclass

import numpy as np
from PyQt6.QtCore import QEvent, QPointF, QRect, QRectF, Qt, pyqtSignal
from PyQt6.QtGui import (
    QColor,
    QHelpEvent,
    QImage,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QPolygonF,
    QWheelEvent,
)
from PyQt6.QtWidgets import QToolTip, QWidget

from lensfind_app.grade.tiling import rooms_in
from lensfind_app.widgets import theme
from lensfind_app.widgets.cells import Cell, Lettering, draw_cell, draw_frame
from lensfind_core.cutouts.collection import Cutout
from lensfind_core.display.marks import scale_bar
from lensfind_core.runtime.arrays import Floats

FINDER_TITLE = "What the finder sees"
MAX_ZOOM = 16
GRAB_PIX = 7  # on the screen, from the circle
OVERLAY, MARK, MASK = "#7fe0a8", "#ffd24a", "#ff6b6b"
CLICK_PIX = 4  # on the screen; any farther is a drag


@dataclass(frozen=True)
class Pane:
    """One picture. Polar ones do not follow the zoom."""

    cell: Cell
    image: QImage | None
    on_sky: bool = True
    curves: tuple[Floats, ...] = ()  # each (point, 2): x and y from the corner pixel
    marks: tuple[
        tuple[float, float, float, bool], ...
    ] = ()  # x, y, radius, and whether it is a mask
    of_finder: bool = False  # these come last, in a row of their own
    tip: str = ""


class Panes(QWidget):
    """The first pane is large. Places are in the cutout's pixels, from its centre, with y upwards."""

    painted = pyqtSignal()
    hovered = pyqtSignal(object)  # x and y from the corner pixel, or None
    measured = pyqtSignal(float)  # the circle's radius in pixels; 0 takes it away
    clicked = pyqtSignal(
        float, float, bool
    )  # x and y from the corner pixel, and whether with Shift

    def __init__(self) -> None:
        super().__init__()
        self.panes: list[Pane] = []
        self.cutout: Cutout | None = None
        self.radius_pix = 0.0
        self.zoom, self.centre = 1.0, QPointF()
        self.rects: list[QRect] = []
        self._held: QPointF | None = None  # the place that is being dragged
        self._measuring = False
        self._pressed_at = QPointF()
        self.setMouseTracking(True)

    def place_at(self, point: QPointF) -> QPointF | None:
        """Return the place under a point of the widget."""
        rect = next((r for r in self.rects if r.contains(point.toPoint())), None)
        if rect is None:
            return None
        offset = (point - QRectF(rect).center()) / self._scale(rect)
        return self.centre + QPointF(offset.x(), -offset.y())

    def paintEvent(self, event: QPaintEvent | None) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(theme.BACKGROUND))
            painter.setRenderHints(
                QPainter.RenderHint.SmoothPixmapTransform | QPainter.RenderHint.Antialiasing
            )
            self.rects = []
            placed = list(zip(self.panes, self._rooms(), strict=True))
            for pane, room in placed:
                self._draw_pane(painter, room, pane)
            if row := next((room for pane, room in placed if pane.of_finder), None):
                painter.setPen(QColor(theme.TEXT))
                painter.drawText(row.left() + 8, row.top() - 2, FINDER_TITLE)
            if self.rects:
                self._draw_scale_and_north(painter, self.rects[0])
        self.painted.emit()

    def event(self, event: QEvent | None) -> bool:
        if isinstance(event, QHelpEvent):
            placed = zip(self.panes, self._rooms(), strict=True)
            tip = next((pane.tip for pane, room in placed if room.contains(event.pos())), "")
            QToolTip.showText(event.globalPos(), tip, self)
            return True
        return super().event(event)

    def leaveEvent(self, event: QEvent | None) -> None:
        self.hovered.emit(None)

    def wheelEvent(self, event: QWheelEvent | None) -> None:
        assert event is not None
        fixed = self.place_at(event.position()) or self.centre
        before, self.zoom = (
            self.zoom,
            min(max(self.zoom * 1.25 ** (event.angleDelta().y() / 120), 1), MAX_ZOOM),
        )
        self._pan_to(fixed + (self.centre - fixed) * (before / self.zoom))

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        assert event is not None
        if (place := self.place_at(event.position())) is not None:
            on_circle = (
                abs(math.hypot(place.x(), place.y()) - self.radius_pix) * self._scale(self.rects[0])
                < GRAB_PIX
            )
            self._measuring = event.button() == Qt.MouseButton.RightButton or (
                on_circle and self.radius_pix > 0
            )
            self._held, self._pressed_at = place, event.position()
            self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent | None) -> None:
        assert event is not None
        place = self.place_at(event.position())
        if place is None or self.cutout is None:
            self.hovered.emit(None)
            return
        if self._held is not None and self._measuring:
            self.radius_pix = math.hypot(place.x(), place.y())
            self.update()
        elif self._held is not None:
            self._pan_to(self.centre + self._held - place)
        place += self._middle
        self.hovered.emit((place.x(), place.y()))

    def mouseReleaseEvent(self, event: QMouseEvent | None) -> None:
        held, self._held = self._held, None
        if held is not None and self._measuring:
            self.measured.emit(self.radius_pix if self.radius_pix > 1 else 0)
        elif (
            held is not None
            and event
            and (event.position() - self._pressed_at).manhattanLength() < CLICK_PIX
        ):
            place, shift = (
                held + self._middle,
                Qt.KeyboardModifier.ShiftModifier in event.modifiers(),
            )
            self.clicked.emit(place.x(), place.y(), shift)

    def cancel_drag(self) -> None:
        """Let the button that is down do nothing more."""
        self._held = None

    @property
    def dragging(self) -> bool:
        """Whether a button is down."""
        return self._held is not None

    @property
    def _middle(self) -> QPointF:
        _, height, width = self.cutout.pixels.shape if self.cutout else (0, 1, 1)
        return QPointF(width - 1, height - 1) / 2

    def _rooms(self) -> list[QRect]:
        if not self.panes:
            return []
        _, height, width = self.cutout.pixels.shape if self.cutout else (0, 1, 1)
        aspect, caption_pix = width / height, self.fontMetrics().height() + 3
        row = [aspect * pane.on_sky for pane in self.panes if pane.of_finder]
        return rooms_in(self.size(), len(self.panes) - len(row), aspect, row, caption_pix)

    def _draw_pane(self, painter: QPainter, room: QRect, pane: Pane) -> None:
        if pane.of_finder and not pane.on_sky:  # a polar image has no shape of its own
            rect = draw_frame(painter, room, pane.cell, None, Lettering())
            if pane.image:
                painter.drawImage(rect, pane.image)
        elif pane.on_sky and pane.image:
            rect = draw_cell(painter, room, pane.cell, pane.image, self._part(pane.image))
            self.rects.append(rect)
            self._draw_circle(painter, rect)
            self._draw_fit(painter, rect, pane)
        else:
            draw_cell(painter, room, pane.cell, pane.image)

    def _scale(self, rect: QRect) -> float:
        """Return the screen pixels in one of the cutout's."""
        return self.zoom * rect.width() / (self.cutout.pixels.shape[2] if self.cutout else 1)

    def _part(self, image: QImage) -> QRectF:
        binning = image.width() / (self.cutout.pixels.shape[2] if self.cutout else 1)
        part = QRectF(0, 0, image.width() / self.zoom, image.height() / self.zoom)
        part.moveCenter(
            QRectF(image.rect()).center() + QPointF(self.centre.x(), -self.centre.y()) * binning
        )
        return part

    def _pan_to(self, centre: QPointF) -> None:
        _, height, width = self.cutout.pixels.shape if self.cutout else (0, 0, 0)
        x, y = (size * (1 - 1 / self.zoom) / 2 for size in (width, height))
        self.centre = QPointF(min(max(centre.x(), -x), x), min(max(centre.y(), -y), y))
        self.update()

    def _draw_circle(self, painter: QPainter, rect: QRect) -> None:
        if self.radius_pix:
            scale = self._scale(rect)
            painter.save()
            painter.setClipRect(rect)
            painter.setPen(QPen(QColor(OVERLAY), 1, Qt.PenStyle.DashLine))
            middle = QRectF(rect).center() - QPointF(self.centre.x(), -self.centre.y()) * scale
            painter.drawEllipse(middle, self.radius_pix * scale, self.radius_pix * scale)
            painter.restore()

    def _draw_fit(self, painter: QPainter, rect: QRect, pane: Pane) -> None:
        scale = self._scale(rect)
        painter.save()
        painter.setClipRect(rect)
        painter.translate(QRectF(rect).center())
        painter.scale(scale, -scale)
        painter.translate(-self.centre - self._middle)
        painter.setPen(QPen(QColor(OVERLAY), 1 / scale))
        for curve in pane.curves:
            painter.drawPolyline(QPolygonF([QPointF(x, y) for x, y in curve.tolist()]))
        for x, y, radius, masks in pane.marks:
            painter.setPen(QPen(QColor(MASK if masks else MARK), 1.5 / scale))
            painter.drawEllipse(QPointF(x, y), radius, radius)
        painter.restore()

    def _draw_scale_and_north(self, painter: QPainter, rect: QRect) -> None:
        assert self.cutout is not None
        _, height, width = self.cutout.pixels.shape
        length, label = scale_bar(width / self.zoom, self.cutout.pixel_scale_arcsec)
        start = QPointF(rect.left() + 16, rect.bottom() - 16)
        painter.setPen(QPen(QColor(OVERLAY), 2))
        painter.drawLine(start, start + QPointF(length * self._scale(rect), 0))
        painter.drawText(start + QPointF(0, -7), label)
        if self.cutout.wcs:
            origin, steps = (
                QPointF(rect.right() - 52, rect.bottom() - 52),
                self.cutout.wcs.east_and_north(width / 2, height / 2),
            )
            for letter, (x, y) in zip("EN", (steps / np.hypot(*steps)).T.tolist(), strict=True):
                painter.drawLine(origin, origin + QPointF(x, -y) * 28)
                painter.drawText(origin + QPointF(x, -y) * 40 + QPointF(-4, 5), letter)
