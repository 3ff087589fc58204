"""Learning from grades, on features that were kept while scoring."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.linalg import solve
from scipy.special import expit

from lensfind_core.analysis.store import ResultFile
from lensfind_core.errors import LensfindError
from lensfind_core.evaluation.calibration import log_odds
from lensfind_core.finder.model import Finder
from lensfind_core.finder.ranking import SCORING
from lensfind_core.finder.svm import rbf, squared_distances
from lensfind_core.finder.trial import FEWEST, Trial
from lensfind_core.runtime.arrays import AnyArray, Flags, Floats, Indices, Pixels
from lensfind_core.runtime.batches import Progress, Work
from lensfind_core.runtime.pools import on_threads

MAX_GRADED = 1500
FOLDS = 4
STRENGTH = 4.0  # the prior variance of the correction to a logit
REACH = 1.0  # the correction's gamma, times the mean squared distance between graded objects


def correction(standard: Pixels, logits: Floats, is_lens: Flags) -> tuple[Pixels, float]:
    """Return the weights and the gamma of an RBF term that moves ``logits`` towards the grades.

    The term is fitted with the model's own logits as a fixed offset, under a logistic loss and the
    SVM's penalty. So few grades change little, and those that it expected change nothing. A free
    constant takes up the difference between half lenses and the real rate.
    """
    distances = squared_distances(standard, standard)
    gamma = REACH / max(float(distances.mean()), 1e-6)
    kernel = STRENGTH * rbf(distances, gamma).astype(np.float64) + 100
    weights = np.zeros(len(logits))

    def loss(weights: Floats) -> float:
        change = kernel @ weights
        return float(
            np.logaddexp(0, np.where(is_lens, -1, 1) * (logits + change)).sum()
            + weights @ change / 2
        )

    for _ in range(30):  # Newton's method, with steps halved until they help
        chance = expit(logits + kernel @ weights)
        curvature = np.maximum(chance * (1 - chance), 1e-6)
        step = solve(
            kernel + np.diag(1 / curvature),
            (is_lens - chance - weights) / curvature,
            assume_a="pos",
        )
        before = loss(weights)
        while loss(weights + step) > before and np.abs(step).max() > 1e-9:
            step /= 2
        weights += step
        if before - loss(weights) < 1e-2:
            break
    return (STRENGTH * weights).astype(np.float32), gamma


def learn(
    finder: Finder,
    keep_in: Path,
    key: str,
    ids: Sequence[str],
    graded: Mapping[int, tuple[bool, bytes]],
    new_key: str,
) -> Work[Finder | None]:
    """Return ``finder`` corrected by grades, and keep its scores under ``new_key``.

    If the correction gains nothing on held-out grades, return None. A note gives both figures.

    ``graded`` gives, by place in ``ids``, whether an object is a lens and its fingerprint.
    """
    with ResultFile(keep_in, ids) as file:
        known, rows = file.read(key, SCORING.row_type), dict[int, AnyArray]()
        logits, used = log_odds(known["score"]), np.fromiter(graded, np.intp)
        used = used[~np.isnan(logits[used])]
        used = used[_most_telling(logits[used], np.array([graded[at][0] for at in used], bool))]
        wanted = np.isin(np.arange(len(ids)), used)
        for places, standard in file.features(key, SCORING.row_type):
            rows |= dict(
                zip(places[wanted[places]].tolist(), standard[wanted[places]], strict=True)
            )
        if not rows:
            raise LensfindError(
                "No scored object has a grade of 0, 1, 3 or 4 yet; grade a page first, or press "
                "Ctrl+R if the scores came from another review."
            )
        used, support = np.array(list(rows)), np.array(list(rows.values()), np.float32)
        is_lens = np.array([graded[at][0] for at in used])
        trial = Trial.of(logits[used], _held_out(support, logits[used], is_lens), is_lens)
        if trial is None or not trial.gained(errors=0):
            why = (
                trial.against("the model")
                if trial
                else f"it takes {FEWEST} lenses and {FEWEST} non-lenses to tell"
            )
            yield Progress(
                note=f"Learning from {len(used):,} grades gained nothing ({why}), so the model's ranking is kept."
            )
            return None
        weights, gamma = correction(support, logits[used], is_lens)

        def change_of(block: tuple[Indices, AnyArray]) -> tuple[Indices, Pixels]:
            distances = squared_distances(block[1].astype(np.float32), support)
            return block[0], rbf(distances, gamma) @ weights

        done = 0
        with on_threads(change_of) as run:
            for places, change in run(file.features(key, SCORING.row_type)):
                known["score"][places] = expit(logits[places] + change)
                yield Progress("Reranking", done := min(done + len(places), len(ids)), len(ids))
        known["trained_on"][used] = True
        file.drop(new_key)
        file.add(new_key, known)
    yield Progress(note=f"Learnt from {len(used):,} grades: {trial.against('the model')}.")
    prints = np.frombuffer(b"".join(graded[at][1] for at in used), "<u8")
    training = replace(finder.training, grades=finder.training.grades + len(used))
    return replace(
        finder,
        svm=finder.svm.with_term(support, weights, gamma),
        training=training,
        seen=np.union1d(finder.seen, prints),
    )


def _held_out(standard: Pixels, logits: Floats, is_lens: Flags) -> Floats:
    """Return each object's logit after a correction that did not see it."""
    folds, corrected = np.empty(len(logits), np.intp), logits.copy()
    folds[np.lexsort((logits, is_lens))] = np.arange(len(logits)) % FOLDS
    for fold in range(min(FOLDS, len(logits)) if len(logits) > 1 else 0):
        test = folds == fold
        weights, gamma = correction(standard[~test], logits[~test], is_lens[~test])
        change = rbf(squared_distances(standard, standard[~test]), gamma) @ weights
        corrected[test] += change[test] - change.mean()  # the folds' constants are not comparable
    return corrected


def _most_telling(logits: Floats, is_lens: Flags) -> Indices:
    """Return the graded objects that surprise the model most, the lenses first."""
    lenses, others = np.flatnonzero(is_lens), np.flatnonzero(~is_lens)
    lenses = lenses[np.argsort(logits[lenses])][: max(MAX_GRADED // 2, MAX_GRADED - len(others))]
    return np.concatenate([lenses, others[np.argsort(-logits[others])][: MAX_GRADED - len(lenses)]])
