"""The real Gabor filters of Hartley et al. (2017), and the statistics of their responses.

With a round envelope, ``cos(a + b) = cos a cos b - sin a sin b`` splits a kernel into two
separable terms, and its mirror image is the same two with the sign changed. So a pair of filters
costs four passes in one dimension, and no response is ever stored.
"""

import math
from collections.abc import Sequence

import numpy as np

from lensfind_core.imaging.compiled import compiled
from lensfind_core.runtime.arrays import Indices, Pixels

STATISTICS = ("mean", "variance", "skew", "kurtosis", "energy")
# The envelope's sigma times the frequency, for a bandwidth of one octave.
SIGMA_CYCLES = 3 / math.pi * math.sqrt(math.log(2) / 2)


class GaborBank:
    """Filters at each frequency (per pixel) and at ``angles`` angles from 0 up to pi."""

    def __init__(self, frequencies: Sequence[float], angles: int) -> None:
        self.angles = angles
        sigmas = SIGMA_CYCLES / np.array(frequencies)[:, None]
        turns = np.pi * np.arange(angles // 2 + 1) / angles
        directions = np.stack([np.cos(turns), np.sin(turns)], axis=-1)
        # As in skimage.filters.gabor_kernel, a kernel ends 3 sigma along its longer projection.
        self._reaches = np.ceil(np.maximum(3 * sigmas * directions.max(axis=1), 1)).astype(np.intp)
        offsets = np.arange(self._reaches.max() + 1)
        envelopes = np.exp(-0.5 * (offsets / sigmas) ** 2) / (math.sqrt(2 * math.pi) * sigmas)
        phases = 2 * np.pi * np.multiply.outer(np.multiply.outer(frequencies, directions), offsets)
        waves = np.stack([np.cos(phases), np.sin(phases)], axis=2)
        # Indexed [frequency, angle, cosine or sine, x or y, offset].
        self._taps = (waves * envelopes[:, None, None, None]).astype(np.float32)

    def statistics(self, polar: Pixels) -> Pixels:
        """Return the statistics of table 1 of each response to the kernel of eq. 9.

        Skew and kurtosis are divided by powers of the standard deviation, where the table prints the
        variance; they are 0 for a flat response.

        Parameters
        ----------
        polar : ndarray, shape (image, radius, angle)
            In units of the noise, with no NaN. The angle axis wraps round, and the radial is mirrored.

        Returns
        -------
        ndarray, shape (image, frequency, angle, statistic)
        """
        pad = int(self._reaches.max())
        wrapped = polar.take(np.arange(-pad, polar.shape[2] + pad), axis=2, mode="wrap")
        mirrored = np.pad(np.arange(polar.shape[1]), pad, mode="symmetric")
        found = np.empty((len(polar), len(self._taps), self.angles, len(STATISTICS)), np.float32)
        _respond(wrapped.reshape(len(polar), -1), mirrored, self._taps, self._reaches, found)
        return found


@compiled
def _respond(
    images: Pixels, mirrored: Indices, taps: Pixels, reaches: Indices, found: Pixels
) -> None:
    pad, angles = taps.shape[-1] - 1, found.shape[2]
    rows = len(mirrored) - 2 * pad
    padded_width = images.shape[1] // rows
    width = padded_width - 2 * pad
    between = np.zeros(len(mirrored) * width, np.float32)
    terms = np.zeros((2, rows * width), np.float32)
    for image in range(len(images)):
        for frequency in range(len(taps)):
            for angle in range(taps.shape[1]):
                reach = reaches[frequency, angle]
                oblique = 0 < 2 * angle < angles  # otherwise the product of sines vanishes
                for term in range(2 if oblique else 1):
                    along_x, along_y = (
                        taps[frequency, angle, term, 0],
                        taps[frequency, angle, term, 1],
                    )
                    parity = 1 - 2 * term
                    for row in range(rows):
                        line = between[(pad + row) * width : (pad + row + 1) * width]
                        _convolve(
                            images[image], row * padded_width + pad, 1, along_x, reach, parity, line
                        )
                    for row in range(pad - reach, pad + rows + reach):
                        if not pad <= row < pad + rows:
                            line, source = (
                                between[row * width :],
                                between[(pad + mirrored[row]) * width :],
                            )
                            for at in range(width):
                                line[at] = source[at]
                    _convolve(between, pad * width, width, along_y, reach, parity, terms[term])
                _moments(terms, -1 if oblique else 0, found[image, frequency, angle])
                if oblique:
                    _moments(terms, 1, found[image, frequency, angles - angle])


@compiled
def _convolve(
    flat: Pixels, start: int, stride: int, taps: Pixels, reach: int, parity: int, out: Pixels
) -> None:
    """Filter ``flat[start:]`` with an even or odd kernel. Only loops this plain are vectorised."""
    centre, weight = flat[start:], taps[0]
    for at in range(out.size):
        out[at] = weight * centre[at]
    for offset in range(1, reach + 1):
        ahead, behind = flat[start + offset * stride :], flat[start - offset * stride :]
        weight, mirror = taps[offset], taps[offset] * np.float32(parity)
        for at in range(out.size):
            out[at] += weight * ahead[at] + mirror * behind[at]


@compiled
def _moments(terms: Pixels, sign: int, out: Pixels) -> None:
    cosines, sines, weight, count = terms[0], terms[1], np.float32(sign), terms.shape[1]
    total = second = third = fourth = np.float32(0)
    for at in range(count):
        total += cosines[at] + weight * sines[at]
    mean = total / np.float32(count)
    for at in range(count):
        deviation = cosines[at] + weight * sines[at] - mean
        square = deviation * deviation
        second += square
        third += square * deviation
        fourth += square * square
    variance = second / (count - 1)
    out[0] = mean
    out[1] = variance
    out[2] = third / count / variance**1.5 if variance > 1e-18 else 0
    out[3] = fourth / count / variance**2 if variance > 1e-18 else 0
    out[4] = second + count * mean * mean
