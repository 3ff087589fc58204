"""A search's selection function: the shares of painted lenses that it keeps, as tables and plots."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from lensfind_core.cutouts.collection import Cutout
from lensfind_core.evaluation.exhibits import Exhibit, Plot, Series, Tally
from lensfind_core.evaluation.rankings import RADIUS
from lensfind_core.evaluation.shares import Share, share_text
from lensfind_core.runtime.arrays import AnyArray, Flags, Floats, Indices
from lensfind_core.tables.table import Table, text_column

SIMULATED = (
    "The arcs are simulated, and painted on the search's own galaxies. Real arcs may be harder or easier to find, and "
    "a share over all painted lenses depends on the ranges that were painted."
)
RADII, SNR, MAGNITUDE = "einstein_radius_arcsec", "arc_snr", "galaxy_mag"
LABELS = {RADII: RADIUS, SNR: "arc signal-to-noise", MAGNITUDE: "galaxy's magnitude within 2″"}
MAX_BINS, IN_A_BIN, SNR_RANGES = 8, 40, 3
COLUMNS = ("completeness", "completeness_low", "completeness_high")
EYES = ("eyes", "eyes_low", "eyes_high", "combined", "combined_low", "combined_high")
KNOWN = ("known", "known_low", "known_high")


@dataclass(frozen=True, kw_only=True)
class Completeness:
    """What became of the painted lenses."""

    injections: Table  # with ``host``, the quantities of `LABELS`, and ``passed``
    seen: (
        Floats  # (lens, 2): the radius in arcsec of each that a grader met, and 1 if they found it
    )
    about: Mapping[str, str]
    remarks: Sequence[str]
    screened: bool
    has_zero_point: bool
    real: Floats  # (lens, 2): the estimated radius of each known lens, and 1 if it passes
    painted_examples: Sequence[Cutout] = ()
    real_examples: Sequence[Cutout] = ()
    known: Table | None = None
    recovery: Tally | None = None

    def for_python(self) -> Table:
        """Return `table`."""
        return self.table

    @cached_property
    def table(self) -> Table:
        """A row for all the lenses, and then one for each bin of each quantity."""
        everything = np.ones(len(self.injections), bool)
        overall = (Share.of(lenses[:, 1] == 1) for lenses in (self.seen, self.real))
        rows = [("all", np.nan, np.nan, self._share(everything), *overall)]
        for name in self._quantities:
            for low, high, some in self._bins(name):
                others = (
                    Share.of(passed[(name == RADII) & (radii >= low) & (radii < high)] == 1)
                    for radii, passed in (self.seen.T, self.real.T)
                )
                rows.append((name, low, high, self._share(some), *others))
        by, lows, highs, shares, eyes, real = zip(*rows, strict=True)
        columns = {"by": text_column(by), "from": np.round(lows, 3), "to": np.round(highs, 3)}
        columns |= _share_columns(shares)
        if len(self.seen):
            both = [(*eye[2:], *share.times(eye)) for share, eye in zip(shares, eyes, strict=True)]
            columns["shown_to_eyes"] = np.array([eye.trials for eye in eyes])
            columns |= dict(zip(EYES, np.round(both, 4).T, strict=True))
        if len(self.real):
            columns["known_lenses"] = np.array([share.trials for share in real])
            columns |= dict(zip(KNOWN, np.round([share[2:] for share in real], 4).T, strict=True))
        return Table(columns, meta={"arcs": "simulated", **self.about})

    @cached_property
    def grid(self) -> Table:
        """A row for each bin of the radius within each range of signal-to-noise."""
        cells = [
            (*radii, *snr, self._share(one & other))
            for *snr, one in self._bins(SNR, SNR_RANGES)
            for *radii, other in self._bins(RADII)
        ]
        *edges, shares = zip(*cells, strict=True)
        names = (f"{name}_{end}" for name in (RADII, SNR) for end in ("from", "to"))
        columns = dict(zip(names, np.round(edges, 3), strict=True)) | _share_columns(shares)
        return Table(columns, meta=self.table.meta)

    def plots(self) -> list[Plot]:
        """Return the completeness against each quantity, and against the radius by signal-to-noise."""
        plots = []
        for name, label in self._quantities.items():
            part = self.table.take(self.table.columns["by"] == name)
            x = _middles(part, "from", "to", name)
            series = [_series(part, x, self._steps, "completeness", 1)]
            if name == RADII and len(self.seen):
                series += [
                    _series(part, x, "eyes", "eyes", 0),
                    _series(part, x, "both", "combined", 2),
                ]
            if name == RADII and len(self.real):
                series += [_series(part, x, "known lenses, by estimated radius", "known", 3)]
            plots.append(_plot(f"Simulated arcs, by {label.partition(' (')[0]}", name, series))
        lows, series = self.grid.columns[f"{SNR}_from"], []
        for colour, low in enumerate(np.unique(lows), 3):
            part = self.grid.take(lows == low)
            x = _middles(part, f"{RADII}_from", f"{RADII}_to", RADII)
            title = f"S/N {low:.0f} to {part.columns[f'{SNR}_to'][0]:.0f}"
            series.append(_series(part, x, title, "completeness", colour))
        return [*plots, _plot("Simulated arcs, by radius and signal-to-noise", RADII, series)]

    def tallies(self) -> list[Tally]:
        """Return `table` to be read, and the recovery of known lenses."""
        shown: dict[str, Sequence[str]] = {self._steps.capitalize(): COLUMNS}
        shown |= {"Eyes": EYES[:3], "Both": EYES[3:]} if len(self.seen) else {}
        shown |= {"Known lenses": KNOWN} if len(self.real) else {}
        cells, rows = self.table.columns, []
        for row, (by, low, high) in enumerate(
            zip(cells["by"], cells["from"], cells["to"], strict=True)
        ):
            shares = [share_text(*(cells[name][row] for name in names)) for names in shown.values()]
            digits = 0 if by == SNR and low >= 10 else 2
            where = "all" if by == "all" else f"{LABELS[by]}: {low:.{digits}f} to {high:.{digits}f}"
            rows.append([where, f"{cells['injected'][row]:,}", *shares])
        headings = ["Lenses", "Painted", *shown]
        painted = Tally("Completeness for simulated arcs, with 95% intervals", headings, rows)
        return [painted, *filter(None, [self.recovery])]

    def exhibits(self) -> list[Exhibit]:
        """Return all that there is to show."""
        return [*self.plots(), *self.tallies()]

    @property
    def _steps(self) -> str:
        return "finder and screening" if self.screened else "finder"

    @property
    def _quantities(self) -> dict[str, str]:
        return {
            name: label
            for name, label in LABELS.items()
            if name != MAGNITUDE or self.has_zero_point
        }

    @cached_property
    def _hosts(self) -> Indices:
        return np.unique(self.injections.columns["host"], return_inverse=True)[1]

    def _share(self, some: Flags) -> Share:
        return Share.of(self.injections.columns["passed"][some] == 1, self._hosts[some])

    def _bins(self, name: str, most: int = MAX_BINS) -> list[tuple[float, float, Flags]]:
        """Return bins that are even in the logarithm; for magnitudes, ones with equal numbers."""
        values = self.injections.columns[name]
        known, count = values[np.isfinite(values)], min(max(len(values) // IN_A_BIN, 2), most)
        if not len(known):
            return []
        edges = np.unique(
            np.quantile(known, np.linspace(0, 1, count + 1))
            if name == MAGNITUDE
            else np.geomspace(known.min(), known.max(), count + 1).round(4)
        )
        edges = np.append(edges[: max(len(edges) - 1, 1)], known.max() + 1e-9)
        return [(low, high, (values >= low) & (values < high)) for low, high in pairwise(edges)]


def _share_columns(shares: Sequence[Share]) -> dict[str, AnyArray]:
    trials, successes, *values = np.transpose(shares)
    counts = {"injected": trials.astype(np.int64), "passed": successes.astype(np.int64)}
    return counts | dict(zip(COLUMNS, np.round(values, 4), strict=True))


def _middles(table: Table, low: str, high: str, quantity: str) -> Floats:
    lows, highs = table.numbers(low), table.numbers(high)
    return (lows + highs) / 2 if quantity == MAGNITUDE else np.sqrt(lows * highs)


def _series(table: Table, x: Floats, name: str, column: str, colour: int) -> Series:
    y, low, high = (table.numbers(column + end) for end in ("", "_low", "_high"))
    known = np.isfinite(y)
    return Series(name, x[known], y[known], colour=colour, interval=(low[known], high[known]))


def _plot(title: str, quantity: str, series: list[Series]) -> Plot:
    return Plot(title, LABELS[quantity], "completeness", series, log_x=quantity == SNR)
