"""Opening, making and inspecting data."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from lensfind_core.cutouts.collection import Cutout, Cutouts
from lensfind_core.cutouts.fields.detection import CACHED
from lensfind_core.cutouts.given import by_object_and_band
from lensfind_core.errors import LensfindError
from lensfind_core.runtime.arrays import AnyArray, Bytes
from lensfind_core.runtime.batches import Progress, Work, finish, notes
from lensfind_core.runtime.files import PathLike, data_folder
from lensfind_core.sources.memory import Data, source_of
from lensfind_core.sources.source import MOCK_SUFFIX, Source
from lensfind_core.tables.known import Catalogues
from lensfind_core.tables.reading import TableLike, read_table
from lensfind_core.tables.table import Table
from lensfind_core.workflows.arguments import checked_arguments
from lensfind_core.workflows.steps import delivered, opened, problems_noted, table_path
from lensfind_core.workflows.workflow import workflow

if TYPE_CHECKING:
    from lensfind_core.mocks.collection import MockCutouts
    from lensfind_core.sources.info import DataInfo


@checked_arguments
def open_cutouts(
    path: Data,
    *,
    bands: Sequence[str] | None = None,
    pixel_scale_arcsec: float | None = None,
    table: "Catalogues | None" = None,
    size_pix: int | None = None,
    columns: Mapping[str, str] | None = None,
    detect: bool | None = None,
    fwhm_arcsec: float | Sequence[float] | None = None,
    zero_point: float | Sequence[float] | None = None,
    noise: float | Sequence[float] | AnyArray | None = None,
    psf: AnyArray | None = None,
) -> Cutouts:
    """Open a folder, a stack, tiles with a catalogue, or an array. No pixels are read yet.

    Parameters
    ----------
    path : path or ndarray, shape (object, band, y, x) or (object, y, x)
        Or a list with an array for each object. Row 0 is shown at the bottom. NaN and masked
        pixels are bad ones; uint8 is a picture.
    bands : sequence of str
        Names for unnamed planes, in their own order; for other data, the bands to use.
    pixel_scale_arcsec : float
        For data that does not say.
    table : path or Table, or a list of them
        About the cutouts, or of the objects on tiles.
    size_pix : int
        The side of cutouts from tiles; 101 by default.
    columns : mapping
        Unusual column names by role, as ``{"id": "OBJ_NO"}``, here and in tables of labels.
    detect : bool
        Whether the images are fields, whose objects are then found as `detect` does. By default
        they are if they have a WCS and are over 2' wide, and no catalogue is given.
    fwhm_arcsec, zero_point : float or sequence of float
        The width of the PSF, and the AB magnitude of a flux of 1. Give one value, or one for each
        band: in the order of ``bands``, or else from blue to red. They override the files.
    noise : float or ndarray
        The standard deviation, as a number or as a map: one for all, one for each band, or with
        the shape of the pixels.
    psf : ndarray, shape (y, x), (band, y, x) or (object, band, y, x)
        On the pixels of the cutouts, and centred in its array.

    Returns
    -------
    Cutouts
        ``cutouts[id].pixels`` has shape (band, y, x), from blue to red, in the file's units.
        It also has ``noise``, ``psf``, ``zero_point`` and ``unit``. ``cutouts.close()``, or the
        end of a ``with`` block, releases the files.
    """
    if isinstance(path, Cutouts):
        raise LensfindError("These cutouts are open already; give their path or an array.")
    source = source_of(
        path,
        table,
        bands=bands,
        pixel_scale_arcsec=pixel_scale_arcsec,
        size_pix=size_pix,
        columns=dict(columns or {}),
        detect=detect,
        fwhm_arcsec=fwhm_arcsec,
        zero_point=zero_point,
    )
    if psf is not None and fwhm_arcsec is not None:
        raise LensfindError("`psf` and `fwhm_arcsec` both give the PSF; leave one out.")
    cutouts = source.open()
    if noise is not None or psf is not None:
        counts, sides = (len(cutouts), len(cutouts.bands)), cutouts.example().pixels.shape[1:]
        if noise is not None:
            noise = by_object_and_band("noise", np.asanyarray(noise), *counts, sides)
        if psf is not None:
            psf = by_object_and_band("psf", np.asanyarray(psf), *counts, None)
        cutouts.given = replace(source.given(cutouts.bands), noise=noise, psf=psf)
    cutouts.source = source
    return cutouts


@checked_arguments
def render(cutout: Cutout, view: str | None = None, *, burnout: float = 1.0) -> Bytes:
    """Return a cutout as the window shows it.

    Parameters
    ----------
    cutout : Cutout
    view : str
        bigeye, asinh, luminance, difference, subtracted, or a band as ``"band r"``. By
        default bigeye, or luminance for data with one much sharper band.
    burnout : float
        A factor on the level that is shown as white.

    Returns
    -------
    ndarray of uint8, shape (y, x, 3)
        Red, green and blue, with the top row first. Bad pixels are filled from their surroundings.
    """
    from lensfind_core.display.look import Look

    return Look(view=view, burnout=burnout).render(cutout)


@workflow
def list_cutouts(data: Data, *, out: PathLike | None = None) -> Work[Table]:
    """List every object, and what is wrong with the bad ones.

    Parameters
    ----------
    data : Cutouts, path or ndarray
    out : path
        A table to write as well.

    Returns
    -------
    Table
        ``id, bands, width, height, ra, dec, problem``. Positions are in degrees, NaN if unknown.
    """
    from lensfind_core.cutouts.listing import listing

    source = source_of(data)
    path = table_path(out, source)
    table = yield from listing((yield from opened(source)))
    yield from delivered(table, path)
    yield from problems_noted(table.text("problem"), "have a problem")
    return table


@workflow
def info(data: Data) -> "Work[DataInfo]":
    """Say what lensfind has understood of some data, and where each fact is from.

    Parameters
    ----------
    data : Cutouts, path or ndarray
        Or a review, with what it remembers. A field is searched only for its first objects.

    Returns
    -------
    Table
        A row for each band: ``band, pixel_scale_arcsec, unit, zero_point, fwhm_arcsec, fwhm_pix,
        noise``, and their origins in ``pixel_scale_from`` and the like. Each number is the median of
        a few objects. ``meta`` has the ``layout`` and the ``count``.
    """
    from lensfind_core.review.file import is_review
    from lensfind_core.review.opening import copy_review
    from lensfind_core.sources.info import data_info

    source = source_of(data)
    yield Progress("Opening")
    if is_review(Path(source.path)):
        with copy_review(Path(source.path), source) as review:
            found = data_info(review.source, review.cutouts)
    else:
        source = source if isinstance(data, Cutouts) else replace(source, so_far=0)
        finish(source.prepare())
        found = data_info(source, source.open())
    yield from notes(found.notes)
    return found


@workflow
def simulate(
    survey: str = "kids",
    *,
    count: int = 1000,
    seed: int = 0,
    lens_fraction: float | None = None,
    artifact_fraction: float = 0,
    passes: int = 0,
    out: PathLike | None = None,
) -> "Work[MockCutouts]":
    """Make a mock survey. Each object depends only on the seed and its index.

    Parameters
    ----------
    survey : str
        kids, lsst, euclid or euclid-nisp.
    count, seed : int
    lens_fraction, artifact_fraction : float
        The shares of lenses, one half by default, and of artifacts.
    passes : int
        Make stars and galaxies in place of lenses, each in so many seeings.
    out : path
        A new or empty folder for FITS cubes and ``truth.csv``.

    Returns
    -------
    Cutouts
        Simulated when they are read, with a Table ``.truth``.
    """
    from lensfind_core.mocks.collection import MockCutouts
    from lensfind_core.mocks.epochs import MockEpochs
    from lensfind_core.mocks.survey import survey_named
    from lensfind_core.runtime.pools import local_pool

    if passes and lens_fraction:
        raise LensfindError(
            "`passes` makes stars and galaxies, and no lenses; leave out `lens_fraction`."
        )
    if not 0 <= artifact_fraction <= 1:
        raise LensfindError("Give an `artifact_fraction` from 0 to 1.")
    sky = replace(survey_named(survey), artifact_share=artifact_fraction)
    if passes:
        mocks: MockCutouts = MockEpochs(sky, count, passes, seed)
    else:
        mocks = MockCutouts(sky, count, seed, 0.5 if lens_fraction is None else lens_fraction)
    if out is not None:
        yield from mocks.write(Path(out), local_pool(10 * len(mocks)))
        yield Progress(note=f"Wrote {len(mocks):,} cutouts and truth.csv to {out}.")
    return mocks


@workflow
def select(
    catalogue: TableLike,
    cuts: str | Sequence[str] = (),
    *,
    preset: str | None = None,
    out: PathLike | None = None,
) -> Work[Table]:
    """Keep the rows of a catalogue that pass some cuts.

    Parameters
    ----------
    catalogue : path or Table
    cuts : str or sequence of str
        Such as ``"MAG_AUTO < 21"``. A blank never passes.
    preset : str
        ``"kids"``: the cuts of Hartley et al. (2017), section 4.
    out : path
        A table to write as well.

    Returns
    -------
    Table
    """
    from lensfind_core.tables import cuts as cutting

    if not preset and not cuts:
        raise LensfindError(
            "There is nothing to select by; give a `preset`, such as kids, or `cuts`."
        )
    path, table = table_path(out, catalogue), read_table(catalogue)
    usual = cutting.preset_cuts(preset, table) if preset else ()
    kept, removed = cutting.select(table, [*usual, *([cuts] if isinstance(cuts, str) else cuts)])
    yield from notes(f"{step.cut}: removed {step.rows:,}" for step in removed)
    yield Progress(note=f"{len(kept):,} of {len(table):,} rows pass.")
    if path:  # CSV keeps each cell as it was typed
        yield from delivered(kept if path.suffix.lower() == ".csv" else kept.with_types(), path)
    return kept


@workflow
def cut(
    catalogue: TableLike,
    tiles: PathLike | Sequence[PathLike],
    *,
    out: PathLike,
    size_pix: int | None = None,
    bands: Sequence[str] | None = None,
    columns: Mapping[str, str] | None = None,
    fwhm_arcsec: float | Sequence[float] | None = None,
    zero_point: float | Sequence[float] | None = None,
) -> Work[dict[str, str]]:
    """Write a FITS cutout of each object in each band, with its WCS, noise, PSF and zero point.

    Parameters
    ----------
    catalogue : path or Table
        With ``ra, dec`` or ``x, y``.
    tiles : path or sequence of paths
        FITS tiles, or their folder.
    out : path
        A new or empty folder.
    size_pix, bands, columns, fwhm_arcsec, zero_point
        As for `open_cutouts`. Pixels beyond a tile's edge are NaN.

    Returns
    -------
    dict
        Why each object that was not written was not, by its ID.
    """
    from lensfind_core.cutouts.fields.tiles import DEFAULT_SIZE_PIX, TileCutouts
    from lensfind_core.cutouts.writing import write_cutouts

    named = [tiles] if isinstance(tiles, str) or not isinstance(tiles, Sequence) else tiles
    paths, folder = [Path(tile).absolute() for tile in named], Path(out)
    if not paths:
        raise LensfindError("There is nothing to cut from; give some `tiles`.")
    size = DEFAULT_SIZE_PIX if size_pix is None else size_pix
    source = Source.of(paths[0], bands=bands, fwhm_arcsec=fwhm_arcsec, zero_point=zero_point)
    cutouts = TileCutouts(paths, read_table(catalogue, columns), size, source.assembler)
    source.calibrate(cutouts)
    yield from notes(cutouts.notes)
    problems = yield from write_cutouts(cutouts, folder)
    yield Progress(note=f"Wrote {len(cutouts) - len(problems):,} objects to {folder}.")
    if problems:
        some = ", ".join(list(problems)[:10]) + (", ..." if len(problems) > 10 else "")
        yield Progress(note=f"Not written, with the reasons in {folder / 'skipped.csv'}: {some}")
    return problems


@checked_arguments
def clear(*reviews: PathLike) -> int:
    """Remove what is kept only to save time, and the scores of ``reviews``; return the bytes freed."""
    from lensfind_core.review.copying import clear_scores
    from lensfind_core.review.file import find_review
    from lensfind_core.runtime.files import cache_folder, remove_files

    freed = sum(clear_scores(find_review(Path(path))) for path in reviews)
    cached = (
        cache_folder().glob(pattern) for pattern in ("features-*", "dealt-*", "listing-*", CACHED)
    )
    return freed + remove_files([path for paths in cached for path in paths])


def demo_source() -> Source:
    """Return the demo's survey, which is ready to grade at once."""
    from lensfind_core.mocks.collection import VERSION, save_recipe

    path = data_folder() / f"demo-{VERSION}" / f"Demo survey{MOCK_SUFFIX}"
    save_recipe(path, survey="kids", count=1600, seed=2017, lens_fraction=0.2, artifact_share=0.03)
    return Source.of(path)
