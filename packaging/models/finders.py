"""Building a finder: its network from random weights, and then its SVM on other examples."""

from dataclasses import replace
from functools import partial

import numpy as np
from added import added_sets
from mixture import Example, arc_mask, example
from samples import SETS, for_family

from lensfind_core.evaluation.roc import Roc
from lensfind_core.finder.fitting import fit_with_point_at_infinity, platt
from lensfind_core.finder.grid import PolarGrid, spaced_radii
from lensfind_core.finder.hybrid import HybridFeatures
from lensfind_core.finder.model import Finder, Training
from lensfind_core.finder.network import Architecture
from lensfind_core.finder.network_training import random_weights, train_network
from lensfind_core.finder.shipped import FAMILIES, shipped_path
from lensfind_core.mocks.galaxies import KINDS

KIND_NUMBERS = {kind: number for number, kind in enumerate(["lens", *KINDS])}
# A user's set gives so many examples an object, up to a share of the rest of the mixture.
ADDED_COPIES, ADDED_SHARE = 20, 0.15
# A score of 0.5 lies midway between these quantiles of the study part's lenses and non-lenses.
LENS_QUANTILE, OTHER_QUANTILE = 0.12, 0.97


def build(run, family):
    settings, added = run.recipe[family], added_sets(run.samples, family)
    features = _untrained(family, settings, run.seed)
    most = ADDED_SHARE * sum(settings["examples"].values())
    # A user's sets come first, so that one which does not fit the model is refused at once.
    thousands = {
        some.name: min(ADDED_COPIES * len(some.ids("train", "study")) / 1000, most)
        for some in added
    } | settings["examples"]
    examples = partial(run.examples, family, thousands, partial(_prepared, family, features))
    training = train_network(
        features.architecture,
        features.weights,
        *examples(),
        steps=run.steps(settings),
        batch=run.batch(settings),
        rate=settings["rate"],
        seed=run.seed,
        checkpoint=run.checkpoint(family),
    )
    features = replace(features, weights=run.finish(family, training))
    polar, kinds, _ = examples(settings["held_out"])
    blocks = np.array_split(polar, 1 + len(polar) // 500)
    rows = np.concatenate([features.measure(np.float32(block)) for block in blocks])
    is_lens, test = kinds == 0, np.arange(len(kinds)) % 4 == 0  # a quarter calibrate
    svm = fit_with_point_at_infinity(
        rows[~test], is_lens[~test], settings["c"], settings["gamma"] / rows.shape[1]
    )
    decisions = svm.decision(rows[test])
    slope, offset = platt(decisions, is_lens[test])
    if names := settings["threshold_sets"]:
        offset = -slope * _threshold(run.samples, family, names, features, svm)
    about = Training(
        source=run.provenance(family),
        lenses=int(is_lens.sum()),
        non_lenses=int((~is_lens).sum()),
        auc=Roc.of(decisions, is_lens[test]).auc,
    )
    prints, positions = _seen(run.samples, settings["sets"], added)
    Finder(
        features=features,
        svm=replace(svm, platt_slope=slope, platt_offset=float(offset)),
        training=about,
        seen=prints,
        seen_at_deg=positions,
    ).save(run.out / shipped_path(family).name)


def _untrained(family, settings, seed):
    grid = PolarGrid(radii=spaced_radii(*settings["radii"]), search=settings["search"])
    shape = Architecture(grid, tuple(map(tuple, settings["layers"])), settings["embedding"])
    return HybridFeatures(
        grid=grid,
        step_arcsec=FAMILIES[family],
        pictures=family == "pictures",
        layers=shape.layers,
        embedding=shape.embedding,
        weights=random_weights(shape.shapes(), np.random.default_rng(seed)),
    )


def _prepared(family, features, ingredient, samples, seed):
    """Return the network's input for an example, the number of its kind, and its arcs' mask."""
    added = {some.name: some for some in added_sets(samples, family)}
    if ingredient in added:
        made = Example(*added[ingredient].example(np.random.default_rng(seed)))
    else:
        made = example(family, ingredient, samples, seed)
    if made.arcs is None:
        polar = features.prepare(made.cutout)
        arcs = np.full(polar.shape[1:], np.nan if made.kind == "lens" else 0)
    else:
        polar = features.prepare(made.cutout, np.float32(made.arcs))
        polar, arcs = polar[:-1], arc_mask(polar[-1])
    polar = polar.clip(None, np.finfo(np.float16).max)
    return np.float16(polar), np.int64(KIND_NUMBERS[made.kind]), np.float16(arcs)


def _threshold(samples, family, names, features, svm):
    """Return the SVM's decision that divides the real lenses and non-lenses of the study part."""
    decisions = {True: [], False: []}
    for name in names:
        cutouts = for_family(samples.cutouts(name, "study"), family)
        decisions[SETS[name].is_lens].extend(svm.decision(features.transform(cutouts)))
    return (
        np.quantile(decisions[True], LENS_QUANTILE) + np.quantile(decisions[False], OTHER_QUANTILE)
    ) / 2


def _seen(samples, names, added):
    """Return the fingerprints and the positions of the real objects that a model has seen."""
    parts = "train", "study"
    cutouts = [cutout for name in names for cutout in samples.cutouts(name, *parts)]
    cutouts += [some.cutouts[name] for some in added for name in some.ids(*parts)]
    prints = np.frombuffer(b"".join(cutout.fingerprint for cutout in cutouts), "<u8")
    rows = [row for name in names for row in samples.rows(name, *parts)]
    positions = [(row["ra"], row["dec"]) for row in rows if "ra" in row]
    positions += [(c.ra_deg, c.dec_deg) for c in cutouts if c.ra_deg is not None]
    return np.unique(prints), np.array(positions, float).reshape(-1, 2)
