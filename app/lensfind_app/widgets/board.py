"""A page of exhibits. Clicking any of them picks its objects."""

from collections.abc import Sequence
from functools import partial

from PyQt6.QtCore import QRect, Qt, pyqtSignal
from PyQt6.QtGui import QImage, QMouseEvent, QPainter, QPaintEvent
from PyQt6.QtWidgets import (
    QGridLayout,
    QScrollArea,
    QVBoxLayout,
    QWidget,
)

from lensfind_app.session.session import Session
from lensfind_app.widgets import theme
from lensfind_app.widgets.cells import Cell, draw_cell
from lensfind_app.widgets.plots import PlotView
from lensfind_app.widgets.tallies import TallyView
from lensfind_core.cutouts.collection import Cutout, CutoutInfo
from lensfind_core.evaluation.exhibits import Drawable, Exhibit, Gallery, HeatMap, Plot, Tally

SHOWN = 8  # of a gallery


class Board(QScrollArea):
    """Plots stand two abreast; tables and galleries take the whole width."""

    picked = pyqtSignal(str, object)
    chosen = pyqtSignal(str)

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.views: list[QWidget] = []
        self.setWidgetResizable(True)
        self.setFrameShape(QScrollArea.Shape.NoFrame)

    def show_exhibits(self, exhibits: Sequence[Exhibit], otherwise: str) -> None:
        """Replace what is shown."""
        page = QWidget()
        grid = QGridLayout(page)
        exhibits = exhibits or [Plot("", "", "", note=otherwise)]
        plots = sum(isinstance(exhibit, Drawable) for exhibit in exhibits)
        self.views = [
            self._view(exhibit)
            for exhibit in sorted(exhibits, key=lambda e: not isinstance(e, Drawable))
        ]
        for at, view in enumerate(self.views):
            if at < plots:
                grid.addWidget(view, at // 2, at % 2, 1, 1 if plots > 1 else 2)
                grid.setRowStretch(at // 2, 1)
                grid.setColumnStretch(at % 2, 1)
            else:
                grid.addWidget(view, at, 0, 1, 2)
        grid.setRowStretch(len(exhibits), not plots)
        if old := self.takeWidget():
            old.deleteLater()
        self.setWidget(page)

    def _view(self, exhibit: Exhibit) -> QWidget:
        if isinstance(exhibit, Drawable):
            plot = PlotView(self._session)
            plot.setMinimumHeight(290)
            if isinstance(exhibit, HeatMap):
                plot.show_heat_map(exhibit)
            else:
                plot.show_plot(exhibit if isinstance(exhibit, Plot) else exhibit.by_label())
            plot.chosen.connect(self.chosen)
            plot.picked.connect(self.picked)
            return plot
        box = QWidget()
        layout = QVBoxLayout(box)
        layout.setContentsMargins(0, 4, 0, 0)
        count = f" ({len(exhibit.objects):,})" if isinstance(exhibit, Gallery) else ""
        layout.addWidget(theme.label(exhibit.title + count, bold=True))
        if isinstance(exhibit, Tally):
            table = TallyView(exhibit)
            table.picked.connect(self.picked)
            layout.addWidget(table)
        elif len(exhibit.objects):
            strip = Strip(self._session, exhibit)
            strip.clicked.connect(partial(self.picked.emit, exhibit.title, exhibit.objects))
            layout.addWidget(strip)
        return box


class Strip(QWidget):
    """The first objects of a gallery."""

    clicked = pyqtSignal()

    def __init__(self, session: Session, gallery: Gallery) -> None:
        super().__init__()
        cutouts = session.review.cutouts
        self._pictures = session.pictures
        places = gallery.objects[gallery.objects < len(cutouts)][:SHOWN].tolist()
        self._cells: dict[str, tuple[Cell, QImage | None]] = {}
        for name in (cutouts.ids[place] for place in places):
            self._cells[name] = Cell(name), None
            session.pictures.fetch(cutouts, name, self, self._take)
        self.setFixedHeight(170)
        self.setCursor(Qt.CursorShape.PointingHandCursor)

    def paintEvent(self, event: QPaintEvent | None) -> None:
        step = min(self.width() // SHOWN, self.height() - 16)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            for at, (cell, image) in enumerate(self._cells.values()):
                draw_cell(painter, QRect(at * step, 0, step, self.height()), cell, image)

    def mouseReleaseEvent(self, event: QMouseEvent | None) -> None:
        self.clicked.emit()

    def _take(self, info: CutoutInfo, cutout: Cutout | None) -> None:
        image = self._pictures.image_of(cutout) if cutout else None
        self._cells[info.id] = Cell(info.id, problem=info.problem), image
        self.update()
