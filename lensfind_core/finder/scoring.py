"""Scoring a collection."""

import pickle
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TextIO

import numpy as np

from lensfind_core.arrays import Floats
from lensfind_core.batches import Progress, Work
from lensfind_core.cutouts.collection import Cutouts
from lensfind_core.errors import LensfindError
from lensfind_core.evaluation.calibration import at_base_rate
from lensfind_core.files import remove_files
from lensfind_core.finder.model import Finder
from lensfind_core.pools import Pool, on_threads
from lensfind_core.scores.rows import Scores
from lensfind_core.scores.runs import workers_with
from lensfind_core.scores.sections import Sections
from lensfind_core.tables.table import Table, sparse_text, text_column
from lensfind_core.tables.writing import write_parts


def score(
    finder: Finder,
    cutouts: Cutouts,
    *,
    keep_in: Path | None = None,
    key: str = "",
    keep_features: bool = False,
    pool: Pool = on_threads,
) -> Work[Scores]:
    """Return every object's ``"score"``, NaN for those with a problem; see `Workers.judge`.

    Kept features allow learning from grades.
    """
    finder.check_fits(cutouts)
    with workers_with(partial(_score_batch, finder, keep_features), pool) as workers:
        return (
            yield from workers.judge(
                cutouts, "Scoring", keep_in, key or finder.id, features=keep_features
            )
        )


@dataclass(frozen=True)
class Outcome:
    """How many objects were scored, and what there is to say of them."""

    objects: int
    problems: int
    first_problem: str
    trained_on: int


def score_survey(
    finder: Finder,
    sections: Sections,
    out: Path | TextIO,
    *,
    base_rate: float | None = None,
    pool: Pool = on_threads,
) -> Work[Outcome]:
    """Write ``id, score, problem``; then ``probability`` and ``trained_on`` where they apply.

    Until a file is written, its scores are kept beside it, so that a stopped run resumes.
    """
    finder.check_fits(sections.first)
    source, kept, outcome = sections.source, [], Outcome(0, 0, "", 0)
    with tempfile.TemporaryFile() as spool:
        with workers_with(partial(_score_batch, finder, False), pool) as workers:
            for at, cutouts in enumerate(sections):
                kept.append(
                    Path(f"{out}.partial{at + 1 if at else ''}") if isinstance(out, Path) else None
                )
                stage = "Scoring" if sections.whole else f"Scoring from row {outcome.objects + 1:,}"
                scores = yield from workers.judge(
                    cutouts, stage, kept[-1], source.key_for(finder.id)
                )
                if scores.problems and not Path(source.path).exists():
                    raise LensfindError(
                        f"{source.path} has vanished; bring it back, and run this again to resume."
                    )
                pickle.dump(_table(cutouts.ids, scores), spool)
                outcome = Outcome(
                    outcome.objects + len(scores),
                    outcome.problems + len(scores.problems),
                    outcome.first_problem
                    or scores.problems.get(min(scores.problems, default=0), ""),
                    outcome.trained_on + int(scores["trained_on"].sum()),
                )
                del cutouts, scores  # before the next section is read

        def spooled() -> Iterator[Table]:
            spool.seek(0)
            return (pickle.load(spool) for _ in kept)

        yield Progress("Writing")
        chances = (
            at_base_rate(np.concatenate([t.columns["score"] for t in spooled()]), base_rate)
            if base_rate
            else None
        )
        write_parts(_finished(spooled(), chances, bool(outcome.trained_on)), out)
    remove_files(path for path in kept if path)
    return outcome


def _table(ids: Sequence[str], scores: Scores) -> Table:
    return Table({
        "id": text_column(ids),
        "score": scores["score"],
        "problem": sparse_text(scores.problems, len(ids)),
        "trained_on": scores["trained_on"].astype(np.int64),
    })  # fmt: skip


def _finished(parts: Iterator[Table], chances: Floats | None, trained_on: bool) -> Iterator[Table]:
    for part in parts:
        columns = dict(part.columns)
        marks = columns.pop("trained_on")
        if chances is not None:
            columns["probability"], chances = np.split(chances, [len(part)])
        yield Table(columns | ({"trained_on": marks} if trained_on else {}))


def _score_batch(
    finder: Finder, keep_features: bool, cutouts: Cutouts, ids: Sequence[str]
) -> Scores:
    sightings, rows = finder.features.read(cutouts, ids)
    found, usable = Scores.of(sightings), [not seen.problem for seen in sightings]
    if keep_features:
        found.features = np.zeros((len(ids), len(finder.svm.mean)), np.float16)
    if len(rows):
        found["score"][usable] = finder.svm.score(rows)
        found["trained_on"][:] = [
            not s.problem and finder.has_seen(s.fingerprint) for s in sightings
        ]
        if found.features is not None:
            found.features[usable] = finder.svm.standardised(rows).clip(-1e4, 1e4)
    return found
