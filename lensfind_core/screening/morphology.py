"""The morphological parameters of whatever lies at the centre of an image.

All are in pixels and in units of the noise, so none depends on the flux unit or the sky. A batch is
measured at once: sep is given its stamps as one tall image.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import sep

from lensfind_core.arrays import AnyArray, Flags, Floats, Pixels
from lensfind_core.cutouts.alignment import padded_section

SIDE_PIX = 33
MAX_SHIFT_PIX = 3  # of the centroid from the centre
SIGMAS_PIX = (0.6, 1.0, 1.6, 2.5, 4.0, 6.5)  # of the Gaussian windows
ISOPHOTE = 1.5  # times the noise, after sep's usual smoothing
DETECTED = 5.0  # the signal-to-noise in any window
_OFFSETS = np.arange(SIDE_PIX, dtype=np.float32) - SIDE_PIX // 2
_CELL_PIX = SIDE_PIX + 2  # so that no isophote joins two stamps

Parameters = dict[str, AnyArray]


def central(plane: Pixels) -> Pixels:
    """Return the middle `SIDE_PIX` of an image (y, x), with NaN beyond its edges."""
    y, x = ((size - SIDE_PIX + 1) // 2 for size in plane.shape)
    return padded_section(plane, y, x, (SIDE_PIX, SIDE_PIX))


def measure(stamps: Pixels) -> Parameters:
    """Return each parameter of `central` stamps (stamp, y, x), in noise above their sky.

    NaN pixels count as sky. A parameter that cannot be measured is NaN.
    """
    if not len(stamps):
        return {
            name: v[:0] for name, v in measure(np.zeros((1, *stamps.shape[1:]), np.float32)).items()
        }
    gaps = np.isnan(stamps)
    light = np.where(gaps, np.float32(0), stamps).clip(-1e6, 1e6)
    x, y = _centroids(light)
    with np.errstate(all="ignore"):
        found = _windowed(light, x, y) | _isophotal(light, x, y) | _pixelwise(light, gaps)
    found["shift"] = np.hypot(x, y)
    return {name: np.where(np.isfinite(v), v, np.nan) for name, v in found.items()}


def significance(parameters: Mapping[str, AnyArray]) -> Floats:
    """Return the highest signal-to-noise, of either sign, in any window."""
    return np.asarray(np.abs([parameters[f"snr_{sigma:g}"] for sigma in SIGMAS_PIX]).max(axis=0))


def _moments(light: Pixels, x: Pixels, y: Pixels, sigmas: Sequence[float], order: int) -> Pixels:
    """Return the sums of ``light * window * x**j * y**k``, shape (j, k, sigma, stamp).

    Here x and y are in units of the window's sigma. The window is separable, so each stamp takes
    two matrix products.
    """
    weights = []
    for centre in (x, y):
        steps = (_OFFSETS - centre[:, None, None]) / np.array(sigmas, np.float32)[:, None]
        powers = [np.exp(-0.5 * np.minimum(steps * steps, 60))]
        for _ in range(order):
            powers.append(powers[-1] * steps)
        weights.append(np.stack(powers, axis=2))  # stamp, sigma, power, pixel
    rows = (weights[1].reshape(len(light), -1, SIDE_PIX) @ light).reshape(weights[1].shape)
    return np.asarray((weights[0] @ rows.swapaxes(2, 3)).transpose(2, 3, 1, 0))


def _centroids(light: Pixels) -> tuple[Pixels, Pixels]:
    x, y = np.zeros((2, len(light)), np.float32)
    for _ in range(4):  # Newton's steps towards the peak of the smoothed image
        sums = _moments(light, x, y, [1.6], 2)[:, :, 0]
        bend = np.maximum(sums[0, 0] - (sums[2, 0] + sums[0, 2]) / 2, 0.2 * sums[0, 0])
        gain = 1.6 / np.maximum(bend, 10)  # noise alone moves it little
        x, y = (
            (at + (gain * pull).clip(-1.5, 1.5)).clip(-MAX_SHIFT_PIX, MAX_SHIFT_PIX)
            for at, pull in ((x, sums[1, 0]), (y, sums[0, 1]))
        )
    return x, y


def _windowed(light: Pixels, x: Pixels, y: Pixels) -> Parameters:
    """Flux and shape under each window. A Gaussian of width s has the size s² / (s² + sigma²)."""
    sums = _moments(light, x, y, SIGMAS_PIX, 4)
    noise = np.sqrt(np.pi) * np.array(SIGMAS_PIX, np.float32)[:, None]
    flux = np.copysign(np.maximum(abs(sums[0, 0]), noise), sums[0, 0])
    m = sums / flux
    shapes = {
        "snr": sums[0, 0] / noise,
        "size": (m[2, 0] + m[0, 2]) / 2,
        "elongation": np.hypot(m[2, 0] - m[0, 2], 2 * m[1, 1]) / 2,
        "alignment": abs(m[2, 0] - m[0, 2]) / 2,  # with the rows or the columns
        "lopsidedness": np.hypot(m[1, 0], m[0, 1]),
        "kurtosis": (m[4, 0] + 2 * m[2, 2] + m[0, 4]) / 2 - (m[2, 0] + m[0, 2]) ** 2,
    }
    shapes["narrowness"] = shapes["size"] - shapes["elongation"]
    shapes["growth"] = flux / np.roll(flux, 1, axis=0)
    return {
        f"{name}_{sigma:g}": values[at]
        for name, values in shapes.items()
        for at, sigma in enumerate(SIGMAS_PIX)
    }


def _isophotal(light: Pixels, x: Pixels, y: Pixels) -> Parameters:
    """SExtractor's parameters of the detection under the centroid."""
    count, middle = len(light), SIDE_PIX // 2
    mosaic = np.pad(light, ((0, 0), (0, _CELL_PIX - SIDE_PIX), (0, 0))).reshape(-1, SIDE_PIX)
    sources, owners = sep.extract(
        mosaic, ISOPHOTE, minarea=3, deblend_nthresh=1, deblend_cont=1, clean=False,
        segmentation_map=True,
    )  # fmt: skip
    columns, rows = x + np.float64(middle), y + (middle + _CELL_PIX * np.arange(count))
    owner = owners[rows.round().astype(int), columns.round().astype(int)]
    source = np.append(np.zeros(1, sources.dtype), sources)[owner]
    spans = [source[f"{axis}max"] - source[f"{axis}min"] + 1 for axis in "xy"]
    found = {
        "area": source["npix"],
        "major_axis": source["a"],
        "minor_axis": source["b"],
        "axis_ratio": source["b"] / source["a"],
        "span": np.maximum(*spans),
        "filling": source["npix"] / (spans[0] * spans[1]),
        "offset": np.hypot(source["x"] - columns, source["y"] - rows),
        "brightness": source["flux"] / source["npix"],
        "flatness": source["flux"] / source["npix"] / source["peak"],
    }
    return {name: np.where(owner > 0, values, np.nan) for name, values in found.items()}


def _pixelwise(light: Pixels, gaps: Flags) -> Parameters:
    """What single pixels, rows and columns give away."""
    edge = SIDE_PIX // 2 - 4
    inner = light[:, edge - 1 : 1 - edge, edge - 1 : 1 - edge]
    core = inner[:, 1:-1, 1:-1]
    peak, brightest = core.max(axis=(1, 2)), light.max(axis=(1, 2))
    scale = abs(core).max(axis=(1, 2)) + 3
    bends = [
        abs(2 * core - one - other).max(axis=(1, 2))
        for one, other in (
            (inner[:, :-2, 1:-1], inner[:, 2:, 1:-1]),
            (inner[:, 1:-1, :-2], inner[:, 1:-1, 2:]),
        )
    ]
    lines = [abs(np.diff(light.mean(axis=axis), axis=1)).max(axis=1) for axis in (1, 2)]
    steps = np.minimum(abs(light[:, 1:, 1:] - light[:, :-1, :-1]), 3)
    return {
        "roughness": steps.mean(axis=(1, 2)) / (~gaps).mean(axis=(1, 2)),
        "peak": peak,
        "peak_share": peak / (abs(brightest) + 1),
        "plateau": (core > 0.9 * peak[:, None, None]).sum(axis=(1, 2)),
        "trough": core.min(axis=(1, 2)) / scale,
        "sharpness": np.maximum(*bends) / scale,
        "bluntness": np.minimum(*bends) / scale,
        "line_step": np.maximum(*lines) / scale,
        "below_sky": (light < -3).mean(axis=(1, 2)),
        "core_gaps": gaps[:, edge:-edge, edge:-edge].mean(axis=(1, 2)),
        "gaps": gaps.mean(axis=(1, 2)),
    }
