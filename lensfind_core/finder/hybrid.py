"""The hybrid finder's features: the embedding of a small network."""

from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import ClassVar, Self, cast

import numpy as np

from lensfind_core.cutouts.collection import Cutout
from lensfind_core.finder.channels import ChannelFeatures, channels
from lensfind_core.finder.network import Architecture, Network
from lensfind_core.finder.shipped import shipped_for
from lensfind_core.runtime.arrays import Pixels


@dataclass(kw_only=True)
class HybridFeatures(ChannelFeatures):
    """What the polar network makes of the channels."""

    name = "hybrid"
    description = "a small network on the polar channels; the best"
    settings: ClassVar = {"step_arcsec": (0.01, 5.0)}

    layers: tuple[tuple[int, int], ...]
    embedding: int

    weights: Pixels = field(repr=False)

    def __post_init__(self) -> None:
        self.architecture.unpack(self.weights)

    @property
    def architecture(self) -> Architecture:
        """The shape of the network."""
        return Architecture(self.grid, self.layers, self.embedding)

    @classmethod
    def for_data(cls, example: Cutout) -> Self:
        shipped = cast("Self", shipped_for(example).features)
        return replace(shipped, **cls.settings_for(example))

    def measure(self, prepared: Pixels) -> Pixels:
        network = _network(self.architecture, self.weights.astype(np.float32, copy=False).tobytes())
        return network.embed(channels(prepared, self.grid))


@lru_cache(maxsize=4)
def _network(architecture: Architecture, weights: bytes) -> Network:
    return Network(architecture, np.frombuffer(weights, np.float32))
