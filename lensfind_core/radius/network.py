"""The radius network's shape, its model file, and running it with ONNX Runtime.

Convolutions on the polar grid come first. In one of them each cell is joined with the cell
opposite, which pairs an arc with its counter-image. The mean and the maximum over angle then go
through convolutions along the radius, which give a logit for each ring. The arc map is a weighted
sum of the feature maps of all polar layers, as in a fully convolutional network (Long et al. 2015).
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from lensfind_core.errors import LensfindError
from lensfind_core.imaging.polar_layers import Graph, unpack, with_twins
from lensfind_core.radius.inputs import ANGLES, CHANNELS, RINGS, VERSION
from lensfind_core.runtime.arrays import Pixels
from lensfind_core.runtime.modelfile import damaged, read_model, write_model
from lensfind_core.runtime.offline import import_onnx_runtime
from lensfind_resources import path_of

KIND = "radius"
FILE_NAME = "radius.lfmodel"


class PolarLayer(NamedTuple):
    """A convolution on the polar grid."""

    pairs: int  # of filters
    strides: tuple[int, int]  # in radius and in angle
    dilation: int  # in radius
    groups: int  # as for `with_twins`; with 2, the second is the opposite cell's features


# Part of the model's `VERSION`, as the inputs are.
LAYERS = (
    PolarLayer(8, (1, 1), 1, 0),
    PolarLayer(12, (2, 2), 1, 1),
    PolarLayer(16, (1, 1), 1, 1),
    PolarLayer(24, (1, 2), 1, 1),
    PolarLayer(24, (1, 2), 2, 2),
    PolarLayer(32, (1, 1), 4, 1),
)
RADIAL_FILTERS = (64, 64, 64, 2)  # the last gives the two rings that the stride merged
RADIAL_WIDTH = 5


def shapes() -> Iterator[tuple[int, ...]]:
    """Yield the shapes of a kernel and a bias for each layer: polar, radial, and the arc map's."""
    inputs = CHANNELS
    for layer in LAYERS:
        yield layer.pairs, inputs * max(layer.groups, 1), 3, 3
        yield (layer.pairs,)
        inputs = 2 * layer.pairs
    for filters in RADIAL_FILTERS:
        yield filters, inputs, RADIAL_WIDTH
        yield (filters,)
        inputs = filters
    for layer in LAYERS:
        yield 1, layer.pairs, 1, 1
        yield (1,)


def by_stage(parameters: list[Any]) -> list[list[tuple[Any, Any]]]:
    """Return the arrays of `shapes` as three lists of a kernel and a bias."""
    pairs = list(zip(parameters[::2], parameters[1::2], strict=True))
    return [pairs[: len(LAYERS)], pairs[len(LAYERS) : -len(LAYERS)], pairs[-len(LAYERS) :]]


@cache
def upsampling(rings: int, angles: int) -> tuple[Pixels, Pixels]:
    """Return matrices so that ``left @ cells @ right`` interpolates a coarse grid to the full one."""
    left, right = (
        [
            np.interp(np.arange(full) * size / full, np.arange(size), unit, period=period)
            for unit in np.eye(size)
        ]
        for size, full, period in ((rings, RINGS, None), (angles, ANGLES, angles))
    )
    return np.array(np.transpose(left), np.float32, order="C"), np.array(right, np.float32)


@dataclass(frozen=True, kw_only=True, eq=False)
class RadiusNetwork:
    """A trained network. Threads may call it at once; each call takes one core."""

    weights: Pixels = field(repr=False)
    error_floor: float  # the least error, as a share of the radius
    recipe: Mapping[str, Any] = field(default_factory=dict, repr=False)  # how it was built

    def __post_init__(self) -> None:
        unpack(self.weights, shapes())

    def run(self, channels: Pixels) -> tuple[Pixels, Pixels]:
        """Return the logits of the rings (radius) and of the arc map (radius, angle) of an object."""
        rings, arcs = self._session.run(None, {"x": channels[None]})
        return rings[0].T.ravel(), arcs[0, 0]

    def save(self, path: Path) -> None:
        """Write the model file."""
        record = {"version": VERSION, "error_floor": self.error_floor, "recipe": self.recipe}
        write_model(path, KIND, record, {"weights": self.weights})

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read a model file."""
        _, record, arrays = read_model(path, KIND)
        if record.pop("version", None) != VERSION:
            raise LensfindError(f"{path} is for another version of lensfind; build it again.")
        try:
            return cls(weights=arrays["weights"].astype(np.float32), **record)
        except (KeyError, TypeError, ValueError) as error:
            raise damaged(path) from error

    @cached_property
    def _session(self) -> Any:
        onnxruntime = import_onnx_runtime()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 3
        return onnxruntime.InferenceSession(_graph(self.weights), options, ["CPUExecutionProvider"])


@cache
def shipped_network() -> RadiusNetwork:
    """Return the network that comes with lensfind."""
    return RadiusNetwork.load(path_of(FILE_NAME))


def _graph(weights: Pixels) -> bytes:
    polar, radial, mapping = by_stage(unpack(weights, shapes()))
    graph, x, maps = Graph((CHANNELS, RINGS, ANGLES)), "x", []
    node, rings, angles = graph.node, RINGS, ANGLES
    for layer, filters, (to_map, map_bias) in zip(LAYERS, polar, mapping, strict=True):
        if layer.groups == 2:
            opposite = node("Gather", x, np.roll(np.arange(angles), angles // 2), axis=3)
            x = node("Concat", x, opposite, axis=1)
        twinned = with_twins(*filters, groups=layer.groups, join=np.concatenate)
        x = graph.convolve(x, *twinned, strides=layer.strides, dilation=layer.dilation)
        x = node("Relu", x)
        rings, angles = rings // layer.strides[0], angles // layer.strides[1]
        left, right = upsampling(rings, angles)
        coarse = node("Conv", x, np.concatenate([to_map, to_map], axis=1), map_bias)
        maps.append(node("MatMul", node("MatMul", left, coarse), right))
    twins = node("Reshape", x, [0, 2, -1, rings, angles])
    pooled = (node(kind, twins, [1, 4], keepdims=0) for kind in ("ReduceMean", "ReduceMax"))
    x = node("Concat", *pooled, axis=1)
    for at, filters in enumerate(radial):
        x = node("Conv", node("Relu", x) if at else x, *filters, pads=[RADIAL_WIDTH // 2] * 2)
    return graph.serialised(x, node("Sum", *maps))
