"""Large arrays that are mapped from their files, without coming to fill the memory."""

import math
import mmap
import threading
import weakref
from typing import Any, ClassVar

import numpy as np
from numpy.lib.array_utils import byte_bounds

from lensfind_core.runtime.arrays import AnyArray

BUDGET_BYTES = 64 * 2**20  # for all arrays together
CHUNK_BYTES = 2**21  # the most that the system maps round a byte that is read


class Mapped:
    """A read-only array. Pages that were read count as a process's memory until they are let go."""

    _lock = threading.Lock()
    _all: ClassVar[weakref.WeakSet["Mapped"]] = weakref.WeakSet()  # that have been read
    _touched: ClassVar[set[int]] = set()  # chunks of the address space

    def __init__(
        self,
        path: str,
        dtype: "np.dtype[Any]",
        start: int,
        shape: tuple[int, ...],
        *,
        fortran: bool = False,
    ) -> None:
        with open(path, "rb") as file:
            self._map = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        values = np.frombuffer(self._map, dtype, math.prod(shape), start)
        self._values = values.reshape(shape, order="F" if fortran else "C")
        self.shape, self.dtype = shape, dtype

    def __getitem__(self, part: Any) -> AnyArray:
        if self._map.size() < len(self._map):  # reading beyond its end would kill the process
            raise EOFError("it has been cut short")
        view = np.asarray(self._values[part])
        low, high = byte_bounds(view)
        with self._lock:
            if len(self._touched) * CHUNK_BYTES > BUDGET_BYTES and hasattr(mmap, "MADV_DONTNEED"):
                for other in list(self._all):
                    other._map.madvise(mmap.MADV_DONTNEED)
                self._all.clear()
                self._touched.clear()
            self._all.add(self)
            self._touched.update(range(low // CHUNK_BYTES, high // CHUNK_BYTES + 1))
        return view
