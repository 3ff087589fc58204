"""What makes a generator of slow work a plain Python function as well."""

import functools
import inspect
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, Generic, ParamSpec, Protocol, TypeVar, cast

from lensfind_core.errors import LensfindWarning
from lensfind_core.runtime.batches import Progress, Work, finish
from lensfind_core.runtime.files import PathLike

P = ParamSpec("P")
T = TypeVar("T")
# These stay text even where every cell is a number, as the band "1" or the comment "3".
TEXT_COLUMNS = ("band", "bands", "comment", "duplicate_of", "grader", "known_lens", "name", "tags")


class Workflow(Protocol, Generic[P, T]):
    """A job. Python calls it; the command line and the window run its ``steps``."""

    steps: Callable[P, Work[T]]

    def __call__(
        self, *args: Any, progress: Callable[[Progress], object] | None = None, **kwargs: Any
    ) -> Any: ...


def workflow(steps: Callable[P, Work[T]]) -> Workflow[P, T]:
    """Return the function that runs ``steps`` to their end.

    It takes a ``progress`` callback, turns each cautionary note into a `LensfindWarning`, and gives
    tables as astropy's. A result with a method ``for_python`` is replaced by what that returns.
    """

    @functools.wraps(steps)
    def run(*args: Any, progress: Callable[[Progress], object] | None = None, **kwargs: Any) -> Any:
        def watch(now: Progress) -> None:
            if now.caution:
                warnings.warn(now.note, LensfindWarning, stacklevel=4)
            if progress:
                progress(now)

        return _for_python(finish(steps(*args, **kwargs), watch))

    signature = inspect.signature(steps)
    callback = inspect.Parameter("progress", inspect.Parameter.KEYWORD_ONLY, default=None)
    parameters = [*signature.parameters.values(), callback]
    vars(run).update(steps=steps, __signature__=inspect.Signature(parameters))
    steps.__qualname__ += ".steps"  # under which pickle finds it, for a child process
    return cast("Workflow[P, T]", run)


def path_or_none(path: PathLike | None) -> Path | None:
    """Return a path as Python's users give it."""
    return None if path is None else Path(path).expanduser()


def _for_python(result: Any) -> Any:
    from lensfind_core.tables.table import Table

    if hasattr(result, "for_python"):
        result = result.for_python()
    if not isinstance(result, Table):
        return result
    from lensfind_core.tables.writing import to_astropy

    return to_astropy(result.with_types(keeping=TEXT_COLUMNS))
