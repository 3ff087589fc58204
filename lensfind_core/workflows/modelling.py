"""Lens models of candidates."""

import io
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TextIO

import numpy as np

from lensfind_core.analysis.analysis import Plan
from lensfind_core.analysis.results import Results
from lensfind_core.analysis.runs import analyse
from lensfind_core.analysis.storage import ResultFile
from lensfind_core.analysis.survey import SurveyResults
from lensfind_core.cutouts.collection import Cutouts
from lensfind_core.cutouts.writing import make_empty_folder
from lensfind_core.errors import LensfindError
from lensfind_core.lensfit.modelling import MODELLING, SCORES_A_FIT
from lensfind_core.review.file import is_review
from lensfind_core.review.outputs import guard
from lensfind_core.runtime.arrays import Indices
from lensfind_core.runtime.batches import Progress, Work, in_child_process, notes
from lensfind_core.runtime.files import PathLike
from lensfind_core.runtime.pools import MANY
from lensfind_core.sources.memory import Data, source_of
from lensfind_core.sources.sections import Sections
from lensfind_core.tables.table import Table, joined
from lensfind_core.tables.writing import write_parts
from lensfind_core.workflows.steps import pool_for, table_path
from lensfind_core.workflows.workflow import workflow


@workflow
def fit_lenses(
    data: Data,
    *,
    fwhm_arcsec: float | None = None,
    where: str = "",
    top: int | None = None,
    scheduler: str | None = None,
    out: PathLike | TextIO | None = None,
) -> Work[Table | None]:
    """Fit an isothermal ellipsoid with shear to every object, from its pixels alone.

    Parameters
    ----------
    data : Cutouts, path or ndarray
        Or a review, with the images and masks that were clicked in it.
    fwhm_arcsec : float
        The width of the PSF, for data that comes with none. By default a header's, or an estimate.
    where, top
        As for `export`. With ``top`` and no scores, the shipped finder ranks.
    scheduler : str
        The address of a Dask scheduler, whose workers then do the fitting.
    out : path
        Write the table there and return None. A run that is stopped then resumes.

    Returns
    -------
    Table
        ``id, einstein_radius_arcsec, einstein_radius_error_arcsec, arc_snr, lens_evidence``, the
        other columns of docs/fitting.md, and ``problem``, in the collection's order. An object
        with a problem has no radius.
    """
    from lensfind_core.lensfit.fitter import Fitter
    from lensfind_core.publish.shortlist import shortlist

    source = source_of(data)
    target = out if isinstance(out, io.TextIOBase) else table_path(out, source)  # type: ignore[arg-type]
    if where or top is not None or is_review(Path(source.path)):
        chosen = yield from shortlist(source, where=where, top=top, printed=())
        source, whole, hints = chosen.source, chosen.cutouts, chosen.hints
        sections = Sections(source_of(whole.part(np.sort(whole.places(chosen.ids)))))
    else:
        sections = Sections(source)
        whole, hints = sections.first, {}
        yield from notes(sections.notes)
    plan = replace(Fitter.suiting(whole, fwhm_arcsec), hints=hints).plan(source, sections.first)
    if hints:  # a run resumes only with the clicks that it began with
        plan = plan._replace(run=replace(plan.run, key=f"{plan.run.key} {sorted(hints.items())}"))
    there = f", on the workers of {scheduler}" if scheduler else ""
    yield Progress(note=f"Fitting with the {plan.run.summary}{there}.")
    yield from notes(plan.run.assumptions, caution=True)
    pool = pool_for(SCORES_A_FIT * len(sections.first) if sections.whole else MANY, scheduler)
    with SurveyResults(target) as results:
        yield from results.gather(MODELLING, plan, sections, pool)
        yield Progress("Writing")
        table = joined([*_finished(results)]) if target is None else None
        if target is not None:
            write_parts(_finished(results), target)
    yield from notes(results.remarks("radius"))
    return table


@workflow
def hand_over(
    data: Data, object_id: str, *, out: PathLike, fwhm_arcsec: float | None = None
) -> Work[Path]:
    """Write a candidate's image, noise map, PSF, mask and starting values for lenstronomy.

    Parameters
    ----------
    data : Cutouts, path or ndarray
        Or a review, with the images and masks that were clicked in it.
    object_id : str
    out : path
        A new or empty folder.
    fwhm_arcsec : float
        As for `fit_lenses`.

    Returns
    -------
    Path
        Of ``start.json``, which names the other files. docs/fitting.md shows how to load them.
    """
    from lensfind_core.lensfit.fitter import Fitter
    from lensfind_core.lensfit.handover import START, write_handover
    from lensfind_core.publish.shortlist import shortlist

    source, folder = source_of(data), Path(out).expanduser()
    guard([folder / START], [source])
    chosen = yield from shortlist(source, ids=[str(object_id)], printed=())
    yield Progress(MODELLING.stage)
    fitter = replace(Fitter.suiting(chosen.cutouts, fwhm_arcsec), hints=chosen.hints)
    info, cutout = chosen.cutouts.read(chosen.ids[0])
    if cutout and not cutout.pixel_scale_arcsec:
        raise LensfindError("lenstronomy needs a pixel scale; give `pixel_scale_arcsec`.")
    fit = fitter.fit(cutout) if cutout else info.problem
    if isinstance(fit, str):
        raise LensfindError(f"{object_id} {fit}, so there is nothing to hand over.")
    make_empty_folder(folder)
    write_handover(fit, fitter.seeing, folder)
    if fit.problem:
        yield Progress(
            note=f"{object_id} {fit.problem}, so these are poor starting values.", caution=True
        )
    yield Progress(note=f"Wrote {folder / START} and its images; {fit.observation.basis}.")
    return folder / START


def fit_for_review(plan: Plan, cutouts: Cutouts, places: Indices, keep_in: Path) -> Work[None]:
    """Fit some objects of an open review in a child process, which reads only those. Batches are rows."""
    task = partial(_fit_all, plan, cutouts.part(places))
    for progress in in_child_process(task):
        if rows := progress.batch:
            rows = rows.moved_to(places[rows["place"]])
            keep_fits(rows, plan, cutouts, keep_in)
        yield replace(progress, batch=rows)


def keep_fits(rows: Results, plan: Plan, cutouts: Cutouts, keep_in: Path) -> None:
    """Store some rows beside a review."""
    with ResultFile(keep_in, cutouts.ids) as file:
        file.add(plan.run.key, rows)


def _fit_all(plan: Plan, cutouts: Cutouts) -> Work[None]:
    yield from analyse(MODELLING, plan, cutouts)


def _finished(results: SurveyResults) -> Iterator[Table]:
    for part in results:
        yield replace(part, columns={n: c for n, c in part.columns.items() if n != "trained_on"})
