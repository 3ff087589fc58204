"""Any analysis of any data, as a table: lensfind's own, and the user's."""

import io
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from lensfind_core.analysis.external import OWN_FUNCTION
from lensfind_core.analysis.spec import Analysis
from lensfind_core.analysis.survey import Section, SurveyResults
from lensfind_core.cutouts.collection import Cutout
from lensfind_core.review.file import is_review
from lensfind_core.runtime.batches import Progress, Work, notes
from lensfind_core.runtime.files import PathLike
from lensfind_core.runtime.pools import MANY
from lensfind_core.sources.memory import Data, source_of
from lensfind_core.sources.sections import Sections
from lensfind_core.tables.table import Table, joined
from lensfind_core.tables.writing import write_parts
from lensfind_core.version import SOFTWARE
from lensfind_core.workflows.steps import table_path
from lensfind_core.workflows.workflow import workflow


@workflow
def analyse(
    data: Data,
    function: Callable[[Cutout], Any],
    *,
    version: str | None = None,
    where: str = "",
    top: int | None = None,
    scheduler: str | None = None,
    out: PathLike | TextIO | None = None,
) -> Work[Table | None]:
    """Measure something of your own on every object.

    Parameters
    ----------
    data : Cutouts, path or ndarray
        Or a review.
    function : callable
        Takes a `Cutout`, and returns a dict of numbers, Quantities, arrays or short texts.
    version : str
        Your name for this version of the function. Only with one does a stopped run resume.
    where, top
        As for `export`.
    scheduler, out
        As for `score`.

    Returns
    -------
    Table
        ``id``, your columns and ``problem``, in the collection's order. An exception is the
        problem of its object, unless each of the first five raises one.
    """
    options = {"function": function, "version": version}
    return tabulate(OWN_FUNCTION, data, options, where=where, top=top, scheduler=scheduler, out=out)


def tabulate(
    analysis: Analysis,
    data: Data,
    options: dict[str, Any],
    *,
    where: str = "",
    top: int | None = None,
    scheduler: str | None = None,
    out: PathLike | TextIO | None = None,
    finish: Callable[[Iterable[Table]], Iterator[Table]] = iter,
) -> Work[Table | None]:
    """Return an analysis's table; or write it to ``out``, so that a stopped run resumes.

    ``options`` are those of `Analysis.plan`. ``finish`` may add columns to the parts of the table,
    which it can go through more than once.
    """
    source = source_of(data)
    models = [getattr(one, "path", one) for one in options.values()]
    target = out if isinstance(out, io.TextIOBase) else table_path(out, source, *models)  # type: ignore[arg-type]
    yield Progress("Opening")
    yield from source.prepare()
    sections: Iterable[Section]
    if where or top is not None or is_review(Path(source.path)) or analysis.combine:
        from lensfind_core.publish.shortlist import chosen_places, opened_whole, review_of

        with review_of(source) as review:
            yield from opened_whole(review)
            source, cutouts, inputs = review.source, review.cutouts, review.inputs_of(analysis)
            sections = [Section(cutouts, inputs, review.epochs)]
            if where or top is not None:
                places = np.sort((yield from chosen_places(review, where=where, top=top)))
                chosen = {name: cells[places] for name, cells in inputs.items()}
                sections = [Section(cutouts.part(places), chosen, review.epochs.take(places))]
        count, remarks = len(sections[0].cutouts), source.notes(cutouts)
    else:
        parts = Sections(source)
        cutouts, remarks, sections = parts.first, parts.notes, map(Section, parts)
        count = len(cutouts) if parts.whole else MANY
    yield from notes(remarks)
    plan = analysis.plan(source, cutouts, **options)
    there = f", on the workers of {scheduler}" if scheduler else ""
    yield Progress(note=f"{analysis.stage} with the {plan.run.summary}{there}.")
    yield from notes(plan.run.assumptions, caution=True)
    about = {"software": SOFTWARE, "model": plan.run.summary, **plan.run.checksums}
    with SurveyResults(analysis, plan, target) as results:
        yield from results.gather(source, sections, count, scheduler)
        yield Progress("Writing")
        finished = (replace(part, meta=about) for part in finish(results))
        table = joined(list(finished)) if target is None else None
        if target is not None:
            write_parts(finished, target)
    yield from notes(results.remarks())
    return table
