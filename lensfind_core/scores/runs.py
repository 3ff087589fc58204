"""Running a model over a collection, in any pool, so that a stopped run resumes."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from lensfind_core.arrays import Indices
from lensfind_core.batches import Progress, Work
from lensfind_core.cutouts.collection import Cutouts
from lensfind_core.errors import LensfindError
from lensfind_core.pools import Pool, Run, on_threads
from lensfind_core.scores.file import ScoreFile
from lensfind_core.scores.rows import SCORE, Scores

Judge = Callable[[Cutouts, Sequence[str]], Scores]  # gives a row for each ID
Task = tuple[Cutouts, list[tuple[Indices, list[str]]]]

BATCH = 32
BATCHES_A_TASK = 8  # for another process, where a task costs more
SAVE_EVERY_S = 0.25


@dataclass(frozen=True)
class Workers:
    """A pool whose workers have a model."""

    run: Run[Task, Scores]
    elsewhere: bool  # than in this process

    def judge(
        self,
        cutouts: Cutouts,
        stage: str,
        keep_in: Path | None,
        key: str,
        *,
        kind: "np.dtype[Any]" = SCORE,
        features: bool = False,
    ) -> Work[Scores]:
        """Return a row for every object. Each progress carries the newest rows in its ``batch``.

        Rows are saved in the file ``keep_in`` as they come. Those that it holds under ``key`` are
        used again, unless the object had a problem or its files have changed. Rounding depends on
        an object's neighbours in its batch, so batches are the same in any pool and after any stop.
        """
        with ScoreFile(keep_in, cutouts.ids) as file:
            file.tidy(key, kind, features=features)
            found, order = file.read(key, kind), cutouts.reading_order()
            untried = order[~found.tried[order]]
            again = np.union1d(found.outdated(cutouts), np.fromiter(found.problems, np.intp))
            found.forget(again)
            done, fresh, saved_at = len(cutouts) - len(untried) - len(again), [], time.monotonic()
            yield Progress(
                stage,
                done,
                len(cutouts),
                found.moved_to(found["place"]) if done or len(again) else None,
            )
            for some in self.run(self._tasks(cutouts, untried, again)):
                if self.elsewhere:
                    _check_reachable(some, cutouts)
                fresh.append(some)
                done += len(some)
                if done == len(cutouts) or time.monotonic() > saved_at + SAVE_EVERY_S:
                    block, fresh = Scores.joined(fresh), []
                    if keep_in:
                        file.add(key, block)
                    block.features, saved_at = None, time.monotonic()
                    found.update(block)
                    yield Progress(stage, done, len(cutouts), block)
        return found

    def _tasks(self, cutouts: Cutouts, *wanted: Indices) -> Iterator[Task]:
        size = BATCH * (BATCHES_A_TASK if self.elsewhere else 1)
        for places in (some[at : at + size] for some in wanted for at in range(0, len(some), size)):
            batches = (places[at : at + BATCH] for at in range(0, len(places), BATCH))
            named = [(batch, [cutouts.ids[at] for at in batch.tolist()]) for batch in batches]
            yield cutouts.part(places) if self.elsewhere else cutouts, named


@contextmanager
def workers_with(judge: Judge, pool: Pool) -> Iterator[Workers]:
    """Start a pool, and give its workers ``judge`` once."""
    with pool(partial(_do, judge)) as run:
        yield Workers(run, pool is not on_threads)


def _do(judge: Judge, task: Task) -> Scores:
    cutouts, batches = task
    return Scores.joined([judge(cutouts, ids).moved_to(places) for places, ids in batches])


def _check_reachable(some: Scores, cutouts: Cutouts) -> None:
    """Refuse to take a worker's lack of the files for a fault of the objects."""
    for place in some["place"][some["digest"] == 0][:1].tolist():
        if not cutouts.sight(cutouts.ids[place]).problem:
            raise LensfindError(
                f"A worker cannot read what this machine can ({some.problems[place]}); "
                "give every worker the data under the same path."
            )
