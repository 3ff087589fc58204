"""Putting painted lenses through a search's finder and screening."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from lensfind_core.analysis.spec import Plan, Run, Values
from lensfind_core.cutouts.collection import Cutouts
from lensfind_core.errors import LensfindError
from lensfind_core.finder.ranking import SCORING
from lensfind_core.mocks.deflectors import RED_SHARE, central_colour, could_be_deflectors
from lensfind_core.mocks.injection import Injector
from lensfind_core.publish.catalogue import provenance
from lensfind_core.review.analysing import adopt, complete, stored_models
from lensfind_core.review.review import Review
from lensfind_core.runtime.arrays import Flags, Floats, Indices
from lensfind_core.runtime.batches import Progress, Work, gather
from lensfind_core.runtime.pools import MANY, in_turn, local_pool
from lensfind_core.screening.verdicts import SCREENING
from lensfind_core.tables.table import MODEL_KEY, Table, text_column

MAX_HOSTS = 2000
FEWEST_HOSTS = 20  # that the finder has not learnt from, below which it gets the others too
BATCH = 32
PAINTED = ("einstein_radius_arcsec", "arc_snr", "galaxy_mag", "arc_contrast")
Task = tuple[
    Cutouts, int, Values
]  # hosts, how often they have been painted on, and screening's inputs


@dataclass(frozen=True)
class Machine:
    """What stands between an object and the graders' eyes."""

    scoring: Plan
    screening: Plan | None

    @classmethod
    def of(
        cls, review: Review, ranker: Any, version: str | None, *, screening: bool
    ) -> Work["Machine"]:
        """Return ``ranker`` and the review's own models, or the shipped ones. Other scores are dropped."""
        runs, before = review.settings.analyses, provenance(review)
        models = {"finder": ranker} if ranker is not None else stored_models(review, SCORING)
        if ranker is None and (run := runs.get(SCORING.name)) and models != run.models:
            raise LensfindError(
                f"The search's finder is no longer at {run.models.get('finder')}; give it with `model`."
            )
        ranked_by = "" if review.ranking else runs.get(SCORING.name, Run()).key
        plan = yield from adopt(review, SCORING, version=version, keep_features=False, **models)
        review.rank_by("")
        same = (
            plan.run.key == ranked_by
            if ranked_by
            else before.get(MODEL_KEY, "?") == plan.run.checksums.get(MODEL_KEY)
        )
        if "model" in before and not same and before["model"] != plan.run.summary:
            other = before["model"].partition(",")[0]
            text = f"The search's scores are from the {other}, and the {plan.run.title} is tested here."
            yield Progress(note=text, caution=not plan.run.external)
        if not screening:
            review.use(SCREENING, None)
            return cls(plan, None)
        screen = yield from adopt(review, SCREENING, **stored_models(review, SCREENING))
        run = replace(screen.run, limits=runs.get(SCREENING.name, screen.run).limits)
        review.use(SCREENING, run)
        return cls(plan, replace(screen, run=run))

    def analyse(self, review: Review, places: Indices) -> Work[None]:
        """Give a copy of a review the results that some of its objects lack."""
        for analysis, plan in ((SCORING, self.scoring), (SCREENING, self.screening)):
            if plan:
                yield from complete(review, analysis, plan, places)


def choose_hosts(
    review: Review,
    machine: Machine,
    wanted: Flags,
    count: int,
    injector: Injector,
    *,
    only_red: bool,
) -> Work[Indices]:
    """Return galaxies at random: no star or artifact, and none that the finder has learnt from.

    With ``only_red``, they are among those that `could_be_deflectors`.
    """
    queue = np.random.default_rng(injector.seed).permutation(np.flatnonzero(wanted))
    queue = queue[np.argsort(review.trained_on[queue], kind="stable")]
    needed = min(count, MAX_HOSTS)
    if only_red:
        cutouts, scale = review.cutouts, injector.painter.pixel_scale_arcsec
        queue = queue[: round(needed / RED_SHARE)]
        colours = yield from gather(
            "Choosing galaxies",
            lambda place: central_colour(cutouts.read(cutouts.ids[place])[1], scale),
            queue.tolist(),
        )
        queue = queue[could_be_deflectors(np.array(colours))]
    queue = queue[:needed]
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
    review: Review, hosts: Indices, count: int, injector: Injector, machine: Machine
) -> Work[Table]:
    """Return ``host``, what was `PAINTED`, ``score`` and ``rejected`` for ``count`` painted lenses."""

    inputs = review.inputs_of(SCREENING) if machine.screening else {}

    def tasks() -> Iterator[Task]:
        for turn, start in enumerate(range(0, count, len(hosts))):
            some = hosts[np.linspace(0, len(hosts) - 1, min(count - start, len(hosts))).astype(int)]
            for at in range(0, len(some), BATCH):
                places = some[at : at + BATCH]
                yield review.cutouts.part(places), turn, {n: c[places] for n, c in inputs.items()}

    names: list[str] = []
    rows = []
    # Painting holds the interpreter's lock, so processes repay their start sooner than for scoring.
    pool = in_turn if machine.scoring.in_caller else local_pool(MANY * count // 1000)
    with pool(partial(_judge, injector, machine)) as run:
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
    hosts, turn, inputs = task
    ids = list(hosts.ids)
    painted, truth = injector.inject(hosts, ids, turn)
    rejected = np.zeros(len(ids), bool)
    if (plan := machine.screening) and SCREENING.reject:
        answers = {n: np.asarray(c) for n, c in plan.measure(painted, ids, inputs).columns.items()}
        rejected = np.any([*SCREENING.reject(answers, plan.run.limits).values()], axis=0)
    scores = machine.scoring.measure(painted, ids, {}).columns["score"]
    return ids, np.column_stack([truth, scores, rejected])
