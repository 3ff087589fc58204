"""The real data that the shipped finders learn from, and how it is split. docs/finders.md credits it."""

import csv
import math
import zlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage

from lensfind_core import open_cutouts
from lensfind_core.cutouts.collection import Cutout
from lensfind_core.imaging.sky import above_sky
from lensfind_core.imaging.smoothing import smooth
from lensfind_core.mocks.pictures import viewer_light

LEGACY_PIXEL_ARCSEC = 0.262


def part_of(object_id):
    """Return the part of ``legacy/`` that an object is in: train, study or test."""
    number = zlib.crc32(object_id.encode()) % 20
    return "train" if number < 13 else "study" if number < 16 else "test"


def legacy_rows(samples, *parts):
    with Path(samples, "legacy/labels.csv").open() as file:
        rows = [row | {"part": part_of(row["id"])} for row in csv.DictReader(file)]
    return [row for row in rows if row["part"] in parts]


def legacy_cutouts(samples, rows, family):
    """Yield pictures as they are; or, for the ground model, with the viewer's stretch undone."""
    pictures = open_cutouts(Path(samples, "legacy/pictures"))
    for row in rows:
        cutout = pictures[row["id"]]
        if family == "ground":
            light, scale = viewer_light(cutout.pixels), LEGACY_PIXEL_ARCSEC
            cutout = Cutout(
                id=cutout.id, pixels=light, bands=("g", "r", "z"), pixel_scale_arcsec=scale
            )
        yield cutout


@dataclass(frozen=True)
class Real:
    """One object's light (band, y, x) above the sky: in nanomaggies, or something like them."""

    light: np.ndarray
    noise: np.ndarray
    sky: np.ndarray
    kind: str

    @classmethod
    def of(cls, pixels, kind):
        light, noise = above_sky(np.ascontiguousarray(pixels, np.float32))
        return cls(light, noise, (pixels - light)[:, 0, 0], kind)


@cache
def real_objects(samples):
    """Return the training objects by their use."""
    found = {name: [] for name in ("lens", "red", "bright", "zoo", "linear")}
    pictures = open_cutouts(Path(samples, "legacy/pictures"))
    for row in legacy_rows(samples, "train"):
        look = row["morphology"]
        kind = "spiral" if "spiral" in look else "disc" if "edge" in look else "elliptical"
        kind = "lens" if row["kind"] == "lens" else kind
        found[row["kind"]].append(Real.of(viewer_light(pictures[row["id"]].pixels), kind))
    zoo = open_cutouts(Path(samples, "galaxies/galaxy-zoo"))
    for name in zoo:  # whatever their stretch was; the sky is set to the viewer's
        picture = zoo[name].pixels
        picture = picture + 28 - np.percentile(picture, 30, axis=(1, 2))[:, None, None]
        picture = resized(picture.clip(0, 255).astype(np.float32), 160 / 212)
        found["zoo"].append(Real.of(viewer_light(picture), "irregular"))
    for folder in ("galaxies/hsc", "layouts/des-object-stacks"):
        cutouts = open_cutouts(Path(samples, folder), bands=["g", "r", "i"])
        for name in cutouts:
            real = Real.of(cutouts[name].pixels, "neighbour")
            found["linear"].append(Real.of(real.light * 0.002 / real.noise[0], real.kind))
    return found


@cache
def small_galaxies(samples):
    """Return nearby galaxies as they would look far away, by kind: grey, 33 pixels wide, peak 1."""
    found, rng = {}, np.random.default_rng(0)
    for real in real_objects(samples)["bright"]:
        grey = faded(real.light.sum(axis=0, keepdims=True))
        small = framed(resized(grey, rng.uniform(0.1, 0.25)), 33)
        small = smooth(small, rng.uniform(1.2, 1.7))[0]
        found.setdefault(real.kind, []).append(small / small.max())
    return found


@cache
def field_galaxies(samples):
    """Return the sources that happen to lie beside the non-lenses: object, y, x, and whether red."""
    objects, found = real_objects(samples), []
    for real in objects["red"] + objects["bright"]:
        snr = smooth(real.light / real.noise[:, None, None], 1.5)
        light = snr.sum(axis=0)
        alone = light > 4 * ndimage.uniform_filter(light, 31)
        for y, x in np.argwhere((light == ndimage.maximum_filter(light, 9)) & (light > 7) & alone):
            if math.hypot(y - 64, x - 64) > 24 and 8 <= min(y, x) <= max(y, x) < 120:
                blue, _, red = snr[:, y, x] * real.noise
                found.append((real, y, x, red > 4 * blue))
    return found


def resized(light, factor):
    side = max(round(light.shape[-1] * factor), 3)
    planes = (
        Image.fromarray(plane).resize((side, side), Image.Resampling.BICUBIC) for plane in light
    )
    return np.array([np.asarray(plane) for plane in planes])


def faded(light):
    """Return a square cutout whose light fades to nothing at its edge."""
    across = np.linspace(-1, 1, light.shape[-1], dtype=np.float32)
    return light * np.clip((1 - np.hypot(across, across[:, None])) / 0.35, 0, 1)


def framed(light, side, mode="constant"):
    """Return the middle of ``light`` (band, y, x), padded where it is smaller than ``side``."""
    pads = [(max(side - size + 1, 0) // 2,) * 2 for size in light.shape[1:]]
    light = np.pad(light, [(0, 0), *pads], mode)
    y, x = ((size - side) // 2 for size in light.shape[1:])
    return light[:, y : y + side, x : x + side]
