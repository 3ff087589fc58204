"""The figures of Hartley et al. (2017), sections 3.2 and 3.3, for any comparison."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from lensfind_core.evaluation.bootstrap import FIGURES, least_interval
from lensfind_core.evaluation.comparison import Comparison, auc_up_to, quantile_ends
from lensfind_core.evaluation.exhibits import Exhibit, Gallery, Plot, Series, Tally, thinned
from lensfind_core.evaluation.rankings import RADIUS, Ranking
from lensfind_core.evaluation.roc import Roc
from lensfind_core.runtime.arrays import Floats, Indices

BINS = 8
GALLERY_SHARE = 0.2


def sections(
    comparison: Comparison, *, log_x: bool = False, quantity: str = RADIUS, base_rate: float = 0.001
) -> dict[str, Callable[[], list[Exhibit]]]:
    """Return every exhibit under its heading, each heading worked out when it is asked for."""
    c = comparison
    quantity = c.truth.radius if quantity == RADIUS else quantity
    return {
        "Curves": lambda: [roc_plot(c, log_x), auc_plot(c, quantity), figures_tally(c)],
        "By radius": lambda: [auc_plot(c, quantity, binned=True), truth_plot(c, quantity)],
        "Scores": lambda: [*score_plots(c), calibration_plot(c)],
        "Search": lambda: [purity_plot(c, base_rate), yield_plot(c)],
        "Grades": lambda: [*grade_tallies(c)],
        "Disagreements": lambda: [*galleries(c)],
    }


def figures_tally(c: Comparison) -> Tally:
    """Return AUC, TPR0 and TPR10, with their 95% intervals once those are known."""
    rows = []
    for at, (ranking, roc) in enumerate(zip(c.rankings, c.rocs, strict=True)):
        cells = [f"{value:.3f}" for value in roc.figures().values()]
        cells.append(f"{roc.auc - c.rocs[0].auc:+.3f}" if at else "")
        if c.intervals:
            spans = [
                *(c.intervals.of(at, figure) for figure in FIGURES),
                c.intervals.of(at, less=0),
            ]
            cells = [
                cell and f"{cell}  ({low:.3f} to {high:.3f})"
                for cell, (low, high) in zip(cells, spans, strict=True)
            ]
        rows.append([ranking.name, *cells])
    title = f"On {c.rocs[0].lenses:,} lenses and {c.rocs[0].non_lenses:,} non-lenses"
    headings = ["Ranking", "AUC", "TPR0", "TPR10", f"AUC less that of {c.rankings[0].name}"]
    return Tally(title + (", with 95% intervals" if c.intervals else ""), headings, rows)


def roc_plot(c: Comparison, log_x: bool) -> Plot:
    """Return figure 10."""
    series = _along_thresholds(
        c, lambda roc, at: (roc.fpr[at], roc.tpr[at]), lambda roc: f": AUC {roc.auc:.3f}"
    )
    return Plot("ROC curve", "false-positive rate", "true-positive rate", series, log_x=log_x)


def purity_plot(c: Comparison, base_rate: float) -> Plot:
    """Return what share of the candidates would be lenses, were lenses as rare as ``base_rate``."""

    def points(roc: Roc, at: Indices) -> tuple[Floats, Floats]:
        found, false = base_rate * roc.tpr[at], (1 - base_rate) * roc.fpr[at]
        return roc.tpr[at], found / np.where(found > 0, found + false, np.nan)

    title = f"Purity if 1 in {1 / base_rate:,.0f} is a lens"
    return Plot(title, "completeness", "purity", _along_thresholds(c, points), log_y=True)


def yield_plot(c: Comparison) -> Plot:
    """Return the lenses found against the objects looked at. Where it flattens, stop."""

    def points(roc: Roc, at: Indices) -> tuple[Floats, Floats]:
        return (roc.true_positives + roc.false_positives)[at].astype(float), roc.true_positives[
            at
        ].astype(float)

    return Plot(
        "Yield", "objects looked at, best first", "lenses found", _along_thresholds(c, points)
    )


def auc_plot(c: Comparison, quantity: str, *, binned: bool = False) -> Plot:
    """Return the AUC of the lenses up to each value of a quantity (figure 14), or in bins of it."""
    if binned:
        lenses, values = c.lenses_by(quantity)
        ends = quantile_ends(values, BINS)
    else:
        lenses, values, ends = c.cumulative(quantity)
    edges, series = np.append(0, ends), []
    for at, (ranking, roc) in enumerate(
        zip(c.rankings, c.rocs, strict=True) if len(values) else ()
    ):
        if binned:
            x, y = (
                np.add.reduceat(of, edges[:-1]) / np.diff(edges)
                for of in (values, roc.beaten(lenses))
            )
        else:
            x, y = values, auc_up_to(roc, lenses, ends)
        starts = edges[:-1] * binned
        error = np.array(
            [_auc_error(roc, lenses[a:b]) for a, b in zip(starts, edges[1:], strict=True)]
        )
        low, high = least_interval(y, np.minimum(ends - starts, roc.non_lenses), "auc", sigmas=1)
        bars = np.clip(y - error, 0, low), np.clip(y + error, high, 1)
        series.append(
            Series(ranking.name, x, y, "line", at, partial(_between, c.rows[lenses], edges), bars)
        )
    return Plot(
        f"AUC of the lenses {'in each bin' if binned else 'up to each value'} (±1σ)",
        "maximum " * (not binned) + _axis(c, quantity),
        "AUC",
        series,
        note=f"The truth gives no {quantity.partition(' (')[0]}.",
    )


def _axis(c: Comparison, quantity: str) -> str:
    return quantity + c.truth.origins(quantity, c.rows[c.is_lens])


def truth_plot(c: Comparison, quantity: str) -> Plot:
    """Return figure 3."""
    lenses, values = c.lenses_by(quantity)
    wide = bool(len(values) and values[0] > 0 and values[-1] > 30 * values[0])
    series = []
    if len(values):
        edges = (
            np.exp(np.histogram_bin_edges(np.log(values), 30))
            if wide
            else np.histogram_bin_edges(values, 30)
        )
        series = [_histogram("lenses", values, c.rows[lenses], edges, 0)]
    return Plot(
        "The lenses",
        _axis(c, quantity),
        "lenses",
        series,
        log_x=wide,
        note="The truth says nothing more of them.",
    )


def score_plots(c: Comparison) -> Iterator[Plot]:
    """Yield figure 11 for each machine; objects with no label are a class of their own (15)."""
    for ranking in c.rankings:
        if not ranking.is_grade:
            yield score_plot(ranking, c.truth.labels)


def score_plot(ranking: Ranking, labels: Floats) -> Plot:
    """Return the histograms of a ranking's values, by label."""
    usable = np.isfinite(ranking.values) & ~(ranking.trained_on & ~np.isnan(labels))
    edges = np.histogram_bin_edges(ranking.values[usable], 40)
    classes = {"lenses": labels == 1, "non-lenses": labels == 0, "unlabelled": np.isnan(labels)}
    members = {name: np.flatnonzero(usable & among) for name, among in classes.items()}
    series = [
        _histogram(name if len(rows) < usable.sum() else "", ranking.values[rows], rows, edges, at)
        for at, (name, rows) in enumerate(members.items())
        if len(rows)
    ]
    return Plot(f"Scores of {ranking.name}", "score", "objects", series)


def calibration_plot(c: Comparison) -> Plot:
    """Return the share of lenses among the objects of each score."""
    series = []
    for at, ranking in enumerate(c.rankings):
        values = ranking.values[c.rows]
        if not ranking.is_grade and 0 <= values.min() <= values.max() <= 1:
            bins = np.minimum(10 * values, 9).astype(np.intp)
            order, counts = np.argsort(bins.astype(np.int8), kind="stable"), np.bincount(bins)
            x, y = (
                np.bincount(bins, of)[counts > 0] / counts[counts > 0] for of in (values, c.is_lens)
            )
            edges = np.append(0, counts[counts > 0].cumsum())
            series.append(
                Series(ranking.name, x, y, "line", at, partial(_between, c.rows[order], edges))
            )
    series += [Series("", np.arange(2), np.arange(2), "dashed", -1)] if series else []
    return Plot(
        "Calibration",
        "score",
        "share that are lenses",
        series,
        note="No ranking has scores from 0 to 1.",
    )


def grade_tallies(c: Comparison) -> Iterator[Tally]:
    """Yield table 3 for each grader. Mean grades are rounded."""
    for ranking in (ranking for ranking in c.rankings if ranking.is_grade):
        grades = np.floor(ranking.values[c.rows] + 0.5)
        levels = np.unique(np.append(grades, range(5)))[:12]
        cells = {
            (row, column + 1): c.rows[(grades == grade) & (c.is_lens != row)]
            for row in (0, 1)
            for column, grade in enumerate(levels)
        }
        rows = [
            [name, *(f"{len(cells[row, column + 1]):,}" for column in range(len(levels)))]
            for row, name in enumerate(("Lenses", "Non-lenses"))
        ]
        yield Tally(
            f"Grades of {ranking.name}", ["", *(f"{level:g}" for level in levels)], rows, cells
        )


def galleries(c: Comparison) -> Iterator[Gallery]:
    """Yield figure 13, for the first eye and the first machine, or else the first two rankings."""
    if len(c.rankings) < 2:
        return
    one = next((at for at, ranking in enumerate(c.rankings) if ranking.is_grade), 0)
    others = [at for at in range(len(c.rankings)) if at != one]
    other = next((at for at in others if not c.rankings[at].is_grade), others[0])
    # Only beating others makes an object high: most objects tie at grade 0, halfway up.
    gaps = {
        (high, low): c.rocs[high].standing(ties=0) - c.rocs[low].standing()
        for high, low in ((one, other), (other, one))
    }
    for lens, kind in ((True, "Lenses"), (False, "Non-lenses")):
        for (high, low), gap in gaps.items():
            rows = np.flatnonzero((c.is_lens == lens) & (gap > GALLERY_SHARE))
            title = f"{kind} ranked high by {c.rankings[high].name}, low by {c.rankings[low].name}"
            yield Gallery(title, c.rows[rows[np.argsort(-gap[rows], kind="stable")]])


def _along_thresholds(
    c: Comparison,
    points: Callable[[Roc, Indices], tuple[Floats, Floats]],
    suffix: Callable[[Roc], str] = lambda _: "",
) -> Sequence[Series]:
    series = []
    for number, (ranking, roc) in enumerate(zip(c.rankings, c.rocs, strict=True)):
        at = thinned(len(roc.true_positives))

        def behind(first: int, last: int, roc: Roc = roc, at: Indices = at) -> Indices:
            inside = np.flatnonzero((roc.levels >= at[max(first - 1, 0)]) & (roc.levels < at[last]))
            return c.rows[inside[np.argsort(roc.levels[inside], kind="stable")]]

        series.append(Series(ranking.name + suffix(roc), *points(roc, at), "line", number, behind))
    return series


def _auc_error(roc: Roc, lenses: Indices) -> float:
    """Return the standard error of the AUC of some lenses against all the non-lenses."""
    if len(lenses) < 2 or roc.non_lenses < 2:
        return 12**-0.5  # of a value that could be anything from 0 to 1
    found = np.bincount(roc.levels[lenses] + 1, minlength=len(roc.true_positives)).cumsum()
    return replace(roc, true_positives=found).auc_error


def _histogram(name: str, values: Floats, rows: Indices, edges: Floats, colour: int) -> Series:
    bins = np.clip(edges.searchsorted(values, "right") - 1, 0, len(edges) - 2)
    counts = np.bincount(bins, minlength=len(edges) - 1)
    return Series(
        name,
        edges,
        counts,
        "steps",
        colour,
        lambda first, last: rows[(first <= bins) & (bins <= last)],
    )


def _between(rows: Indices, edges: Indices, first: int, last: int) -> Indices:
    return rows[edges[first] : edges[last + 1]]
