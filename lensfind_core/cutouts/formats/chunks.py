"""Arrays that are packed in chunks of many objects, each unpacked once for all of them."""

import itertools
import math
import threading
from collections import OrderedDict
from typing import Any, ClassVar

import numpy as np

from lensfind_core.runtime.arrays import AnyArray

BUDGET_BYTES = 256 * 2**20  # for all arrays together; the newest block stays, whatever its size
SMALLEST_BLOCK_BYTES = 2**20  # small chunks are read several at once, since each call costs much


class Chunked:
    """The rows of a Zarr array or a compressed HDF5 one, read a block of whole chunks at a time."""

    _blocks: ClassVar[OrderedDict[tuple[int, int], AnyArray]] = OrderedDict()
    _held = 0  # bytes
    _blocks_lock = threading.Lock()
    _numbers = itertools.count()

    def __init__(self, array: Any) -> None:
        self._array, self._number = array, next(self._numbers)
        self._rows: int = array.chunks[0]
        row_bytes = array.dtype.itemsize * math.prod(array.shape[1:])
        self._chunks_ahead = max(1, SMALLEST_BLOCK_BYTES // max(1, self._rows * row_bytes))
        self._last = -2  # chunk
        self._lock = threading.Lock()  # so that threads wait for a chunk, and do not each unpack it

    def row(self, index: int) -> AnyArray:
        """Return one step along the first axis."""
        chunk, place = divmod(index, self._rows)
        with self._lock:
            with self._blocks_lock:
                if (block := self._blocks.get((self._number, chunk))) is not None:
                    self._blocks.move_to_end((self._number, chunk))
            if block is None:
                block = self._read(chunk, self._chunks_ahead if chunk == self._last + 1 else 1)
            self._last = chunk
        return np.array(block[place])

    def _read(self, first: int, count: int) -> AnyArray:
        values = np.asarray(self._array[first * self._rows : (first + count) * self._rows])
        blocks = np.split(values, range(self._rows, len(values), self._rows))
        with self._blocks_lock:
            for chunk, block in enumerate(blocks, first):
                if self._blocks.setdefault((self._number, chunk), block) is block:
                    Chunked._held += block.nbytes
            while Chunked._held > BUDGET_BYTES and len(self._blocks) > 1:
                Chunked._held -= self._blocks.popitem(last=False)[1].nbytes
        return blocks[0]
