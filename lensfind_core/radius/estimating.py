"""Estimating Einstein radii, as an analysis."""

import hashlib
from collections.abc import Sequence

import numpy as np

from lensfind_core.analysis.results import Column
from lensfind_core.analysis.spec import Analysis, Measured, Plan, Run, Values
from lensfind_core.cutouts.assumptions import assumed_for_radii
from lensfind_core.cutouts.collection import Cutouts
from lensfind_core.cutouts.families import family_of
from lensfind_core.radius.estimates import estimate_radii
from lensfind_core.radius.inputs import STEP_ARCSEC
from lensfind_core.radius.network import shipped_network
from lensfind_core.sources.source import Source

COLUMNS = (
    Column("radius_estimate_arcsec", "Einstein radius by the network, were it a lens", "arcsec", 2),
    Column("radius_estimate_error_arcsec", "Its standard error", "arcsec", 2),
    Column("radius_estimate_pix", "Einstein radius by the network, were it a lens", "pix", 1),
)


def _load(_: Source, cutouts: Cutouts) -> Plan:
    run = Run(
        key=f"radius {hashlib.sha256(shipped_network().weights.tobytes()).hexdigest()[:16]}",
        title="radius network",
        summary="radius network",
        assumptions=assumed_for_radii(cutouts.example()),
    )
    return Plan(run, _measure)


def _measure(cutouts: Cutouts, ids: Sequence[str], _: Values) -> Measured:
    infos, rows = [], np.full((len(ids), len(COLUMNS)), np.nan)
    for row, (info, cutout) in zip(rows, map(cutouts.read, ids), strict=True):
        infos.append(info)
        if cutout:
            scale = cutout.pixel_scale_arcsec or STEP_ARCSEC[family_of(cutout)]
            (radius,), (error,), _share = estimate_radii([cutout], assumed_scale_arcsec=scale)
            row[:2] = (radius, error) if cutout.pixel_scale_arcsec else np.nan
            row[2] = radius / scale
    return Measured(infos, {one.name: cells for one, cells in zip(COLUMNS, rows.T, strict=True)})


ESTIMATING = Analysis(name="radius", stage="Estimating radii", columns=COLUMNS, load=_load, cost=2)
