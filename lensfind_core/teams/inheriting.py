"""What a team's review takes over from the reviews behind it: scores, other results and display."""

from collections.abc import Container, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from itertools import chain
from pathlib import Path

import numpy as np

from lensfind_core.analysis.analysis import Run
from lensfind_core.analysis.results import Results
from lensfind_core.analysis.storage import ResultFile
from lensfind_core.cutouts.collection import Cutouts
from lensfind_core.errors import LensfindError
from lensfind_core.finder.ranking import SCORING
from lensfind_core.review.file import SCORES, ReviewFile, beside, stored_value
from lensfind_core.review.findings import ANALYSES
from lensfind_core.review.registry import Registry
from lensfind_core.review.settings import Order, Settings
from lensfind_core.sources.source import Source
from lensfind_core.teams.deals import Deal

INHERITED = "stretch burnout view grade_names known known_radius_arcsec truth base_rate"
FIRST_ORDER = Order(by="column", column="mean_grade", where="graders > 0", rejected="show")


def inherit(
    file: ReviewFile,
    registry: Registry,
    source: Source,
    cutouts: Cutouts | None,
    forebears: Sequence[Path],
    deals: Sequence[Deal],
) -> None:
    """Give a team's review each analysis that it lacks; and, if it is new, its settings.

    The scores are the finder's own, and not those that one grader's grades have corrected.
    """
    theirs = {path: Settings.from_json(stored_value(path, "settings", {})) for path in forebears}
    first = next(iter(theirs.values()), Settings())
    settings = Settings(order=FIRST_ORDER, **{n: getattr(first, n) for n in INHERITED.split()})
    if stored := file.get("settings"):
        settings = Settings.from_json(stored)
    runs, finders = dict(settings.analyses), dict(settings.finders)
    if cutouts is not None:
        offered = chain(_kept(theirs, cutouts, runs), _dealt(deals, cutouts, registry, runs))
        for name, run, results in offered:
            if run.reading == source.reading and results.tried.any():
                with ResultFile(beside(file.path, SCORES), cutouts.ids) as kept:
                    kept.add(
                        run.key, results.moved_to(np.where(results.tried, results["place"], -1))
                    )
                runs[name] = run
                finders |= {run.key: run.title} if name == SCORING.name else {}
    file.set("settings", asdict(replace(settings, analyses=runs, finders=finders)))


def _kept(
    theirs: dict[Path, Settings], cutouts: Cutouts, had: Container[str]
) -> Iterator[tuple[str, Run, Results]]:
    for path, settings in theirs.items():
        for name, run in settings.analyses.items():
            if name in had or not beside(path, SCORES).exists():
                continue
            with suppress(LensfindError), ResultFile(beside(path, SCORES), cutouts.ids) as file:
                yield name, replace(run, learnt=False), file.read(run.key, ANALYSES[name].row_type)


def _dealt(
    deals: Sequence[Deal], cutouts: Cutouts, registry: Registry, had: Container[str]
) -> Iterator[tuple[str, Run, Results]]:
    for deal in deals:
        if deal.run and SCORING.name not in had:
            rows = [at for at, name in enumerate(deal.ids) if name in registry.keys]
            infos = [registry.record_of(deal.ids[at]).info for at in rows]
            results = Results.of(infos, SCORING.row_type)
            results["score"][:] = np.take(deal.scores, rows)
            results["trained_on"][:] = np.take(deal.trained_on, rows)
            places = cutouts.locate([info.id for info in infos])
            yield SCORING.name, Run.from_json(deal.run), results.moved_to(places)
