"""The tiles and stacks that are kept open between reads.

Windows cannot replace or delete a file that is open or mapped. So only an `OpenFiles` keeps one,
and it can let go at any moment: a reader that needs the file again opens it again.
"""

import threading
import weakref
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, ClassVar, TypeVar

T = TypeVar("T")


class OpenFiles:
    """What one collection has open, up to a limit. Its parts in this process share it."""

    _all: ClassVar[weakref.WeakSet["OpenFiles"]] = weakref.WeakSet()
    _all_lock = threading.Lock()

    def __init__(self, limit: int, *, in_worker: int | None = None) -> None:
        self._limit, self._in_worker = limit, in_worker or limit
        self._open: OrderedDict[Hashable, Any] = OrderedDict()
        self._lock = threading.RLock()
        with self._all_lock:
            self._all.add(self)

    def get(self, key: Hashable, opener: Callable[[], T]) -> T:
        """Return what is open under a key, or else what ``opener`` gives."""
        with self._lock:
            if key not in self._open:
                self._open[key] = opener()
            self._open.move_to_end(key)
            found: T = self._open[key]
            if len(self._open) > self._limit:
                self._open.popitem(last=False)
            return found

    def release(self) -> None:
        """Let go of all. A file closes as soon as the reads that are under way have ended."""
        with self._lock:
            self._open.clear()

    @property
    def is_original(self) -> bool:
        """Whether this is the process in which the collection was opened."""
        return self not in _WORKERS.values()

    @classmethod
    def release_all(cls) -> None:
        """Let go of the files of every collection in this process."""
        with cls._all_lock:
            every = list(cls._all)
        for files in every:
            files.release()

    def __reduce__(self) -> tuple[Callable[[int], "OpenFiles"], tuple[int]]:
        """A worker opens a file once for all the parts that it is sent."""
        return _of_worker, (self._in_worker,)


_WORKERS: dict[int, OpenFiles] = {}


def _of_worker(limit: int) -> OpenFiles:
    return _WORKERS.get(limit) or _WORKERS.setdefault(limit, OpenFiles(limit))
