"""The shipped finders on real objects that they have not seen, beside those of 0.1.0.

It needs LENSFIND_SAMPLES, and a clone with its history.
"""

import csv
import os
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import ndimage
from sklearn.metrics import roc_auc_score

import lensfind_core as lf
from lensfind_core.cutouts.collection import Cutout
from lensfind_core.finder.channels import channels
from lensfind_core.finder.learning import learn
from lensfind_core.finder.ranking import score_with
from lensfind_core.finder.shipped import shipped_path
from lensfind_core.mocks.painting import ArcPainter
from lensfind_core.mocks.rendering import viewer_light
from lensfind_core.runtime.batches import finish
from lensfind_core.screening.model import load
from lensfind_core.screening.questions import ARTIFACTS
from tests.benchmarks.other_survey import OtherSurvey

ROOT, RELEASED = Path(__file__).parents[2], "5c210c0"
LEGACY_PIXEL_ARCSEC = 0.262


def legacy_rows(*parts):
    """Return the listed Legacy objects that are in one of the ``parts``."""
    with (ROOT / "packaging/models/training_positions.csv").open() as file:
        return [row for row in csv.DictReader(file) if row["part"] in parts]


def legacy(samples, part="test"):
    """Return the pictures of a part, and the kind of each."""
    rows = legacy_rows(part)
    pictures = lf.open_cutouts(samples / "legacy/pictures")[[row["id"] for row in rows]]
    return pictures, np.array([row["kind"] for row in rows])


def space_warps(samples):
    with (samples / "spacewarps/experts.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["is_lens"]]
    pictures = lf.open_cutouts(samples / "spacewarps/cutouts")[[row["id"] for row in rows]]
    return pictures, np.array([row["is_lens"] == "1" for row in rows])


def linear(picture):
    light = viewer_light(picture.pixels)
    return Cutout(id=picture.id, pixels=light, bands=("g", "r", "z"), pixel_scale_arcsec=0.262)


def off_centre(cutouts, scale_arcsec):
    """Return the cutouts with each moved by 2", in a direction of its own."""
    moves = 2 / scale_arcsec * np.exp(2.4j * np.arange(len(cutouts)))
    return [
        replace(c, pixels=np.roll(c.pixels, (round(move.imag), round(move.real)), (1, 2)))
        for c, move in zip(cutouts, moves, strict=True)
    ]


def without_a_band(cutouts, value):
    spoilt = [replace(cutout, pixels=cutout.pixels.copy()) for cutout in cutouts]
    for at, cutout in enumerate(spoilt):
        cutout.pixels[at % 3] = value
    return spoilt


def scores_of(finder, cutouts):
    return finder.svm.score(finder.features.transform(cutouts))


def found(is_lens, scores):
    """Return the share of lenses where 1% of the rest pass."""
    return np.mean(scores[is_lens] > np.quantile(scores[~is_lens], 0.99))


def with_interval(figure, is_lens, scores):
    draws = np.random.default_rng(0).integers(len(scores), size=(300, len(scores)))
    low, high = np.percentile([figure(is_lens[d], scores[d]) for d in draws], [2.5, 97.5])
    return f"{figure(is_lens, scores):.3f} ({low:.3f} to {high:.3f})"


def released(folder, family):
    name = f"{RELEASED}:resources/lensfind_resources/{family}.lfmodel"
    (folder / family).write_bytes(subprocess.check_output(["git", "show", name], cwd=ROOT))
    return lf.load_finder(folder / family)


def run(folder):
    samples = Path(os.environ["LENSFIND_SAMPLES"])
    for name, finders in {
        "0.1.0": {family: released(folder, family) for family in ("pictures", "ground", "space")},
        "shipped": {f: lf.load_finder(shipped_path(f)) for f in ("pictures", "ground", "space")},
    }.items():
        print(f"  {name}")
        _ranking(samples, finders)
    _screening(samples)
    _arcs(samples)
    _training(samples)
    _grades(folder, samples)


def _ranking(samples, finders):
    pictures, kinds = legacy(samples)
    pictures, is_lens = [pictures[name] for name in pictures], kinds == "lens"
    for family, cutouts in (("pictures", pictures), ("ground", [*map(linear, pictures)])):
        scores = scores_of(finders[family], cutouts)
        print(f"    Legacy, {family}: found {with_interval(found, is_lens, scores)}")
        for kind in ("bright", "red"):
            some = is_lens | (kinds == kind)
            print(
                f"      AUC against {kind} {with_interval(roc_auc_score, is_lens[some], scores[some])}"
            )
        above = (np.mean(scores[side] > 0.5) for side in (~is_lens, is_lens))
        print("      above 0.5: {:.3f} of the non-lenses, {:.3f} of the lenses".format(*above))
        moved = scores_of(finders[family], off_centre(cutouts, 0.262))
        print(
            f"      AUC {roc_auc_score(is_lens, scores):.3f}, off centre {roc_auc_score(is_lens, moved):.3f}"
        )
        others = [cutout for cutout, lens in zip(cutouts, is_lens, strict=True) if not lens]
        spoilt = scores_of(
            finders[family], without_a_band(others, 32 if family == "pictures" else np.nan)
        )
        print(f"      non-lenses that lack a band, above 0.5: {np.mean(spoilt > 0.5):.3f}")
    warps, is_lens = space_warps(samples)
    scores = scores_of(finders["pictures"], [warps[name] for name in warps])
    print(f"    Space Warps: AUC {with_interval(roc_auc_score, is_lens, scores)}")
    for family, scale in (("ground", 0.2), ("space", 0.1)):
        survey = OtherSurvey(family, 2000, 2)
        cutouts = [survey[name] for name in survey]
        aucs = (
            roc_auc_score(survey.labels, scores_of(finders[family], some))
            for some in (cutouts, off_centre(cutouts, scale))
        )
        print("    second simulator, {}: AUC {:.3f}, off centre {:.3f}".format(family, *aucs))


def _screening(samples):
    pictures, kinds = legacy(samples)
    real = [pictures[pictures.ids[at]] for at in np.flatnonzero(kinds == "lens")]
    mocks = OtherSurvey("ground", 500, 2, lens_fraction=1)
    for name, lenses, scale in (
        ("Legacy pictures", real, 0.262),
        ("Legacy, linear", [*map(linear, real)], 0.262),
        ("second simulator", [mocks[name] for name in mocks], 0.2),
    ):
        shares = []
        for cutouts in (lenses, off_centre(lenses, scale)):
            pixels = np.array(
                [c.pixels for c in cutouts], np.uint8 if lenses[0].is_picture else np.float32
            )
            verdicts = lf.screen(lf.open_cutouts(pixels, pixel_scale_arcsec=scale))
            shares.append(np.mean(verdicts["p_real"] < load(ARTIFACTS).threshold()))
        print("  lenses rejected as artifacts, {}: {:.3f}, off centre {:.3f}".format(name, *shares))


def _arcs(samples):
    """Compare the brightest blue feature beyond the core, in real lenses and in painted ones."""
    pictures, kinds = legacy(samples, "train")
    painter, rng = ArcPainter.for_survey(pictures, pictures.ids[:300]), np.random.default_rng(0)
    features = lf.load_finder(shipped_path("pictures")).features
    radii = np.array(features.grid.radii)
    for name, kind in (("real", "lens"), ("painted", "red")):
        cutouts = [pictures[pictures.ids[at]] for at in np.flatnonzero(kinds == kind)]
        cutouts = [painter.paint(c, rng)[0] for c in cutouts] if kind == "red" else cutouts
        measured = []
        for images in np.sinh(channels(np.stack([*map(features.prepare, cutouts)]), features.grid)):
            named = dict(zip(features.grid.channels, images, strict=True))
            along = ndimage.median_filter(named["blue less the red"], (1, 5), mode="wrap")[4:34]
            ring, angle = np.unravel_index(along.argmax(), along.shape)
            ridge, _ = ndimage.label(along[:, angle] > along[ring, angle] / 2)
            width = np.gradient(radii)[4:34][ridge == ridge[ring]].sum()
            blue, red = (named[slot][4 + ring, angle] for slot in ("blue", "red"))
            measured.append((blue, width, blue / max(red, 0.1)))
        text = (
            "{:.2g}, {:.2g}, {:.2g}".format(*q)
            for q in np.percentile(measured, [25, 50, 75], axis=0).T
        )
        print(
            "  {} arcs, quartiles: brightness {}; width {} pixels; blue over red {}".format(
                name, *text
            )
        )


def _training(samples):
    """Learn from one half of the test part, and judge on the other half and on Space Warps."""
    (pictures, kinds), (warps, warps_truth) = legacy(samples), space_warps(samples)
    half, rest, is_lens = pictures[::2], pictures[1::2], kinds == "lens"
    labels = lf.list_cutouts(half)[["id"]]
    labels["is_lens"] = is_lens[::2]
    finders = {"shipped": None, "painted": lf.train(half), "labels": lf.train(half, labels)}
    finders["labels, by name"] = lf.train(half, labels, finder="hybrid")
    for name, finder in finders.items():
        aucs = (
            roc_auc_score(truth, lf.score(cutouts, finder)["score"])
            for cutouts, truth in ((rest, is_lens[1::2]), (warps, warps_truth))
        )
        print(
            "  {}: AUC {:.3f} on Legacy, {:.3f} on Space Warps; {}".format(
                name, *aucs, finder or ""
            )
        )


def _grades(folder, samples):
    """Grade the top by the published labels, press L, and judge the objects that are left."""
    with (samples / "legacy/labels.csv").open() as file:
        labels = {row["id"]: row["is_lens"] == "1" for row in csv.DictReader(file)}
    whole = lf.open_cutouts(samples / "legacy/pictures")
    pictures, kinds = legacy(samples)
    shipped = lf.load_finder(shipped_path("pictures"))
    for name, finder, cutouts, is_lens in (
        (
            "0.1.0 on all of Legacy",
            released(folder, "pictures"),
            whole,
            np.array([labels[n] for n in whole]),
        ),
        ("shipped on the test part", shipped, pictures, kinds == "lens"),
        ("shipped on Space Warps", shipped, *space_warps(samples)),
    ):
        path = folder / f"{name}.scores"
        before = finish(score_with(finder, cutouts, keep_in=path, keep_features=True))["score"]
        for count in (32, 128, 512):
            top, rest = np.split(np.argsort(-before), [count])
            if not 0 < is_lens[rest].sum() < len(rest):
                continue
            graded = {at: (is_lens[at], b"") for at in top.tolist()}
            learnt = finish(learn(finder, path, finder.id, cutouts.ids, graded, "learnt"))
            after = finish(score_with(learnt, cutouts))["score"] if learnt else before
            aucs = (roc_auc_score(is_lens[rest], scores[rest]) for scores in (before, after))
            print(
                "  {}, {} grades: AUC of the rest {:.3f}, then {:.3f}".format(name, count, *aucs),
                f"({is_lens[rest].sum()} lenses left)" + "; kept as it was" * (not learnt),
            )
