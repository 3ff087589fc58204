"""Least squares for shapes, with a flux for each clump and band that is never negative.

Whatever may vary besides, such as the galaxy and the sky, is projected out under Gaussian priors.
"""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from lensfind_core.imaging.compiled import compiled
from lensfind_core.lensfit.psf import Blur
from lensfind_core.runtime.arrays import Floats, Pixels

Slopes = Callable[[Pixels], Pixels]  # from fluxes (band, clump) to (band, parameter, pixel)
SKY_SIGMAS = 3.0  # how far each band's sky may move


def each_band(images: Pixels) -> Pixels:
    """Return images (band, any, pixel) as so many more, each of which has light in one band."""
    alone = np.eye(len(images), dtype=np.float32)[:, :, None, None] * images[:, None]
    return alone.reshape(len(images), -1, images.shape[2])


def normal_matrix(products: Pixels, taken: Pixels, other_taken: Pixels) -> Floats:
    """Return the overlaps of two sets of images, once the loose parts have had their share.

    ``products`` is (band, one, other), and each ``taken`` (band, any, part). The loose parts couple
    the bands, so the result has a row and a column for each image in each band.
    """
    bands, rows, columns = products.shape
    matrix = -np.tensordot(taken, other_taken, (2, 2)).astype(np.float64)
    matrix[np.arange(bands), :, np.arange(bands)] += products
    return matrix.reshape(bands * rows, bands * columns)


class Field:
    """What the images of one fit share. They are (band, pixel), and in units of the noise."""

    def __init__(self, weight: Pixels, blur: Blur, loose: Pixels | None = None) -> None:
        """``weight`` is (band, y, x). Each of ``loose`` (band, any, pixel) varies by one sigma."""
        self.shape, self.blur = weight.shape[1:], blur
        self.weight = weight.reshape(len(weight), -1)
        sky = each_band(np.full((len(weight), 1, self.weight.shape[1]), SKY_SIGMAS, np.float32))
        self._loose = sky if loose is None else np.concatenate([loose, sky], axis=1)
        exact = (self._loose * self.weight[:, None]).astype(np.float64)
        lower = np.linalg.cholesky((exact @ exact.mT).sum(axis=0) + np.eye(exact.shape[1]))
        self._unmix = np.linalg.inv(lower)
        self.taken = (self._unmix @ exact).astype(np.float32)
        self._windows: dict[tuple[int, ...], PixelWindow] = {}

    def left(self, image: Pixels) -> Pixels:
        """Return an image less what the loose parts take of it."""
        return np.asarray(image - (self.taken @ image[..., None]).sum(axis=0)[:, 0] @ self.taken)

    def moved(self, image: Pixels) -> Pixels:
        """Return the light that the loose parts take of an image."""
        sigmas = self._unmix.T @ (self.taken @ image[..., None]).sum(axis=0)[:, 0]
        return np.asarray(sigmas.astype(np.float32) @ self._loose)

    def light_of(self, image: Pixels) -> Pixels:
        """Return an image as light, with none where a pixel is bad."""
        return np.asarray(image / np.maximum(self.weight, 1e-30))

    def window(self, x: float = 0, y: float = 0, reach_pix: float = 1e4) -> "PixelWindow":
        """Return the square about a place; by default, everything."""
        half = 4 * int(reach_pix / 4 + 1)
        box = [
            min(max(round(middle) + side, 0), size)
            for middle, size in zip((y, x), self.shape, strict=True)
            for side in (-half, half)
        ]
        if tuple(box) not in self._windows:
            self._windows[tuple(box)] = PixelWindow(self, *box)
        return self._windows[tuple(box)]


class PixelWindow:
    """The part of a field outside which a model has no light."""

    def __init__(self, field: Field, bottom: int, top: int, left: int, right: int) -> None:
        self.field, self.shape = field, (top - bottom, right - left)
        self._box = (..., slice(bottom, top), slice(left, right))
        self.y, self.x = np.mgrid[bottom:top, left:right].reshape(2, -1).astype(np.float32)
        self.weight, self.taken = self.cut(field.weight)[:, None], self.cut(field.taken)

    def cut(self, images: Pixels) -> Pixels:
        """Return this part of the field's images (..., pixel)."""
        leading = images.shape[:-1]
        return images.reshape(*leading, *self.field.shape)[self._box].reshape(*leading, -1)

    def pasted(self, images: Pixels) -> Pixels:
        """Return images of this part (..., pixel) as the field's."""
        leading = images.shape[:-1]
        whole = np.zeros((*leading, *self.field.shape), np.float32)
        whole[self._box] = images.reshape(*leading, *self.shape)
        return whole.reshape(*leading, -1)

    def blurred(self, images: Pixels) -> Pixels:
        """Return drawn images (band or 1, any, pixel) through the PSF."""
        seen = self.field.blur(images.reshape(*images.shape[:2], *self.shape))
        return seen.reshape(*seen.shape[:2], -1)

    def seen(self, images: Pixels) -> Pixels:
        """Return drawn images through the PSF and in units of the noise."""
        seen = self.blurred(images)
        seen *= self.weight
        return seen


class Model(Protocol):
    """Clumps whose shapes follow from some parameters, under a Gaussian prior."""

    mean: Floats
    precision: Floats

    def draw(self, parameters: Floats, window: PixelWindow) -> tuple[Pixels, Slopes]:
        """Return the clumps (clump, pixel), and how to get the derivatives of their sum."""

    def allowed(self, parameters: Floats) -> Floats:
        """Return the nearest parameters that can be drawn."""


class Solution(NamedTuple):
    """Where a fit ended."""

    parameters: Floats
    fluxes: Floats  # (band, clump)
    images: Pixels  # (band, clump, pixel of the window), of unit flux and in units of the noise
    gain: float  # the fall in chi squared
    prior: float  # the chi squared of the parameters
    curvature: Floats  # the inverse of their covariance


def solve(
    model: Model, start: Floats, window: PixelWindow, data: Pixels, steps: int, enough: float = 0.5
) -> Solution:
    """Fit ``data`` by at most ``steps`` of Levenberg-Marquardt, or until one gains under ``enough``."""
    wanted = window.cut(window.field.left(data))[..., None]

    def tried(parameters: Floats) -> tuple[Solution, Slopes, Pixels, Floats]:
        drawn, slopes = model.draw(parameters, window)
        images = window.seen(drawn[None])
        taken = images @ window.taken.mT
        gram = normal_matrix(images @ images.mT, taken, taken)
        fluxes, gain = best_fluxes(gram, (images @ wanted).ravel().astype(np.float64))
        fluxes = fluxes.reshape(images.shape[:2])
        prior = float((offset := parameters - model.mean) @ model.precision @ offset)
        return Solution(parameters, fluxes, images, gain, prior, curvature), slopes, taken, gram

    curvature, damping = model.precision, 1e-3
    best, slopes, taken, gram = tried(model.allowed(start))
    for _ in range(steps):
        columns = window.seen(slopes(best.fluxes.astype(np.float32)))
        columns_taken = (columns @ window.taken.mT).sum(axis=0)
        crossed = np.hstack(list(columns @ best.images.mT - columns_taken @ taken.mT))
        downhill = (columns @ wanted).sum(axis=0)[:, 0] - crossed @ best.fluxes.ravel()
        downhill -= model.precision @ (best.parameters - model.mean)
        # The fluxes that are above zero follow each step, which flattens the valley.
        lit = best.fluxes.ravel() > 0
        among_lit = gram[np.ix_(lit, lit)] * (1 + 1e-5 * np.eye(lit.sum()))
        followed = crossed[:, lit] @ np.linalg.solve(among_lit, crossed[:, lit].T)
        own = (columns @ columns.mT).sum(axis=0) - columns_taken @ columns_taken.T
        curvature = own - followed + model.precision
        scales, gained = np.diag(np.abs(np.diag(curvature))), 0.0
        for _ in range(4):
            step = np.linalg.solve(curvature + damping * scales, downhill)
            trial = tried(model.allowed(best.parameters + step))
            if (gained := trial[0].gain - trial[0].prior - best.gain + best.prior) > 0:
                (best, slopes, taken, gram), damping = trial, damping / 5
                break
            damping = max(10 * damping, 0.01)
        if not gained > enough:
            break
    return best._replace(curvature=curvature)


@compiled
def best_fluxes(gram: Floats, overlap: Floats) -> tuple[Floats, float]:
    """Return the non-negative least squares of some normal equations, and its gain."""
    fluxes, rest, gain = np.zeros_like(overlap), overlap.copy(), 0.0
    for _ in range(500):
        gained = 0.0
        for one in range(len(rest)):
            own = gram[one, one]
            step = max(rest[one] / own, -fluxes[one]) if own > 0 else 0.0
            if step != 0:
                gained += step * (2 * rest[one] - step * own)
                fluxes[one] += step
                for other in range(len(rest)):
                    rest[other] -= step * gram[one, other]
        gain += gained
        if gained < 1e-3:
            break
    return fluxes, gain
