"""The Gaussian likelihood of a fit, marginalised over linear nuisance templates.

With weights ``W`` (one over the noise) and templates ``T`` whose amplitudes have unit Gaussian priors,
a weighted residual ``r`` has ``chi^2 = r.r - |B r|^2``. Here ``B = L^-1 T W`` is the nuisance basis,
and ``L L^T = T W^2 T^T + 1``. The templates are the sky and small changes of the galaxy.
"""

import numpy as np

from lensfind_core.lensfit.psf import Blur
from lensfind_core.runtime.arrays import Floats, Pixels

SKY_PRIOR_SIGMAS = 3.0  # the width of the prior on each band's sky, in units of a pixel's noise


def each_band(images: Pixels) -> Pixels:
    """Return images (band, n, pixel) as (band, band * n, pixel), each with light in one band only."""
    alone = np.eye(len(images), dtype=np.float32)[:, :, None, None] * images[:, None]
    return alone.reshape(len(images), -1, images.shape[2])


def normal_matrix(products: Pixels, projections: Pixels) -> Floats:
    """Return the matrix of the normal equations for a flux of each image in each band.

    ``products`` (band, image, image) are the images' dot products, and ``projections``
    (band, image, template) those with the nuisance basis, which couples the bands.
    """
    bands, count, _ = products.shape
    matrix = -np.tensordot(projections, projections, (2, 2)).astype(np.float64)
    matrix[np.arange(bands), :, np.arange(bands)] += products
    return matrix.reshape(bands * count, bands * count)


class Likelihood:
    """The weights, the PSF and the nuisance templates. A weighted image is light times the weights."""

    def __init__(self, weight: Pixels, blur: Blur, templates: Pixels | None = None) -> None:
        """``weight`` is (band, y, x), and ``templates`` (band, template, pixel). The sky is added."""
        self.shape, self.blur = weight.shape[1:], blur
        self.weight = weight.reshape(len(weight), -1)
        sky = each_band(np.full_like(self.weight, SKY_PRIOR_SIGMAS)[:, None])
        self._templates = sky if templates is None else np.concatenate([templates, sky], axis=1)
        weighted = (self._templates * self.weight[:, None]).astype(np.float64)
        lower = np.linalg.cholesky((weighted @ weighted.mT).sum(axis=0) + np.eye(weighted.shape[1]))
        self._whitening = np.linalg.inv(lower)
        self.nuisance_basis = (self._whitening @ weighted).astype(np.float32)
        self._regions: dict[tuple[int, ...], Region] = {}

    def marginalised(self, weighted: Pixels) -> Pixels:
        """Return a weighted image (band, pixel) less the templates' best fit to it."""
        return np.asarray(weighted - self._projection(weighted) @ self.nuisance_basis)

    def nuisance_light(self, weighted: Pixels) -> Pixels:
        """Return the templates' best fit to a weighted image, as light."""
        amplitudes = self._whitening.T @ self._projection(weighted)
        return np.asarray(amplitudes.astype(np.float32) @ self._templates)

    def light_of(self, weighted: Pixels) -> Pixels:
        """Return a weighted image as light."""
        return np.asarray(weighted / np.maximum(self.weight, 1e-30))

    def region(self, x: float = 0, y: float = 0, reach_pix: float = 1e4) -> "Region":
        """Return the square about a place; by default, the whole grid."""
        half = 4 * int(reach_pix / 4 + 1)
        box = [
            min(max(round(middle) + side, 0), size)
            for middle, size in zip((y, x), self.shape, strict=True)
            for side in (-half, half)
        ]
        if tuple(box) not in self._regions:
            self._regions[tuple(box)] = Region(self, *box)
        return self._regions[tuple(box)]

    def _projection(self, weighted: Pixels) -> Pixels:
        return np.asarray((self.nuisance_basis @ weighted[..., None]).sum(axis=0)[:, 0])


class Region:
    """A rectangle of the grid. A model that has no light outside it is drawn only there."""

    def __init__(
        self, likelihood: Likelihood, bottom: int, top: int, left: int, right: int
    ) -> None:
        self.likelihood, self.shape = likelihood, (top - bottom, right - left)
        self._box = (..., slice(bottom, top), slice(left, right))
        self.y, self.x = np.mgrid[bottom:top, left:right].reshape(2, -1).astype(np.float32)
        self.weight = self.cut(likelihood.weight)[:, None]
        self.nuisance_basis = self.cut(likelihood.nuisance_basis)

    def cut(self, images: Pixels) -> Pixels:
        """Return this part of images (..., pixel) of the whole grid."""
        leading = images.shape[:-1]
        part = images.reshape(*leading, *self.likelihood.shape)[self._box]
        return part.reshape(*leading, len(self.x))

    def pasted(self, images: Pixels) -> Pixels:
        """Return images (..., pixel) of this part on the whole grid."""
        leading = images.shape[:-1]
        whole = np.zeros((*leading, *self.likelihood.shape), np.float32)
        whole[self._box] = images.reshape(*leading, *self.shape)
        return whole.reshape(*leading, -1)

    def blurred(self, images: Pixels) -> Pixels:
        """Return images (band or 1, n, pixel) convolved with each band's PSF."""
        blurred = self.likelihood.blur(images.reshape(*images.shape[:2], *self.shape))
        return blurred.reshape(*blurred.shape[:2], -1)

    def weighted(self, images: Pixels) -> Pixels:
        """Return such images convolved, and in units of the noise."""
        blurred = self.blurred(images)
        blurred *= self.weight
        return blurred
