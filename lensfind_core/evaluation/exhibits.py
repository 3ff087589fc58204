"""Plots, tables and galleries as plain data, which the window and the report both draw."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from lensfind_core.runtime.arrays import AnyArray, Flags, Floats, Indices
from lensfind_core.tables.table import Table, text_column

MAX_POINTS = 1500


@dataclass(frozen=True, eq=False)
class Series:
    """One curve. For ``steps``, ``x`` holds the edges of the bins, and so is one longer."""

    name: str
    x: AnyArray
    y: AnyArray
    style: Literal["line", "dashed", "steps", "dots"] = "line"
    colour: int = 0  # a ranking has the same number in every plot
    objects: Callable[[int, int], Indices] | None = None  # behind the points from first to last
    interval: tuple[AnyArray, AnyArray] | None = None  # the low and high end at each point


@dataclass(frozen=True, eq=False)
class Plot:
    """Curves on one pair of axes; with none, ``note`` says why."""

    title: str
    x_label: str
    y_label: str
    series: Sequence[Series] = ()
    log_x: bool = False
    log_y: bool = False
    note: str = ""
    ticks: Sequence[str] = ()  # names for x = 0, 1, 2...
    x_setting: str = ""  # the setting whose value a click on the first curve chooses


@dataclass(frozen=True, eq=False)
class Tally:
    """A table of text. ``objects`` gives those behind a cell, by row and column."""

    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    objects: Mapping[tuple[int, int], Indices] = field(default_factory=dict)

    def __str__(self) -> str:
        rows = [self.headings, *self.rows]
        widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
        lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
        return "\n".join([f"{self.title}:", *lines])

    def table(self) -> Table:
        """Return it for a file."""
        return Table(
            {
                name: text_column([row[at] for row in self.rows])
                for at, name in enumerate(self.headings)
            }
        )


@dataclass(frozen=True, eq=False)
class Gallery:
    """Objects to look at, the most striking first."""

    title: str
    objects: Indices


@dataclass(frozen=True, eq=False)
class HeatMap:
    """A value for each pair of settings, shape (y, x)."""

    title: str
    x_setting: str
    y_setting: str
    x: Sequence[float]
    y: Sequence[float]
    values: Floats

    @property
    def x_label(self) -> str:
        """What the x axis is called."""
        return self.x_setting

    @property
    def y_label(self) -> str:
        """What the y axis is called."""
        return self.y_setting


@dataclass(frozen=True, eq=False)
class Map:
    """Objects as points in a plane, shape (object, 2)."""

    title: str
    points: AnyArray
    places: Indices
    ids: Sequence[str]
    is_lens: Flags

    def by_label(self) -> Plot:
        """Return the map coloured by label."""
        return self._coloured({"lenses": self.is_lens, "non-lenses": ~self.is_lens})

    def by_values(self, name: str, values: Floats) -> Plot:
        """Return the map coloured by grade, or by fifths of the score."""
        levels = np.round(values) if name == "grade" else np.minimum(np.floor(5 * values), 4) / 5
        more = "" if name == "grade" else "from "
        classes = {
            f"{name} {more}{level:g}": levels == level
            for level in np.unique(levels[np.isfinite(levels)])[::-1][:6]
        }
        return self._coloured(classes | {f"no {name}": np.isnan(levels)})

    def _coloured(self, classes: dict[str, Flags]) -> Plot:
        series = [
            Series(
                name,
                self.points[among, 0],
                self.points[among, 1],
                "dots",
                -1 if name.startswith("no ") else at,
            )
            for at, (name, among) in enumerate(classes.items())
            if among.any()
        ]
        return Plot(self.title, "", "", series[::-1])


Drawable = Plot | HeatMap | Map
Exhibit = Drawable | Tally | Gallery


def thinned(count: int) -> Indices:
    """Return which of ``count`` points to draw: enough for a linear or a logarithmic axis."""
    if count <= MAX_POINTS:
        return np.arange(count)
    steps = [
        np.linspace(0, count - 1, MAX_POINTS // 2),
        np.geomspace(1, count - 1, MAX_POINTS // 2),
    ]
    return np.unique(np.concatenate(steps).round().astype(np.intp))
