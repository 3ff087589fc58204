"""An Einstein radius for every true lens, which depends on neither its grade nor its score.

A fitted or drawn radius will not do: mostly the lenses that the eye has found have one, so a plot
by radius would leave out those that it has missed.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np

from lensfind_core.analysis.driver import analyse
from lensfind_core.cutouts.collection import Cutouts
from lensfind_core.evaluation.rankings import RADIUS, RADIUS_PIX, Truth
from lensfind_core.identity.ids import match_rows
from lensfind_core.runtime.batches import Work
from lensfind_core.runtime.pools import on_threads
from lensfind_core.sources.source import Source
from lensfind_core.tables.meanings import at_rows
from lensfind_core.tables.table import Table, text_column

COLUMNS = {RADIUS: "radius_estimate_arcsec", RADIUS_PIX: "radius_estimate_pix"}


def with_listed_estimates(truth: Truth, table: Table) -> Truth:
    """Return the truth with the estimates of a table from ``score --estimate-radii``, if it is one."""
    columns = {quantity: own for quantity, name in COLUMNS.items() if (own := table.named(name))}
    if not columns:
        return truth
    rows = match_rows(truth.ids, table)
    found = {quantity: at_rows(table.numbers(name), rows) for quantity, name in columns.items()}
    return replace(truth, estimates=found)


def with_estimated_radii(
    truth: Truth, source: Source, cutouts: Cutouts, keep_in: Path | None = None
) -> Work[Truth]:
    """Return the truth with the network's estimates for its lenses that have no radius."""
    if not (lacking := truth.lenses_without_radius).any():
        return truth
    from lensfind_core.radius.estimating import ESTIMATING

    same = truth.ids is cutouts.ids
    listed = Table({"id": text_column(cutouts.ids)}, "the data")
    places = np.arange(len(cutouts)) if same else match_rows(truth.ids, listed)
    wanted, plan = np.unique(places[lacking & (places >= 0)]), ESTIMATING.plan(source, cutouts)
    rows = yield from analyse(
        ESTIMATING, plan, cutouts, keep_in=keep_in, pool=on_threads, only=wanted
    )
    found = {
        quantity: np.where(
            lacking, at_rows(rows[name], places), truth.estimates.get(quantity, np.nan)
        )
        for quantity, name in COLUMNS.items()
    }
    return replace(truth, estimates=found)
