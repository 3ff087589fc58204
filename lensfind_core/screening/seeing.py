"""The ways of using the seeing: Donalek et al. (2008), section 2.2, and one more."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from lensfind_core.runtime.arrays import Floats, Indices

DESIGNS = {
    "single": "one classifier",
    "tree": "tree",
    "overlap": "tree with overlap",
    "seeing": "given the seeing",
}
SHARES = np.linspace(0, 1, 21)
RANGES = 4
SIZES = (
    "snr_1",
    "size_0.6",
    "size_1",
    "size_1.6",
    "size_2.5",
    "growth_1",
    "growth_1.6",
    "growth_2.5",
)
CLEAR = 60  # the signal-to-noise beyond which the PSF, and not the noise, limits a size


@dataclass(frozen=True, eq=False)
class SeeingModel:
    """What training found: how the seeing is distributed, and how stars change with it."""

    quantiles: Floats  # at `SHARES`
    locus: Floats  # of stars: each parameter as a polynomial in `_powers`, shape (parameter, 3)
    sizes: Indices  # of measured cutouts: the signal-to-noise, then the parameters of size

    @classmethod
    def of(cls, names: Sequence[str], values: Floats, seeing: Floats, is_star: Floats) -> Self:
        """Fit ``values``, shape (parameter, row), by least absolute deviations."""
        sizes = [names.index(name) for name in SIZES] if set(SIZES) <= set(names) else []
        made = cls(
            np.quantile(seeing, SHARES), np.zeros((len(values), 3)), np.array(sizes, np.intp)
        )
        stars = np.flatnonzero(is_star == 1)
        stars = stars[:: 1 + len(stars) // 5000]
        powers = made._powers(seeing[stars]).T
        for row, locus in zip(values[:, stars], made.locus, strict=True):
            known = ~np.isnan(row)
            x, y, weights = powers[known], row[known], np.ones(known.sum())
            for _ in range(8 if len(y) > 10 else 0):
                locus[:] = np.linalg.lstsq(x * weights[:, None], y * weights)[0]
                misses = np.abs(y - x @ locus)
                weights = (
                    misses + 0.1 * np.median(misses) + 1e-9 * np.abs(y).max() + 1e-300
                ) ** -0.5
        return made

    def view(self, design: str, values: Floats, seeing: Floats) -> Floats:
        """Return the parameters that the networks of a design see.

        The one that is given the seeing also gets each parameter as its distance from that of a
        typical star in that seeing, and that of each size times the signal-to-noise, which says how
        sure it is. A few hundred objects are too few to learn that unaided.
        """
        if design != "seeing":
            return values
        away = values - self.locus @ self._powers(seeing)
        sure = (
            away[self.sizes[1:]] * np.minimum(values[self.sizes[0]], CLEAR)
            if len(self.sizes)
            else away[:0]
        )
        return np.vstack([away, sure, seeing])

    def weights(self, design: str, seeing: Floats) -> Floats:
        """Return the say of each of a design's networks, shape (network, row), summing to 1.

        The tree's four ranges hold a quarter of the training passes each. With overlap there are
        five, centred on those boundaries and twice as wide; a network's say falls from its centre.
        """
        place = RANGES * np.interp(seeing, self.quantiles, SHARES)
        if design == "tree":
            return np.eye(RANGES)[:, np.minimum(place, RANGES - 1).astype(int)]
        if design == "overlap":
            away = np.abs(place - np.arange(RANGES + 1)[:, None])
            says = np.where(away <= 1, 1.1 - away, 0)
            return np.asarray(says / says.sum(axis=0))
        return np.ones((1, len(seeing)))

    def _powers(self, seeing: Floats) -> Floats:
        """Beyond the seeing of training, the locus goes on straight."""
        middle = self.quantiles[len(SHARES) // 2]
        inside = np.log(seeing.clip(self.quantiles[0], self.quantiles[-1]) / middle)
        return np.array([np.ones(len(seeing)), np.log(seeing / middle), inside**2])
