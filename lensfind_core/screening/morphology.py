"""The morphological parameters of whatever lies at the centre of an image.

All are in pixels and in units of the noise, so none depends on the flux unit or the sky. A batch is
measured at once: sep is given its patches as one tall image.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import sep

from lensfind_core.cutouts.layouts.alignment import padded_section
from lensfind_core.runtime.arrays import AnyArray, Flags, Floats, Pixels

DETECTED = 5.0  # the signal-to-noise in any window
MAX_SIDE_PIX = 129
CENTROID_SIGMA_PIX = 1.6  # of the Gaussian window: about a star's
MAX_STEP_PIX = 1.5

Parameters = dict[str, AnyArray]


@dataclass(frozen=True, kw_only=True)
class Morphology:
    """How the parameters are measured. A model file holds its own."""

    side_pix: int = 33  # of the patch at the centre
    max_shift_pix: float = 3  # of the centroid from the centre
    sigmas_pix: tuple[float, ...] = (0.6, 1.0, 1.6, 2.5, 4.0, 6.5)  # of the Gaussian windows
    isophote: float = 1.5  # times the noise, after sep's usual smoothing

    def __post_init__(self) -> None:
        if not 11 <= self.side_pix <= MAX_SIDE_PIX or self.side_pix % 2 == 0:
            raise ValueError(
                f"side_pix must be odd, from 11 to {MAX_SIDE_PIX}, got {self.side_pix}"
            )
        if not 0 <= self.max_shift_pix <= self.side_pix // 2:
            raise ValueError(f"max_shift_pix must lie within the patch, got {self.max_shift_pix}")
        if not 0 < len(self.sigmas_pix) <= 16 or not min(*self.sigmas_pix, self.isophote) > 0:
            raise ValueError("there are 1 to 16 sigmas_pix, and they and the isophote are positive")


def central(plane: Pixels, side_pix: int) -> Pixels:
    """Return the middle of an image (y, x), with NaN beyond its edges."""
    y, x = ((size - side_pix + 1) // 2 for size in plane.shape)
    return padded_section(plane, y, x, (side_pix, side_pix))


def measure(patches: Pixels, how: Morphology) -> Parameters:
    """Return the parameters of Donalek et al. (2008), section 3, and further ones.

    Parameters
    ----------
    patches : ndarray, shape (patch, y, x)
        From `central`, in units of the noise above the sky. NaN pixels count as sky.
    how : Morphology

    Returns
    -------
    dict of ndarray, shape (patch,)
        Lengths are in pixels. A parameter that cannot be measured is NaN.
    """
    if not len(patches):
        blank = np.zeros((1, *patches.shape[1:]), np.float32)
        return {name: values[:0] for name, values in measure(blank, how).items()}
    gaps = np.isnan(patches)
    light = np.where(gaps, np.float32(0), patches).clip(-1e6, 1e6)
    x, y = _centroids(light, how.max_shift_pix)
    with np.errstate(all="ignore"):
        found = _windowed(light, x, y, how.sigmas_pix) | _isophotal(light, x, y, how.isophote)
        found |= _pixelwise(light, gaps)
    found["shift"] = np.hypot(x, y)
    return {name: np.where(np.isfinite(v), v, np.nan) for name, v in found.items()}


def significance(parameters: Mapping[str, AnyArray], how: Morphology) -> Floats:
    """Return the highest signal-to-noise, of either sign, in any window."""
    ratios = [parameters[f"snr_{sigma:g}"] for sigma in how.sigmas_pix]
    return np.asarray(np.abs(ratios).max(axis=0))


def _moments(light: Pixels, x: Pixels, y: Pixels, sigmas: Sequence[float], order: int) -> Pixels:
    """Return the sums of ``light * window * x**j * y**k``, shape (j, k, sigma, patch).

    Here x and y are in units of the window's sigma. The window is separable, so each patch takes
    two matrix products.
    """
    side, weights = light.shape[-1], []
    offsets = np.arange(side, dtype=np.float32) - side // 2
    for centre in (x, y):
        steps = (offsets - centre[:, None, None]) / np.array(sigmas, np.float32)[:, None]
        powers = [np.exp(-0.5 * np.minimum(steps * steps, 60))]
        for _ in range(order):
            powers.append(powers[-1] * steps)
        weights.append(np.stack(powers, axis=2))  # patch, sigma, power, pixel
    rows = (weights[1].reshape(len(light), -1, side) @ light).reshape(weights[1].shape)
    return np.asarray((weights[0] @ rows.swapaxes(2, 3)).transpose(2, 3, 1, 0))


def _centroids(light: Pixels, max_shift_pix: float) -> tuple[Pixels, Pixels]:
    x, y = np.zeros((2, len(light)), np.float32)
    for _ in range(4):  # Newton's steps towards the peak of the smoothed image
        sums = _moments(light, x, y, [CENTROID_SIGMA_PIX], 2)[:, :, 0]
        bend = np.maximum(sums[0, 0] - (sums[2, 0] + sums[0, 2]) / 2, 0.2 * sums[0, 0])
        gain = CENTROID_SIGMA_PIX / np.maximum(bend, 10)  # noise alone moves it little
        x, y = (
            (at + (gain * pull).clip(-MAX_STEP_PIX, MAX_STEP_PIX)).clip(
                -max_shift_pix, max_shift_pix
            )
            for at, pull in ((x, sums[1, 0]), (y, sums[0, 1]))
        )
    return x, y


def _windowed(light: Pixels, x: Pixels, y: Pixels, sigmas_pix: Sequence[float]) -> Parameters:
    """Flux and shape under each window. A Gaussian of width s has the size s² / (s² + sigma²)."""
    sums = _moments(light, x, y, sigmas_pix, 4)
    noise = np.sqrt(np.pi) * np.array(sigmas_pix, np.float32)[:, None]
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
        for at, sigma in enumerate(sigmas_pix)
    }


def _isophotal(light: Pixels, x: Pixels, y: Pixels, isophote: float) -> Parameters:
    """SExtractor's parameters of the detection under the centroid."""
    count, side, _ = light.shape
    middle, gap = side // 2, 2  # so that no isophote joins two patches
    mosaic = np.pad(light, ((0, 0), (0, gap), (0, 0))).reshape(-1, side)
    sources, owners = sep.extract(
        mosaic, isophote, minarea=3, deblend_nthresh=1, deblend_cont=1, clean=False,
        segmentation_map=True,
    )  # fmt: skip
    columns, rows = x + np.float64(middle), y + (middle + (side + gap) * np.arange(count))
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
    edge = light.shape[-1] // 2 - 4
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
