"""Rebuild the shipped finders from mocks and the real sky. docs/finders.md has the recipe."""

import argparse
import csv
import math
import tempfile
import time
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from mixture import example
from real_sky import legacy_cutouts, legacy_rows

from lensfind_core import open_cutouts
from lensfind_core.evaluation.roc import Roc
from lensfind_core.finder.fitting import fit_wary, platt
from lensfind_core.finder.grid import PolarGrid, spaced_radii
from lensfind_core.finder.model import Finder, Training
from lensfind_core.finder.shipped import FAMILIES, shipped_path
from lensfind_core.mocks.galaxies import KINDS
from lensfind_core.runtime.batches import finish

KIND_NUMBERS = {kind: number for number, kind in enumerate(["lens", *KINDS])}
CHUNK, BATCH = 500, 128
WIDE = PolarGrid(radii=spaced_radii(40, 80))
GRIDS = {"ground": WIDE, "pictures": WIDE, "space": PolarGrid(search=25)}
# Thousands of examples of each ingredient of mixture.py.
REAL = {
    "lens": 8, "red": 6, "bright": 6, "zoo": 2.5, "linear": 0.5, "junk": 1, "crowded": 5,
    "distant": 16, "field": 9,
    "red with arcs": 5, "crowded with arcs": 5, "distant with arcs": 9, "field with arcs": 6,
}  # fmt: skip
MIXTURES = {
    "pictures": {"mocks": 50, **REAL},
    "ground": {"mocks": 95, **REAL},
    "space": {"mocks": 80, "distant": 4, "distant with arcs": 4},
}
SOURCES = {
    "pictures": "mocks, real galaxies and real lenses",
    "ground": "mocks, real galaxies and real lenses",
    "space": "mocks and real galaxies",
}
FOR_SVM = 12_000  # further examples, which the network has not seen; a quarter calibrate
# C, and gamma in units of 1 / the number of features; chosen on held-out examples and the study part.
SVM_SETTINGS = {"pictures": (5, 0.02), "ground": (1, 0.2), "space": (1, 0.2)}
HELD_OUT = 1000  # the first chunk of those


def chunk(family, ingredient, number, features, options):
    """Return the file of some prepared examples, making it if the cache has none."""
    path = options.cache / f"{family}-{ingredient}-{number}.npz"
    if not path.exists():
        first = 2**48 + 2**30 * zlib.crc32(f"{family} {ingredient}".encode()) + CHUNK * number
        made = [example(family, ingredient, options.samples, first + at) for at in range(CHUNK)]
        polar = np.stack([features.prepare(cutout) for cutout, _ in made])
        kinds = [KIND_NUMBERS[kind] for _, kind in made]
        np.savez(path, polar.clip(None, 6e4).astype(np.float16), kinds)
    return path


def examples(family, features, options, *, share=1.0, first=0):
    """Return a ``share`` of the mixture, prepared, with each example's kind."""
    sizes = {name: round(1000 * share * count) for name, count in MIXTURES[family].items()}
    jobs = [
        (name, first + number, min(CHUNK, size - CHUNK * number))
        for name, size in sizes.items()
        for number in range(math.ceil(size / CHUNK))
    ]
    paths = Parallel(options.jobs)(
        delayed(chunk)(family, name, number, features, options) for name, number, _ in jobs
    )
    grid, kinds = features.grid, []
    polar = np.empty((sum(sizes.values()), 5, len(grid.radii), grid.angles), np.float16)
    for path, (_, _, count) in zip(paths, jobs, strict=True):
        with np.load(path) as arrays:
            some, their_kinds = (array[:count] for array in arrays.values())
        polar[len(kinds) : len(kinds) + count] = some
        kinds += their_kinds.tolist()
    return polar, np.array(kinds)


def measured(features, polar):
    blocks = np.array_split(polar, 1 + len(polar) // CHUNK)
    return np.concatenate([features.measure(block.astype(np.float32)) for block in blocks])


def widened(features, grid):
    """Return a network's weights for a grid with as many rings or more."""
    parts, shape = features.architecture.unpack(features.weights), features.architecture
    rings = np.searchsorted(features.grid.radii[:-1], grid.radii)
    parts[1] = parts[1][:, rings]
    before, after = (len(each.radii) // shape.stride for each in (features.grid, grid))
    zones = np.minimum(np.arange(after), before - 1)
    dense = parts[-2].reshape(-1, before, shape.embedding)
    parts[-2] = dense[:, zones] / np.bincount(zones)[zones, None]
    weights = np.concatenate([part.ravel() for part in parts], dtype=np.float32)
    return replace(features, grid=grid, weights=weights)


def trained(family, features, options):
    from sklearn.linear_model import LogisticRegression

    from lensfind_core.finder.network_training import train_network

    polar, kinds = examples(family, features, options, first=2 * HELD_OUT * options.seed)
    head = LogisticRegression(C=0.1, class_weight="balanced", max_iter=2000)
    head.fit(measured(features, polar[::30]), kinds[::30] == 0)
    training = train_network(
        features.architecture,
        features.weights,
        polar,
        kinds,
        steps=options.steps,
        batch=BATCH,
        rate=options.rate,
        seed=options.seed,
        head=np.append(head.coef_, head.intercept_).astype(np.float32),
    )
    return replace(features, weights=finish(training))


def fitted(family, features, options):
    """Return the SVM, with one half where the study part's lenses and non-lenses divide."""
    share = FOR_SVM / 1000 / sum(MIXTURES[family].values())
    polar, kinds = examples(family, features, options, share=share, first=HELD_OUT)
    rows, is_lens, test = measured(features, polar), kinds == 0, np.arange(len(kinds)) % 4 == 0
    c, gamma = SVM_SETTINGS[family]
    svm = fit_wary(rows[~test], is_lens[~test], c, gamma / rows.shape[1])
    slope, offset = platt(decisions := svm.decision(rows[test]), is_lens[test])
    if family != "space":
        study = legacy_rows(options.samples, "study")
        real = svm.decision(features.transform(legacy_cutouts(options.samples, study, family)))
        lens = np.array([row["kind"] == "lens" for row in study])
        offset = -slope * (np.quantile(real[lens], 0.12) + np.quantile(real[~lens], 0.97)) / 2
    about = Training(
        source=SOURCES[family],
        lenses=int(is_lens.sum()),
        non_lenses=int((~is_lens).sum()),
        auc=Roc.of(decisions, is_lens[test]).auc,
    )
    return replace(svm, platt_slope=slope, platt_offset=float(offset)), about


def seen(family, samples):
    """Return the fingerprints and the positions of the real objects that a model has seen."""
    rows = legacy_rows(samples, "train", "study")
    if family == "space":
        rows = [row for row in legacy_rows(samples, "train") if row["kind"] == "bright"]
    cutouts = [*legacy_cutouts(samples, rows, "pictures")]
    for folder in ("galaxies/galaxy-zoo", "galaxies/hsc", "layouts/des-object-stacks"):
        collection = open_cutouts(samples / folder)
        cutouts += [collection[name] for name in collection]
    prints = np.frombuffer(b"".join(cutout.fingerprint for cutout in cutouts), "<u8")
    return np.unique(prints), np.array([(row["ra"], row["dec"]) for row in rows], float)


def write_positions(options):
    """List every object of legacy/ with its part, so that anybody can fetch them again."""
    with Path(__file__).with_name("training_positions.csv").open("w", newline="") as file:
        rows = legacy_rows(options.samples, "train", "study", "test")
        writer = csv.DictWriter(file, rows[0], lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def build(family, options):
    began, name = time.monotonic(), shipped_path(family).name
    features = widened(Finder.load(options.start / name).features, GRIDS[family])
    if options.steps:
        features = trained(family, features, options)
    svm, about = fitted(family, features, options)
    prints, places = seen(family, options.samples)
    finder = Finder(features=features, svm=svm, training=about, seen=prints, seen_at_deg=places)
    finder.save(options.out / name)
    print(
        f"{family}, {time.monotonic() - began:.0f} s: {finder}; {len(svm.weights):,} support vectors"
    )


if __name__ == "__main__":
    shipped = shipped_path("ground").parent
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("samples", type=Path, help="the folder of real data")
    parser.add_argument("families", nargs="*", default=list(FAMILIES), help="which models")
    parser.add_argument("--start", type=Path, default=shipped, help="the networks to go on from")
    parser.add_argument("--steps", type=int, default=4000, help="0 fits only the SVM")
    parser.add_argument("--rate", type=float, default=1.5e-3, help="of learning")
    parser.add_argument("--seed", type=int, default=0, help="of the examples and the training")
    parser.add_argument("--jobs", type=int, default=-1, help="processes that make examples")
    parser.add_argument("--cache", type=Path, help="a folder that keeps the examples, 10 GB")
    parser.add_argument("--out", type=Path, default=shipped, help="the folder")
    arguments = parser.parse_args()
    write_positions(arguments)
    with tempfile.TemporaryDirectory() as scratch:
        arguments.cache = arguments.cache or Path(scratch)
        for chosen in arguments.families:
            build(chosen, arguments)
