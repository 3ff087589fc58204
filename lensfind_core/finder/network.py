"""The polar network's shape, and running it with ONNX Runtime.

Its 3 x 3 convolutions wrap round in angle; the mean and the maximum over angle then make the
result independent of rotation. Each filter has a twin that is its mirror image, so that the
result is independent of mirroring too, while spirals keep their twist inside.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from lensfind_core.finder.grid import PolarGrid
from lensfind_core.imaging.polar_layers import Graph, unpack, with_twins
from lensfind_core.runtime.arrays import Pixels
from lensfind_core.runtime.offline import import_onnx_runtime

MAX_LAYERS = 32


@dataclass(frozen=True)
class Architecture:
    """The shape of a network. A model file holds its own."""

    grid: PolarGrid
    layers: tuple[tuple[int, int], ...]  # pairs of filters, and the stride
    embedding: int

    def __post_init__(self) -> None:
        if not 0 < len(self.layers) <= MAX_LAYERS or not self.embedding > 0:
            raise ValueError(f"a network has 1 to {MAX_LAYERS} layers and an embedding")
        if not all(pairs > 0 and stride in (1, 2) for pairs, stride in self.layers):
            raise ValueError("a layer has filters, and a stride of 1 or 2")
        if len(self.grid.radii) % self.stride or self.grid.angles % self.stride:
            raise ValueError("the strides must divide the grid")

    @property
    def stride(self) -> int:
        """The cells of the grid that one of the last layer spans, each way."""
        return math.prod(stride for _, stride in self.layers)

    def shapes(self) -> Iterator[tuple[int, ...]]:
        """Yield the shape of each weight and bias in turn. The first bias depends on the radius."""
        inputs, rings = len(self.grid.channels), len(self.grid.radii)
        for at, (pairs, _) in enumerate(self.layers):
            yield pairs, inputs, 3, 3
            yield pairs, rings if at == 0 else 1, 1
            inputs = 2 * pairs
        yield inputs * (rings // self.stride), self.embedding
        yield (self.embedding,)

    def unpack(self, weights: Pixels) -> list[Pixels]:
        """Return the arrays of `shapes` from a model's one."""
        return unpack(weights, self.shapes())


class Network:
    """Embeds polar channels. Threads may call it at once; each call takes one core."""

    def __init__(self, architecture: Architecture, weights: Pixels) -> None:
        onnxruntime = import_onnx_runtime()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 3
        *layers, self._dense, self._bias = architecture.unpack(weights)
        self._session = onnxruntime.InferenceSession(
            _graph(architecture, layers), options, ["CPUExecutionProvider"]
        )

    def embed(self, channels: Pixels) -> Pixels:
        """Return the embedding (object, feature) of channels (object, channel, radius, angle)."""
        # A few at a time stay in the processor's cache.
        parts = [
            self._session.run(None, {"x": channels[at : at + 4]})[0]
            for at in range(0, len(channels), 4)
        ]
        maps = np.concatenate(parts).reshape(len(channels), 2, -1, parts[0].shape[-1])
        cells = np.ascontiguousarray(maps.transpose(1, 3, 0, 2)).reshape(
            -1, len(channels), maps.shape[2]
        )
        pooled = np.concatenate([cells.mean(axis=0), cells.max(axis=0)], axis=1)
        return np.asarray(np.maximum(pooled @ self._dense + self._bias, 0))


def _graph(architecture: Architecture, layers: list[Pixels]) -> bytes:
    grid, x = architecture.grid, "x"
    graph = Graph((len(grid.channels), len(grid.radii), grid.angles))
    for at, (_, stride) in enumerate(architecture.layers):
        kernel, bias = with_twins(
            layers[2 * at], layers[2 * at + 1], groups=min(at, 1), join=np.concatenate
        )
        x = graph.convolve(x, kernel, *([bias.ravel()] if at else []), strides=[stride] * 2)
        x = graph.node("Relu", x if at else graph.node("Add", x, bias))
    return graph.serialised(x)
