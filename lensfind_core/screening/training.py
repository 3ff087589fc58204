"""Training a classifier. Folds are by object, and each network is judged on objects it never saw."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from lensfind_core.errors import LensfindError
from lensfind_core.evaluation.roc import Roc
from lensfind_core.runtime.arrays import AnyArray, Floats, Indices
from lensfind_core.runtime.batches import Progress, Work
from lensfind_core.runtime.pools import Pool, on_threads
from lensfind_core.screening.committee import Member, mean_logits
from lensfind_core.screening.inputs import ScreeningInput
from lensfind_core.screening.mlp import Mlp
from lensfind_core.screening.model import Classifier, load
from lensfind_core.screening.questions import ARTIFACTS, Question
from lensfind_core.screening.sample import LabelledDetections, sample_of
from lensfind_core.screening.scaling import Scaling
from lensfind_core.screening.seeing import DESIGNS, SeeingModel

FOLDS = 5
STEPS = 36  # times the root of the number of rows
TREES = 200
CLEARLY = 1.5  # standard errors
KEPT_HELD_OUT = 20_000
FEW_ROWS = 40_000  # below this, boosted trees help the networks to learn
SWAPPED = 0.2  # the share of a made-up row's parameters that come from another row


@dataclass(frozen=True, eq=False)
class Trained:
    """A classifier, with each design's held-out log-odds for the rows of its sample."""

    classifier: Classifier
    sample: LabelledDetections
    logits: dict[str, Floats]

    def for_python(self) -> Classifier:
        """Return what the public functions give."""
        return self.classifier


def train(
    sample: LabelledDetections,
    *,
    design: str | None = None,
    every_design: bool = False,
    keep: float = 0.99,
    start: Classifier | None = None,
    seed: int = 0,
    pool: Pool = on_threads,
) -> Work[Trained]:
    """Train every design that the sample allows, or only one, and keep that with the lowest loss.

    Unless ``every_design`` is wanted for a report, one that is clearly behind after a fold is given up.
    With ``start``, its networks are trained further, so that a few examples are enough.
    """
    designs = _designs(sample, design)
    folds = _folds(sample, np.random.default_rng(seed))
    members: dict[str, list[Member]] = {name: [] for name in designs}
    logits = {name: np.full(len(folds), np.nan) for name in designs}
    race = len(designs) > 2 and not every_design
    with pool(partial(_fit, sample, folds, start, seed)) as run:
        for some in [[fold] for fold in range(FOLDS)] if race else [[*range(FOLDS)]]:
            yield Progress("Training", some[0], FOLDS)
            jobs = [(name, fold) for fold in some for name in logits]
            for (name, fold), member in zip(jobs, run(jobs), strict=True):
                test = folds == fold
                logits[name][test] = logits["single"][test]  # for rows with no seeing
                test &= _usable(sample, name)
                logits[name][test] = mean_logits(
                    [member], sample.values[:, test], sample.seeing[test]
                )
                members[name].append(member)
                yield Progress("Training", fold, FOLDS)
            best, *others = _contenders(logits, sample.labels)
            if race:
                logits = {
                    name: logits[name] for name in logits if name in ("single", best, *others)
                }
    best = design or best
    verdicts, truth = sample.verdicts(logits[best]), sample.object_labels
    real, question = np.sort(verdicts[truth]), sample.question
    counts = f"{len(real):,} {question.yes[0]} and {len(truth) - len(real):,} {question.no[0]}"
    classifier = Classifier(
        question=question,
        summary=f"{f'{DESIGNS[best]}; ' * question.uses_seeing}trained on {counts} from "
        f"{sample.source}; held-out AUC {Roc.of(verdicts, truth).auc:.3f}",
        parameters=sample.parameters,
        design=best,
        members={name: members[name] for name in ("single", best)},
        held_out=real[:: 1 + len(real) // KEPT_HELD_OUT],
        keep=keep,
        morphology=sample.morphology,
        pixel_scale_arcsec=sample.pixel_scale_arcsec,
    )
    return Trained(classifier, sample, logits)


def train_on(
    data: ScreeningInput, question: Question, ignored: Collection[str] = (), **settings: Any
) -> Work[Trained]:
    """Train on the labelled part of ``data``. A filter for cutouts starts from the shipped one."""
    start = load(question) if data.cutouts and question == ARTIFACTS and not ignored else None
    sample = yield from sample_of(data, question, ignored=ignored, start=start)
    return (yield from train(sample, start=start, **settings))


def _designs(sample: LabelledDetections, wanted: str | None) -> list[str]:
    known = sample.labels[~np.isnan(sample.seeing)]
    possible = sample.question.uses_seeing and min(known.sum(), (1 - known).sum()) >= 4 * FOLDS
    possible = possible and np.nanmax(sample.seeing) > np.nanmin(sample.seeing)
    if wanted not in (None, *DESIGNS):
        raise LensfindError(f"There is no design {wanted!r}; choose from {', '.join(DESIGNS)}.")
    if wanted not in (None, "single") and not possible:
        raise LensfindError(
            f"`design` {wanted} needs a column seeing that varies, for {4 * FOLDS} passes of "
            "each class; add one, or leave `design` out."
        )
    return list(dict.fromkeys(["single", *([wanted] if wanted else DESIGNS if possible else ())]))


def _contenders(logits: dict[str, Floats], labels: Floats) -> list[str]:
    """Return the design with the lowest held-out loss so far, then those that are not clearly worse."""
    done = ~np.isnan(logits["single"])
    losses = {
        name: np.logaddexp(0, ((1 - 2 * labels) * values)[done]) for name, values in logits.items()
    }
    ranked = sorted(losses, key=lambda name: losses[name].mean())
    gaps = {name: losses[name] - losses[ranked[0]] for name in ranked}
    return [
        name
        for name, gap in gaps.items()
        if gap.mean() <= CLEARLY * gap.std() / math.sqrt(len(gap))
    ]


def _folds(sample: LabelledDetections, rng: np.random.Generator) -> Indices:
    """Return each row's fold. Objects are dealt out in turn, a class at a time."""
    order = rng.permutation(len(sample.object_labels))
    order = order[np.argsort(sample.object_labels[order], kind="stable")]
    return (np.argsort(order) % FOLDS)[sample.epochs.owners]


def _usable(sample: LabelledDetections, design: str) -> AnyArray:
    return (design == "single") | ~np.isnan(sample.seeing)


def _fit(
    sample: LabelledDetections,
    folds: Indices,
    start: Classifier | None,
    seed: int,
    job: tuple[str, int],
) -> Member:
    design, fold = job
    rng, rows = np.random.default_rng([seed, fold]), (folds != fold) & _usable(sample, design)
    values, labels, seeing = sample.values[:, rows], sample.labels[rows], sample.seeing[rows]
    if start:
        old = start.members["single"][fold]
        inputs, steps = (
            np.ascontiguousarray(old.scaling.inputs(values)),
            _steps(len(labels) // 36),
        )
        return replace(old, networks=[old.networks[0].trained(inputs, labels, steps, rng, 1e-3)])
    fitted = (
        None
        if design == "single"
        else SeeingModel.of([*map(str, sample.parameters)], values, seeing, labels)
    )
    values = fitted.view(design, values, seeing) if fitted else values
    # Quantiles use no label, so the folds share them, and scoring works them out only once.
    member = Member(design, fitted, Scaling.of(values if design == "seeing" else sample.values), [])
    for says in member.says(seeing):
        own = says > 0 if len(set(labels[says > 0])) == 2 else says >= 0
        member.networks.append(_taught(values[:, own], labels[own], member.scaling, rng))
    return member


def _taught(values: Floats, labels: Floats, scaling: Scaling, rng: np.random.Generator) -> Mlp:
    """Return a network that has learnt the labels, and what boosted trees make of made-up rows.

    On thousands of rows, trees find sharp structure that a network misses, and a network finds
    smooth structure that trees miss. Taught by both, the network matches or beats either.
    """
    from sklearn.ensemble import HistGradientBoostingClassifier
    from threadpoolctl import threadpool_limits

    count, steps = len(labels), _steps(len(labels))
    if count < FEW_ROWS:
        trees = HistGradientBoostingClassifier(
            max_iter=(rounds := min(TREES, 20 + count // 2)),
            learning_rate=min(12 / rounds, 0.3),
            min_samples_leaf=min(20, 1 + count // 10),
            max_features=0.2,
            early_stopping=False,
            random_state=int(rng.integers(2**31)),
        )
        one, other = (values[:, rng.integers(count, size=25 * steps)] for _ in range(2))
        made_up = np.where(rng.random(one.shape) < SWAPPED, other, one)
        telling = ~np.isnan(values).all(axis=1)
        with threadpool_limits(1, "openmp"):
            taught = trees.fit(values[telling].T, labels).predict_proba(made_up[telling].T)[:, 1]
        values, labels = np.hstack([made_up, values, values]), np.hstack([taught, labels, labels])
    inputs = np.ascontiguousarray(scaling.inputs(values))
    return Mlp.untrained(scaling.width, rng).trained(inputs, labels, steps, rng)


def _steps(rows: int) -> int:
    return max(round(STEPS * math.sqrt(rows)), 100)
