"""Plots, tables and galleries as plain data, which the window and the report both draw."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from lensfind_core.arrays import AnyArray, Indices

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


@dataclass(frozen=True, eq=False)
class Tally:
    """A table of text. ``objects`` gives those behind a cell, by row and column."""

    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    objects: Mapping[tuple[int, int], Indices] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Gallery:
    """Objects to look at, the most striking first."""

    title: str
    objects: Indices


Exhibit = Plot | Tally | Gallery


def thinned(count: int) -> Indices:
    """Return which of ``count`` points to draw: enough for a linear or a logarithmic axis."""
    if count <= MAX_POINTS:
        return np.arange(count)
    steps = [
        np.linspace(0, count - 1, MAX_POINTS // 2),
        np.geomspace(1, count - 1, MAX_POINTS // 2),
    ]
    return np.unique(np.concatenate(steps).round().astype(np.intp))
