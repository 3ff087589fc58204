"""The one driver: it runs any analysis over a collection, in any pool, so that a stopped run resumes."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from lensfind_core.analysis.results import Column, Results, input_digests, row_type
from lensfind_core.analysis.spec import Analysis, Measure, Measured, Plan, Values
from lensfind_core.analysis.store import ResultFile
from lensfind_core.cutouts.collection import Cutouts
from lensfind_core.errors import LensfindError
from lensfind_core.runtime.arrays import Indices
from lensfind_core.runtime.batches import Progress, Work
from lensfind_core.runtime.pools import Cluster, Pool, Run, in_turn, local_pool, on_threads

Task = tuple[Cutouts, list[tuple[Indices, list[str], Values]]]

SAVE_EVERY_S = 0.25
TASK_COST = 256  # in scores: what is sent to another process at a time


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
        inputs: Values | None = None,
        only: Indices | None = None,
    ) -> Work[Results]:
        """Return a row for every object. Each progress carries the newest rows in its ``batch``.

        Rows are saved in the file ``keep_in`` as they come. Those that it holds for this plan are
        used again, unless the object had a problem or its files or ``inputs`` have changed. Rounding depends on
        an object's neighbours in its batch, so batches are the same in any pool and after any stop.
        With ``only``, the objects at other places are left as they are.
        """
        stage, kind, key = (
            stage or self.analysis.stage,
            row_type(self.plan.columns),
            self.plan.run.key,
        )
        keep_in, inputs = keep_in if key else None, inputs or {}
        with ResultFile(keep_in, cutouts.ids) as file:
            file.tidy(key, kind, features=self.plan.keeps_features)
            found = file.read(key, kind)
            order = cutouts.reading_order() if only is None else only
            known, untried = found.tried, order[~found.tried[order]]
            failed = np.fromiter(found.problems, np.intp)
            failed = failed[(found["digest"][failed] == 0) | (not self.analysis.may_abstain)]
            again = np.unique(
                np.concatenate([found.outdated(cutouts), found.made_of_other(inputs), failed])
            )
            again = again if only is None else np.intersect1d(again, only)
            found.forget(again)
            done, fresh, saved_at = len(order) - len(untried) - len(again), [], time.monotonic()
            yield Progress(stage, done, len(order), found.only(known) if known.any() else None)
            for some in self.run(self._tasks(cutouts, inputs, untried, again)):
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

    def _tasks(self, cutouts: Cutouts, inputs: Values, *wanted: Indices) -> Iterator[Task]:
        each = self.analysis.batch
        size = each * (math.ceil(TASK_COST / each / self.analysis.cost) if self.elsewhere else 1)
        for places in (some[at : at + size] for some in wanted for at in range(0, len(some), size)):
            batches: list[tuple[Indices, list[str], Values]] = [
                (
                    batch,
                    [cutouts.ids[at] for at in batch.tolist()],
                    {n: c[batch] for n, c in inputs.items()},
                )
                for batch in np.split(places, range(each, len(places), each))
            ]
            yield cutouts.part(places) if self.elsewhere else cutouts, batches


def pool_for(analysis: Analysis, plan: Plan, objects: int, scheduler: str | None = None) -> Pool:
    """Return the workers of a Dask scheduler, or else the fastest way to use this machine."""
    if scheduler:
        return Cluster(scheduler)
    return in_turn if plan.in_caller else local_pool(objects * analysis.cost)


@contextmanager
def workers_for(analysis: Analysis, plan: Plan, pool: Pool) -> Iterator[Workers]:
    """Start a pool, and give its workers the plan's models once."""
    with pool(partial(_do, plan.measure, plan.columns)) as run:
        yield Workers(analysis, plan, run, pool not in (on_threads, in_turn))


def analyse(
    analysis: Analysis,
    plan: Plan,
    cutouts: Cutouts,
    *,
    keep_in: Path | None = None,
    pool: Pool | None = None,
    inputs: Values | None = None,
    only: Indices | None = None,
) -> Work[Results]:
    """Run an analysis on one collection; see `Workers.analyse`."""
    pool = pool or pool_for(analysis, plan, len(cutouts if only is None else only))
    with workers_for(analysis, plan, pool) as workers:
        return (yield from workers.analyse(cutouts, keep_in, inputs=inputs, only=only))


def rows_of(measured: Measured, columns: Sequence[Column], inputs: Values) -> Results:
    """Return a batch's results as they are stored, at the places 0, 1, 2..."""
    rows = Results.of(measured.infos, row_type(columns))
    rows["inputs"][:] = input_digests(inputs, len(rows))
    fields = {"trained_on": "trained_on"} | {column.name: column.field for column in columns}
    for name, cells in measured.columns.items():
        rows[fields[name]][:] = cells
    rows.features = measured.features
    return rows


def _do(measure: Measure, columns: Sequence[Column], task: Task) -> Results:
    cutouts, batches = task
    return Results.joined(
        [
            rows_of(measure(cutouts, ids, inputs), columns, inputs).moved_to(places)
            for places, ids, inputs in batches
        ]
    )


def _check_reachable(some: Results, cutouts: Cutouts) -> None:
    """Refuse to take a worker's lack of the files for a fault of the objects."""
    for place in some["place"][some["digest"] == 0][:1].tolist():
        if not cutouts.info(cutouts.ids[place]).problem:
            raise LensfindError(
                f"A worker cannot read what this machine can ({some.problems[place]}); "
                "give every worker the data under the same path."
            )
