"""A smooth model of the central galaxy that arcs and neighbours do not pull."""

import numpy as np
from scipy.optimize import nnls

from lensfind_core.imaging.centre import find_centre
from lensfind_core.imaging.sampling import sample
from lensfind_core.runtime.arrays import Flags, Floats, Indices, Pixels

# The settings for pictures were chosen on the `train` part of the Legacy Surveys pictures.
SIGMAS_PIX = 1.35 * 1.72 ** np.array([0, 0.5, 1, 1.5, 2, 3, 4, 5, 6])  # denser where the PSF rules
STIFF_SIGMAS_PIX = 1.35 * 1.72 ** np.array([0, 0.8, 1.5, 2.2, 3, 4, 5, 6])
STIFF_CORE_PIX = 3.5  # wider parts of a stiff model have wings
ROUNDS = 4
MODEL_ERROR = 0.01  # of the galaxy's brightness: real galaxies are no smoother
CLEAR_CORE = 20  # over the noise
OUTLIER_SIGMA = 2.0
ELONGATIONS = (0.0, 1.2, 2.6)  # of the three Gaussians of each size, over the measured one
MAX_ELONGATION = 0.9
BLUE_CANCELLED = 0.6  # the share of the core's light that goes when the blue band is subtracted
FULL_RADIUS_PIX = 9  # farther out the fit takes ever fewer of the pixels


def galaxy_model(
    signal: Pixels, noise: Pixels, known: Flags | None = None, *, stiff: bool = False
) -> Pixels:
    """Return the central galaxy, as a sum of concentric elliptical Gaussians (Cappellari 2002).

    Their weights are positive. So the model is symmetric and falls outwards, and has no room for an
    arc or a ring. It is fitted first to the lower of each pixel and its opposite, and then again
    and again with less weight on pixels that stand above it.

    Parameters
    ----------
    signal : ndarray, shape (band, y, x)
        With no sky and no NaN, and smoothed by about a pixel.
    noise : ndarray, shape (band,)
        What the smoothing leaves, in the units of ``signal``.
    known : ndarray of bool, shape (y, x)
        The pixels to fit: all but those of a burnt core.
    stiff : bool
        Give the wider parts Moffat's profile, whose sums have no shoulder. Without it, a model that
        no core holds in place takes up a ring. It fits less closely, so it is for pictures.

    Returns
    -------
    ndarray, shape (band, y, x)
        In the units of ``signal``.
    """
    snr = signal / noise[:, None, None]
    _, height, width = signal.shape
    known = np.ones((height, width), bool) if known is None else known
    centre_y, centre_x = _centre(snr, known)
    y = (np.arange(height) - centre_y).astype(np.float32)[:, None]
    x = (np.arange(width) - centre_x).astype(np.float32)
    rows, columns, share = _pixels_to_fit(y, x)
    ys, xs, values = y[rows, 0], x[columns], snr[:, rows, columns]
    lower = np.minimum(values, _opposite(snr, centre_y - ys, centre_x - xs))
    sigmas = STIFF_SIGMAS_PIX if stiff else SIGMAS_PIX
    forms = _forms(ys, xs, lower.sum(axis=0) * share, sigmas)
    winged = stiff & (np.repeat(sigmas, 3) > STIFF_CORE_PIX)
    basis, share = _profiles(forms, winged, ys, xs), share * known[rows, columns]
    models = []
    for band_values, band_lower in zip(values, lower, strict=True):
        weights, sky = _fit(basis, band_values, band_lower, share)
        used = weights > 0
        models.append(
            np.tensordot(weights[used], _profiles(forms[used], winged[used], y, x), 1) + sky
        )
    return np.asarray(np.array(models) * noise[:, None, None], np.float32)


def _centre(snr: Pixels, known: Flags) -> tuple[float, float]:
    """Return the peak of the redder bands, less enough of the bluest to cancel most of an arc."""
    _, height, width = snr.shape
    red, core = (
        snr[len(snr) // 2 :].mean(axis=0),
        np.s_[max(height // 2 - 2, 0) : height // 2 + 3, max(width // 2 - 2, 0) : width // 2 + 3],
    )
    if len(snr) > 1 and red[core].mean() > CLEAR_CORE:
        red = red - snr[0] * (
            BLUE_CANCELLED * red[core].mean() / max(snr[0][core].mean(), red[core].mean())
        )
    burnt_pix = 0 if known[core].all() else np.count_nonzero(~known[height // 2])
    red = np.ascontiguousarray(red if red.any() else snr[0])
    return find_centre(red, max(0.9, 0.4 * burnt_pix), 5.0)


def _pixels_to_fit(y: Pixels, x: Pixels) -> tuple[Indices, Indices, Pixels]:
    """Return rows and columns on a lattice that thins outwards, and how many pixels each stands for."""
    radius = np.maximum(np.abs(y), np.abs(x))
    step = 1 + (radius > FULL_RADIUS_PIX) + 2 * (radius > 2 * FULL_RADIUS_PIX)
    chosen = (
        (np.round(y).astype(int) % step == 0)
        & (np.round(x).astype(int) % step == 0)
        & (radius < 56)
    )
    rows, columns = np.nonzero(chosen)
    return rows, columns, step[rows, columns].astype(np.float32)


def _opposite(images: Pixels, ys: Pixels, xs: Pixels) -> Pixels:
    _, height, width = images.shape
    return sample(
        images, np.clip([ys], 0, height - 1, dtype=float), np.clip([xs], 0, width - 1, dtype=float)
    )[:, 0]


def _forms(ys: Pixels, xs: Pixels, light: Pixels, sigmas_pix: Floats) -> Pixels:
    """Return each Gaussian's exponent as the factors of x^2, xy and y^2, shape (Gaussian, 3).

    The shape at each size is measured under a window of that size. Beside it stand a rounder and a
    flatter Gaussian, between which the fit can choose.
    """
    place = xs + 1j * ys
    windows = np.exp(
        -np.minimum(np.abs(place) ** 2 / (2 * (1.5 * np.minimum(sigmas_pix, 7)[:, None]) ** 2), 30)
    )
    moments = (windows * light.clip(0)) @ np.transpose([place**2, np.abs(place) ** 2])
    stretch = moments[:, 0] / (moments[:, 1].real + 1e-9)
    stretch = np.outer(stretch, ELONGATIONS).ravel()
    stretch *= np.minimum(1, MAX_ELONGATION / (np.abs(stretch) + 1e-9))
    scale = 1 / (2 * np.repeat(sigmas_pix, 3) ** 2 * np.sqrt(1 - np.abs(stretch) ** 2))
    return np.asarray(scale * [1 - stretch.real, -2 * stretch.imag, 1 + stretch.real], np.float32).T


def _profiles(forms: Pixels, winged: Flags, y: Pixels, x: Pixels) -> Pixels:
    """Return Gaussians; and the last ones, which are ``winged``, as Moffat profiles of index 2."""
    exponent = np.tensordot(forms, np.broadcast_arrays(x * x, x * y, y * y), 1)
    plain, wide = np.split(exponent, [np.count_nonzero(~winged)])
    np.exp(-np.minimum(plain, 30), out=plain)
    np.square(2 / (2 + wide), out=wide)
    return exponent


def _fit(basis: Pixels, values: Pixels, lower: Pixels, share: Pixels) -> tuple[Pixels, float]:
    """Return the Gaussians' weights, and a constant of either sign for the error of the sky."""
    target, model, trust = lower, np.maximum(lower, 0), np.ones_like(values)
    design = np.concatenate([basis, [trust, -trust]])
    for _ in range(ROUNDS + 1):
        error = np.sqrt(1 + (MODEL_ERROR * model) ** 2)
        weighted = design * (share * trust / error**2)
        gram = (weighted @ design.T).astype(np.float64)
        root = np.linalg.cholesky(gram + np.diag(1e-5 * gram.diagonal() + 1e-9))
        found = nnls(root.T, np.linalg.solve(root, weighted @ target), maxiter=2000)[0].astype(
            np.float32
        )
        model, target = found @ design, values
        above = (values - model) / (OUTLIER_SIGMA * error)
        trust = np.where(above > 0, 1 / (1 + above**2) ** 2, 1 / np.sqrt(1 + above**2 / 4))
    return found[:-2], float(found[-2] - found[-1])
