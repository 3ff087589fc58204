"""The data that ships with lensfind: presets, trained models and the icon."""

import tomllib
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any


@cache
def presets(name: str) -> dict[str, Any]:
    """Return the contents of the preset file ``name``.toml."""
    return tomllib.loads(path_of(f"{name}.toml").read_text("utf-8"))


def path_of(name: str) -> Path:
    """Return a shipped file."""
    return Path(str(files(__name__) / name))
