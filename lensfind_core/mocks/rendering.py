"""Pictures as surveys and viewers make them from linear data."""

import io

import numpy as np
from numpy.random import Generator
from PIL import Image

from lensfind_core.imaging.smoothing import smooth
from lensfind_core.mocks.colours import stellar
from lensfind_core.runtime.arrays import Floats, Pixels

# The Legacy Surveys viewer's stretch: its factors on g, r and z in nanomaggies, its offset and Q.
VIEWER_GAINS = np.array([6.0, 3.4, 2.2], np.float32)[:, None, None]
VIEWER_OFFSET, VIEWER_Q = 0.03, 20


def any_picture(snr: Pixels, noise: Floats, wavelengths_nm: Floats, rng: Generator) -> Pixels:
    """Return an 8-bit picture under a stretch drawn at random, and often compressed.

    ``snr`` (band, y, x) is in units of each band's ``noise``.
    """
    light = np.nan_to_num(snr)
    if rng.random() < 0.25:
        light = smooth(light, rng.uniform(0.4, 1))
    if len(light) == 1 and rng.random() < 0.6:
        picture = _burnt(light, rng)
    else:
        # Most makers balance the bands so that ellipticals are orange and arcs are blue.
        gains = noise / stellar(wavelengths_nm, 0.3, rng.uniform(0.3, 0.9))
        gains *= (
            np.exp(rng.normal(0, 0.12, len(gains))) * 10 ** rng.uniform(-1.95, -1.05) / gains.mean()
        )
        picture = _stretched(light * gains.astype(np.float32)[:, None, None], rng)
    picture = np.round(255 * np.clip(picture, 0, 1)).astype(np.float32)
    return compressed(picture, rng) if rng.random() < 0.5 else picture


def viewer_picture(nanomaggies: Pixels) -> Pixels:
    """Return the Legacy Surveys viewer's picture of three bands, from 0 to 255."""
    light = VIEWER_GAINS * np.nan_to_num(nanomaggies) + VIEWER_OFFSET
    mean = np.maximum(light.clip(0).mean(axis=0), 1e-6)
    light *= np.arcsinh(VIEWER_Q * mean) / (VIEWER_Q**0.5 * mean)
    return np.asarray(np.round(255 * light.clip(0, 1)), np.float32)


def viewer_light(picture: Pixels) -> Pixels:
    """Undo `viewer_picture`, as far as its clipping allows."""
    mean = np.maximum(picture.mean(axis=0) / 255, 1e-6)
    light = picture / 255 * np.sinh(mean * VIEWER_Q**0.5) / (VIEWER_Q * mean)
    return np.asarray((light - VIEWER_OFFSET) / VIEWER_GAINS, np.float32)


def compressed(picture: Pixels, rng: Generator) -> Pixels:
    """Return a picture (band, y, x) after saving it as a JPEG."""
    planes, file = np.moveaxis(picture[::-1], 0, -1).astype(np.uint8).squeeze(), io.BytesIO()
    Image.fromarray(planes).save(file, "JPEG", quality=int(rng.choice([75, 85, 92, 95, 95])))
    with Image.open(file) as saved:
        channels = np.atleast_3d(np.asarray(saved))
    return np.array(np.moveaxis(channels, -1, 0)[::-1], np.float32, order="C")


def _stretched(light: Pixels, rng: Generator) -> Pixels:
    light += rng.uniform(0, 0.05) * (rng.random() < 0.5)
    strength, kind = 10 ** rng.uniform(0.2, 1.3), rng.random()
    if kind < 0.6:  # Lupton et al. (2004): the mean is stretched, so colours survive
        mean = np.maximum(light.mean(axis=0), 1e-4)
        light *= np.arcsinh(strength * mean) / (strength * mean) * strength**0.3
        if rng.random() < 0.4:
            light /= np.maximum(light.max(axis=0), 1)
    elif kind < 0.85:
        light = np.arcsinh(strength * light) / strength**0.6
    else:
        light = np.sqrt(np.maximum(light * 0.4, 0))
    if rng.random() < 0.25 and len(light) == 3:
        light = light.mean(axis=0) + rng.uniform(1, 2) * (light - light.mean(axis=0))
    return light


def _burnt(snr: Pixels, rng: Generator) -> Pixels:
    """Stretch one band between percentiles of its own, as is done for Euclid: cores burn out."""
    light = np.arcsinh(snr / 10 ** rng.uniform(0, 1.5))
    black, white = np.percentile(
        light, [rng.choice([0, 1, 30]), 100 - 10 ** rng.uniform(-1.3, 0.7)]
    )
    return np.asarray((light - black) / max(white - black, 1e-3))
