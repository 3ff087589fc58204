"""CPU an object, from FITS files to score, against the plain features alone and a ResNet-18."""

import itertools

import torch
from torch import nn

import lensfind_core
from lensfind_core.finder.features import FINDERS
from lensfind_core.finder.shipped import shipped_path
from lensfind_core.imaging.sky import in_noise_units
from tests.benchmarks.data import band_files
from tests.benchmarks.timing import command, report, seconds
from tests.finder.reference import reference_features

TRAINING, SCORED = 5000, 10_000


def convolution(before, after, size=3, stride=1):
    return nn.Sequential(
        nn.Conv2d(before, after, size, stride, size // 2, bias=False), nn.BatchNorm2d(after)
    )


class Residual(nn.Module):
    def __init__(self, before, after):
        super().__init__()
        stride = after // before
        self.main = nn.Sequential(
            convolution(before, after, 3, stride), nn.ReLU(), convolution(after, after)
        )
        self.skip = convolution(before, after, 1, stride) if stride > 1 else nn.Identity()

    def forward(self, x):
        return (self.main(x) + self.skip(x)).relu()


def resnet_seconds():
    """Return the time of a ResNet-18's forward pass an object, on one core."""
    widths = (64, 64, 64, 128, 128, 256, 256, 512, 512)
    stem = convolution(4, 64, 7, 2), nn.ReLU(), nn.MaxPool2d(3, 2, 1)
    blocks = itertools.starmap(Residual, itertools.pairwise(widths))
    head = nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(512, 1)
    network, batch = nn.Sequential(*stem, *blocks, *head).eval(), torch.randn(32, 4, 101, 101)
    torch.set_num_threads(1)
    with torch.inference_mode():
        return seconds(lambda: network(batch)) / len(batch)


def run(folder):
    command("simulate", "--count", TRAINING, "--seed", 11, "--out", folder / "train")
    few, many = band_files(folder / "few", 10, "ugri"), band_files(folder / "many", SCORED, "ugri")
    signal = in_noise_units(lensfind_core.open_cutouts(few).example().pixels)
    plain = seconds(lambda: reference_features(signal, 8), 3)
    report("ResNet-18, the network alone", resnet_seconds(), plain)
    for finder in ("shipped", *FINDERS):
        model = folder / finder if finder in FINDERS else shipped_path("ground")
        if finder in FINDERS:
            lesson = "--labels", folder / "train/truth.csv", "--finder", finder
            wall, _ = command("train", folder / "train", *lesson, "--out", model)
            report(f"{finder}: train on {TRAINING:,}", wall)
        wall, _ = command("score", few, "--model", model)
        report(f"{finder}: score 10, whole command", wall, 10 * plain)
        wall, cpu = command("score", many, "--model", model, "--out", folder / "scores.csv")
        what = f"{finder}: score {SCORED:,}, CPU an object"
        report(what, cpu / SCORED, plain, f"{cpu / wall:.2f} cores")
