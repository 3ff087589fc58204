"""The one way in which lensfind compiles a loop."""

from collections.abc import Callable
from typing import TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., object])


def compiled(function: Function) -> Function:
    """Compile with Numba for finite numbers only, free of the GIL so that threads run it at once.

    ``parallel=True`` is no option: it aborts when two threads call it.
    """
    jit = numba.njit(nogil=True, cache=True, fastmath=True, error_model="numpy")
    return cast("Function", jit(function))
