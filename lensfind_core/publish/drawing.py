"""Plots for a paper, by Matplotlib and with no display, and their numbers as tables."""

import io
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import ScaledTranslation

from lensfind_core.errors import LensfindError
from lensfind_core.evaluation.exhibits import Drawable, HeatMap, Map, Plot
from lensfind_core.publish.paper import TEXT_STAYS_TEXT
from lensfind_core.runtime.files import replacing
from lensfind_core.tables.table import Table, text_column

KINDS = ("png", "svg", "pdf")
COLOURS = ("#d55e00", "#0072b2", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")  # Okabe and Ito's
WIDTH_INCH, HEIGHT_INCH = 4.6, 4.0


def drawn(panels: Sequence[Drawable], kind: str) -> bytes:
    """Return some plots, two abreast, as the contents of a file of one of the `KINDS`."""
    columns = min(len(panels), 2)
    rows = -(-len(panels) // columns)
    figure = Figure((columns * WIDTH_INCH, rows * HEIGHT_INCH), layout="constrained")
    for at, panel in enumerate(panels, start=1):
        axes, panel = (
            figure.add_subplot(rows, columns, at),
            panel.by_label() if isinstance(panel, Map) else panel,
        )
        axes.set(xlabel=_literal(panel.x_label), ylabel=_literal(panel.y_label))
        axes.set_title(_literal(panel.title), fontsize=10)
        if isinstance(panel, HeatMap):
            _draw_heat_map(axes, panel)
        else:
            _draw_plot(axes, panel)
    with rc_context(TEXT_STAYS_TEXT):
        figure.savefig(content := io.BytesIO(), format=kind, dpi=300)
    return content.getvalue()


def save_plots(panels: Sequence[Drawable], path: Path) -> None:
    """Write some plots in the format of the suffix."""
    if (kind := path.suffix.lower()[1:]) not in KINDS:
        raise LensfindError(f"{path} names no kind of picture; end it in .png, .svg or .pdf.")
    with replacing(path) as scratch:
        scratch.write_bytes(drawn(panels, kind))


def numbers_of(panels: Sequence[Drawable]) -> Table:
    """Return what some plots show, a row for each point, with the axes' labels as headings."""
    rows = [row for panel in panels for row in _rows(panel)]
    headings = dict.fromkeys(heading for row in rows for heading in row) or {"plot": None}
    return Table({name: text_column([str(row.get(name, "")) for row in rows]) for name in headings})


def _rows(panel: Drawable) -> Iterator[dict[str, object]]:
    match panel:
        case HeatMap():
            for (row, column), value in np.ndenumerate(panel.values):
                yield {
                    "plot": panel.title.partition(":")[0],
                    panel.x_label: panel.x[column],
                    panel.y_label: panel.y[row],
                    "auc": value,
                }
        case Map():
            for name, (x, y), is_lens in zip(panel.ids, panel.points, panel.is_lens, strict=True):
                yield {"id": name, "x": x, "y": y, "is_lens": int(is_lens)}
        case Plot():
            y_label = "auc" if "AUC" in panel.y_label else panel.y_label
            for series in panel.series:
                xs = (series.x[:-1] + series.x[1:]) / 2 if series.style == "steps" else series.x
                for x, y in zip(panel.ticks or xs, series.y, strict=True):
                    yield {"plot": panel.title, "series": series.name, panel.x_label: x, y_label: y}


def _draw_plot(axes: Axes, plot: Plot) -> None:
    named: dict[str, Artist] = {}
    for series in plot.series:
        colour = "grey" if series.colour < 0 else COLOURS[series.colour % len(COLOURS)]
        if series.style == "steps":
            named[series.name] = axes.stairs(series.y, series.x, color=colour, linewidth=1.4)
            continue
        if series.interval:
            axes.vlines(series.x, *series.interval, color=colour, linewidth=0.9)
        few = len(series.x) < 25
        style = {"line": ".-" if few else "-", "dashed": "--", "dots": "o"}[series.style]
        (named[series.name],) = axes.plot(
            series.x, series.y, style, color=colour, linewidth=1.4, markersize=6 if few else 1.5
        )
    for scale, logarithmic in ((axes.set_xscale, plot.log_x), (axes.set_yscale, plot.log_y)):
        if logarithmic:
            scale("log", nonpositive="mask")
    if plot.log_x:
        narrow = bool(axes.get_xlim()[1] < 200 * axes.get_xlim()[0])
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_formatter(lambda x, _: f"{x:g}" * (narrow and f"{x:e}"[0] in "25"))
    axes.tick_params(direction="in", which="both", top=True, right=True)
    crowded = sum(map(len, plot.ticks)) > 40
    if plot.ticks:
        axes.set_xticks(
            range(len(plot.ticks)),
            map(_literal, plot.ticks),
            rotation=40 * crowded,
            ha="right" if crowded else "center",
        )
    if not plot.series:
        axes.text(0.5, 0.5, _literal(plot.note), ha="center", transform=axes.transAxes)
    named.pop("", None)
    if named:
        below = axes.transAxes + ScaledTranslation(
            0, -0.9 if crowded else -0.42, axes.figure.dpi_scale_trans
        )
        axes.legend(
            named.values(),
            map(_literal, named),
            frameon=False,
            fontsize=8,
            loc="upper center",
            bbox_to_anchor=(0.5, 0),
            bbox_transform=below,
            ncols=1 if max(map(len, named)) > 26 else 2,
        )


def _draw_heat_map(axes: Axes, heat: HeatMap) -> None:
    axes.imshow(heat.values, origin="lower", aspect="auto", cmap="viridis")
    for (row, column), value in np.ndenumerate(heat.values):
        ink = "black" if value > (heat.values.min() + heat.values.max()) / 2 else "white"
        axes.text(column, row, f"{value:.3f}", ha="center", va="center", color=ink, fontsize=8)
    for set_ticks, values in ((axes.set_xticks, heat.x), (axes.set_yticks, heat.y)):
        set_ticks(range(len(values)), [f"{value:g}" for value in values])


def _literal(text: str) -> str:
    return text.replace("$", r"\$")
