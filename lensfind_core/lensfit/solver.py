"""Separable least squares: Levenberg-Marquardt for the shapes, and non-negative linear fluxes.

This is variable projection (Golub & Pereyra 1973), with the Jacobian of Kaufman (1975).
"""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from lensfind_core.imaging.compiled import compiled
from lensfind_core.lensfit.likelihood import Region, normal_matrix
from lensfind_core.runtime.arrays import Floats, Pixels

Jacobian = Callable[[Pixels], Pixels]  # from fluxes (band, clump) to (band, parameter, pixel)


class Model(Protocol):
    """Clumps whose shapes follow from some parameters, which have a Gaussian prior."""

    prior_mean: Floats
    prior_precision: Floats  # the inverse of its covariance

    def draw(self, parameters: Floats, region: Region) -> tuple[Pixels, Jacobian]:
        """Return the clumps (clump, pixel) with unit flux, and the derivatives of their sum."""

    def bounded(self, parameters: Floats) -> Floats:
        """Return the nearest parameters within the bounds."""


class Solution(NamedTuple):
    """The maximum of a posterior."""

    parameters: Floats
    fluxes: Floats  # (band, clump)
    images: Pixels  # (band, clump, pixel of the region): weighted, with unit flux
    delta_chi2: float  # by how much the model lowers chi squared
    prior_chi2: float
    precision: Floats  # the inverse of the parameters' covariance


def summed(fluxes: Floats, images: Pixels) -> Pixels:
    """Return the sum (band, pixel) of images (band, n, pixel) times their fluxes (band, n)."""
    return np.asarray((fluxes[:, None].astype(np.float32) @ images)[:, 0])


def solve(
    model: Model, start: Floats, region: Region, data: Pixels, steps: int, tolerance: float = 0.5
) -> Solution:
    """Maximise the posterior of a model.

    Each step solves ``(H + damping diag(H)) step = J^T r - P (parameters - mean)``, where
    ``H = J^T J + P``. ``P`` is the prior's precision, ``r`` the residual, and ``J`` the Jacobian after
    marginalising over the nuisance templates and over the fluxes that are above zero.

    Parameters
    ----------
    model : Model
    start : ndarray, shape (parameter,)
    region : Region
        Where the model is drawn.
    data : ndarray, shape (band, pixel)
        Weighted, on the whole grid, and 0 on bad pixels.
    steps : int
        The most that are taken.
    tolerance : float
        A step that lowers chi squared by less than this is the last.
    """
    target = region.cut(region.likelihood.marginalised(data))[..., None]

    def evaluate(parameters: Floats) -> tuple[Solution, Jacobian, Pixels, Floats]:
        drawn, jacobian = model.draw(parameters, region)
        images = region.weighted(drawn[None])
        projections = images @ region.nuisance_basis.mT
        normal = normal_matrix(images @ images.mT, projections)
        fluxes, delta_chi2 = best_fluxes(normal, (images @ target).ravel().astype(np.float64))
        offset = parameters - model.prior_mean
        prior_chi2 = float(offset @ model.prior_precision @ offset)
        fluxes = fluxes.reshape(images.shape[:2])
        solution = Solution(parameters, fluxes, images, delta_chi2, prior_chi2, hessian)
        return solution, jacobian, projections, normal

    hessian, damping = model.prior_precision, 1e-3
    best, jacobian, projections, normal = evaluate(model.bounded(start))
    for _ in range(steps):
        columns = region.weighted(jacobian(best.fluxes.astype(np.float32)))
        on_basis = (columns @ region.nuisance_basis.mT).sum(axis=0)
        on_images = np.hstack(list(columns @ best.images.mT - on_basis @ projections.mT))
        gradient = (columns @ target).sum(axis=0)[:, 0] - on_images @ best.fluxes.ravel()
        gradient -= model.prior_precision @ (best.parameters - model.prior_mean)
        free = best.fluxes.ravel() > 0
        among_free = normal[np.ix_(free, free)] * (1 + 1e-5 * np.eye(free.sum()))
        hessian = (columns @ columns.mT).sum(axis=0) - on_basis @ on_basis.T + model.prior_precision
        hessian -= on_images[:, free] @ np.linalg.solve(among_free, on_images[:, free].T)
        scales, gain = np.diag(np.abs(np.diag(hessian))), 0.0
        for _ in range(4):
            step = np.linalg.solve(hessian + damping * scales, gradient)
            trial = evaluate(model.bounded(best.parameters + step))
            gain = trial[0].delta_chi2 - trial[0].prior_chi2 - best.delta_chi2 + best.prior_chi2
            if gain > 0:
                (best, jacobian, projections, normal), damping = trial, damping / 5
                break
            damping = max(10 * damping, 0.01)
        if not gain > tolerance:
            break
    return best._replace(precision=hessian)


@compiled
def best_fluxes(normal: Floats, overlap: Floats) -> tuple[Floats, float]:
    """Solve ``normal @ fluxes = overlap`` for fluxes that are not negative, by coordinate descent.

    Returns the fluxes, and by how much they lower chi squared.
    """
    fluxes, rest, delta_chi2 = np.zeros_like(overlap), overlap.copy(), 0.0
    for _ in range(500):
        gain = 0.0
        for one in range(len(rest)):
            own = normal[one, one]
            step = max(rest[one] / own, -fluxes[one]) if own > 0 else 0.0
            if step != 0:
                gain += step * (2 * rest[one] - step * own)
                fluxes[one] += step
                for other in range(len(rest)):
                    rest[other] -= step * normal[one, other]
        delta_chi2 += gain
        if gain < 1e-3:
            break
    return fluxes, delta_chi2
