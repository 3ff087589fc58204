"""Finding the objects of a field."""

from collections.abc import Sequence

from lensfind_core.runtime.batches import Work, notes
from lensfind_core.runtime.files import PathLike
from lensfind_core.sources.source import Source
from lensfind_core.tables.table import Table
from lensfind_core.workflows.steps import delivered, table_path
from lensfind_core.workflows.workflow import workflow


@workflow
def detect(
    path: PathLike,
    *,
    bands: Sequence[str] | None = None,
    pixel_scale_arcsec: float | None = None,
    fwhm_arcsec: float | Sequence[float] | None = None,
    zero_point: float | Sequence[float] | None = None,
    out: PathLike | None = None,
) -> Work[Table]:
    """Find the objects of a field with sep. A galaxy with its arcs is one, centred on the galaxy.

    Parameters
    ----------
    path : path
        A FITS image of any size, or a folder of tiles and bands. Where tiles overlap, each object
        is listed once. Masks and noise maps are used. NaN, zero, a weight of zero and a wide patch
        of one value all mean no data.
    bands, pixel_scale_arcsec, fwhm_arcsec, zero_point
        As for `open_cutouts`. The search does not depend on the seeing.
    out : path
        A table to write as well.

    Returns
    -------
    Table
        ``id, ra, dec, x, y, half_light_radius_arcsec, axis_ratio, angle_deg, snr``; for each band
        ``flux_<band>`` in the file's units, and ``mag_<band>`` if the zero point is known; and
        ``tile`` if there are several. Pixels count from 0, and the angle runs from +x towards +y.
    """
    source = Source.of(path, bands=bands, pixel_scale_arcsec=pixel_scale_arcsec, detect=True)
    source = source.calibrated_by(fwhm_arcsec, zero_point)
    target = table_path(out, source)
    yield from notes(source.search.notes)
    yield from source.prepare()
    return (yield from delivered(source.found.table, target))
