"""How well a classifier does on held-out objects: the tables and figures of Donalek et al. (2008)."""

import numpy as np

from lensfind_core.evaluation.calibration import chance
from lensfind_core.evaluation.exhibits import Plot, Series, Tally
from lensfind_core.evaluation.roc import Roc
from lensfind_core.runtime.arrays import Flags, Floats
from lensfind_core.screening.questions import MIN_STELLARITY
from lensfind_core.screening.sample import LabelledDetections
from lensfind_core.screening.seeing import DESIGNS
from lensfind_core.screening.training import Trained

SEEING_BINS = 6
FOLLOWED_STARS = 4
PLOTTED = 1500  # of each class


def tallies(trained: Trained) -> dict[str, Tally]:
    """Return the tables, each under a name for its file."""
    if not trained.sample.question.uses_seeing:
        return {"rejection": rejection(trained)}
    found = {"designs": by_design(trained)}
    if len(trained.logits) > 1:
        found |= {"table1": stars_followed(trained), "table2": by_seeing(trained)}
    return found


def rejected_share(real: Floats, artifacts: Floats, recall: float) -> float:
    """Return the share of artifacts below the highest threshold that keeps so many real objects."""
    return float(np.mean(artifacts < np.sort(real)[int((1 - recall) * len(real) + 1e-9)]))


def completeness_and_contamination(called: Flags, is_star: Flags) -> tuple[float, float]:
    """Return the share of stars that are called stars, and that of galaxies among all so called.

    The paper's words for contamination describe missed stars; its figures fit this meaning.
    """
    hits = np.count_nonzero(called & is_star)
    return hits / (is_star.sum() or np.nan), 1 - hits / (called.sum() or np.nan)


def contamination_at(logits: Floats, is_star: Flags, completeness: float) -> float:
    """Return the contamination at the threshold that reaches a completeness."""
    stars = np.sort(logits[is_star])[::-1]
    if not len(stars) or not completeness > 0:
        return np.nan
    lowest = stars[int(np.ceil(completeness * len(stars) - 1e-9)) - 1]
    return completeness_and_contamination(logits >= lowest, is_star)[1]


def rejection(trained: Trained) -> Tally:
    """Return the accuracy, and how many artifacts of each kind are rejected."""
    sample, classifier = trained.sample, trained.classifier
    chances, real = sample.verdicts(trained.logits["single"]), sample.object_labels
    kinds = np.full(len(real), "", object)
    kinds[sample.epochs.owners] = sample.kinds
    named = sorted(set(kinds[~real]) - {""})
    groups = {"all": ~real} | {kind: ~real & (kinds == kind) for kind in named[:40]}
    rows = [
        [
            kind,
            f"{among.sum():,}",
            _percent(np.mean(chances[among] < classifier.threshold())),
            *(_percent(rejected_share(chances[real], chances[among], r)) for r in (0.99, 1)),
        ]
        for kind, among in groups.items()
    ]
    title = (
        f"On held-out objects {np.mean((chances >= 0.5) == real):.1%} are right, the AUC is "
        f"{Roc.of(chances, real).auc:.4f}, and the threshold of {classifier.threshold():.3g} keeps "
        f"{np.mean(chances[real] >= classifier.threshold()):.1%} of {real.sum():,} real ones"
    )
    return Tally(title, ["Artifacts", "Count", "Rejected", "At 99% recall", "At 100% recall"], rows)


def by_design(trained: Trained) -> Tally:
    """Return each design's figures for single passes and for whole objects."""
    sample, rows = trained.sample, []
    for design, logits in trained.logits.items():
        row = [DESIGNS[design] + " (chosen)" * (design == trained.classifier.design)]
        for chances, truth in (
            (chance(logits), sample.labels == 1),
            (sample.verdicts(logits), sample.object_labels),
        ):
            figures = completeness_and_contamination(chances > MIN_STELLARITY, truth)
            row += map(_percent, (*figures, np.mean((chances > 0.5) == truth)))
        rows.append(row)
    headings = [
        f"{of}: {what}"
        for of in ("Passes", "Objects")
        for what in ("complete", "contaminated", "right")
    ]
    return Tally(
        f"Held out, with stars above a stellarity of {MIN_STELLARITY}", ["Design", *headings], rows
    )


def by_seeing(trained: Trained) -> Tally:
    """Return the paper's table 2, and the contamination at equal completeness."""
    seeing, is_star = trained.sample.seeing, trained.sample.labels == 1
    edges = np.unique(np.nanquantile(seeing, np.linspace(0, 1, SEEING_BINS + 1)))
    bins, rows = np.where(np.isnan(seeing), -1, edges[1:-1].searchsorted(seeing)), []
    for at in range(len(edges) - 1):
        figures = {
            design: completeness_and_contamination(
                chance(logits[bins == at]) > MIN_STELLARITY, is_star[bins == at]
            )
            for design, logits in trained.logits.items()
        }
        for design, logits in trained.logits.items():
            equal = (
                contamination_at(logits[bins == at], is_star[bins == at], figures[other][0])
                for other in ("single", trained.classifier.design)
            )
            rows.append([
                f"{edges[at]:.2f} to {edges[at + 1]:.2f}", DESIGNS[design], f"{(bins == at).sum():,}",
                *map(_percent, (*figures[design], *equal)),
            ])  # fmt: skip
    headings = ["Seeing", "Design", "Passes", "Complete", "Contaminated"]
    headings += ["If as complete as one classifier", "If as complete as the chosen"]
    return Tally(
        f"Held-out passes by seeing, with stars above {MIN_STELLARITY} (table 2)", headings, rows
    )


def stars_followed(trained: Trained) -> Tally:
    """Return the paper's table 1: the stellarity of the same stars in each of their epochs."""
    sample, rows = trained.sample, []
    counts = np.bincount(sample.epochs.owners) * sample.object_labels
    for star in np.argsort(-counts, kind="stable")[:FOLLOWED_STARS].tolist():
        for row in sample.epochs.siblings(int(np.argmax(sample.epochs.owners == star)), 6):
            chances = chance(np.array([logits[row] for logits in trained.logits.values()]))
            rows.append(
                [sample.epochs.names[star], f"{sample.seeing[row]:.2f}", *map(_percent, chances)]
            )
    headings = ["Star", "Seeing", *(DESIGNS[design] for design in trained.logits)]
    return Tally(
        "The held-out stellarity of the first stars with most passes (table 1)", headings, rows
    )


def parameter_plots(sample: LabelledDetections) -> list[Plot]:
    """Return figures 2 and 4: pairs of parameters that tell the classes apart, and differ."""
    rng = np.random.default_rng(0)
    classes = [
        rng.permutation(np.flatnonzero(sample.labels == label))[:PLOTTED] for label in (1, 0)
    ]
    values, yes = (
        sample.values[:, np.concatenate(classes)],
        np.arange(sum(map(len, classes))) < len(classes[0]),
    )
    rocs = [Roc.of(np.nan_to_num(row, nan=-1e300), yes) for row in values]
    ranks = np.array([roc.standing() - roc.standing().mean() for roc in rocs])
    ranks /= np.linalg.norm(ranks, axis=1, keepdims=True) + 1e-12
    merit, chosen = np.array([abs(roc.auc - 0.5) + 1e-6 for roc in rocs]), []
    for _ in range(min(4, len(values) + len(values) % 2)):
        chosen.append(best := int(merit.argmax()))
        merit *= 1 - np.abs(ranks @ ranks[best])
    names = (sample.question.yes[0], sample.question.no[0])
    return [
        Plot(
            " and ".join(names).capitalize(),
            str(sample.parameters[x]),
            str(sample.parameters[y]),
            [
                Series(name, _inner(values[x])[among], _inner(values[y])[among], "dots", colour)
                for colour, (name, among) in enumerate(zip(names, (yes, ~yes), strict=True))
            ],
            log_x=_wide(values[x]),
            log_y=_wide(values[y]),
        )
        for x, y in zip(chosen[::2], chosen[1::2], strict=True)
    ]


def _inner(values: Floats) -> Floats:
    """Blank the outliers that would squeeze all else into a corner."""
    low, high = np.quantile(np.append(values[~np.isnan(values)], 0), [0.01, 0.99])
    return np.where((low <= values) & (values <= high), values, np.nan)


def _wide(values: Floats) -> bool:
    inner = _inner(values)
    return bool(0 < 100 * np.fmin.reduce(inner) < np.fmax.reduce(inner))


def _percent(share: float | np.floating) -> str:
    return "" if np.isnan(share) else f"{share:.1%}"
