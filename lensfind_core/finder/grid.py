"""The polar grid that a finder looks through. A model file holds its own."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from lensfind_core.runtime.arrays import Floats

SLOTS = ("ultraviolet", "blue", "middle", "red")
# The menu that a grid chooses from. Stored models name these, so a recipe never changes its name.
CHANNELS = (
    *SLOTS,
    *(f"{slot} less the red" for slot in SLOTS[:3]),
    *(f"{slot} less the galaxy" for slot in SLOTS[1:]),
    "coverage",
)
MAX_RINGS = MAX_ANGLES = 256
MAX_RADIUS = 1000


def spaced_radii(count: int, outermost: float) -> tuple[float, ...]:
    """Return 13 radii one step apart, where arcs hide in the galaxy, and the rest in a ratio."""
    return (*(0.5 + np.arange(13)).tolist(), *np.geomspace(13.5, outermost, count - 13).tolist())


@dataclass(frozen=True, kw_only=True)
class PolarGrid:
    """Where a cutout is sampled, and what is made of the samples. Lengths are in grid steps.

    The centre is found in two stages: the brightest peak within ``search``, with nearer ones
    favoured; then a climb from there, of at most ``climb``, under a Gaussian of sigma ``window``.
    """

    radii: tuple[float, ...] = spaced_radii(32, 64)
    angles: int = 64
    channels: tuple[str, ...] = CHANNELS
    core_rings: int = 4  # in which "less the red" cancels
    search: float = 13.5
    trust: float = 8.0  # the factor in favour of a peak at the very middle
    climb: float = 3.0
    window: float = 1.6

    def __post_init__(self) -> None:
        rings = len(self.radii)
        if not 8 <= rings <= MAX_RINGS or not 0 < self.core_rings <= rings:
            raise ValueError(f"a grid has 8 to {MAX_RINGS} radii and a core among them")
        if not 8 <= self.angles <= MAX_ANGLES or self.angles % 8:
            raise ValueError(f"angles must be a multiple of 8 up to {MAX_ANGLES}")
        if not self.channels or not set(self.channels) <= set(CHANNELS):
            raise ValueError(f"channels must be among {CHANNELS}, got {self.channels}")
        lengths = (*self.radii, self.search, self.trust, self.climb, self.window)
        if not all(0 <= length <= MAX_RADIUS for length in lengths) or not self.window:
            raise ValueError(f"the lengths of a grid must be from 0 to {MAX_RADIUS}")

    @property
    def reach(self) -> float:
        """How far from a cutout's middle it may look."""
        return self.radii[-1] + self.search + self.climb


@lru_cache(maxsize=8)
def cell_places(grid: PolarGrid, step_pix: float) -> tuple[Floats, Floats]:
    """Return y and x in pixels of four places in each cell, shape (radius, angle, 4).

    They are never closer together than noise wants smoothing over.
    """
    radii = np.array(grid.radii)
    outwards = np.maximum(np.gradient(radii) / 4, 0.35)[:, None, None] * [-1, -1, 1, 1]
    sideways = np.maximum(radii * np.pi / grid.angles / 2, 0.35)[:, None, None] * [-1, 1, -1, 1]
    turn = np.exp(2j * np.pi * np.arange(grid.angles) / grid.angles)[:, None]
    places = step_pix * (radii[:, None, None] + outwards + 1j * sideways) * turn
    return places.imag.copy(), places.real.copy()
