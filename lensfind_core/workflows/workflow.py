"""What makes a generator of slow work a plain Python function as well."""

import functools
import inspect
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, ParamSpec, Protocol, TypeVar, overload

from lensfind_core.cutouts.formats.handles import OpenFiles
from lensfind_core.display import notebook  # noqa: F401 (so that Jupyter shows the cutouts)
from lensfind_core.errors import LensfindWarning
from lensfind_core.runtime.batches import Progress, Work, finish
from lensfind_core.runtime.files import PathLike
from lensfind_core.tables.table import Table
from lensfind_core.workflows.arguments import checked_arguments

if TYPE_CHECKING:
    import astropy.table

P = ParamSpec("P")
T = TypeVar("T")
R_co = TypeVar("R_co", covariant=True)
AsTable = TypeVar("AsTable", bound="Table | ForPython[Table] | None")
AsOther = TypeVar("AsOther", bound="ForPython[object]")
Watcher = Callable[[Progress], object]
# These stay text even where every cell is a number, as the band "1" or the comment "3".
TEXT_COLUMNS = ("band", "bands", "comment", "duplicate_of", "grader", "known_lens", "name", "tags")


class ForPython(Protocol[R_co]):
    """A result that Python's users get in another form."""

    def for_python(self) -> R_co: ...


class Workflow(Protocol[P, T, R_co]):
    """A job. Python calls it, and gets ``R_co``; the command line and the window run its ``steps``.

    Python's types cannot add a keyword to ``P``, so a call with ``progress`` is not checked.
    """

    steps: Callable[P, Work[T]]

    @overload
    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R_co: ...
    @overload
    def __call__(self, *args: Any, progress: Watcher | None, **kwargs: Any) -> R_co: ...


@overload
def workflow(  # type: ignore[overload-overlap]
    steps: Callable[P, Work[AsTable]],
) -> "Workflow[P, AsTable, astropy.table.Table]": ...
@overload
def workflow(steps: Callable[P, Work[AsOther]]) -> Workflow[P, AsOther, Any]: ...
@overload
def workflow(steps: Callable[P, Work[T]]) -> Workflow[P, T, T]: ...
def workflow(steps: Callable[P, Work[Any]]) -> Any:
    """Return the function that runs ``steps`` to their end, with `checked_arguments`.

    It takes a ``progress`` callback, turns each cautionary note into a `LensfindWarning`, and gives
    tables as astropy's. A result with a method ``for_python`` is replaced by what that returns.
    When it ends, no data file is held open.
    """

    @functools.wraps(steps)
    def run(*args: Any, progress: Watcher | None = None, **kwargs: Any) -> Any:
        def watch(now: Progress) -> None:
            if now.caution:
                warnings.warn(now.note, LensfindWarning, stacklevel=5)
            if progress:
                progress(now)

        try:
            return _for_python(finish(steps(*args, **kwargs), watch))
        finally:
            OpenFiles.release_all()

    keyword = inspect.Parameter.KEYWORD_ONLY
    callback = inspect.Parameter("progress", keyword, default=None, annotation=Watcher | None)
    parameters = [*inspect.signature(steps).parameters.values(), callback]
    vars(run).update(steps=steps, __signature__=inspect.Signature(parameters))
    steps.__qualname__ += ".steps"  # under which pickle finds it, for a child process
    return checked_arguments(run)


def path_or_none(path: PathLike | None) -> Path | None:
    """Return a path as Python's users give it."""
    return None if path is None else Path(path).expanduser()


def _for_python(result: Any) -> Any:
    if hasattr(result, "for_python"):
        result = result.for_python()
    if not isinstance(result, Table):
        return result
    from lensfind_core.tables.writing import to_astropy

    return to_astropy(result.with_types(keeping=TEXT_COLUMNS))
