"""A plot in the window's style, whose curves can be clicked."""

from html import escape
from typing import Any

import numpy as np
import pyqtgraph as pg
from PyQt6.QtCore import Qt, pyqtSignal
from PyQt6.QtWidgets import QGridLayout, QSizePolicy, QStackedWidget, QWidget

from lensfind_app.session.session import Session
from lensfind_app.widgets import controls, dialogs, terms, theme
from lensfind_core.evaluation.exhibits import HeatMap, Plot, Series
from lensfind_core.runtime.arrays import AnyArray

CLICK_PIX = 14
FEW_POINTS = 45  # up to here a click takes one point; beyond, a stretch of the curve
STRETCH_PIX = 20

# pyqtgraph would label all nine steps of a decade, on top of each other.
LOG_TICKS = [
    [(np.log10(n) + e, f"{n * 10.0**e:g}") for e in range(-9, 9) for n in steps]
    for steps in ((1,), (2, 5))
]


class PlotView(QStackedWidget):
    """Draws a `Plot`; or, if that has no curves, its note."""

    picked = pyqtSignal(str, object)  # a title, and the objects behind what was clicked

    chosen = pyqtSignal(str)  # the settings that a cell or a point stands for

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.plot = Plot("", "", "")
        self._heat: HeatMap | None = None
        self.message = theme.label(colour=theme.QUIET, wrap=True)
        self.message.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.view = pg.PlotWidget(background=theme.BACKGROUND)
        self.view.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.item = self.view.getPlotItem()
        self.item.setMenuEnabled(False)
        self.item.setContentsMargins(8, 8, 16, 8)
        self.item.showGrid(x=True, y=True, alpha=0.12)
        self.legend = theme.label(wrap=True)  # under the plot, so that it covers nothing
        self.legend.setTextFormat(Qt.TextFormat.RichText)
        self.legend.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.legend.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.title = theme.label(wrap=True)
        self.title.setAlignment(Qt.AlignmentFlag.AlignCenter)
        for side in ("bottom", "left"):
            self.item.getAxis(side).enableAutoSIPrefix(False)
            self.item.getAxis(side).setTextPen(theme.QUIET)
        self.view.scene().sigMouseClicked.connect(self._clicked)
        self.save = controls.button("Save…", self._save)
        self.save.setFlat(True)
        self.addWidget(self.message)
        self.addWidget(drawn := QWidget())
        layout = QGridLayout(drawn)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(2)
        layout.addWidget(self.title, 0, 0)
        layout.addWidget(self.save, 0, 1)
        layout.addWidget(self.view, 1, 0, 1, 2)
        layout.addWidget(self.legend, 2, 0, 1, 2)
        layout.setColumnStretch(0, 1)
        layout.setRowStretch(1, 1)

    def show_plot(self, plot: Plot) -> None:
        """Draw a plot."""
        self.plot = plot
        self.message.setText(plot.note)
        self.setCurrentIndex(bool(plot.series))
        self.item.clear()
        self.title.setText(plot.title)
        self.title.setToolTip(terms.tooltip(f"{plot.title} {plot.x_label} {plot.y_label}"))
        self.item.setLabels(bottom=escape(plot.x_label), left=escape(plot.y_label))
        named = [list(enumerate(plot.ticks))] if plot.ticks else None
        self.item.getAxis("bottom").setTicks(LOG_TICKS if plot.log_x else named)
        self.item.setLogMode(plot.log_x, plot.log_y)
        self.item.getAxis("left").setTicks(LOG_TICKS if plot.log_y else None)
        keys = [
            f'<nobr><font color="{_colour(series)}">{"●" if series.style == "dots" else "━━"}</font>'
            f" {escape(series.name)}</nobr>"
            for series in plot.series
            if series.name
        ]
        self.legend.setText(" &nbsp; &nbsp; ".join(keys))
        for series in plot.series:
            self._draw(series)

    def show_heat_map(self, heat: HeatMap) -> None:
        """Draw a heat map."""
        self.show_plot(
            Plot(heat.title, heat.x_label, heat.y_label, ticks=[f"{x:g}" for x in heat.x])
        )
        self._heat = heat
        self.setCurrentIndex(1)
        self.item.showGrid(x=False, y=False)
        self.item.getAxis("left").setTicks([[(at, f"{y:g}") for at, y in enumerate(heat.y)]])
        low, high = heat.values.min(), heat.values.max() + 1e-9
        image = pg.ImageItem(
            heat.values, axisOrder="row-major", levels=(low, high), colorMap="viridis"
        )
        image.setPos(-0.5, -0.5)
        self.item.addItem(image)
        for (row, column), value in np.ndenumerate(heat.values):
            text = pg.TextItem(
                f"{value:.3f}", "k" if value > (low + high) / 2 else "w", anchor=(0.5, 0.5)
            )
            text.setPos(column, row)
            self.item.addItem(text)

    def screen_points(self, series: Series) -> AnyArray:
        """Return where the points of a curve are in the scene, shape (point, 2)."""
        x = (series.x[:-1] + series.x[1:]) / 2 if series.style == "steps" else series.x
        with np.errstate(all="ignore"):
            x, y = (
                np.log10(a) if log else a
                for a, log in ((x, self.plot.log_x), (series.y, self.plot.log_y))
            )
        corner, other = (self.item.vb.mapViewToScene(pg.Point(at, at)) for at in (0, 1))
        return np.transpose(
            [corner.x() + x * (other.x() - corner.x()), corner.y() + y * (other.y() - corner.y())]
        )

    def _draw(self, series: Series) -> None:
        colour = _colour(series)
        line = Qt.PenStyle.DashLine if series.style == "dashed" else Qt.PenStyle.SolidLine
        style: dict[str, Any] = {
            "pen": None if series.style == "dots" else pg.mkPen(colour, width=2, style=line)
        }
        if series.style == "steps":
            style |= {"stepMode": "center", "fillLevel": 0, "brush": pg.mkBrush(f"{colour}40")}
        elif series.style == "dots" or (series.style == "line" and len(series.x) < 25):
            style |= {
                "symbol": "o",
                "symbolSize": (7 if len(series.x) < 100 else 5) if series.colour >= 0 else 3,
                "symbolBrush": colour,
                "symbolPen": None,
            }
        if series.interval:
            x, ends = np.repeat(series.x, 2), np.column_stack(series.interval).ravel()
            self.item.plot(x, ends, connect="pairs", pen=pg.mkPen(colour), antialias=True)
        self.item.plot(1.0 * series.x, 1.0 * series.y, antialias=True, connect="finite", **style)

    def _clicked(self, click: Any) -> None:
        at = self.item.vb.mapSceneToView(click.scenePos())
        if heat := self._heat:
            column, row = round(at.x()), round(at.y())
            if 0 <= column < len(heat.x) and 0 <= row < len(heat.y):
                self.chosen.emit(
                    f"{heat.x_setting}={heat.x[column]:g} {heat.y_setting}={heat.y[row]:g}"
                )
        elif self.plot.x_setting:
            counts = self.plot.series[0].x
            nearest = counts[np.abs(np.log10(counts) - at.x()).argmin()]
            self.chosen.emit(f"{self.plot.x_setting}={nearest:.0f}")
        else:
            self._pick(click)

    def _pick(self, click: Any) -> None:
        where, best = np.array([click.scenePos().x(), click.scenePos().y()]), None
        for series in (series for series in self.plot.series if series.objects):
            points = self.screen_points(series)
            gaps = np.nan_to_num(np.hypot(*(points - where).T), nan=np.inf)
            if series.style == "steps":  # anywhere in a bar
                gaps = np.where(
                    points[:, 1] < where[1] + 4, np.abs(points[:, 0] - where[0]) / 4, gaps
                )
            if gaps.min() < (best[0] if best else CLICK_PIX):
                near = (
                    np.flatnonzero(gaps < STRETCH_PIX)
                    if len(gaps) > FEW_POINTS
                    else [gaps.argmin()]
                )
                best = gaps.min(), series, int(near[0]), int(near[-1])
        if best and best[1].objects:
            self.picked.emit(
                f"{self.plot.title}, {best[1].name}", best[1].objects(best[2], best[3])
            )

    def _save(self) -> None:
        if out := dialogs.ask_output(self._session, "Save the plot", "plot", dialogs.PLOTS):
            from lensfind_core.publish.drawing import save_plots

            save_plots([self._heat or self.plot], out)


def _colour(series: Series) -> str:
    colours = theme.CURVE_COLOURS
    return theme.QUIET if series.colour < 0 else colours[series.colour % len(colours)]
