"""Compressing images with an error far below their noise.

The method is that of fpack (Pence, White & Seaman 2010, PASP 122, 1065): quantisation with
subtractive dithering, in steps of a fraction of the noise. The dither keeps the values continuous,
so that medians and percentiles of the sky stay unbiased. Differences of neighbouring integers are
then deflated, in place of fpack's Rice code. Reviews store the result, so it is part of their format.
"""

import math
import struct
import zlib
from functools import lru_cache

import numpy as np

from lensfind_core.runtime.arrays import Floats, Pixels

STEPS_PER_SIGMA = 8  # the error's standard deviation is then sigma / (8 * sqrt(12))
MAX_STEPS = 2**30  # from zero, so that every difference fits in 32 bits
MAX_VALUES = 2**28  # of a plane
QUARTILE = 0.3186  # of the absolute value of a standard normal variable
NUMBER, BAD, ZERO = range(3)  # the kinds of pixel
_HEADER = struct.Struct("<IIdI")  # height, width, step (0: not quantised), seed (0: no dither)


def compress_image(plane: Pixels, *, seed: int = 1, exact: bool = False) -> bytes:
    """Compress an image so that no pixel changes by more than a sixteenth of the noise.

    Parameters
    ----------
    plane : ndarray, shape (y, x)
        NaN and 0 stay as they are. So does all of an image with no noise, and of one of integers
        whose noise is under `STEPS_PER_SIGMA`.
    seed : int
        Of the dither, from 1 up. The bands of an object should each have their own.
    exact : bool
        Change no pixel.
    """
    step = 0.0 if exact else pixel_noise(plane) / STEPS_PER_SIGMA
    if step <= 1 and np.array_equal(plane, np.rint(plane), equal_nan=True):
        return compress(plane, 1.0)
    return compress(plane, step, seed)


def pixel_noise(plane: Pixels) -> float:
    """Return a low estimate of the noise, from second differences along rows; 0 if there is none.

    Their lower quartile is used, so that sources and a noisier part of the image raise it little.
    """
    values = plane.astype(float)
    with np.errstate(invalid="ignore"):
        differences = np.abs(2 * values[:, 1:-1] - values[:, :-2] - values[:, 2:])
    differences = differences[(differences > 0) & (differences < np.inf)]  # padding has no noise
    if differences.size < 100:
        return 0.0
    quartile = np.partition(differences, differences.size // 4)[differences.size // 4]
    return float(quartile / QUARTILE / math.sqrt(6))


def compress(plane: Pixels, step: float, seed: int = 0) -> bytes:
    """Round an image (y, x) to multiples of ``step``, with the dither of any ``seed``, and deflate it.

    With a step of 0, or one too small for the range of the values, they are kept exactly.
    """
    kinds = (BAD * np.isnan(plane) + ZERO * (plane == 0)).astype(np.uint8)
    values = np.where(kinds == NUMBER, plane, 0).astype(float)
    if not np.abs(values).max() < MAX_STEPS * step / 2:
        step, seed, codes = 0.0, 0, values.astype("<f4")
    else:
        integers = np.rint(values / step + _dither(plane.shape, seed) * (kinds == NUMBER))
        differences = np.diff(integers.astype(np.int32), prepend=np.int32(0))
        codes = ((differences << 1) ^ (differences >> 31)).astype(
            "<i4"
        )  # 0, -1, 1... to 0, 1, 2...
    deflater = zlib.compressobj(strategy=zlib.Z_RLE)
    # Each byte of the codes has a block to itself, since the higher ones are nearly all 0.
    layers = [kinds, *codes.ravel().view(np.uint8).reshape(-1, 4).T]
    blocks = (deflater.compress(one.tobytes()) + deflater.flush(zlib.Z_BLOCK) for one in layers)
    return _HEADER.pack(*plane.shape, step, seed) + b"".join(blocks) + deflater.flush()


def decompress(packed: bytes) -> Pixels:
    """Return the image, shape (y, x), that `compress` was given; `ValueError` if it is damaged."""
    try:
        height, width, step, seed = _HEADER.unpack_from(packed)
        inflater = zlib.decompressobj()
        content = inflater.decompress(
            packed[_HEADER.size :], 5 * min(height * width, MAX_VALUES) + 1
        )
    except (struct.error, zlib.error) as error:
        raise ValueError(error) from error
    if not inflater.eof:
        raise ValueError("the compressed image is incomplete")
    layers = np.frombuffer(content, np.uint8).reshape(5, height, width)
    kinds, codes = layers[0], np.stack(list(layers[1:]), axis=-1).view("<i4")[..., 0]
    if step:
        integers = np.cumsum((codes >> 1) ^ -(codes & 1), axis=1)
        plane = ((integers - _dither((height, width), seed)) * step).astype(np.float32)
    else:
        plane = codes.view("<f4").astype(np.float32)
    plane[kinds == BAD], plane[kinds == ZERO] = np.nan, 0
    return np.asarray(plane)


@lru_cache(maxsize=8)
def _dither(shape: tuple[int, ...], seed: int) -> Floats:
    """Return uniform numbers from -0.5 to 0.5. NumPy never changes those of `RandomState`."""
    return np.random.RandomState(seed).random_sample(shape) - 0.5 if seed else np.zeros(shape)
