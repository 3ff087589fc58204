"""Lens models of candidates."""

from collections.abc import Sequence
from pathlib import Path
from typing import TextIO

from lensfind_core.cutouts.writing import make_empty_folder
from lensfind_core.errors import LensfindError
from lensfind_core.lensfit.modelling import MODELLING
from lensfind_core.review.outputs import guard
from lensfind_core.runtime.batches import Progress, Work
from lensfind_core.runtime.files import PathLike
from lensfind_core.sources.memory import Data, source_of
from lensfind_core.tables.table import Table
from lensfind_core.workflows.analysing import tabulate
from lensfind_core.workflows.workflow import workflow


@workflow
def fit_lenses(
    data: Data,
    *,
    fwhm_arcsec: float | Sequence[float] | None = None,
    zero_point: float | Sequence[float] | None = None,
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
    fwhm_arcsec, zero_point
        As for `open_cutouts`.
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
    source = source_of(data).calibrated_by(fwhm_arcsec, zero_point)
    return tabulate(MODELLING, source, {}, where=where, top=top, scheduler=scheduler, out=out)


@workflow
def hand_over(
    data: Data,
    object_id: str,
    *,
    out: PathLike,
    fwhm_arcsec: float | Sequence[float] | None = None,
    zero_point: float | Sequence[float] | None = None,
) -> Work[Path]:
    """Write a candidate's image, noise map, PSF, mask and starting values for lenstronomy.

    Parameters
    ----------
    data : Cutouts, path or ndarray
        Or a review, with the images and masks that were clicked in it.
    object_id : str
    out : path
        A new or empty folder.
    fwhm_arcsec, zero_point
        As for `open_cutouts`.

    Returns
    -------
    Path
        Of ``start.json``, which names the other files. docs/fitting.md shows how to load them.
    """
    from lensfind_core.lensfit.fitter import Fitter
    from lensfind_core.lensfit.handover import START, write_handover
    from lensfind_core.publish.shortlist import shortlist

    source = source_of(data).calibrated_by(fwhm_arcsec, zero_point)
    folder = Path(out).expanduser()
    guard([folder / START], [source])
    chosen = yield from shortlist(source, ids=[str(object_id)], printed=())
    yield Progress(MODELLING.stage)
    fitter = Fitter.suiting(chosen.cutouts)
    info, cutout = chosen.cutouts.read(chosen.ids[0])
    if cutout and not cutout.pixel_scale_arcsec:
        raise LensfindError("lenstronomy needs a pixel scale; give `pixel_scale_arcsec`.")
    fit = fitter.fit(cutout, chosen.hints.get(info.id)) if cutout else info.problem
    if isinstance(fit, str):
        raise LensfindError(f"{object_id} {fit}, so there is nothing to hand over.")
    make_empty_folder(folder)
    write_handover(fit, fitter.stretch_strength, folder)
    if fit.problem:
        yield Progress(
            note=f"{object_id} {fit.problem}, so these are poor starting values.", caution=True
        )
    yield Progress(note=f"Wrote {folder / START} and its images; {fit.observation.basis}.")
    return folder / START
