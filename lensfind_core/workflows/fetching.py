"""Fetching cutouts from a survey's service."""

import tempfile
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from lensfind_core.cutouts.collection import Cutout
from lensfind_core.cutouts.fields.tiles import row_names
from lensfind_core.cutouts.services.ledger import Ledger, is_fetched
from lensfind_core.cutouts.services.service import Service, service_named
from lensfind_core.cutouts.writing import make_empty_folder
from lensfind_core.errors import LensfindError
from lensfind_core.runtime.batches import Progress, Work
from lensfind_core.runtime.files import PathLike
from lensfind_core.sources.source import Source
from lensfind_core.tables.meanings import positions_deg
from lensfind_core.tables.reading import TableLike, read_table
from lensfind_core.tables.table import Table, distinct, text_column
from lensfind_core.workflows.steps import problems_noted
from lensfind_core.workflows.workflow import workflow


@workflow
def fetch(
    table: TableLike,
    survey: str,
    *,
    out: PathLike,
    url: str | None = None,
    size_arcsec: float | None = None,
    bands: Sequence[str] | None = None,
    columns: Mapping[str, str] | None = None,
) -> Work[Table]:
    """Download a cutout of each position. This tells the survey's service the positions, and no IDs.

    Parameters
    ----------
    table : path or Table
        With ``ra, dec``. Rows with no ID go by their number.
    survey : str
        ls-dr10, ls-dr9, hsc-dr3, des-dr1, panstarrs, euclid-q1, des-dr2, hsc-dr2, rubin-dp1,
        rubin-dp2; or
        sia, with the ``url`` of any SIA2 and SODA service.
    out : path
        A new or empty folder, for `open_cutouts`. With one from an earlier run, only what it lacks
        is asked for.
    url : str
        The scheme, host and port of a mirror.
    size_arcsec : float
        The side of a cutout; by default 101 of the survey's pixels.
    bands : sequence of str
        By default, all that the survey has.
    columns : mapping
        As for `open_cutouts`.

    Returns
    -------
    Table
        ``id, ra, dec, problem`` for each row. No coverage and an error page are problems.
    """
    from lensfind_core.cutouts.services.client import Client
    from lensfind_core.cutouts.services.downloading import download

    folder = Path(out).expanduser()
    service = service_named(survey).asked(url, size_arcsec, Source.of(folder, bands=bands).bands)
    listed = read_table(table, columns)
    ids, (ra, dec) = distinct(row_names(listed)), positions_deg(listed)
    if np.isnan(ra + dec).all():
        raise LensfindError(f"No row of {listed.name} has a position; give a table with some.")
    with closing(Client(service)) as client:
        if not is_fetched(folder):
            make_empty_folder(folder)
        ledger = Ledger(folder)
        order = {"survey": service.name, "bands": list(service.bands), "credit": service.credit}
        scales = {
            "size_arcsec": service.size_arcsec,
            "pixel_scale_arcsec": service.pixel_scale_arcsec,
        }
        ledger.begin(order | scales, zip(ids, ra.tolist(), dec.tolist(), strict=True))
        rows = [ledger.rows[name] for name in ids]
        yield from download(service, client, ledger, rows)
    problems = [row.problem for row in rows]
    yield Progress(note=f"{folder} has {problems.count(''):,} of the {len(rows):,} cutouts.")
    yield from problems_noted(problems, "have a problem, and a second run asks for them again")
    found = {"id": text_column(ids), "ra": ra, "dec": dec, "problem": text_column(problems)}
    return Table(found, units={"ra": "deg", "dec": "deg"})


def fetch_one(position_deg: tuple[float, float], service: Service) -> Work[Cutout]:
    """Return a survey's cutout of one position, and keep no file."""
    table = Table(
        {name: np.array([at]) for name, at in zip(("ra", "dec"), position_deg, strict=True)}
    )
    with tempfile.TemporaryDirectory(prefix="lensfind-", ignore_cleanup_errors=True) as folder:
        asked = fetch.steps(
            table, service.name, out=folder, url=service.mirror, size_arcsec=service.size_arcsec
        )
        with closing(asked) as work:
            yield from (progress for progress in work if progress.stage)
        info, cutout = Source.of(folder).open().read("0")
    if cutout is None:
        raise LensfindError(f"{service.title} gave no cutout here: {info.problem}.")
    return replace(cutout, collection=None)
