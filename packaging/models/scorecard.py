"""Figures of a folder of models beside the shipped ones, on objects that neither has learnt from.

``python packaging/models/scorecard.py FOLDER`` prints them again.
"""

import os
import sys
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from added import added_sets
from samples import Samples, for_family
from scipy.stats import binomtest
from space_sky import as_euclid

import lensfind_core as lf
from lensfind_core.evaluation.roc import Roc
from lensfind_core.mocks.rendering import any_picture
from lensfind_core.radius.estimates import estimate_radii
from lensfind_core.radius.network import RadiusNetwork
from lensfind_core.screening.model import load
from lensfind_core.screening.questions import ARTIFACTS
from lensfind_resources import path_of

sys.path.append(str(Path(__file__).parents[2]))
from tests.benchmarks.other_survey import OtherSurvey

MOCKS, RESAMPLES = 2000, 300


class Figure(NamedTuple):
    """A value and its 95% interval."""

    value: float
    low: float
    high: float
    more_is_better: bool = True

    def __str__(self):
        return f"{self.value:.3f} ({self.low:.3f} to {self.high:.3f})"

    def is_worse_than(self, other):
        """Tell whether it lies outside the other's interval, on the bad side."""
        return self.value < other.low if self.more_is_better else self.value > other.high


def share(flags, *, more_is_better=True):
    """Return the share that is true, with Wilson's interval."""
    test = binomtest(int(np.sum(flags)), len(flags))
    return Figure(test.statistic, *test.proportion_ci(method="wilson"), more_is_better)


def resampled(statistic, lenses, others):
    """Return a statistic of the scores of two classes, with its bootstrap interval."""
    rng = np.random.default_rng(0)
    draws = [
        statistic(rng.choice(lenses, len(lenses)), rng.choice(others, len(others)))
        for _ in range(RESAMPLES)
    ]
    value, (low, high) = statistic(lenses, others), np.percentile(draws, [2.5, 97.5])
    if low == 1:  # resampling a perfect result shows no spread, so allow for one object
        low -= 1 / min(len(lenses), len(others))
    return Figure(value, low, high)


def auc(lenses, others):
    return Roc.of(np.append(lenses, others), np.arange(len(lenses) + len(others)) < len(lenses)).auc


def found(lenses, others):
    """Return the share of the lenses that pass where 1% of the others do."""
    return np.mean(lenses > np.quantile(others, 0.99))


def _finder_rows(path, samples):
    finder, family = lf.load_finder(path), path.stem

    def scores(cutouts):
        return finder.svm.score(finder.features.transform(cutouts))

    yield from (_space_rows if family == "space" else _legacy_rows)(scores, samples, family)
    if family == "pictures":
        warps = (scores(samples.cutouts(name, "test")) for name in ("warps-lens", "warps-other"))
        yield "Space Warps: AUC", resampled(auc, *warps)
        rings = scores(samples.cutouts("ring", "test"))
        yield "rings above 0.5", share(rings > 0.5, more_is_better=False)
        grey = (scores([*map(_grey_picture, _in_euclid(some))]) for some in _space_objects(samples))
        yield "space objects as grey pictures: AUC", resampled(auc, *grey)
    else:
        mocks = OtherSurvey(family, 2 * samples.limit if samples.limit else MOCKS, 2)
        values, is_lens = scores(mocks[name] for name in mocks), mocks.labels == 1
        yield "second simulator: AUC", resampled(auc, values[is_lens], values[~is_lens])
    for some in added_sets(samples, family):
        sides = [[n for n in some.ids("test") if some.is_lens[n] == side] for side in (True, False)]
        if all(sides):
            both = (scores(some.cutouts[name] for name in ids) for ids in sides)
            yield f"{some.name}: AUC", resampled(auc, *both)


def _legacy_rows(scores, samples, family):
    lenses, red, bright, quasars = (
        scores(for_family(samples.cutouts(name, "test"), family))
        for name in ("lens", "red", "bright", "quasar")
    )
    others = np.append(red, bright)
    yield "Legacy: found at 1%", resampled(found, lenses, others)
    yield "Legacy: AUC against bright", resampled(auc, lenses, bright)
    yield "Legacy: AUC against red", resampled(auc, lenses, red)
    yield "Legacy: lenses above 0.5", share(lenses > 0.5)
    yield "Legacy: others above 0.5", share(others > 0.5, more_is_better=False)
    yield "lensed quasars above 0.5", share(quasars > 0.5)


def _space_rows(scores, samples, family):
    for title, view in (("as observed", list), ("as Euclid sees them", _in_euclid)):
        lenses, others = (scores(view(some)) for some in _space_objects(samples))
        yield f"{title}: AUC", resampled(auc, lenses, others)
        yield f"{title}: lenses above 0.5", share(lenses > 0.5)
        yield f"{title}: galaxies above 0.5", share(others > 0.5, more_is_better=False)


def _space_objects(samples):
    galaxies = samples.cutouts("hubble-galaxy", "test") + samples.cutouts("webb-galaxy", "test")
    return samples.cutouts("hubble-lens", "test"), galaxies


def _in_euclid(cutouts):
    rng = np.random.default_rng(0)
    return [as_euclid(cutout, rng) for cutout in cutouts]


def _grey_picture(cutout):
    rng = np.random.default_rng([*cutout.id.encode()])
    pixels = any_picture(cutout.pixels, np.ones(1), np.array([715.0]), rng)
    return replace(cutout, pixels=pixels, bands=("1",), full_scale=255)


def _radius_rows(path, samples):
    parts = "train", "study", "test"  # it learns from no real lens
    lenses, rows = samples.cutouts("hubble-lens", *parts), samples.rows("hubble-lens", *parts)
    published, network = (
        [float(row["einstein_radius_arcsec"]) for row in rows],
        RadiusNetwork.load(path),
    )
    for title, cutouts in (("Hubble lenses", lenses), ("as Euclid sees them", _in_euclid(lenses))):
        radii, errors, _ = estimate_radii(cutouts, network=network)
        yield f"{title}: within 5%", share(abs(radii / published - 1) < 0.05)
        yield f"{title}: within 10%", share(abs(radii / published - 1) < 0.1)
        yield f"{title}: within twice the error", share(abs(radii - published) < 2 * errors)


def _artifact_rows(path, samples):
    model = load(ARTIFACTS, path)

    def rejected(cutouts):
        return lf.screen(cutouts, artifact_filter=model)["p_real"] < model.threshold()

    pictures = lf.open_cutouts(samples.folder / "legacy/pictures")
    lenses = pictures[[row["id"] for row in samples.rows("lens", "test")]]
    yield "Legacy lenses rejected", share(rejected(lenses), more_is_better=False)
    stamps = lf.open_cutouts(samples.folder / "screening/ztf-artifacts")
    yield "ZTF artifacts rejected", share(rejected(stamps[: samples.limit]))


def _star_rows(path, samples):
    table = samples.folder / "screening/ztf_stars.csv"
    stamps = lf.open_cutouts(table.with_suffix(".npz"), table=table, pixel_scale_arcsec=1.012)
    is_star = np.genfromtxt(table, delimiter=",", names=True)["is_star"] == 1
    sides = (np.flatnonzero(side)[: samples.limit] for side in (is_star, ~is_star))
    chances = (
        lf.screen(stamps[[stamps.ids[at] for at in side]], star_classifier=path)["stellarity"]
        for side in sides
    )
    yield "ZTF stars: AUC", resampled(auc, *(np.ma.filled(some, 0.5) for some in chances))


ROWS = {
    **dict.fromkeys(("pictures", "ground", "space"), _finder_rows),
    "radius": _radius_rows,
    "artifacts": _artifact_rows,
    "stars": _star_rows,
}


def figures(path, samples):
    """Return the figures of a model file by their titles."""
    return dict(ROWS[path.stem](path, samples))


def table(samples, folder):
    """Return the table for the models in ``folder``, as text."""
    lines = [f"{'':52}{'Built':25}Shipped"]
    for path in filter(Path.exists, (folder / f"{name}.lfmodel" for name in ROWS)):
        lines.append(path.stem)
        shipped = figures(path_of(path.name), samples)
        for title, figure in figures(path, samples).items():
            verdict = "   worse" if figure.is_worse_than(shipped[title]) else ""
            lines.append(f"  {title:50}{figure!s:25}{shipped[title]}{verdict}")
    return "\n".join(lines)


if __name__ == "__main__":
    print(table(Samples(Path(os.environ["LENSFIND_SAMPLES"])), Path(sys.argv[1])))
