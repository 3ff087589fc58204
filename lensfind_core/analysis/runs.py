"""Running an analysis over a collection, in any pool, so that a stopped run resumes."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from lensfind_core.analysis.analysis import Analysis, Measure, Plan
from lensfind_core.analysis.results import Results
from lensfind_core.analysis.storage import ResultFile
from lensfind_core.cutouts.collection import Cutouts
from lensfind_core.errors import LensfindError
from lensfind_core.runtime.arrays import Indices
from lensfind_core.runtime.batches import Progress, Work
from lensfind_core.runtime.pools import Pool, Run, on_threads

Task = tuple[Cutouts, list[tuple[Indices, list[str]]]]

SAVE_EVERY_S = 0.25


@dataclass(frozen=True)
class Workers:
    """A pool whose workers have a plan."""

    analysis: Analysis
    plan: Plan
    run: Run[Task, Results]
    elsewhere: bool  # than in this process

    def analyse(
        self,
        cutouts: Cutouts,
        keep_in: Path | None,
        *,
        stage: str = "",
        only: Indices | None = None,
    ) -> Work[Results]:
        """Return a row for every object. Each progress carries the newest rows in its ``batch``.

        Rows are saved in the file ``keep_in`` as they come. Those that it holds for this plan are
        used again, unless the object had a problem or its files have changed. Rounding depends on
        an object's neighbours in its batch, so batches are the same in any pool and after any stop.
        With ``only``, the objects at other places are left as they are.
        """
        stage, kind, key = stage or self.analysis.stage, self.analysis.row_type, self.plan.run.key
        with ResultFile(keep_in, cutouts.ids) as file:
            file.tidy(key, kind, features=self.plan.keeps_features)
            found = file.read(key, kind)
            order = cutouts.reading_order() if only is None else only
            untried = order[~found.tried[order]]
            failed = np.fromiter(found.problems, np.intp)
            failed = failed[self.analysis.worth_retrying(found)[failed]]
            again = np.union1d(found.outdated(cutouts), failed)
            again = again if only is None else np.intersect1d(again, only)
            found.forget(again)
            done, fresh, saved_at = len(order) - len(untried) - len(again), [], time.monotonic()
            yield Progress(
                stage,
                done,
                len(order),
                found.moved_to(found["place"]) if done or len(again) else None,
            )
            for some in self.run(self._tasks(cutouts, untried, again)):
                if self.elsewhere:
                    _check_reachable(some, cutouts)
                fresh.append(some)
                done += len(some)
                if done == len(order) or time.monotonic() > saved_at + SAVE_EVERY_S:
                    block, fresh = Results.joined(fresh), []
                    if keep_in:
                        file.add(key, block)
                    block.features, saved_at = None, time.monotonic()
                    found.update(block)
                    yield Progress(stage, done, len(order), block)
        return found

    def _tasks(self, cutouts: Cutouts, *wanted: Indices) -> Iterator[Task]:
        each = self.analysis.batch
        size = each * (self.analysis.batches_a_task if self.elsewhere else 1)
        for places in (some[at : at + size] for some in wanted for at in range(0, len(some), size)):
            batches = (places[at : at + each] for at in range(0, len(places), each))
            named = [(batch, [cutouts.ids[at] for at in batch.tolist()]) for batch in batches]
            yield cutouts.part(places) if self.elsewhere else cutouts, named


@contextmanager
def workers_for(analysis: Analysis, plan: Plan, pool: Pool) -> Iterator[Workers]:
    """Start a pool, and give its workers the plan's models once."""
    with pool(partial(_do, plan.measure)) as run:
        yield Workers(analysis, plan, run, pool is not on_threads)


def analyse(
    analysis: Analysis,
    plan: Plan,
    cutouts: Cutouts,
    *,
    keep_in: Path | None = None,
    pool: Pool = on_threads,
    only: Indices | None = None,
) -> Work[Results]:
    """Run an analysis on one collection; see `Workers.analyse`."""
    with workers_for(analysis, plan, pool) as workers:
        return (yield from workers.analyse(cutouts, keep_in, only=only))


def _do(measure: Measure, task: Task) -> Results:
    cutouts, batches = task
    return Results.joined([measure(cutouts, ids).moved_to(places) for places, ids in batches])


def _check_reachable(some: Results, cutouts: Cutouts) -> None:
    """Refuse to take a worker's lack of the files for a fault of the objects."""
    for place in some["place"][some["digest"] == 0][:1].tolist():
        if not cutouts.info(cutouts.ids[place]).problem:
            raise LensfindError(
                f"A worker cannot read what this machine can ({some.problems[place]}); "
                "give every worker the data under the same path."
            )
