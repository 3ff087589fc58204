"""Scoring with a finder."""

import io
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TextIO

import numpy as np

from lensfind_core.analysis.survey import SurveyResults
from lensfind_core.errors import LensfindError
from lensfind_core.evaluation.calibration import at_base_rate
from lensfind_core.finder.model import Finder
from lensfind_core.finder.ranking import SCORING
from lensfind_core.finder.scoring import finder_in, scoring_plan
from lensfind_core.runtime.batches import Progress, Work, notes
from lensfind_core.runtime.files import PathLike
from lensfind_core.runtime.pools import MANY
from lensfind_core.sources.memory import Data, source_of
from lensfind_core.sources.sections import Sections
from lensfind_core.tables.table import Table, joined
from lensfind_core.tables.writing import write_parts
from lensfind_core.version import SOFTWARE
from lensfind_core.workflows.arguments import checked_arguments
from lensfind_core.workflows.steps import pool_for, table_path
from lensfind_core.workflows.workflow import workflow


@checked_arguments
def load_finder(path: PathLike) -> Finder:
    """Return the finder in a model file, for `score`. Such a file holds numbers, and never code."""
    return finder_in(path)


@workflow
def score(
    data: Data,
    finder: Finder | PathLike | None = None,
    *,
    base_rate: float | None = None,
    scheduler: str | None = None,
    out: PathLike | TextIO | None = None,
) -> Work[Table | None]:
    """Score every object from 0 to 1. What has to be assumed of the data comes as a warning.

    Parameters
    ----------
    data : Cutouts, path or ndarray
    finder : Finder or path
        By default, the shipped one that fits the data.
    base_rate : float
        The share of lenses, which adds a ``probability``; scores are only ranks.
    scheduler : str
        The address of a Dask scheduler, whose workers then do the scoring.
    out : path
        Write the table there and return None, so that memory does not grow with the survey. A
        run that is stopped then resumes.

    Returns
    -------
    Table
        ``id, score, problem`` in the collection's order, and ``trained_on`` if the finder learnt
        from any. An object with a problem has the score NaN. The meta has the model file's
        SHA-256 as ``modelsha``.
    """
    if base_rate is not None and not 0 < base_rate < 1:
        raise LensfindError("`base_rate` is the share of lenses; give one between 0 and 1.")
    source = source_of(data)
    target = out if isinstance(out, io.TextIOBase) else table_path(out, finder, source)  # type: ignore[arg-type]
    yield from source.prepare()
    sections = Sections(source)
    yield from notes(sections.notes)
    plan = scoring_plan(source, sections.first, None if finder is None else finder_in(finder))
    where = f", on the workers of {scheduler}" if scheduler else ""
    yield Progress(note=f"Scoring with the {plan.run.summary}{where}.")
    yield from notes(plan.run.assumptions, caution=True)
    pool = pool_for(len(sections.first) if sections.whole else MANY, scheduler)
    with SurveyResults(target) as results:
        yield from results.gather(SCORING, plan, sections, pool)
        yield Progress("Writing")
        about = {"software": SOFTWARE, "model": plan.run.summary, **plan.run.checksums}
        finished = _finished(results, base_rate, marked=bool(results.trained_on))
        parts = (replace(part, meta=about) for part in finished)
        table = joined(list(parts)) if target is None else None
        if target is not None:
            write_parts(parts, target)
    yield from notes(results.remarks("score"))
    return table


def _finished(parts: Iterable[Table], base_rate: float | None, *, marked: bool) -> Iterator[Table]:
    """Yield the parts with ``probability`` and ``trained_on`` where those apply."""
    chances = np.empty(0)
    if base_rate:
        chances = at_base_rate(np.concatenate([part.columns["score"] for part in parts]), base_rate)
    for part in parts:
        columns = dict(part.columns)
        marks = columns.pop("trained_on")
        if base_rate:
            columns["probability"], chances = np.split(chances, [len(part)])
        yield replace(part, columns=columns | ({"trained_on": marks} if marked else {}))
