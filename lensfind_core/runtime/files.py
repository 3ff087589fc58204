"""Writing files safely, and where lensfind keeps its own."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs

from lensfind_core.errors import LensfindError, UnwritableError, reason
from lensfind_core.runtime.database import REVIEW_ID, application_id

PathLike = str | os.PathLike[str]
# Windows takes these names for devices, in any folder and with any suffix.
_DEVICE = re.compile(r"(?:con|conin\$|conout\$|prn|aux|nul|(?:com|lpt)[\d¹²³]) *(?:\.|$)", re.I)
MAX_STEM_BYTES = 200  # a whole name may have 255


def data_folder() -> Path:
    """Return the user's folder for reviews and remembered choices."""
    chosen = os.environ.get("LENSFIND_HOME")
    return Path(chosen) if chosen else platformdirs.user_data_path("lensfind", appauthor=False)


def cache_folder() -> Path:
    """Return the user's folder for what can be worked out again."""
    return (
        data_folder() / "cache"
        if os.environ.get("LENSFIND_HOME")
        else platformdirs.user_cache_path("lensfind", appauthor=False)
    )


def portable_stem(text: str) -> str:
    """Return text as the start of a file's name that Linux, macOS and Windows all accept."""
    stem = re.sub(r'[\\/:*?"<>|\x00-\x1f]|^\.', "_", text)
    stem = stem.encode(errors="replace")[:MAX_STEM_BYTES].decode(errors="ignore").replace("?", "_")
    return f"_{stem}" if _DEVICE.match(stem) else stem


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes ``path`` once it is written whole."""
    check_replaceable(path)
    # Absolute, or Arrow would take a path that starts with "s3:" for a place on the network.
    scratch = path.absolute().with_name(f".{os.getpid()}.{path.name}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        scratch.replace(path)
    except OSError as error:
        raise cannot_write(path, error) from error
    finally:
        with suppress(OSError):  # Windows removes no open file, and the first error says more
            scratch.unlink()


def copy_file(path: Path, out: Path) -> None:
    """Copy a file, whole or not at all."""
    with replacing(out) as scratch:
        shutil.copyfile(path, scratch)


def remove_files(paths: Iterable[Path]) -> int:
    """Remove those of ``paths`` that exist, and return the bytes freed."""
    freed = 0
    for path in filter(Path.is_file, paths):
        freed += path.stat().st_size
        try:
            path.unlink()
        except OSError as error:
            raise LensfindError(
                f"Cannot remove {path} ({reason(error)}); check who owns it."
            ) from error
    return freed


def cannot_write(path: Path, error: Exception) -> LensfindError:
    """Return the error for a failed write."""
    # Windows lets nobody replace a file that a program, such as Excel, has open.
    may_be_open = os.name == "nt" and isinstance(error, PermissionError) and os.path.isfile(path)
    remedy = "close it in other programs, or " * may_be_open + "choose another place"
    return UnwritableError(f"Cannot write {path} ({reason(error)}); {remedy}.", path)


def check_replaceable(path: Path) -> None:
    """Refuse to write over a review, or over anything but a file."""
    if application_id(path) == REVIEW_ID:
        raise LensfindError(f"{path} is a review, whose grades would be lost; choose another name.")
    if os.path.exists(path) and not os.path.isfile(path):
        kind = "a folder" if os.path.isdir(path) else "no ordinary file"
        raise LensfindError(f"{path} is {kind}; give the name of a file to write.")


def file_version(path: str | Path) -> str:
    """Return a token that changes when the file is rewritten or replaced."""
    try:
        status = os.stat(path)
    except OSError:
        return "absent"
    return f"{status.st_ino:x}.{status.st_size:x}.{status.st_mtime_ns:x}"
