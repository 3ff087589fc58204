"""A map of objects: pointing shows a cutout, and a click or a lasso picks."""

from collections.abc import Sequence
from concurrent.futures import Future
from typing import Any

import numpy as np
import pyqtgraph as pg
from PyQt6.QtCore import QPointF, Qt
from PyQt6.QtWidgets import QLabel

from lensfind_app.session.page_images import to_pixmap
from lensfind_app.session.session import Session
from lensfind_app.widgets import theme
from lensfind_app.widgets.plots import CLICK_PIX, PlotView
from lensfind_core.cutouts.collection import Cutout, CutoutInfo, Cutouts
from lensfind_core.evaluation.exhibits import Plot, Series
from lensfind_core.runtime.arrays import AnyArray, Indices

PREVIEW_PIX = 150


class MapView(PlotView):
    """`picked` gives the title ``part``, and places in `ids`."""

    def __init__(self, session: Session, part: str = "a part of the map") -> None:
        super().__init__(session)
        self._part = part
        self._hovered: str | None = None
        self._reading: Future[None] | None = None
        self.cutouts: Cutouts = session.review.cutouts
        self.ids: Sequence[str] = ()
        self._points = np.empty((0, 2))
        self._lasso: list[QPointF] = []
        self._outline = pg.PlotCurveItem(pen=pg.mkPen(theme.TEXT, width=1))
        self.preview = QLabel(self.view)
        self.preview.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.preview.resize(PREVIEW_PIX, PREVIEW_PIX)
        self.preview.hide()
        self.view.scene().sigMouseMoved.connect(self._hover)
        self.item.vb.mouseDragEvent = self._drag

    def show_map(self, plot: Plot, points: AnyArray, cutouts: Cutouts, ids: Sequence[str]) -> None:
        """Draw a plot of ``points``, shape (object, 2), which ``ids`` name in ``cutouts``."""
        self.cutouts, self.ids, self._points = cutouts, ids, points
        self.show_plot(plot)
        self.item.addItem(self._outline, ignoreBounds=True)

    def _nearest(self, at: QPointF) -> Indices:
        """Return the point at a place in the scene, or none."""
        reach = CLICK_PIX * abs(self.item.vb.viewPixelSize()[0])
        x = self.item.vb.mapSceneToView(at).x()
        near = np.flatnonzero(np.abs(self._points[:, 0] - x) < reach)
        points = self.screen_points(Series("", *self._points[near].T))
        gaps = np.hypot(*(points - [at.x(), at.y()]).T)
        order = np.argsort(gaps)[:1]
        return np.asarray(near[order[gaps[order] < CLICK_PIX]])

    def _pick(self, click: Any) -> None:
        self.picked.emit(self._part, self._nearest(click.scenePos()))

    def _hover(self, at: QPointF) -> None:
        nearest = self._nearest(at)
        near = len(nearest) and not self._lasso
        name = self.ids[nearest[0]] if near else None
        if name != self._hovered:
            self._hovered = name
            self.preview.hide()
            if self._reading:
                self._reading.cancel()
            if name is not None:
                self._reading = self._session.pictures.fetch(
                    self.cutouts, name, self, self._preview
                )
        if near:
            x, y = (
                min(round(along) + 16, room - PREVIEW_PIX)
                for along, room in ((at.x(), self.width()), (at.y(), self.height()))
            )
            self.preview.move(x, y)

    def _preview(self, info: CutoutInfo, cutout: Cutout | None) -> None:
        if cutout and info.id == self._hovered:
            self.preview.setPixmap(
                to_pixmap(self._session.pictures.image_of(cutout), self.preview.size())
            )
            self.preview.show()

    def _drag(self, event: Any, axis: object = None) -> None:
        event.accept()
        if event.isStart():
            self._lasso = [self.item.vb.mapSceneToView(event.buttonDownScenePos())]
        self._lasso.append(self.item.vb.mapSceneToView(event.scenePos()))
        if event.isFinish():
            from matplotlib.path import Path

            polygon, self._lasso = Path([(at.x(), at.y()) for at in self._lasso]), []
            self.picked.emit(self._part, np.flatnonzero(polygon.contains_points(self._points)))
        self._outline.setData([at.x() for at in self._lasso], [at.y() for at in self._lasso])
