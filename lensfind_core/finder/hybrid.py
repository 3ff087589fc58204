"""The hybrid finder's features: the embedding of a small network."""

from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Self, cast

import numpy as np

from lensfind_core.arrays import Pixels
from lensfind_core.cutouts.collection import Cutout
from lensfind_core.finder.channels import ChannelFeatures, channels
from lensfind_core.finder.network import Network, unpack
from lensfind_core.finder.shipped import shipped_for


@dataclass(kw_only=True)
class HybridFeatures(ChannelFeatures):
    """What the polar network makes of the channels."""

    name = "hybrid"

    weights: Pixels = field(repr=False)

    def __post_init__(self) -> None:
        unpack(self.weights)

    @classmethod
    def suiting(cls, example: Cutout) -> Self:
        shipped = cast("Self", shipped_for(example).features)
        return replace(shipped, **cls.settings_for(example))

    def measure(self, prepared: Pixels) -> Pixels:
        return _network(self.weights.astype(np.float32, copy=False).tobytes()).embed(
            channels(prepared)
        )


@lru_cache(maxsize=4)
def _network(weights: bytes) -> Network:
    return Network(np.frombuffer(weights, np.float32))
