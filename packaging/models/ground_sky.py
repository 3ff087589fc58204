"""Real objects from the ground, and scenes that are put together from them.

Each function of `HOSTS` returns a `Real` in the g, r and z of the Legacy Surveys, in nanomaggies or
something like them. With ``for_arcs``, it favours galaxies that could be lenses.
"""

import math
from dataclasses import replace
from functools import cache

import numpy as np
from light import GRZ_NM, SIDE, Real, any_of, faded, framed, per_band, resized
from scipy import ndimage

from lensfind_core.imaging.smoothing import smooth
from lensfind_core.mocks import colours
from lensfind_core.mocks.rendering import viewer_light


@cache
def real_objects(samples, name):
    """Return the training part of a set."""
    found = []
    for row, cutout in zip(
        samples.rows(name, "train"), samples.cutouts(name, "train"), strict=True
    ):
        pixels = cutout.pixels
        if name in ("hsc", "des"):
            real = Real.of(pixels[:3], "neighbour")
            found.append(Real.of(real.light * 0.002 / real.noise[0], real.kind))
        elif name in ("zoo", "ring"):  # whatever their stretch was; the sky is set to the viewer's
            pixels = pixels + 28 - per_band(np.percentile(pixels, 30, axis=(1, 2)))
            pixels = resized(pixels.clip(0, 255), 160 / pixels.shape[-1])
            found.append(Real.of(viewer_light(pixels), "ring" if name == "ring" else "irregular"))
        else:
            look = row.get("morphology", "")
            kind = "spiral" if "spiral" in look else "disc" if "edge" in look else "elliptical"
            found.append(
                Real.of(viewer_light(pixels), "lens" if name in ("lens", "quasar") else kind)
            )
    return [*filter(is_resolved, found)] if name == "quasar" else found


def is_resolved(real):
    """Tell whether a lensed quasar shows several images. One that does not looks like any star."""
    snr = framed((real.light / per_band(real.noise)).sum(axis=0, keepdims=True), 26)
    snr = smooth(snr, 1.0)[0]
    peaks = (snr == ndimage.maximum_filter(snr, 7)) & (snr > 0.15 * snr.max())
    return peaks.sum() > 1 and snr.max() > 30  # in some pictures no quasar is seen at all


@cache
def small_galaxies(samples):
    """Return nearby galaxies as they would look far away, by kind: grey, 33 pixels wide, peak 1."""
    found, rng = {}, np.random.default_rng(0)
    for real in real_objects(samples, "bright"):
        grey = faded(real.light.sum(axis=0, keepdims=True))
        small = framed(resized(grey, rng.uniform(0.1, 0.25)), 33)
        small = smooth(small, rng.uniform(1.2, 1.7))[0]
        found.setdefault(real.kind, []).append(small / small.max())
    return found


@cache
def field_galaxies(samples):
    """Return the sources that happen to lie beside the non-lenses: object, y, x, and whether red."""
    found = []
    for real in real_objects(samples, "red") + real_objects(samples, "bright"):
        snr = smooth(real.light / real.noise[:, None, None], 1.5)
        light = snr.sum(axis=0)
        alone = light > 4 * ndimage.uniform_filter(light, 31)
        for y, x in np.argwhere((light == ndimage.maximum_filter(light, 9)) & (light > 7) & alone):
            if math.hypot(y - 64, x - 64) > 24 and 8 <= min(y, x) <= max(y, x) < 120:
                blue, _, red = snr[:, y, x] * real.noise
                found.append((real, y, x, red > 4 * blue))
    return found


def _as_it_is(name):
    return lambda samples, rng, for_arcs: any_of(real_objects(samples, name), rng)


def _blank_sky(samples, rng):
    """Return a real sky with its galaxy rolled to one side."""
    while True:
        real = any_of(real_objects(samples, "red" if rng.random() < 0.5 else "bright"), rng)
        light = np.roll(real.light, rng.integers(36, SIDE - 36, 2), axis=(1, 2))
        snr = light / per_band(real.noise)
        if framed(snr, 24).mean() < 0.5 and snr.mean() < 2:
            return replace(real, light=light)


def _nearby(samples, rng, for_arcs):
    if not for_arcs and rng.random() < 0.4:
        return any_of(real_objects(samples, "zoo" if rng.random() < 0.75 else "ring"), rng)
    real = any_of(real_objects(samples, "bright"), rng)
    while real.kind != ("elliptical" if for_arcs else "spiral") and rng.random() < (
        0.9 if for_arcs else 0.5
    ):
        real = any_of(real_objects(samples, "bright"), rng)
    return real


def _distant(samples, rng, for_arcs):
    """Return a nearby galaxy as it would look far away: smaller, fainter, and with a redder core."""
    sky, real = _blank_sky(samples, rng), _nearby(samples, rng, for_arcs)
    light = resized(faded(real.light), math.exp(rng.uniform(math.log(0.14), math.log(0.7))))
    light = light / per_band(np.maximum(framed(light, 5).mean(axis=(1, 2)), 1e-3))
    if real.kind != "elliptical":  # discs show their young stars more at higher redshift
        grey = light.mean(axis=0)
        young = np.maximum(grey, 0) * (1 - np.clip(grey, 0, 1) ** 0.5) * rng.uniform(0, 1.6)
        light = grey + rng.uniform(1, 2) * (light - grey) + young * per_band([1, 0.25, -0.1])
    age = rng.normal(0.95, 0.07) if real.kind == "elliptical" else rng.uniform(0.4, 1)
    light = smooth(framed(light, SIDE), rng.uniform(0.9, 1.7))
    light = light * per_band(colours.stellar(GRZ_NM, rng.uniform(0.15, 0.75), age))
    light *= sky.noise[1] * 10 ** rng.uniform(0.8, 2.1) / max(framed(light, 9)[1].max(), 1e-6)
    real = replace(sky, light=sky.light + light, kind=real.kind)
    return with_company(real, samples, rng) if rng.random() < 0.4 else real


def _field(samples, rng, for_arcs):
    """Return a source from the edge of a picture, rolled to its middle. There are thousands."""
    real, y, x, red = any_of(field_galaxies(samples), rng)
    while not red and rng.random() < (0.9 if for_arcs else 0.6):
        real, y, x, red = any_of(field_galaxies(samples), rng)
    light = np.roll(real.light, (SIDE // 2 - y, SIDE // 2 - x), axis=(1, 2))
    real = replace(real, light=light, kind="elliptical")
    return with_company(real, samples, rng) if rng.random() < 0.3 else real


def _crowded(samples, rng, for_arcs):
    return with_company(any_of(real_objects(samples, "red"), rng), samples, rng)


def with_company(real, samples, rng):
    """Add companions of the galaxy's own colour, and blue galaxies where arcs might be."""
    light, small = np.pad(real.light, ((0, 0), (16, 16), (16, 16))), small_galaxies(samples)
    core = np.maximum(framed(real.light, 3).mean(axis=(1, 2)), real.noise)
    spread, members = rng.uniform(8, 30), rng.choice([rng.integers(0, 3), rng.integers(3, 16)])
    added = [
        ("elliptical" if rng.random() < 0.8 else "disc", 5 + rng.exponential(spread),
         core * rng.lognormal(0, 0.07, 3) * 10 ** rng.triangular(-1.3, -0.6, 0.15))
        for _ in range(members)
    ]  # fmt: skip
    added += [
        (rng.choice(["disc", "spiral", "elliptical"]), rng.uniform(5, 32),
         colours.distant(GRZ_NM, rng) * real.noise[0] * 10 ** rng.uniform(0.1, 1))
        for _ in range(rng.integers(0, 4))
    ]  # fmt: skip
    for kind, distance, peak in added:
        bearing = rng.uniform(0, 2 * math.pi)
        y, x = (round(SIDE / 2 + distance * wave(bearing)) for wave in (math.sin, math.cos))
        if 0 <= y < SIDE and 0 <= x < SIDE:
            light[:, y : y + 33, x : x + 33] += per_band(peak) * np.rot90(
                any_of(small.get(kind) or any_of([*small.values()], rng), rng), y
            )
    kind = "group" if members > 2 else "neighbour" if real.kind == "elliptical" else real.kind
    return replace(real, light=light[:, 16:-16, 16:-16], kind=kind)


def _junk(samples, rng, for_arcs):
    """Return something that is no galaxy at all: sky, blotches, stripes, blocks or a gradient."""
    sky, (y, x) = _blank_sky(samples, rng), np.indices((SIDE, SIDE), np.float32) - SIDE / 2
    angle, cells = rng.uniform(0, math.pi), int(rng.integers(2, 40))
    along = (x * math.cos(angle) + y * math.sin(angle)) / 10 ** rng.uniform(0, 1.5)
    blocks = rng.standard_normal((3, cells, cells), np.float32) ** rng.choice([1, 3])
    blocks += rng.choice([0, 3]) * blocks[0]
    squares = framed(blocks.repeat(SIDE // cells + 1, 1).repeat(SIDE // cells + 1, 2), SIDE)
    patterns = [0 * x, np.sin(along), np.tanh(along), resized(blocks, SIDE / cells), squares]
    patterns += [rng.standard_normal((3, SIDE, SIDE)), np.sin(along) * np.sin(y / cells) > 0]
    pattern = any_of(patterns, rng) * per_band(sky.noise * rng.lognormal(0, 0.5, 3))
    light = sky.light * rng.choice([0.01, 1]) + pattern * 10 ** rng.uniform(0, 2.3)
    return Real.of(light, "nothing")


HOSTS = {
    **{
        name: _as_it_is(name)
        for name in ("lens", "quasar", "red", "bright", "zoo", "ring", "hsc", "des")
    },
    "distant": _distant,
    "crowded": _crowded,
    "field": _field,
    "junk": _junk,
}
