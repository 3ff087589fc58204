"""The one way in which lensfind compiles a loop."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., object])


def compiled(function: Function) -> Function:
    """Compile with Numba for finite numbers only, free of the GIL so that threads run it at once.

    ``parallel=True`` is no option: it aborts when two threads call it. The machine code is cached
    if Numba can write to any of its folders. Otherwise each process compiles it again.
    """
    jit = partial(numba.njit, nogil=True, fastmath=True, error_model="numpy")
    try:
        return cast("Function", jit(cache=True)(function))
    except RuntimeError:  # a read-only installation, and no home folder to write to
        return cast("Function", jit(cache=False)(function))
