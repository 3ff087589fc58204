"""Run benchmarks by hand, on an idle machine: ``python -m tests.benchmarks [NAME...]``.

Each prints lensfind beside a baseline from the same run. The window needs a display or xvfb-run.
"""

import os
import sys
import tempfile
from importlib import import_module
from pathlib import Path

NAMES = (
    "reading",
    "finders",
    "real_sky",
    "models",
    "radii",
    "accuracy",
    "learning",
    "window",
    "memory",
    "subtraction",
    "pictures",
    "lens_fits",
    "real_fits",
    "teams",
    "shares",
    "completeness",
    "lab",
    "screening",
    "scale",
    "fields",
    "fetching",
    "commands",
    "by_hand",
)

if __name__ == "__main__":
    for name in sys.argv[1:] or NAMES:
        with tempfile.TemporaryDirectory() as folder:
            os.environ["LENSFIND_HOME"] = os.path.join(folder, "home")
            print(f"\n{name}")
            import_module(f"tests.benchmarks.{name}").run(Path(folder))
