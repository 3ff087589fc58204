"""Real objects as space telescopes see them, in one band and in units of the noise.

The real lenses are brighter and more tightly cropped than the real galaxies. So that a network
cannot learn that, `_lens_twin` gives as many galaxies the size and brightness of a lens, arcs are
painted on the same galaxies that are shown without, and all pass through `_observed`.
"""

import math
from functools import cache

import numpy as np
from ground_sky import real_objects
from light import SIDE, Real, any_of, faded, framed, moved, resized

from lensfind_core.cutouts.collection import Cutout
from lensfind_core.imaging.sky import above_sky
from lensfind_core.imaging.smoothing import smooth

EUCLID_PIXEL_ARCSEC = 0.1
CELL_ARCSEC = 0.1  # the depths of images with different pixels are compared in cells of this size


@cache
def space_objects(samples, name):
    """Return the training part of a set."""
    kind = "lens" if name == "hubble-lens" else "irregular"
    return [_light_of(cutout, kind) for cutout in samples.cutouts(name, "train")]


def as_euclid(cutout, rng):
    """Return a cutout from Hubble or Webb with Euclid's pixels and PSF, and more noise."""
    seen = _observed(_light_of(cutout, ""), EUCLID_PIXEL_ARCSEC, rng)
    return Cutout(
        id=cutout.id, pixels=seen.light, bands=("VIS",), pixel_scale_arcsec=seen.scale_arcsec
    )


def _light_of(cutout, kind):
    light, _ = above_sky(cutout.pixels)
    return _in_noise_units(light / _noise_of(light), kind, cutout.pixel_scale_arcsec)


def brightness(light, scale_arcsec):
    """Return the mean signal-to-noise of a cell in the central 2" of ``light`` (1, y, x)."""
    return (
        max(float(framed(light, round(2 / scale_arcsec)).mean()), 0.1) * CELL_ARCSEC / scale_arcsec
    )


def _in_noise_units(light, kind, scale_arcsec):
    return Real(np.float32(light), np.ones(1, np.float32), np.zeros(1), kind, scale_arcsec)


def _observed(real, scale_arcsec, rng, *, size=1.0, flux=1.0, width_arcsec=math.inf):
    """Return an object turned, and in other pixels with fresh noise.

    ``size`` multiplies its angular size, and ``flux`` its signal-to-noise in a cell. In Euclid's
    pixels it is also blurred to Euclid's PSF, and is up to a magnitude shallower.
    """
    zoom = size * real.scale_arcsec / scale_arcsec
    blur_arcsec, flux = rng.uniform(0, 0.03), flux * rng.uniform(0.7, 1)
    if scale_arcsec == EUCLID_PIXEL_ARCSEC:
        blur_arcsec, flux = rng.uniform(0.04, 0.075), flux * rng.uniform(0.5, 1)
    light = smooth(real.light, blur_arcsec / (size * real.scale_arcsec))
    side = round(min(real.light.shape[-1] * zoom, width_arcsec / scale_arcsec, 180))
    light = moved(light, side, zoom, 1, rng) * flux * scale_arcsec / real.scale_arcsec
    variance = 0.6 + light.clip(0) / 10 ** rng.uniform(1.5, 3)
    noise = smooth(rng.standard_normal(light.shape, np.float32), rng.uniform(0, 0.6))
    light = light + noise / noise.std() * np.sqrt(variance)
    return _in_noise_units(light / _noise_of(light), real.kind, scale_arcsec)


def _noise_of(light):
    """Return the noise from differences between pixels, since a galaxy may fill the cutout."""
    return 1.4826 * np.median(np.abs(light[..., 2:] - light[..., :-2])) / math.sqrt(2)


def _galaxy(samples, scale_arcsec, rng):
    name = "webb-galaxy" if rng.random() < 0.6 else "hubble-galaxy"
    real = any_of(space_objects(samples, name), rng)
    size = 1 if rng.random() < 0.3 else rng.uniform(0.9, 2.2)
    flux = 10 ** rng.uniform(-0.8, 0.1) if name == "webb-galaxy" else 1
    return _observed(
        real, scale_arcsec, rng, size=size, flux=flux, width_arcsec=rng.uniform(4.5, 14)
    )


def _lens(samples, scale_arcsec, rng):
    real = any_of(space_objects(samples, "hubble-lens"), rng)
    return _observed(real, scale_arcsec, rng, size=rng.uniform(0.75, 1.25))


def _lens_twin(samples, scale_arcsec, rng):
    """Return an ordinary galaxy that is as bright and as tightly cropped as one of the lenses."""
    lens = any_of(space_objects(samples, "hubble-lens"), rng)
    wanted = brightness(lens.light, lens.scale_arcsec)
    galaxies = space_objects(samples, "webb-galaxy") + space_objects(samples, "hubble-galaxy")
    for _ in range(50):  # one that need not be brightened, which would raise its noise
        real, size = any_of(galaxies, rng), rng.uniform(1.3, 3)
        flux = wanted / (size * brightness(real.light, size * real.scale_arcsec))
        if flux < 1.2:
            break
    width = lens.light.shape[-1] * lens.scale_arcsec * rng.uniform(0.75, 1.25)
    return _observed(real, scale_arcsec, rng, size=size, flux=min(flux, 1.2), width_arcsec=width)


def _shrunk(samples, scale_arcsec, rng):
    """Return a nearby galaxy from the ground, as a distant one would look in Euclid's pixels."""
    name = rng.choice(["bright", "zoo", "ring"], p=[0.58, 0.3, 0.12])
    real = any_of(real_objects(samples, str(name)), rng)
    grey = faded(np.tensordot(rng.dirichlet([3, 2, 1]), real.light, 1)[None].astype(np.float32))
    light = smooth(framed(resized(grey, rng.uniform(0.2, 0.9)), SIDE), rng.uniform(0.3, 0.7))
    light *= 10 ** rng.uniform(1.1, 2.6) / max(framed(light, 15).max(), 1e-6)
    for _ in range(rng.poisson(3)):
        other = faded(any_of(real_objects(samples, "bright"), rng).light[1:2])
        other = framed(resized(other, rng.uniform(0.04, 0.25)), SIDE)
        other *= 10 ** rng.uniform(0.3, 1.7) / max(other.max(), 1e-6)
        light += np.roll(other, rng.integers(-56, 56, 2), axis=(1, 2))
    light += rng.standard_normal(light.shape, np.float32) * np.sqrt(1 + light.clip(0) / 100)
    return _in_noise_units(light, real.kind, EUCLID_PIXEL_ARCSEC)


HOSTS = {"space-galaxy": _galaxy, "hubble-lens": _lens, "lens-twin": _lens_twin, "shrunk": _shrunk}
