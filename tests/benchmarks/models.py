"""The shipped models on the test parts of the real sets: the table that the recipe prints."""

import os
import sys
from importlib import import_module
from pathlib import Path

from lensfind_resources import path_of

RECIPE = Path(__file__).parents[2] / "packaging" / "models"


def recipe_module(name):
    """Import a script of the recipe."""
    if str(RECIPE) not in sys.path:
        sys.path.insert(0, str(RECIPE))
    return import_module(name)


def run(folder):
    scorecard = recipe_module("scorecard")
    samples = scorecard.Samples(Path(os.environ["LENSFIND_SAMPLES"]))
    for name in scorecard.ROWS:
        for title, figure in scorecard.figures(path_of(f"{name}.lfmodel"), samples).items():
            print(f"  {name:10}{title:50}{figure}")
