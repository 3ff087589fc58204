"""The files of a large folder, kept so that the window need not wait to list it again.

A listing holds while none of its folders has changed. Not every file system says when one has, so
commands and background jobs always list afresh, and drop a listing that they find out of date.
"""

import hashlib
import json
import os
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from lensfind_core.cutouts.formats.naming import SURVEYS, ImageFile
from lensfind_core.errors import LensfindError
from lensfind_core.runtime.files import cache_folder, replacing
from lensfind_core.version import __version__

FEWEST_OBJECTS = 3000
SETTLED_S = 3  # a folder that changed this lately might change again within its clock's tick

Objects = Mapping[str, list[ImageFile]]
_in_use = ContextVar("listings", default=False)


class Listing(Objects):
    """Each object's files, which are unpacked when they are asked for."""

    def __init__(self, stored: dict[str, Any]) -> None:
        self.notes: list[str] = stored["notes"]
        self.file_count: int = stored["files"]
        self._paths = dict(
            zip(stored["ids"].split("\0"), stored["paths"].split("\0\0"), strict=True)
        )
        surveys = {survey.name: survey for survey in SURVEYS}
        kinds = [[(band, surveys.get(name)) for band, name in kind] for kind in stored["kinds"]]
        self.bands = list(dict.fromkeys(band for kind in kinds for band, _ in kind))
        self._kinds = dict(zip(self._paths, map(kinds.__getitem__, stored["kind"]), strict=True))

    def __getitem__(self, name: str) -> list[ImageFile]:
        files = zip(self._paths[name].split("\0"), self._kinds[name], strict=True)
        return [ImageFile(path, *kind) for path, kind in files]

    def __iter__(self) -> Iterator[str]:
        return iter(self._paths)

    def __len__(self) -> int:
        return len(self._paths)


@contextmanager
def using_listings() -> Iterator[None]:
    """Let what is opened meanwhile be taken from a listing, and leave one."""
    token = _in_use.set(True)
    try:
        yield
    finally:
        _in_use.reset(token)


def kept_listing(root: Path) -> Listing | None:
    """Return a folder's listing, if it may be used and still holds."""
    return _read(root) if _in_use.get() else None


def keep_listing(
    root: Path, objects: Objects, notes: list[str], folders: Collection[str], since_s: float
) -> None:
    """Take note of what was found in some ``folders``, whose listing began at ``since_s``."""
    with suppress(OSError, LensfindError):  # it only saves time
        if not _in_use.get():
            old = _read(root)
            if old and (list(old), old.file_count) != (list(objects), _count(objects)):
                _path(root).unlink()
            return
        if len(objects) < FEWEST_OBJECTS:
            return
        changes = {folder: _changed_ns(folder) for folder in (str(root), *folders)}
        if max(changes.values()) / 1e9 > min(since_s, time.time()) - SETTLED_S:
            return
        kinds: dict[tuple[tuple[str | None, str | None], ...], int] = {}
        paths, kind = [], []
        for files in objects.values():
            paths.append("\0".join([file.path for file in files]))
            told = tuple([(band, survey.name if survey else None) for _, band, survey in files])
            kind.append(kinds.setdefault(told, len(kinds)))
        stored = {"changes": changes, "notes": notes, "files": _count(objects), "kind": kind}
        stored |= {"kinds": list(kinds), "ids": "\0".join(objects), "paths": "\0\0".join(paths)}
        _path(root).parent.mkdir(parents=True, exist_ok=True)
        with replacing(_path(root)) as scratch:
            scratch.write_text(json.dumps(stored))


def _read(root: Path) -> Listing | None:
    with suppress(OSError, ValueError, LookupError, TypeError):
        stored = json.loads(_path(root).read_bytes())
        if all(_changed_ns(folder) == then for folder, then in stored["changes"].items()):
            return Listing(stored)
    return None


def _count(objects: Objects) -> int:
    return sum(map(len, objects.values()))


def _changed_ns(folder: str) -> int:
    status = os.stat(folder)
    return max(status.st_mtime_ns, status.st_ctime_ns)  # a copy may set the first back


def _path(root: Path) -> Path:
    key = os.fsencode(f"{__version__} {root} {root.resolve()}")
    return cache_folder() / f"listing-{hashlib.sha256(key).hexdigest()[:16]}.json"
