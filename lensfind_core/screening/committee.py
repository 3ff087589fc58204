"""The networks of one design, a set from each fold of training. Their mean is better than any one."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from lensfind_core.runtime.arrays import AnyArray, Floats, Pixels
from lensfind_core.screening.mlp import Mlp
from lensfind_core.screening.scaling import Scaling
from lensfind_core.screening.seeing import SeeingModel


@dataclass(frozen=True, eq=False)
class Member:
    """All that one fold has learnt."""

    design: str
    seeing: SeeingModel | None  # for every design but the single classifier
    scaling: Scaling
    networks: list[Mlp]

    def view(self, values: Floats, seeing: Floats) -> Floats:
        """Return the parameters as its networks see them."""
        return self.seeing.view(self.design, values, seeing) if self.seeing else values

    def says(self, seeing: Floats) -> Floats:
        """Return each network's weight in each row."""
        return (
            self.seeing.weights(self.design, seeing) if self.seeing else np.ones((1, len(seeing)))
        )

    def logits(self, inputs: Pixels, seeing: Floats) -> Floats:
        """Return the weighted mean of the networks' log-odds."""
        if len(self.networks) == 1:
            return self.networks[0].logits(inputs).astype(np.float64)
        total = np.zeros(len(inputs))
        for network, says in zip(self.networks, self.says(seeing), strict=True):
            rows = np.flatnonzero(says)
            total[rows] += says[rows] * network.logits(inputs[rows])
        return total

    def arrays(self) -> dict[str, AnyArray]:
        """Return its contents, for a model file."""
        weights = np.array([network.weights for network in self.networks])
        return {
            "weights": weights,
            **vars(self.scaling),
            **(vars(self.seeing) if self.seeing else {}),
        }

    @classmethod
    def from_arrays(cls, design: str, arrays: dict[str, AnyArray]) -> Self:
        """Return the member whose `arrays` these are."""
        scaling = Scaling(arrays["knots"], arrays["flagged"])
        seeing = (
            None
            if design == "single"
            else SeeingModel(arrays["quantiles"], arrays["locus"], arrays["sizes"])
        )
        return cls(design, seeing, scaling, [Mlp(scaling.width, row) for row in arrays["weights"]])


def mean_logits(members: list[Member], values: Floats, seeing: Floats) -> Floats:
    """Return the members' mean log-odds for ``values``, shape (parameter, row)."""
    total, inputs, last = np.zeros(values.shape[1]), np.empty(0, np.float32), None
    for member in members:
        # Scaling costs more than a network, so it is shared where it can be.
        if (
            member.design == "seeing"
            or last is None
            or not np.array_equal(last.knots, member.scaling.knots)
        ):
            inputs, last = member.scaling.inputs(member.view(values, seeing)), member.scaling
        total += member.logits(inputs, seeing)
    return total / len(members)
