"""The light of a real object, and the changes of geometry that the mixture makes to it."""

import math
from dataclasses import dataclass

import numpy as np
from PIL import Image
from samples import LEGACY_PIXEL_ARCSEC

from lensfind_core.imaging.sampling import sample
from lensfind_core.imaging.sky import above_sky

GRZ_NM = np.array([475.0, 640, 900])
SIDE = 128


@dataclass(frozen=True)
class Real:
    """One object's light (band, y, x) above the sky, and each band's noise and sky."""

    light: np.ndarray
    noise: np.ndarray
    sky: np.ndarray
    kind: str
    scale_arcsec: float = LEGACY_PIXEL_ARCSEC
    arcs: np.ndarray | None = None  # the signal-to-noise (y, x) of painted arcs alone
    radius_arcsec: float = math.nan  # of those

    @classmethod
    def of(cls, pixels, kind):
        light, noise = above_sky(np.ascontiguousarray(pixels, np.float32))
        return cls(light, noise, (pixels - light)[:, 0, 0], kind)


def any_of(choices, rng):
    return choices[rng.integers(len(choices))]


def per_band(values):
    """Return a value for each band in a shape that multiplies (band, y, x)."""
    return np.asarray(values, np.float32)[:, None, None]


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


def moved(light, side, zoom, reach_pix, rng):
    """Return ``light`` turned, zoomed and now and then off centre. Its edges are mirrored."""
    shift = rng.uniform(-1, 1, 2) * (reach_pix if rng.random() < 0.3 else 1)
    light = framed(light, 2 * round(0.75 * side / zoom + reach_pix), "reflect")
    if zoom == 1:  # with its noise as it is
        return framed(np.roll(light, shift.round().astype(int), axis=(1, 2)), side)
    y, x = (np.indices((side, side)) - (side - 1) / 2 + shift[:, None, None]) / zoom
    turned = (x + 1j * y) * np.exp(1j * rng.uniform(0, 2 * math.pi))
    return sample(light, turned.imag.copy(), turned.real.copy(), ((light.shape[-1] - 1) / 2,) * 2)
