"""CPU an object, from FITS files to score, against the plain features alone."""

import lensfind_core
from lensfind_core.finder.features import FINDERS
from lensfind_core.imaging.sky import in_noise_units
from tests.benchmarks.data import band_files
from tests.benchmarks.timing import command, report, seconds
from tests.finder.reference import reference_features

TRAINING, SCORED = 5000, 10_000


def run(folder):
    command("simulate", "--count", TRAINING, "--seed", 11, "--out", folder / "train")
    few, many = band_files(folder / "few", 10, "ugri"), band_files(folder / "many", SCORED, "ugri")
    signal = in_noise_units(lensfind_core.open_cutouts(few).example().pixels)
    plain = seconds(lambda: reference_features(signal, 8), 3)
    for finder in FINDERS:
        model, labels = folder / finder, folder / "train/truth.csv"
        wall, _ = command(
            "train", folder / "train", "--labels", labels, "--finder", finder, "--out", model
        )
        report(f"{finder}: train on {TRAINING:,}", wall)
        report(
            f"{finder}: score 10, whole command",
            command("score", few, "--model", model)[0],
            10 * plain,
        )
        wall, cpu = command("score", many, "--model", model, "--out", folder / "scores.csv")
        report(
            f"{finder}: score {SCORED:,}, CPU an object",
            cpu / SCORED,
            plain,
            f"{cpu / wall:.2f} cores",
        )
