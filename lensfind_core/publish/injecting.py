"""Putting painted lenses through a search's finder and screening."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from lensfind_core.analysis.analysis import Plan
from lensfind_core.cutouts.collection import Cutouts
from lensfind_core.errors import LensfindError
from lensfind_core.finder.model import Finder
from lensfind_core.finder.ranking import SCORING
from lensfind_core.finder.scoring import finder_in, scoring_plan
from lensfind_core.mocks.injection import Injector
from lensfind_core.publish.filling import fill_in
from lensfind_core.review.review import Review
from lensfind_core.runtime.arrays import Flags, Floats, Indices
from lensfind_core.runtime.batches import Progress, Work, notes
from lensfind_core.runtime.pools import MANY, local_pool
from lensfind_core.screening.verdicts import SCREENING
from lensfind_core.tables.table import Table, text_column

MAX_HOSTS = 2000
FEWEST_HOSTS = 20  # that the finder has not learnt from, below which it gets the others too
BATCH = 32
PAINTED = ("einstein_radius_arcsec", "arc_snr", "galaxy_mag")
Task = tuple[Cutouts, int]


@dataclass(frozen=True)
class Machine:
    """What stands between an object and the graders' eyes."""

    scoring: Plan
    screening: Plan | None

    @classmethod
    def of(cls, review: Review, finder: Finder | None, *, screening: bool) -> Work["Machine"]:
        """Return the review's own models, or the shipped ones. Scores of another finder are dropped."""
        runs, source, cutouts = review.settings.analyses, review.source, review.cutouts
        if (
            finder is None
            and SCORING.name in runs
            and (path := runs[SCORING.name].models.get("finder"))
        ):
            if not Path(path).is_file():
                raise LensfindError(
                    f"The search's finder is no longer at {path}; give it with `model`."
                )
            finder = finder_in(path)
        plan = scoring_plan(source, cutouts, finder)
        yield from notes(plan.run.assumptions, caution=True)
        if SCORING.name not in review.findings or runs[SCORING.name].key != plan.run.key:
            if np.isfinite(review.scores).any():
                text = f"The search's scores are not those of the {plan.run.title}, which is tested here."
                yield Progress(note=text, caution=True)
            review.use(SCORING, replace(plan.run, reading=source.reading))
        if not screening:
            review.use(SCREENING, None)
            return cls(plan, None)
        old = runs.get(SCREENING.name)
        screen = SCREENING.plan(source, cutouts, old.models if old else {})
        run = replace(screen.run, reading=source.reading, limits=(old or screen.run).limits)
        review.use(SCREENING, run)
        return cls(plan, screen._replace(run=run))

    def analyse(self, review: Review, places: Indices) -> Work[None]:
        """Give a copy of a review the results that some of its objects lack."""
        for analysis, plan in ((SCORING, self.scoring), (SCREENING, self.screening)):
            if plan:
                yield from fill_in(review, analysis, plan, places)


def choose_hosts(
    review: Review, machine: Machine, wanted: Flags, count: int, seed: int
) -> Work[Indices]:
    """Return galaxies at random: no star or artifact, and none that the finder has learnt from."""
    queue = np.random.default_rng(seed).permutation(np.flatnonzero(wanted))
    queue = queue[np.argsort(review.trained_on[queue], kind="stable")][: min(count, MAX_HOSTS)]
    yield from machine.analyse(review, np.sort(queue))
    usable = queue[np.isfinite(review.scores[queue]) & ~review.rejected[queue]]
    if not len(usable):
        raise LensfindError(
            f"{review.source.path} has no galaxy to paint on: each is a lens, is rejected, cannot be "
            "scored or fails `where`."
        )
    fresh = usable[~review.trained_on[usable]]
    if len(fresh) >= min(FEWEST_HOSTS, len(usable)):
        return np.sort(fresh)
    yield Progress(
        note="The finder has learnt from these galaxies, so it may treat them unlike any others.",
        caution=True,
    )
    return np.sort(usable)


def inject(
    cutouts: Cutouts, hosts: Indices, count: int, injector: Injector, machine: Machine
) -> Work[Table]:
    """Return ``host``, what was `PAINTED`, ``score`` and ``rejected`` for ``count`` painted lenses."""

    def tasks() -> Iterator[Task]:
        for turn, start in enumerate(range(0, count, len(hosts))):
            some = hosts[np.linspace(0, len(hosts) - 1, min(count - start, len(hosts))).astype(int)]
            for at in range(0, len(some), BATCH):
                yield cutouts.part(some[at : at + BATCH]), turn

    names: list[str] = []
    rows = []
    # Painting holds the interpreter's lock, so processes repay their start sooner than for scoring.
    with local_pool(MANY * count // 1000)(partial(_judge, injector, machine)) as run:
        yield Progress("Painting lenses", 0, count)
        for ids, values in run(tasks()):
            names += ids
            rows.append(values)
            yield Progress("Painting lenses", len(names), count)
    *painted, scores, rejected = np.concatenate(rows).T
    columns = {"host": text_column(names), **dict(zip(PAINTED, np.round(painted, 4), strict=True))}
    columns |= {"score": scores, "rejected": rejected.astype(np.int64)}
    return Table(columns, units={"einstein_radius_arcsec": "arcsec", "galaxy_mag": "mag"})


def _judge(injector: Injector, machine: Machine, task: Task) -> tuple[list[str], Floats]:
    hosts, turn = task
    ids = list(hosts.ids)
    painted, truth = injector.inject(hosts, ids, turn)
    rejected = np.zeros(len(ids), bool)
    if plan := machine.screening:
        answers = plan.measure(painted, ids)
        values = {column.name: answers[column.name] for column in SCREENING.columns}
        rejected = np.any([*SCREENING.rejected(values, plan.run.limits).values()], axis=0)
    return ids, np.column_stack([truth, machine.scoring.measure(painted, ids)["score"], rejected])
