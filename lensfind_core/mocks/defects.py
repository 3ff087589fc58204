"""What real images suffer from. Each takes pixels (band, y, x) in units of their noise."""

import math

import numpy as np
from numpy.random import Generator

from lensfind_core.runtime.arrays import Pixels


def spoil(pixels: Pixels, rng: Generator) -> Pixels:
    """Return ``pixels`` with, now and then, each kind of defect."""
    pixels = pixels.copy()
    for chance, defect in (
        (0.2, _uneven_sky),
        (0.05, _bright_star),
        (0.03, _trail),
        (0.04, _cosmic_rays),
        (0.08, _masks),
        (0.05, _edge),
        (0.05, _lost_band),
    ):
        if rng.random() < chance:
            defect(pixels, rng)
    return pixels


def starlight(u: Pixels, v: Pixels, rng: Generator) -> Pixels:
    """Return a star of unit peak, with spikes along ``u`` and ``v`` and the disc of its ghost."""
    radius = np.hypot(u, v)
    spikes = sum(np.exp(-np.minimum(a * a, 30) / 1.5) for a in (u, v)) / (1 + (radius / 6) ** 1.5)
    ghost = 1 / (1 + np.exp(np.clip((radius - rng.uniform(10, 60)) / 1.5, -30, 30)))
    core = (1 + (radius / 2.5) ** 2) ** -1.8
    return np.asarray(core + rng.uniform(0, 0.01) * spikes + rng.uniform(0, 2e-4) * ghost)


def turned(x: Pixels, y: Pixels, angle_rad: float) -> tuple[Pixels, Pixels]:
    """Return coordinates along and across a direction."""
    cos, sin = math.cos(angle_rad), math.sin(angle_rad)
    return x * cos + y * sin, y * cos - x * sin


def _frame(pixels: Pixels, rng: Generator) -> tuple[Pixels, Pixels]:
    """Return coordinates from a random pixel, at a random angle."""
    _, height, width = pixels.shape
    y = np.arange(height, dtype=np.float32)[:, None] - rng.uniform(0, height)
    x = np.arange(width, dtype=np.float32) - rng.uniform(0, width)
    return turned(x, y, rng.uniform(0, 2 * math.pi))


def _some_bands(pixels: Pixels, rng: Generator) -> slice:
    band = int(rng.integers(len(pixels)))
    return slice(None) if rng.random() < 0.5 else slice(band, band + 1)


def _uneven_sky(pixels: Pixels, rng: Generator) -> None:
    for plane in pixels:
        plane += _frame(pixels, rng)[0] * rng.normal(0, 0.008)


def _bright_star(pixels: Pixels, rng: Generator) -> None:
    star = starlight(*_frame(pixels, rng), rng)
    peak = 10 ** rng.uniform(3, 5)
    for plane in pixels:
        plane += np.minimum(star * (peak * rng.uniform(0.3, 1)), rng.uniform(2000, 8000))


def _trail(pixels: Pixels, rng: Generator) -> None:
    across = _frame(pixels, rng)[0] / rng.uniform(0.7, 3)
    pixels[_some_bands(pixels, rng)] += 10 ** rng.uniform(0, 1.7) * np.exp(
        -np.minimum(across**2, 30)
    )


def _cosmic_rays(pixels: Pixels, rng: Generator) -> None:
    for _ in range(rng.integers(1, 6)):
        u, v = _frame(pixels, rng)
        pixels[rng.integers(len(pixels))][(abs(u) < 0.6) & (abs(v) < rng.uniform(0.6, 5))] += (
            10 ** rng.uniform(0.8, 2.5)
        )


def _masks(pixels: Pixels, rng: Generator) -> None:
    bands, value = _some_bands(pixels, rng), rng.choice([np.nan, 0], p=[0.75, 0.25])
    for _ in range(rng.integers(1, 4)):
        u, v = _frame(pixels, rng)
        pixels[bands, np.hypot(u, v * rng.choice([1, 0.02])) < 10 ** rng.uniform(0, 1.3)] = value


def _edge(pixels: Pixels, rng: Generator) -> None:
    beyond = _frame(pixels, rng)[0] > 0
    middle = beyond[beyond.shape[0] // 2, beyond.shape[1] // 2]
    pixels[_some_bands(pixels, rng), beyond != middle] = rng.choice([np.nan, 0])


def _lost_band(pixels: Pixels, rng: Generator) -> None:
    if len(pixels) > 2:
        pixels[rng.integers(len(pixels))] = rng.choice([np.nan, 0])
