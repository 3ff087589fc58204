"""Diagnostics that change the cutouts: single bands (section 2.6) and augmentation (2.7)."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from lensfind_core.cutouts.collection import Cutout
from lensfind_core.evaluation.exhibits import Exhibit, Plot, Series
from lensfind_core.finder.fitting import balanced_sample, make_folds
from lensfind_core.imaging.sky import sky_and_noise
from lensfind_core.imaging.smoothing import smooth
from lensfind_core.lab.bench import Bench, Split, averaged, split_of
from lensfind_core.lab.tuning import QUICK_FOLDS
from lensfind_core.runtime.arrays import Pixels
from lensfind_core.runtime.batches import Progress, Work, gather

CHANGES = ("rotation", "mirroring", "shift", "scale", "colour")
AUGMENTED_OBJECTS = 1200
COPIES = 2


def bands(bench: Bench) -> Work[list[Exhibit]]:
    """Set each band alone beside all of them."""
    example = bench.cutouts.example()
    names = example.bands if len(example.bands) > 1 else ()
    if not names:
        return [Plot("One band against all", "", "", note="The data has only one band.")]
    features = [bench.options.features_for(_only(example, band)) for band in names]

    def measure_one(object_id: str) -> list[Pixels]:
        cutout = bench.cutouts[object_id]
        singles = (_only(cutout, band) for band in names)
        return [
            f.transform([_blank_if_missing(one)])[0]
            for f, one in zip(features, singles, strict=True)
        ]

    found = yield from gather("Measuring single bands", measure_one, bench.ids)
    aucs = []
    for rows in [*(np.array(rows) for rows in zip(*found, strict=True)), bench.found.rows]:
        splits = bench.splits(rows, QUICK_FOLDS)
        aucs += [
            *(
                yield from averaged(
                    "Comparing bands", splits, QUICK_FOLDS, lambda split: [bench.auc(split)]
                )
            )
        ]
    return [_dots("One band against all", "band", [*names, "all"], aucs)]


def augmentation(bench: Bench) -> Work[list[Exhibit]]:
    """Train with changed copies of each object, and test on originals.

    Copies go only where their object goes: the paper found that copies on both sides of a fold
    inflate the result.
    """
    seed, found = bench.options.seed, bench.found
    some = balanced_sample(found.is_lens, AUGMENTED_OBJECTS, np.random.default_rng(seed))
    rows, is_lens, ids = found.rows[some], found.is_lens[some], bench.ids
    recipes = {**{change: (change,) for change in CHANGES}, "all": CHANGES}

    def measure_one(at: int) -> Pixels:
        cutout, rng = bench.cutouts[ids[at]], np.random.default_rng([seed, at])
        return bench.features.transform(
            augmented(cutout, changes, rng) for changes in recipes.values() for _ in range(COPIES)
        )

    copies = np.array(
        (yield from gather("Measuring changed copies", measure_one, some.tolist(), size=8))
    )
    copies = copies.reshape(len(some), len(recipes), COPIES, -1)
    folds, aucs = make_folds(is_lens, found.groups[some], seed)[:QUICK_FOLDS], []

    def splits(extra: Pixels) -> Iterator[Split]:
        for test in folds:
            train = np.delete(np.concatenate([rows[:, None], extra], axis=1), test, axis=0)
            yield split_of(
                np.concatenate(train),
                np.delete(is_lens, test).repeat(train.shape[1]),
                rows[test],
                is_lens[test],
            )

    for done, extra in enumerate([copies[:, 0, :0], *copies.swapaxes(0, 1)]):
        yield Progress("Training on copies", done, len(recipes) + 1)
        aucs.append(float(np.nanmean([bench.auc(split) for split in splits(extra)])))
    return [
        _dots(
            f"Augmentation of {len(some):,} objects", "copies changed by", ["none", *recipes], aucs
        )
    ]


def augmented(cutout: Cutout, changes: Sequence[str], rng: Generator) -> Cutout:
    """Return a copy with random changes of the kinds named in `CHANGES`."""

    def drawn(change: str, draw: Callable[[], complex], usual: complex) -> complex:
        return draw() if change in changes else usual

    _, height, width = cutout.pixels.shape
    y, x = np.indices((height, width)) - np.array([height - 1, width - 1])[:, None, None] / 2
    places = (-x if "mirroring" in changes else x) + 1j * y
    places = places * drawn("rotation", lambda: np.exp(2j * np.pi * rng.random()), 1)
    places = places * drawn("scale", lambda: np.exp(rng.uniform(-0.2, 0.2)), 1)
    places = places + drawn("shift", lambda: complex(*rng.integers(-3, 4, 2)), 0)
    # The nearest pixel, mirrored at the edges: interpolation would smooth the noise.
    rows, columns = (
        np.abs(
            (np.round(along + (size - 1) / 2).astype(int) + size - 1) % max(2 * size - 2, 1)
            - size
            + 1
        )
        for along, size in ((places.imag, height), (places.real, width))
    )
    pixels = cutout.pixels[:, rows, columns]
    if "colour" in changes:
        pixels = np.array([_tinted(plane, float(np.exp(rng.normal(0, 0.15)))) for plane in pixels])
    return replace(
        cutout, pixels=pixels.clip(0, cutout.full_scale) if cutout.is_picture else pixels
    )


def _tinted(plane: Pixels, factor: float) -> Pixels:
    """Scale the light and not the noise, or the features, which are in noise units, would not change."""
    sky, _ = sky_and_noise(plane)
    return plane + np.float32(factor - 1) * smooth(np.nan_to_num(plane - np.float32(sky)), 1.0)


def _only(cutout: Cutout, band: str) -> Cutout:
    pixels = (
        cutout.pixels[[cutout.bands.index(band)]]
        if band in cutout.bands
        else cutout.pixels[:1] * np.nan
    )
    return replace(cutout, pixels=pixels, bands=(band,))


def _blank_if_missing(cutout: Cutout) -> Cutout:
    return replace(cutout, pixels=np.zeros_like(cutout.pixels)) if cutout.missing_bands else cutout


def _dots(title: str, x_label: str, names: list[str], aucs: Sequence[float]) -> Plot:
    return Plot(
        title,
        x_label,
        "held-out AUC",
        [Series("", np.arange(len(names)), np.array(aucs), "dots")],
        ticks=names,
    )
