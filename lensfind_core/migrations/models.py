"""Model files. The constants are what format 1 took for granted, so they may never change."""

from pathlib import Path
from typing import Any

import numpy as np

from lensfind_core.runtime.arrays import AnyArray
from lensfind_core.runtime.modelfile import damaged, read_model
from lensfind_core.runtime.records import frozen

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
MORPHOLOGY = {
    "side_pix": 33,
    "max_shift_pix": 3,
    "sigmas_pix": [0.6, 1.0, 1.6, 2.5, 4.0, 6.5],
    "isophote": 1.5,
}


def load_model(path: Path, kind: str) -> tuple[dict[str, Any], dict[str, AnyArray]]:
    """Return a model's record, in today's format and with tuples for its lists, and its arrays."""
    version, record, arrays = read_model(path, kind)
    try:
        if version == 1 and kind == "finder":
            record["features"] |= FEATURES[record["finder"]]
            record.setdefault("bands", [])
        elif version == 1:
            record["morphology"] = MORPHOLOGY if record.pop("on_cutouts") else None
    except (KeyError, TypeError) as error:
        raise damaged(path) from error
    return frozen(record), arrays
