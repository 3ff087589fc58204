"""What format 1 took for granted, and later model files state. None of it may ever change."""

from typing import Any

import numpy as np

GRID = {
    "radii": [*(0.5 + np.arange(13)).tolist(), *np.geomspace(13.5, 64, 19).tolist()],
    "angles": 64,
    "channels": [
        *("ultraviolet", "blue", "middle", "red"),
        *("ultraviolet less the red", "blue less the red", "middle less the red"),
        *("blue less the galaxy", "middle less the galaxy", "red less the galaxy"),
        "coverage",
    ],
    "core_rings": 4,
    "search": 0.0,
    "trust": 1.0,
    "climb": 5.0,
    "window": 1.6,
}
FEATURES: dict[str, dict[str, Any]] = {
    "paper": {},
    "gabor": {
        "grid": GRID,
        "zones": [[0, 3], [2, 5], [3, 6], [4, 8], [6, 11], [9, 16]],
        "shape_rings": 12,
    },
    "hybrid": {
        "grid": GRID,
        "layers": [[8, 1], [24, 2], [24, 1], [32, 2], [32, 1], [56, 2], [56, 1]],
        "embedding": 128,
    },
}


def upgrade(record: dict[str, Any]) -> None:
    """Bring the record of a finder from format 1 to format 2."""
    record["features"] |= FEATURES[record["finder"]]
    record.setdefault("bands", [])
