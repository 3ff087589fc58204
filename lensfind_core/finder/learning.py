"""Learning from grades, on features that were kept while scoring."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.special import expit

from lensfind_core.analysis.store import ResultFile
from lensfind_core.errors import LensfindError
from lensfind_core.evaluation.calibration import log_odds
from lensfind_core.finder.adapting import USUAL_C, adapt
from lensfind_core.finder.model import Finder
from lensfind_core.finder.options import TrainingOptions
from lensfind_core.finder.ranking import SCORING
from lensfind_core.finder.trial import FEWEST, Trial
from lensfind_core.runtime.arrays import AnyArray, Flags, Floats, Indices
from lensfind_core.runtime.batches import Progress, Work
from lensfind_core.runtime.pools import on_threads

MAX_GRADED = 1500


def learn(
    finder: Finder,
    keep_in: Path,
    key: str,
    ids: Sequence[str],
    graded: Mapping[int, tuple[bool, bytes]],
    new_key: str,
) -> Work[Finder | None]:
    """Return ``finder`` adapted to grades, and keep its scores under ``new_key``.

    If that gains nothing sure on held-out grades, return None. A note gives both figures.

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
        trial = None
        if min(is_lens.sum(), (~is_lens).sum()) >= FEWEST:
            gamma = 1 / max(2 * float(support.var(axis=0).sum()), 1e-6)  # 1 / mean distance²
            options = TrainingOptions(c=USUAL_C, gamma=gamma, standardise=False)
            kept, svm, _, held_out = yield from adapt(
                support, logits[used], is_lens, used, options, top_ranked=True
            )
            trial = Trial.of(logits[used], held_out, is_lens)
        if trial is None or not trial.gained:
            too_few = f"it takes {FEWEST} lenses and {FEWEST} non-lenses to tell"
            why = trial.against("the model") if trial else too_few
            yield Progress(
                note=f"Learning from {len(used):,} grades gained nothing sure ({why}), "
                "so the model's ranking is kept."
            )
            return None

        def change_of(block: tuple[Indices, AnyArray]) -> tuple[Indices, Floats]:
            return block[0], svm.logit(block[1].astype(np.float32))

        done = 0
        with on_threads(change_of) as run:
            for places, change in run(file.features(key, SCORING.row_type)):
                known["score"][places] = expit(kept * logits[places] + change)
                yield Progress("Reranking", done := min(done + len(places), len(ids)), len(ids))
        known["trained_on"][used] = True
        file.drop(new_key)
        file.add(new_key, known)
    yield Progress(note=f"Learnt from {len(used):,} grades: {trial.against('the model')}.")
    prints = np.frombuffer(b"".join(graded[at][1] for at in used), "<u8")
    training = replace(finder.training, grades=finder.training.grades + len(used))
    finder = finder.scaled(kept)
    return replace(
        finder,
        svm=finder.svm.plus(svm),
        training=training,
        seen=np.union1d(finder.seen, prints),
    )


def _most_telling(logits: Floats, is_lens: Flags) -> Indices:
    """Return the graded objects that surprise the model most, the lenses first."""
    lenses, others = np.flatnonzero(is_lens), np.flatnonzero(~is_lens)
    lenses = lenses[np.argsort(logits[lenses])][: max(MAX_GRADED // 2, MAX_GRADED - len(others))]
    return np.concatenate([lenses, others[np.argsort(-logits[others])][: MAX_GRADED - len(lenses)]])
