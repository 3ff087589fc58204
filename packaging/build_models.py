"""Rebuild the shipped finders: python packaging/build_models.py --help"""

import zlib
from dataclasses import replace

import numpy as np
from mixture import example

from lensfind_core.finder.grid import PolarGrid, spaced_radii
from lensfind_core.mocks.galaxies import KINDS

KIND_NUMBERS = {kind: number for number, kind in enumerate(["lens", *KINDS])}
CHUNK, BATCH = 500, 128
WIDE = PolarGrid(radii=spaced_radii(40, 80))
GRIDS = {"ground": WIDE, "pictures": WIDE, "space": PolarGrid(search=25)}
# Thousands of examples of each ingredient.
REAL = {
    "lens": 9, "red": 5, "bright": 4, "zoo": 2, "linear": 0.5, "junk": 1, "crowded": 4, "distant": 9,
    "red with arcs": 5, "crowded with arcs": 4, "distant with arcs": 5, "bright with arcs": 0.5,
}  # fmt: skip
MIXTURES = {
    "pictures": {"mocks": 32, **REAL},
    "ground": {"mocks": 50, **REAL},
    "space": {"mocks": 44, "distant": 6, "distant with arcs": 6},
}


def _chunk(family, ingredient, features, samples, number):
    first = 2**48 + 2**30 * zlib.crc32(f"{family} {ingredient}".encode()) + CHUNK * number
    made = [example(family, ingredient, samples, first + at) for at in range(CHUNK)]
    polar = np.stack([features.prepare(cutout) for cutout, _ in made])
    kinds = np.array([KIND_NUMBERS[kind] for _, kind in made])
    return polar.clip(None, 6e4).astype(np.float16), kinds


def widened(features, grid):
    """Return a network's weights for a grid with as many rings or more."""
    parts, shape = features.architecture.unpack(features.weights), features.architecture
    rings = np.searchsorted(features.grid.radii[:-1], grid.radii)
    parts[1] = parts[1][:, rings]
    before, after = (len(each.radii) // shape.stride for each in (features.grid, grid))
    zones = np.minimum(np.arange(after), before - 1)
    dense = parts[-2].reshape(-1, before, shape.embedding)
    parts[-2] = dense[:, zones] / np.bincount(zones)[zones, None]
    weights = np.concatenate([part.ravel() for part in parts], dtype=np.float32)
    return replace(features, grid=grid, weights=weights)
