"""Large arrays that are mapped from their files, without coming to fill the memory."""

import math
import mmap
import threading
import weakref
from typing import Any, ClassVar

import numpy as np

from lensfind_core.arrays import AnyArray

BUDGET_BYTES = 64 * 2**20  # for all arrays together
PAGING_BYTES = 2**17  # that the system maps round what is read


class Mapped:
    """A read-only array. Pages that were read count as a process's memory until they are let go."""

    _lock = threading.Lock()
    _touched: ClassVar["weakref.WeakKeyDictionary[Mapped, int]"] = weakref.WeakKeyDictionary()
    _total = 0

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
        steps = zip(view.shape, view.strides, strict=True)
        self._count(PAGING_BYTES + sum(max(size - 1, 0) * stride for size, stride in steps))
        return view

    def _count(self, span_bytes: int) -> None:
        with self._lock:
            if Mapped._total > BUDGET_BYTES and hasattr(mmap, "MADV_DONTNEED"):
                for other in list(self._touched):
                    other._map.madvise(mmap.MADV_DONTNEED)
                self._touched.clear()
                Mapped._total = 0
            before = self._touched.get(self, 0)
            self._touched[self] = now = min(before + span_bytes, len(self._map))
            Mapped._total += now - before
