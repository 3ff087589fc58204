"""The data that ships with lensfind: presets and the icon."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Any


@cache
def presets(name: str) -> dict[str, Any]:
    """Return the contents of the preset file ``name``.toml."""
    return tomllib.loads(read_bytes(f"{name}.toml").decode())


def read_bytes(name: str) -> bytes:
    """Return the contents of a shipped file."""
    return files(__name__).joinpath(name).read_bytes()
