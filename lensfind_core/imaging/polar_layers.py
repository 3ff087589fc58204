"""Convolutions on a polar grid, and the ONNX graph that runs them.

They wrap round in angle. Each filter has a twin that is its mirror image, so mirroring the input
only mirrors the feature maps and swaps the twins.

A model file holds only sizes and weights. The graph is built here, so a file that a user is sent
cannot choose what is run.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import numpy as np

from lensfind_core.runtime.arrays import Pixels

Array = TypeVar("Array")


def unpack(weights: Pixels, shapes: Iterable[tuple[int, ...]]) -> list[Pixels]:
    """Split a network's flat array of weights into arrays of the given ``shapes``."""
    shapes = list(shapes)
    ends = np.cumsum([math.prod(shape) for shape in shapes])
    if weights.shape != (ends[-1],):
        raise ValueError(f"the network has {ends[-1]} weights, got {weights.shape}")
    parts = np.split(weights, ends[:-1])
    return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]


def with_twins(
    kernel: Any, bias: Any, *, groups: int, join: Callable[[list[Any]], Array]
) -> tuple[Array, Array]:
    """Return a layer's filters followed by their mirror images, for NumPy or PyTorch.

    The layer's input is ``groups`` sets of feature maps, each followed by its twins. With 0, it is
    plain channels that have no twins.
    """
    inputs = np.arange(kernel.shape[1])
    if groups:
        inputs = inputs.reshape(groups, 2, -1)[:, ::-1].ravel()
    return join([kernel, kernel[:, inputs.tolist()][..., [2, 1, 0]]]), join([bias, bias])


class Graph:
    """An ONNX graph under construction. Its input is named ``x``."""

    def __init__(self, shape: tuple[int, int, int]) -> None:
        """Start a graph for inputs of the ``shape`` (channel, radius, angle)."""
        self._shape = shape
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def node(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """Add an operator, and return the name of its output. An input is a name or a constant."""
        from onnx import helper

        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = f"n{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def convolve(self, x: str, *weights: Pixels, strides: Sequence[int], dilation: int = 1) -> str:
        """Add a 3 x 3 convolution, from a kernel and perhaps a bias. ``dilation`` is in radius."""
        wrapped = self.node("Pad", x, [0, 0, 0, 1, 0, 0, 0, 1], mode="wrap")
        pads = [dilation, 0, dilation, 0]
        return self.node(
            "Conv", wrapped, *weights, strides=strides, dilations=[dilation, 1], pads=pads
        )

    def serialised(self, *outputs: str) -> bytes:
        """Return the model that ONNX Runtime loads."""
        from onnx import TensorProto, helper

        given = helper.make_tensor_value_info("x", TensorProto.FLOAT, ["n", *self._shape])
        made = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs]
        graph = helper.make_graph(self._nodes, "polar", [given], made, self._constants)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 19)], ir_version=9)
        return bytes(model.SerializeToString())

    def _constant(self, value: Any) -> str:
        from onnx import numpy_helper

        name = f"c{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name
