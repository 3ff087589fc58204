"""A multilayer perceptron with cross-entropy loss, as plain arrays.

One logistic output is the same as the paper's softmax over two classes. scikit-learn's perceptron
cannot learn from probabilities or drop units out, and both are needed to get the best from it.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from lensfind_core.evaluation.calibration import chance
from lensfind_core.runtime.arrays import Floats, Pixels

# AdamW's settings. The design was chosen on 7,000 DES detections and 640 ZTF cutouts.
MEAN_RATE, SQUARE_RATE = 0.1, 0.01  # 1 - beta for the gradient's first and second moments
HIDDEN = (128, 64)
BATCH, RATE, DECAY, DROPOUT, WARM_UP = 256, 5e-3, 0.05, 0.1, 50


@dataclass(frozen=True, eq=False)
class Mlp:
    """Rectified layers. ``weights`` holds each one's matrix and bias in turn."""

    inputs: int
    weights: Pixels

    def __post_init__(self) -> None:
        if self.weights.shape != (_size(self.inputs),):
            raise ValueError(f"{self.inputs} inputs do not fit weights of {self.weights.shape}")

    @classmethod
    def untrained(cls, inputs: int, rng: np.random.Generator) -> Self:
        """Return a network with random weights."""
        made = cls(inputs, np.zeros(_size(inputs), np.float32))
        for matrix, _ in made._layers():
            matrix[:] = rng.normal(0, len(matrix) ** -0.5, matrix.shape)
        return made

    def logits(self, rows: Pixels) -> Pixels:
        """Return the log-odds of ``rows``, shape (row, input)."""
        *hidden, (last, offset) = self._layers()
        for matrix, bias in hidden:
            rows = rows @ matrix
            rows += bias
            np.maximum(rows, 0, out=rows)
        return np.asarray(rows @ last[:, 0] + offset[0])

    def trained(
        self,
        rows: Pixels,
        targets: Floats,
        steps: int,
        rng: np.random.Generator,
        rate: float = RATE,
    ) -> "Mlp":
        """Return the network after ``steps`` of AdamW towards ``targets``, which are probabilities."""
        learner = Mlp(self.inputs, self.weights.copy())
        weights, mean, square = learner.weights, *np.zeros((2, len(self.weights)), np.float32)
        for step in range(steps):
            batch = rng.integers(len(rows), size=BATCH)
            gradient = learner.gradient(rows[batch], targets[batch], rng)
            mean += MEAN_RATE * (gradient - mean)
            square += SQUARE_RATE * (gradient * gradient + 1e-20 - square)  # no subnormals
            pace = rate * min((step + 1) / WARM_UP, 1 - step / steps)
            weights -= pace * (mean / (np.sqrt(square) + 1e-8) + DECAY * weights)
        return learner

    def gradient(
        self, rows: Pixels, targets: Floats, rng: np.random.Generator | None = None
    ) -> Pixels:
        """Return the gradient of the mean cross-entropy. With ``rng``, units drop out at random."""
        layers, outputs, gates = self._layers(), [rows], []
        for matrix, bias in layers[:-1]:
            sums = outputs[-1] @ matrix + bias
            kept = rng.random(sums.shape, np.float32) >= DROPOUT if rng else True
            gates.append(((sums > 0) & kept) * np.float32(1 / (1 - DROPOUT) if rng else 1))
            outputs.append(sums * gates[-1])
        logits = (outputs[-1] @ layers[-1][0] + layers[-1][1]).astype(np.float64).clip(-30, 30)
        error = ((chance(logits) - targets[:, None]) / len(rows)).astype(np.float32)
        found = Mlp(self.inputs, np.empty_like(self.weights))
        for at, (matrix, bias) in reversed(list(enumerate(found._layers()))):
            matrix[:], bias[:] = outputs[at].T @ error, error.sum(axis=0)
            if at:
                error = (error @ layers[at][0].T) * gates[at - 1]
        return found.weights + np.float32(1e-20)

    def _layers(self) -> list[tuple[Pixels, Pixels]]:
        layers, start = [], 0
        for inputs, outputs in pairwise((self.inputs, *HIDDEN, 1)):
            block = self.weights[start : (start := start + (inputs + 1) * outputs)]
            layers.append((block[:-outputs].reshape(inputs, outputs), block[-outputs:]))
        return layers


def _size(inputs: int) -> int:
    return sum((a + 1) * b for a, b in pairwise((inputs, *HIDDEN, 1)))
