"""Libraries that only some users need."""

from importlib import import_module
from types import ModuleType

from lensfind_core.errors import LensfindError


def import_extra(module: str, needed_by: object, extra: str = "formats") -> ModuleType:
    """Import an optional library, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise LensfindError(
            f"{needed_by} needs {module.split('.')[0]}; "
            f'run pip install ".[{extra}]" in the lensfind folder.'
        ) from error
