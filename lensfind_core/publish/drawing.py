"""Plots for a paper, by Matplotlib and with no display."""

import io
from pathlib import Path

from matplotlib.figure import Figure

from lensfind_core.errors import LensfindError
from lensfind_core.evaluation.exhibits import Plot
from lensfind_core.files import replacing

KINDS = ("png", "svg", "pdf")
COLOURS = ("#d55e00", "#0072b2", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")  # Okabe and Ito's
SIZE_INCH = (4.6, 3.7)


def drawn(plot: Plot, kind: str) -> bytes:
    """Return a plot as the contents of a file of one of the `KINDS`."""
    figure = Figure(SIZE_INCH, layout="constrained")
    axes = figure.subplots()
    handles = []
    for series in plot.series:
        colour = "grey" if series.colour < 0 else COLOURS[series.colour % len(COLOURS)]
        if series.style == "steps":
            handles.append(axes.stairs(series.y, series.x, color=colour, linewidth=1.4))
            continue
        line = {"line": "-", "dashed": "--", "dots": ""}[series.style]
        marker = (
            "." if series.style == "dots" or (series.style == "line" and len(series.x) < 25) else ""
        )
        handles += axes.plot(
            series.x, series.y, linestyle=line, marker=marker, color=colour, linewidth=1.4
        )  # type: ignore[arg-type]
    for scale, logarithmic in ((axes.set_xscale, plot.log_x), (axes.set_yscale, plot.log_y)):
        if logarithmic:
            scale("log", nonpositive="mask")
    axes.set(
        title=_literal(plot.title), xlabel=_literal(plot.x_label), ylabel=_literal(plot.y_label)
    )
    axes.title.set_fontsize(10)
    axes.tick_params(direction="in", which="both", top=True, right=True)
    if named := [
        (handle, series.name)
        for handle, series in zip(handles, plot.series, strict=True)
        if series.name
    ]:
        axes.legend(
            [handle for handle, _ in named],
            [_literal(name) for _, name in named],
            frameon=False,
            fontsize=8,
        )
    figure.savefig(content := io.BytesIO(), format=kind, dpi=300)
    return content.getvalue()


def save_plot(plot: Plot, path: Path) -> None:
    """Write a plot in the format of the suffix."""
    if (kind := path.suffix.lower()[1:]) not in KINDS:
        raise LensfindError(f"{path} names no kind of picture; end it in .png, .svg or .pdf.")
    with replacing(path) as scratch:
        scratch.write_bytes(drawn(plot, kind))


def _literal(text: str) -> str:
    return text.replace("$", r"\$")
