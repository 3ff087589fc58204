"""What a review tells of its grader: completeness, consistency and the best burnout."""

import numpy as np

from lensfind_core.evaluation.comparison import quantile_ends
from lensfind_core.evaluation.exhibits import Exhibit, Plot, Series, Tally
from lensfind_core.evaluation.rankings import RADIUS, Truth
from lensfind_core.evaluation.roc import Roc
from lensfind_core.review.hidden import hidden_results
from lensfind_core.review.marks import GRADES, PASSED
from lensfind_core.review.passes import TRIAL_PERCENTILES, trial_percentiles
from lensfind_core.review.review import Review

FOUND = 2  # the lowest grade at which a painted lens counts as found


def eye_exhibits(review: Review, truth: Truth | None) -> list[Exhibit]:
    """Return what there is to show."""
    painted, repeats = hidden_results(review)
    scale = review.cutouts.example().pixel_scale_arcsec if painted else None
    return [
        _completeness(painted, scale),
        *([_consistency(repeats)] if repeats else []),
        *([trial] if truth and (trial := trial_result(review, truth)) else []),
    ]


def trial_result(review: Review, truth: Truth) -> Tally | None:
    """Return the grader's AUC at each percentile, over all burnout trials."""
    judged = [
        (percentile, max(mark, 0), truth.labels[place])
        for name in review.settings.passes
        for object_id, percentile in trial_percentiles(review, name).items()
        if (mark := review.mark(object_id, name)) >= PASSED
        and (place := review.cutouts.place(object_id)) is not None
    ]
    if not judged:
        return None
    shown, grades, labels = np.array(judged, float).T
    rows = []
    for percentile in TRIAL_PERCENTILES:
        some = (shown == percentile) & ~np.isnan(labels)
        roc = Roc.of(grades[some], labels[some] == 1)
        auc = (
            f"{roc.auc:.3f} ± {roc.auc_error:.3f}"
            if min(roc.lenses, roc.non_lenses) > 1
            else "too few yet"
        )
        rows.append([f"{percentile:g}", auc, str(roc.lenses), str(roc.non_lenses)])
    return Tally("Burnout trial", ["Percentile", "Your AUC", "Lenses", "Non-lenses"], rows)


def _completeness(painted: list[tuple[float, int]], scale: float | None) -> Plot:
    series = []
    if painted:
        radii, grades = np.array(sorted(painted)).T
        edges = np.append(0, quantile_ends(radii, int(np.clip(len(radii) // 10, 1, 8))))
        x, y = (
            np.add.reduceat(1.0 * of, edges[:-1]) / np.diff(edges)
            for of in (radii, grades >= FOUND)
        )
        counts = np.diff(edges)  # the bars are Wilson's interval of 1 sigma
        middle, half = y * counts + 0.5, np.sqrt(y * (1 - y) * counts + 0.25)
        bars = (middle - half) / (counts + 1), (middle + half) / (counts + 1)
        name = f"{(grades >= FOUND).sum()} of {len(grades)} found"
        series = [Series(name, x * (scale or 1), y, interval=bars)]
    return Plot(
        f"Painted lenses that you graded {FOUND} or more",
        RADIUS if scale else "Einstein radius (pixels)",
        "completeness",
        series,
        note="Grade > Know your own eyes mixes painted lenses and repeats into your pages, or runs a burnout trial.",
    )


def _consistency(repeats: list[tuple[int, int]]) -> Tally:
    same, near = (np.mean([abs(one - other) <= gap for one, other in repeats]) for gap in (0, 1))
    rows = [
        [f"first {one}", *(str(repeats.count((one, other))) for other in GRADES)] for one in GRADES
    ]
    title = f"Of {len(repeats)} repeats, you graded {same:.0%} the same and {near:.0%} within one"
    return Tally(title, ["", *(f"then {grade}" for grade in GRADES)], rows)
