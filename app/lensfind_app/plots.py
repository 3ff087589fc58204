"""A plot in the window's style."""

from collections.abc import Sequence
from html import escape

import pyqtgraph as pg
from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QStackedWidget

from lensfind_app import theme
from lensfind_core.arrays import AnyArray

MAX_POINTS = 4000


class Plot(QStackedWidget):
    """Curves or a histogram; or, while there is nothing to draw, the reason."""

    def __init__(self, title: str, x_label: str, y_label: str) -> None:
        super().__init__()
        self.message = theme.label(colour=theme.QUIET, wrap=True)
        self.message.setAlignment(Qt.AlignmentFlag.AlignCenter)
        view = pg.PlotWidget(background=theme.BACKGROUND)
        self.item = view.getPlotItem()
        self.item.setTitle(title, color=theme.TEXT)
        self.item.setMenuEnabled(False)
        self.item.setContentsMargins(8, 8, 16, 8)
        self.item.showGrid(x=True, y=True, alpha=0.12)
        self.item.addLegend(offset=(-20, -20), labelTextColor=theme.TEXT)
        for side, text in (("bottom", x_label), ("left", y_label)):
            axis = self.item.getAxis(side)
            axis.enableAutoSIPrefix(False)
            axis.setTextPen(theme.QUIET)
            axis.setLabel(text)
        self.addWidget(self.message)
        self.addWidget(view)

    def show_message(self, text: str) -> None:
        """Show why there is no plot."""
        self.message.setText(text)
        self.setCurrentIndex(0)

    def show_histogram(self, counts: AnyArray, edges: AnyArray) -> None:
        """Show a histogram."""
        self._clear()
        bars = pg.BarGraphItem(
            x0=edges[:-1], x1=edges[1:], height=counts, brush=theme.ACCENT, pen=theme.BACKGROUND
        )
        self.item.addItem(bars)

    def show_curves(self, curves: Sequence[tuple[str, AnyArray, AnyArray]]) -> None:
        """Show named curves; one with few points has them marked."""
        self._clear()
        for at, (name, x, y) in enumerate(curves):
            colour = theme.CURVE_COLOURS[at % len(theme.CURVE_COLOURS)]
            keep = [*range(0, len(x) - 1, 1 + len(x) // MAX_POINTS), len(x) - 1]
            dots = {"symbol": "o", "symbolSize": 6, "symbolBrush": colour, "symbolPen": None}
            pen = pg.mkPen(colour, width=2)
            self.item.plot(
                x[keep],
                y[keep],
                name=escape(name),
                pen=pen,
                antialias=True,
                **(dots if len(x) < 25 else {}),
            )

    def _clear(self) -> None:
        self.item.clear()
        self.setCurrentIndex(1)
