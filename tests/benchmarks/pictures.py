"""The colour of the sky, and galaxy subtraction on the Legacy Surveys' pictures.

The second needs ``LENSFIND_SAMPLES``. The settings were chosen on the ``train`` part of the training
positions, so that is left out.
"""

import csv
import os
from dataclasses import replace
from pathlib import Path

import numpy as np

import lensfind_core as lf
from lensfind_core.display.picture import Stretch
from lensfind_core.display.residuals import shown_snr, without_galaxy
from lensfind_core.imaging.sampling import polar_offsets, sample
from lensfind_core.imaging.stretches import burnt
from lensfind_core.mocks.rendering import viewer_light, viewer_picture

POSITIONS = Path(__file__).parents[2] / "packaging" / "models" / "training_positions.csv"
Y, X = np.indices((128, 128)) - 63.5
R = np.hypot(Y, X)
RINGS = [R.astype(int) == radius for radius in range(14)]
ARC_NANOMAGGIES = np.array([0.025, 0.0275, 0.03])[:, None, None]  # a pixel, in g, r and z


def residual(cutout):
    """Return it in the noise of a pixel."""
    _, noise = shown_snr(cutout, Stretch(), [0, 1, 2])
    return without_galaxy(cutout, Stretch(), [0, 1, 2]) / noise[:, None, None]


def shows_a_ring(cutout):
    """Tell whether the view is bright round 70% of some circle of 2 to 23 pixels."""
    grey = lf.render(cutout, view="subtracted").mean(axis=2, dtype=np.float32)
    (polar,) = sample(grey[None], *polar_offsets(np.arange(2.0, 24), 48), (63.5, 63.5))
    return np.quantile(np.maximum(polar[:-1], polar[1:]), 0.3, axis=1).max() > 100


def signal(cutout):
    light, noise = shown_snr(cutout, Stretch(), [0, 1, 2])
    return light / noise[:, None, None]


def kept(cutout, radius_pix, complete):
    """Return what a painted arc adds to the residual over what it adds to the picture's light.

    Burnt pixels do not count, and an arc that is mostly burnt gives NaN. No pixel counts for more
    than was painted on it, so blemishes that come out with the arc earn nothing.
    """
    arc = np.exp(-((R - radius_pix) ** 2) / 7.2 - (0 if complete else np.arctan2(Y, X) ** 2))
    light, arc = viewer_light(cutout.pixels), (ARC_NANOMAGGIES * arc).astype(np.float32)
    lens, plain = (replace(cutout, pixels=viewer_picture(light + more)) for more in (arc, 0))
    seen = arc * ~burnt(lens.pixels / 255)
    if np.sum(seen * arc) < np.sum(arc**2) / 2:
        return np.nan
    left, added = (of(lens) - of(plain) for of in (residual, signal))
    return np.sum(np.minimum(left, added) * seen) / np.sum(added * seen)


def colour():
    arc = np.exp(-((R - 24) ** 2) / 8) * (np.abs(np.arctan2(Y, X)) < 0.8)
    light = np.array([6, 20, 30])[:, None, None] * (1 + R**2 / 9) ** -1.5
    light += np.array([3, 2, 1])[:, None, None] * arc
    noise = np.random.default_rng(1).normal(size=(20, 3, 128, 128))
    cutouts = lf.open_cutouts(light + noise, bands=list("gri"))
    pictures = np.array([lf.render(cutouts[name]) for name in cutouts], float)
    blueness = pictures[..., 2] - pictures[..., 0]
    sky, on_arc = blueness[:, R > 36].std(), blueness[:, arc > 0.8].mean()
    print(f"  blue minus red: scatters by {sky:.1f} on the sky, and is {on_arc:.0f} on a faint arc")


def run(_folder):
    colour()
    legacy = Path(os.environ["LENSFIND_SAMPLES"]) / "legacy"
    cutouts = lf.open_cutouts(legacy / "pictures")
    rows = [r for r in csv.DictReader(POSITIONS.read_text().splitlines()) if r["part"] != "train"]
    for kind in ("red", "round_smooth"):
        ids = [row["id"] for row in rows if kind in (row["kind"], row["morphology"])]
        some = [cutouts[name] for name in ids]
        left = np.array([residual(cutout) for cutout in some])
        print(f"  {len(some)} {kind} galaxies")
        for name, folder in {"all the pictures": cutouts, "only these": cutouts[ids]}.items():
            rings = sum(shows_a_ring(folder[one]) for one in ids)
            print(f"    {rings} show a ring, in a folder of {name}")
        for average in (np.median, np.mean):
            worst = np.abs([average(left[:, :, ring], axis=2) for ring in RINGS]).max(axis=(0, 2))
            print(f"    no ring's {average.__name__} is over the noise in {np.mean(worst < 1):.0%}")
        for name, complete in (("arcs", False), ("rings", True)):
            shares = np.array([[kept(c, r, complete) for c in some] for r in (6, 9, 14)])
            figures = (f"{np.nanmedian(row):.0%} (on {np.isfinite(row).sum()})" for row in shares)
            print(f"    {name} of 6, 9 and 14 pixels keep", *figures)
