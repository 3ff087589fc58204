"""Scoring a collection."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import numpy as np

from lensfind_core.analysis.checksums import checksum, loaded_from
from lensfind_core.analysis.spec import Measured, Plan, Run, Values
from lensfind_core.cutouts.collection import Cutouts
from lensfind_core.cutouts.families import family_of
from lensfind_core.cutouts.fields.tiles import TileCutouts
from lensfind_core.errors import LensfindError
from lensfind_core.evaluation.calibration import chance
from lensfind_core.finder.assumptions import check_assumptions
from lensfind_core.finder.model import Finder
from lensfind_core.finder.shipped import shipped_for, shipped_path
from lensfind_core.runtime.files import PathLike
from lensfind_core.sources.source import Source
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
    key = f"{finder.id}+{len(seen)}" if seen else finder.id
    checksums = {MODEL_KEY: checksum(finder)}
    run = Run(key=key, title=title, summary=summary, checksums=checksums, assumptions=assumptions)
    return Plan(
        run, partial(score_batch, finder, keep_features, seen), keeps_features=keep_features
    )


def listed_as_seen(finder: Finder, source: Source, cutouts: Cutouts) -> frozenset[str]:
    """Return the objects that ``finder`` was trained on, going by the attached table's positions."""
    if not len(finder.seen_at_deg) or isinstance(cutouts, TileCutouts):  # those know their own
        return frozenset()
    with suppress(LensfindError):  # a table with senseless positions still has its other columns
        seen = finder.has_seen_at(*source.attached(cutouts).positions_deg().T)
        return frozenset(cutouts.ids[at] for at in np.flatnonzero(seen).tolist())
    return frozenset()


def score_batch(
    finder: Finder,
    keep_features: bool,
    seen: frozenset[str],
    cutouts: Cutouts,
    ids: Sequence[str],
    _: Values,
) -> Measured:
    """Score some objects. Those of ``seen`` are marked as trained on, with all that the finder knows."""
    infos, prepared = finder.features.read_prepared(cutouts, ids)
    usable, scores = [not info.problem for info in infos], np.full(len(ids), np.nan)
    features = np.zeros((len(ids), len(finder.svm.mean)), np.float16) if keep_features else None
    if len(prepared):
        rows = finder.features.measure(prepared)
        scores[usable] = chance(finder.logits(prepared, rows))
        if features is not None:
            features[usable] = finder.svm.standardised(rows).clip(-1e4, 1e4)
    trained_on = (finder.has_seen(infos) | [name in seen for name in ids]) & usable
    return Measured(infos, {"score": scores, "trained_on": trained_on}, features)
