"""A trained SVM as plain arrays, which scores without scikit-learn."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lensfind_core.arrays import Floats, Pixels


def squared_distances(rows: Pixels, others: Pixels, other_norms: Pixels | None = None) -> Pixels:
    """Return the squared distance from each of ``rows`` to each of ``others``."""
    distances: Pixels = (-2 * rows) @ others.T
    distances += np.einsum("ij,ij->i", rows, rows)[:, None]
    distances += np.einsum("ij,ij->i", others, others) if other_norms is None else other_norms
    return distances.clip(0, out=distances)


def rbf(distances: Pixels, gamma: float) -> Pixels:
    """Return the kernel of eq. 11. It stops at exp(-60), short of slow subnormal numbers."""
    kernel = distances * np.float32(-gamma)
    return np.asarray(np.exp(kernel.clip(-60, out=kernel), out=kernel))


@dataclass(frozen=True, kw_only=True, eq=False)
class Svm:
    """Standardisation, an RBF SVM (Hartley et al. 2017, eq. 8 and 11) and Platt scaling."""

    mean: Pixels
    scale: Pixels
    support: Pixels  # standardised, shape (vector, feature)
    weights: Floats
    intercept: float
    gamma: float
    c: float
    platt_slope: float = 1.0
    platt_offset: float = 0.0

    def __post_init__(self) -> None:
        if self.support.shape != (len(self.weights), len(self.mean)) or (
            self.mean.shape != self.scale.shape
        ):
            raise ValueError("the arrays of the SVM do not fit together")

    def decision(self, features: Pixels) -> Floats:
        """Return the signed distance from the boundary for rows of ``features``."""
        standard = (features - self.mean) / self.scale
        kernel = rbf(squared_distances(standard, self.support, self._norms), self.gamma)
        return np.asarray(kernel @ self.weights + self.intercept)

    def score(self, features: Pixels) -> Floats:
        """Return scores from 0 to 1: probabilities only if lenses were as common as non-lenses."""
        logit = self.platt_slope * self.decision(features) + self.platt_offset
        return np.asarray(np.exp(-np.logaddexp(0, -logit)))

    @cached_property
    def _norms(self) -> Pixels:
        return np.asarray(np.einsum("ij,ij->i", self.support, self.support))
