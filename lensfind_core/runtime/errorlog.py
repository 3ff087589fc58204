"""The log of lensfind's own errors, which users can send to the maintainers."""

import platform
import time
import traceback
from pathlib import Path

from lensfind_core.runtime.files import data_folder
from lensfind_core.version import __version__

KEPT_CHARACTERS = 200_000


def log_path() -> Path:
    """Return the file that holds the latest errors."""
    return data_folder() / "errors.log"


def log_entry(error: BaseException) -> str:
    """Return an error's traceback, under the time and the versions."""
    versions = f"lensfind {__version__}, Python {platform.python_version()}, {platform.platform()}"
    details = "".join(traceback.format_exception(error))
    return f"{time.strftime('%Y-%m-%d %H:%M:%S')}  {versions}\n{details}\n"


def save_entry(entry: str) -> bool:
    """Add an entry to the log, and return whether that could be done."""
    path = log_path()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        before = path.read_text("utf-8", "replace") if path.exists() else ""
        path.write_text((before + entry)[-KEPT_CHARACTERS:], "utf-8", "replace")
    except OSError:
        return False
    return True
