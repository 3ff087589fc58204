"""A trained SVM as plain arrays, which scores without scikit-learn."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from lensfind_core.evaluation.calibration import chance
from lensfind_core.runtime.arrays import Floats, Pixels


def squared_distances(rows: Pixels, others: Pixels, other_norms: Pixels | None = None) -> Pixels:
    """Return the squared distance from each of ``rows`` to each of ``others``."""
    distances: Pixels = (-2 * rows) @ others.T
    distances += np.einsum("ij,ij->i", rows, rows)[:, None]
    distances += np.einsum("ij,ij->i", others, others) if other_norms is None else other_norms
    return distances.clip(0, out=distances)


def rbf(distances: Pixels, gamma: float | Pixels) -> Pixels:
    """Return the kernel of eq. 11. It stops at exp(-60), short of slow subnormal numbers."""
    kernel = distances * -np.asarray(gamma, np.float32)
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
    # RBF terms that grades have added to the logit, each with a gamma of its own.
    learnt_support: Pixels = field(default_factory=lambda: np.empty(0, np.float32))
    learnt_weights: Pixels = field(default_factory=lambda: np.empty(0, np.float32))
    learnt_gammas: Pixels = field(default_factory=lambda: np.empty(0, np.float32))

    def __post_init__(self) -> None:
        if self.support.shape != (len(self.weights), len(self.mean)) or (
            self.mean.shape != self.scale.shape
        ):
            raise ValueError("the arrays of the SVM do not fit together")

    def standardised(self, features: Pixels) -> Pixels:
        """Return rows of ``features`` as the SVM sees them."""
        return (features - self.mean) / self.scale

    def decision(self, features: Pixels) -> Floats:
        """Return ``sum(weights * exp(-gamma |x - support|^2)) + intercept``, eq. 8 and 11.

        Parameters
        ----------
        features : ndarray, shape (object, feature)
            Finite, and not yet standardised.

        Returns
        -------
        ndarray, shape (object,)
            Positive on the lenses' side of the boundary, and 1 at the margin.
        """
        kernel = rbf(
            squared_distances(self.standardised(features), self.support, self._norms), self.gamma
        )
        return np.asarray(kernel @ self.weights + self.intercept)

    def logit(self, features: Pixels) -> Floats:
        """Return the log-odds of a lens, were lenses as common as non-lenses."""
        logit = self.platt_slope * self.decision(features) + self.platt_offset
        if self.learnt_weights.size:
            support = self.learnt_support.reshape(-1, len(self.mean))
            distances = squared_distances(self.standardised(features), support)
            logit += rbf(distances, self.learnt_gammas) @ self.learnt_weights
        return logit

    def score(self, features: Pixels) -> Floats:
        """Return the `logit` on a scale from 0 to 1."""
        return chance(self.logit(features))

    def scaled(self, factor: float) -> "Svm":
        """Return an SVM whose logits are ``factor`` times these."""
        return replace(
            self,
            platt_slope=factor * self.platt_slope,
            platt_offset=factor * self.platt_offset,
            learnt_weights=np.float32(factor) * self.learnt_weights,
        )

    def plus(self, other: "Svm") -> "Svm":
        """Return an SVM that adds the logit of ``other``, which takes `standardised` features."""
        weights = (other.platt_slope * other.weights).astype(np.float32)
        gammas = np.full(len(weights), other.gamma, np.float32)
        constant = other.platt_slope * other.intercept + other.platt_offset
        return replace(
            self,
            platt_offset=self.platt_offset + constant,
            learnt_support=np.append(self.learnt_support, other.support),
            learnt_weights=np.append(self.learnt_weights, weights),
            learnt_gammas=np.append(self.learnt_gammas, gammas),
        )

    @cached_property
    def _norms(self) -> Pixels:
        return np.asarray(np.einsum("ij,ij->i", self.support, self.support))
