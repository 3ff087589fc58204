"""Registering bands and matching their seeing, for display.

Round each bright peak, a band is fitted as the reference band plus its gradient and its Laplacian
(Lucas and Kanade 1981). The gradient's coefficients give the shift, and the Laplacian's gives the
difference in seeing. A robust mean over the peaks keeps one blend or arc from moving the result.
"""

import math
from collections.abc import Callable

import numpy as np

from lensfind_core.runtime.arrays import Floats, Indices, Pixels

PEAKS = 6
MIN_PEAK_SNR = 4.0  # a peak's height over the noise of a pixel
REACH_PIX = 4  # the half-width of the window that is fitted round a peak
WINDOW_SIGMA_PIX = 2.2  # of its Gaussian weights: about the seeing of ground data
MAX_ITERATIONS = 6
MAX_SHIFT_PIX, MAX_BLUR_PIX2 = 3.0, 12.0
# The next three are in pixels for a shift, and in square pixels for a variance.
TOLERANCE = 0.03  # the least error of one peak, and the least step that is taken
LARGE_STEP = 0.3  # a step above this is tried even if it is not significant
MAX_ERROR = 5.0  # no step is taken with a larger error
SIGNIFICANT = 2.5  # standard errors
OUTLIER_SIGMAS = 4
CORRELATED_PIX = 6  # so many pixels of smoothed noise count as one

_Y, _X = (axis.ravel() for axis in np.mgrid[-REACH_PIX : REACH_PIX + 1, -REACH_PIX : REACH_PIX + 1])
_WINDOW = np.exp(-(_X**2 + _Y**2) / (2 * WINDOW_SIGMA_PIX**2))
# From a pixel and its neighbours above, below, right and left, to its value and to what a shift in
# y, a shift in x and a variance of one add to it.
_STENCILS = np.array([[2, 0, 0, 0, 0], [0, -1, 1, 0, 0], [0, 0, 0, -1, 1], [-4, 1, 1, 1, 1]]).T / 2


def registered(signal: Pixels, noise: Pixels) -> Pixels:
    """Return bands that are shifted onto the clearest of them.

    Parameters
    ----------
    signal : ndarray, shape (band, y, x)
        With no sky and no NaN, and smoothed by about a pixel.
    noise : ndarray, shape (band,)
        Of a pixel before the smoothing.

    Returns
    -------
    ndarray, shape (band, y, x)
        A band stays as it is unless its shift is significant, and at most 3 pixels.
    """

    def within_reach(shifts: Floats) -> Floats:
        return np.where(np.hypot(*shifts.T)[:, None] > MAX_SHIFT_PIX, 0, shifts)

    return _lucas_kanade(signal, noise, slice(0, 2), 1, within_reach, _shifted)[0]


def matched(signal: Pixels, noise: Pixels, onto: Pixels | None = None) -> Pixels:
    """Return `registered` bands, each blurred by a Gaussian until it is as wide as the widest.

    With ``onto``, such as a residual of ``signal``, the same blurring is done to that.
    """
    lit = signal.any(axis=(1, 2))

    def only_blurring(variances: Floats) -> Floats:
        return np.asarray(np.clip(variances - variances[lit].min(), 0, MAX_BLUR_PIX2))

    result, variances = _lucas_kanade(signal, noise, slice(2, 3), 4, only_blurring, _blurred)
    return result if onto is None else np.array(list(map(_blurred, onto, variances[:, 0])))


def brightest_peaks(snr: Pixels) -> Indices:
    """Return the flat places of the highest clear peaks of a plane that are away from its edges."""
    height, width = snr.shape
    edge, flat = REACH_PIX + 1, snr.ravel()
    places = (
        np.flatnonzero(flat[edge * width : max(height - edge, 0) * width] > MIN_PEAK_SNR)
        + edge * width
    )
    places = places[(places % width >= edge) & (places % width < width - edge)]
    for step in (1, width, width - 1, width + 1):
        places = places[
            (flat[places] > flat[places + step]) & (flat[places] >= flat[places - step])
        ]
    return np.asarray(places[np.argsort(-flat[places])[:PEAKS]])


def _lucas_kanade(
    signal: Pixels,
    noise: Pixels,
    parameters: slice,
    max_step: float,
    constrain: Callable[[Floats], Floats],
    transform: Callable[..., Pixels],
) -> tuple[Pixels, Floats]:
    """Bring each band onto the clearest one, by Lucas-Kanade iteration.

    Each iteration measures the remaining differences with `_differences`, takes their robust mean
    over the peaks, and transforms the original bands by the opposite of the total so far.

    Parameters
    ----------
    signal, noise
        As for `registered`.
    parameters : slice
        Which of (shift in y, shift in x, variance of a blur) to solve for.
    max_step : float
        The largest change in one iteration, since the linear model holds only for small ones.
    constrain : callable
        Takes parameters of the shape (band, k), and returns the nearest that are allowed.
    transform : callable
        Takes a plane and its k parameters, and returns the shifted or blurred plane.

    Returns
    -------
    bands : ndarray, shape (band, y, x)
    parameters : ndarray, shape (band, k)
        A band whose difference is not significant gets those of the reference band.
    """
    reference = int((signal.max(axis=(1, 2)) / noise).argmax())
    peaks = brightest_peaks(signal[reference] / noise[reference])
    total = np.zeros((len(signal), parameters.stop - parameters.start))
    result, error = signal, np.zeros(len(signal))

    def applied(amounts: Floats) -> Pixels:
        return np.array([transform(plane, *by) for plane, by in zip(signal, amounts, strict=True)])

    for _ in range(MAX_ITERATIONS if len(peaks) and len(signal) > 1 else 0):
        values, variances = _differences(result, reference, peaks)
        step, error = _robust_mean(
            values[..., parameters], variances[..., parameters].mean(axis=-1)
        )
        # A large difference fits badly at first, so its significance is judged at the end.
        size = np.linalg.norm(step, axis=1)
        moving = size > np.where(total.any() | (size > LARGE_STEP), TOLERANCE, SIGNIFICANT * error)
        if not (moving := moving & (error < MAX_ERROR)).any():
            break
        total = constrain(total - step * (moving / np.maximum(size / max_step, 1))[:, None])
        result = applied(total)
    size = np.linalg.norm(total - total[reference], axis=1)
    if (doubtful := (size > 0) & (size < SIGNIFICANT * error)).any():
        total = constrain(np.where(doubtful[:, None], total[reference], total))
        result = applied(total)
    return result, total


def _differences(signal: Pixels, reference: int, peaks: Indices) -> tuple[Floats, Floats]:
    """Return (dy, dx, v) of each band at each peak, shape (band, peak, 3), and their variances.

    They are the weighted least-squares solution, in a window round the peak, of
    ``band = f * (R - dy * dR/dy - dx * dR/dx + v / 2 * laplacian(R)) + c``, where R is the
    reference band, f the ratio of fluxes and c a constant.
    """
    width = signal.shape[2]
    flat, places = signal.reshape(len(signal), -1), peaks[:, None] + _Y * width + _X
    around = flat[reference, places[..., None] + [0, width, -width, 1, -1]].astype(float)
    design = np.dstack([around / np.abs(around).max() @ _STENCILS, np.ones(places.shape)])
    weighted = design.transpose(0, 2, 1) * _WINDOW
    inverse = np.linalg.inv(weighted @ design + 1e-14 * np.eye(5))
    data = flat[:, places].transpose(1, 2, 0).astype(float)  # (peak, pixel, band)
    fit = inverse @ (weighted @ data)
    misfit = _WINDOW @ (data - design @ fit) ** 2 * (CORRELATED_PIX / _WINDOW.sum())
    variances = misfit[:, None] * np.einsum("pii->pi", inverse)[..., None]
    seen = fit[:, :1] > 0.5 * np.sqrt(np.abs(variances[:, :1]))
    flux = np.where(seen, fit[:, :1], np.inf)
    values, variances = fit[:, 1:4] / flux, np.where(seen, variances[:, 1:4] / flux**2, 1e6)
    return values.transpose(2, 0, 1), np.abs(variances).transpose(2, 0, 1)


def _robust_mean(values: Floats, variances: Floats) -> tuple[Floats, Floats]:
    """Return the mean of the peaks that agree with the most central one, and its error.

    ``values`` has shape (band, peak, k), and ``variances`` (band, peak).
    """
    bands, weights = np.arange(len(values)), 1 / (variances + TOLERANCE**2)
    apart = np.linalg.norm(values[:, :, None] - values[:, None], axis=-1)
    central = (apart * weights[:, None]).sum(axis=2).argmin(axis=1)
    weights *= apart[bands, central] ** 2 * weights < OUTLIER_SIGMAS**2
    total = weights.sum(axis=1)
    return (weights[..., None] * values).sum(axis=1) / total[:, None], total**-0.5


def _shifted(plane: Pixels, y_pix: float, x_pix: float) -> Pixels:
    """Move a plane's content, by Lanczos interpolation."""
    for axis, shift in enumerate((y_pix, x_pix)):
        if shift:
            offsets = np.arange(-2, 4) + math.floor(-shift)
            taps = np.sinc(offsets + shift) * np.sinc((offsets + shift) / 3)
            plane = _filtered(plane, axis, offsets, taps / taps.sum())
    return plane


def _blurred(plane: Pixels, variance_pix2: float) -> Pixels:
    """Blur by repeated triangles, which unlike a sampled Gaussian give even a small variance."""
    count, taps = math.ceil(3 * variance_pix2), np.ones(1)
    for _ in range(count):
        side = variance_pix2 / count / 2
        taps = np.convolve(taps, [side, 1 - 2 * side, side])
    offsets, large = np.arange(-count, count + 1), taps > 1e-4
    for axis in (0, 1) if count else ():
        plane = _filtered(plane, axis, offsets[large], taps[large])
    return plane


def _filtered(plane: Pixels, axis: int, offsets: Indices, taps: Floats) -> Pixels:
    """Return the weighted sum of the pixels at some offsets along an axis, with edges repeated."""
    size = plane.shape[axis]
    padded = plane.swapaxes(0, axis).take(np.arange(offsets[0], size + offsets[-1]), 0, mode="clip")
    total = np.zeros_like(padded[:size])
    for at, tap in enumerate(taps.astype(np.float32)):
        total += tap * padded[at : at + size]
    return total.swapaxes(0, axis)
