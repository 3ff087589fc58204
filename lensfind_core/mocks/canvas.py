"""A patch of sky before the telescope: shapes, and light in bands."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import fft

from lensfind_core.runtime.arrays import AnyArray, Floats, Pixels

OVERSAMPLING = 2
MARGIN_PIX = 6  # so that light from just outside is blurred in, and none wraps round


@dataclass(frozen=True, kw_only=True)
class Ellipse:
    """The place, size and tilt of a shape, in arcseconds."""

    radius: float
    x: float = 0.0
    y: float = 0.0
    axis_ratio: float = 1.0
    angle_rad: float = 0.0

    def frame(self, x: Pixels, y: Pixels) -> tuple[Pixels, Pixels]:
        """Return coordinates in which this ellipse is the unit circle."""
        root = math.sqrt(self.axis_ratio)
        cos, sin = math.cos(self.angle_rad) / self.radius, math.sin(self.angle_rad) / self.radius
        x, y = x - float(self.x), y - float(self.y)
        return (cos * root) * x + (sin * root) * y, (cos / root) * y - (sin / root) * x


def sersic(x: Pixels, y: Pixels, ellipse: Ellipse, index: float, core_arcsec: float) -> Pixels:
    """Return the profile of Sersic (1963), ``exp(-b (r / radius)^(1 / index))``, with unit flux.

    Parameters
    ----------
    x, y : ndarray
        In arcseconds, of shapes that broadcast together.
    ellipse : Ellipse
        Its radius holds half the light, with ``b`` from Prugniel & Simien (1997).
    index : float
    core_arcsec : float
        The cusp is rounded within it, which keeps it from flickering between samples.

    Returns
    -------
    ndarray
        The surface brightness, in flux a square arcsecond.
    """
    u, v = ellipse.frame(x, y)
    b = 2 * index - 1 / 3 + 0.009876 / index
    total = 2 * math.pi * index * math.gamma(2 * index) * b ** (-2 * index) * ellipse.radius**2
    squared = u * u + v * v + float(core_arcsec / ellipse.radius) ** 2
    exponent = np.minimum(float(b) * squared ** float(0.5 / index), 30)  # no slow subnormals
    return np.asarray(np.exp(-exponent) / float(total))


class Canvas:
    """Light on a grid finer and wider than the cutout. ``x`` and ``y`` are in arcseconds."""

    def __init__(
        self,
        shape_pix: tuple[int, int],
        pixel_scale_arcsec: float,
        wavelengths_nm: Floats,
        origin_pix: tuple[float, float] = (0.0, 0.0),
    ) -> None:
        self.shape_pix = shape_pix
        self.pixel_scale_arcsec = pixel_scale_arcsec
        self.wavelengths_nm = wavelengths_nm
        self.step_arcsec = pixel_scale_arcsec / OVERSAMPLING
        self._padded = tuple(fft.next_fast_len(size + 2 * MARGIN_PIX, True) for size in shape_pix)
        y, x = (
            (np.arange(OVERSAMPLING * padded, dtype=np.float32) + 0.5) * self.step_arcsec
            - float(MARGIN_PIX + size / 2 + origin) * pixel_scale_arcsec
            for padded, size, origin in zip(self._padded, shape_pix, origin_pix, strict=True)
        )
        self.x: Pixels = x.astype(np.float32)[None, :]
        self.y: Pixels = y.astype(np.float32)[:, None]
        self.light = np.zeros((len(wavelengths_nm), *self._padded), np.float32)

    @property
    def half_width_arcsec(self) -> float:
        """Half the cutout's longer side."""
        return max(self.shape_pix) * self.pixel_scale_arcsec / 2

    def add(self, brightness: Pixels, fluxes: Floats, corner: tuple[int, int] = (0, 0)) -> None:
        """Add a surface brightness on the fine grid, scaled by a flux for each band."""
        rows = brightness[0::2] + brightness[1::2]
        binned = rows[:, 0::2] + rows[:, 1::2]
        part = self.light[:, corner[0] :, corner[1] :][:, : binned.shape[0], : binned.shape[1]]
        part += (fluxes * self.step_arcsec**2).astype(np.float32)[:, None, None] * binned

    def add_sersic(self, ellipse: Ellipse, index: float, fluxes: Floats) -> None:
        """Add a smooth galaxy, out to where it is 1e-4 as bright as at its half-light radius."""
        reach = (
            ellipse.radius
            * (1 + 9.2 / (2 * index - 1 / 3)) ** index
            / math.sqrt(ellipse.axis_ratio)
        )
        (bottom, top), (left, right) = (
            axis.ravel()[::2]
            .searchsorted([at - reach - self.pixel_scale_arcsec, at + reach])
            .tolist()
            for axis, at in ((self.y, ellipse.y), (self.x, ellipse.x))
        )
        x, y = self.x[:, 2 * left : 2 * right], self.y[2 * bottom : 2 * top]
        self.add(sersic(x, y, ellipse, index, 0.35 * self.step_arcsec), fluxes, (bottom, left))

    def add_point(self, x: float, y: float, fluxes: Floats) -> None:
        """Add a star, shared between its four nearest pixels."""
        weights = [
            np.maximum(1 - np.abs(axis.reshape(-1, 2).mean(1) - at) / self.pixel_scale_arcsec, 0)
            for axis, at in ((self.y, y), (self.x, x))
        ]
        self.light += (fluxes[:, None, None] * np.outer(*weights)).astype(np.float32)

    def observed(self, transfers: AnyArray) -> Pixels:
        """Return the cutout, shape (band, y, x), seen through the PSFs from `moffat` or `transfer`."""
        blurred = fft.irfft2(fft.rfft2(self.light) * transfers, self._padded)
        height, width = self.shape_pix
        return np.asarray(blurred[:, MARGIN_PIX:, MARGIN_PIX:][:, :height, :width])

    def moffat(self, fwhms_arcsec: Floats, beta: float, stretch: float = 1.0) -> Pixels:
        """Return the Fourier transform of each band's PSF, which is ``stretch`` times as tall."""
        y, x = (_wrapped(size) for size in self._padded)
        cores_pix = fwhms_arcsec / self.pixel_scale_arcsec / (2 * math.sqrt(2 ** (1 / beta) - 1))
        squared = y[:, None] ** 2 / float(stretch) + x**2 * float(stretch)
        psfs = (1 + squared / cores_pix.astype(np.float32)[:, None, None] ** 2) ** float(-beta)
        return np.asarray(fft.rfft2(psfs / psfs.sum(axis=(1, 2), keepdims=True)).real)

    def transfer(self, kernel: Floats) -> AnyArray:
        """Return the Fourier transform of a PSF that is given on the pixels, with odd sides.

        Both it and the light are averaged over each pixel, so that blur is taken out once.
        """
        wrapped = np.zeros(self._padded, np.float32)
        y, x = (
            (np.arange(side) - side // 2) % size
            for side, size in zip(kernel.shape, self._padded, strict=True)
        )
        np.add.at(wrapped, (y[:, None], x), kernel.astype(np.float32))
        pixel = np.sinc(fft.fftfreq(self._padded[0]))[:, None] * np.sinc(
            fft.rfftfreq(self._padded[1])
        )
        return np.asarray(fft.rfft2(wrapped) / pixel, np.complex64)


@cache
def _wrapped(size: int) -> Pixels:
    return np.asarray(fft.fftfreq(size, 1 / size), np.float32)
