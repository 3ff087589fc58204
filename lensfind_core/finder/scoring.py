"""Scoring a collection."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from lensfind_core.analysis.analysis import Plan, Run
from lensfind_core.analysis.checksums import checksum, loaded_from
from lensfind_core.analysis.results import Results
from lensfind_core.analysis.runs import analyse
from lensfind_core.cutouts.collection import Cutouts
from lensfind_core.cutouts.families import family_of
from lensfind_core.cutouts.fields.tiles import TileCutouts
from lensfind_core.errors import LensfindError
from lensfind_core.evaluation.calibration import chance
from lensfind_core.finder.assumptions import check_assumptions
from lensfind_core.finder.model import Finder
from lensfind_core.finder.ranking import SCORING
from lensfind_core.finder.shipped import shipped_for, shipped_path
from lensfind_core.runtime.batches import Work
from lensfind_core.runtime.files import PathLike
from lensfind_core.runtime.pools import Pool, on_threads
from lensfind_core.sources.source import Source
from lensfind_core.tables.meanings import at_rows, has_positions, positions_deg
from lensfind_core.tables.table import MODEL_KEY


def finder_in(model: Finder | PathLike) -> Finder:
    """Return a finder, or read one so that its scores name its file."""
    return model if isinstance(model, Finder) else loaded_from(model, Finder.load(model))


def scoring_plan(
    source: Source, cutouts: Cutouts, finder: Finder | None, *, keep_features: bool = False
) -> Plan:
    """Return the plan for ``finder``, or else for the shipped one that fits, with what it assumes.

    Kept features allow learning from grades.
    """
    if finder is None:
        example = cutouts.example()
        finder = loaded_from(shipped_path(family := family_of(example)), shipped_for(example))
        title = f"shipped {family} model"
        summary = f"{title}, a hybrid finder trained on {finder.training.source}"
    else:
        title, summary = f"{finder.features.name} finder", str(finder)
    assumptions = tuple(check_assumptions(cutouts, finder))
    seen = listed_as_seen(finder, source, cutouts)
    key = source.key_for(f"{finder.id}+{len(seen)}" if seen else finder.id)
    checksums = {MODEL_KEY: checksum(finder)}
    run = Run(key=key, title=title, summary=summary, checksums=checksums, assumptions=assumptions)
    return Plan(run, partial(_score_batch, finder, keep_features, seen), keep_features)


def score(
    finder: Finder,
    cutouts: Cutouts,
    *,
    keep_in: Path | None = None,
    keep_features: bool = False,
    pool: Pool = on_threads,
) -> Work[Results]:
    """Return every object's ``"score"``, NaN for those with a problem, kept under the finder's ID."""
    finder.check_fits(cutouts)
    plan = Plan(
        Run(key=finder.id), partial(_score_batch, finder, keep_features, frozenset()), keep_features
    )
    return analyse(SCORING, plan, cutouts, keep_in=keep_in, pool=pool)


def listed_as_seen(finder: Finder, source: Source, cutouts: Cutouts) -> frozenset[str]:
    """Return the objects that ``finder`` was trained on, going by the attached table's positions."""
    if not len(finder.seen_at_deg) or isinstance(cutouts, TileCutouts):  # those know their own
        return frozenset()
    table, rows = source.catalogue, source.catalogue_rows(cutouts)
    with suppress(LensfindError):  # a table with senseless positions still has its other columns
        if table is not None and rows is not None and has_positions(table):
            seen = finder.has_seen_at(*(at_rows(axis, rows) for axis in positions_deg(table)))
            return frozenset(cutouts.ids[at] for at in np.flatnonzero(seen).tolist())
    return frozenset()


def _score_batch(
    finder: Finder, keep_features: bool, seen: frozenset[str], cutouts: Cutouts, ids: Sequence[str]
) -> Results:
    infos, prepared = finder.features.read_prepared(cutouts, ids)
    found, usable = Results.of(infos, SCORING.row_type), [not info.problem for info in infos]
    if keep_features:
        found.features = np.zeros((len(ids), len(finder.svm.mean)), np.float16)
    if len(prepared):
        rows = finder.features.measure(prepared)
        found["score"][usable] = chance(finder.logits(prepared, rows))
        found["trained_on"][:] = (finder.has_seen(infos) | [name in seen for name in ids]) & usable
        if found.features is not None:
            found.features[usable] = finder.svm.standardised(rows).clip(-1e4, 1e4)
    return found
