"""Progress and notes on standard error; results on standard output or in a file."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import typer

from lensfind_core.errors import with_options
from lensfind_core.runtime.batches import Progress, Work, finish

if TYPE_CHECKING:
    from lensfind_core.tables.table import Table

T = TypeVar("T")
LOG_EVERY_S = 10


def note(text: str) -> None:
    """Tell the user something that is no result."""
    typer.echo(with_options(text), err=True)


@contextmanager
def resumable(out: Path | None) -> Iterator[None]:
    """Say on Ctrl+C that a run with an output file can go on."""
    try:
        yield
    except KeyboardInterrupt:
        note("Stopped." + " The same command goes on from here." * bool(out))
        raise


def run(work: Work[T]) -> T:
    """Run slow work under a progress bar, or with a line now and then where there is a log."""
    show = _Bar() if sys.stderr.isatty() else _Log()

    def watch(progress: Progress) -> None:
        if progress.note:
            note(progress.note)
        elif progress.stage:
            show.update(progress)

    try:
        return finish(work, watch)
    finally:
        show.close()


def print_unless_written(table: "Table", out: Path | None) -> None:
    """Print a table as CSV, if it has gone to no file."""
    from lensfind_core.tables.text_writing import write_delimited

    if out is None:
        write_delimited(table, sys.stdout)


class _Bar:
    def __init__(self) -> None:
        from rich.console import Console
        from rich.progress import Progress as Display

        self._display = Display(console=Console(stderr=True), transient=True)
        self._stage, self._task = "", self._display.add_task("", total=None)
        self._display.start()

    def update(self, progress: Progress) -> None:
        if progress.stage != self._stage:
            self._display.remove_task(self._task)
            self._stage = progress.stage
            self._task = self._display.add_task(progress.stage, total=None, completed=progress.done)
        self._display.update(self._task, completed=progress.done, total=progress.total or None)

    def close(self) -> None:
        self._display.stop()


class _Log:
    def __init__(self) -> None:
        self._last = time.monotonic()

    def update(self, progress: Progress) -> None:
        if time.monotonic() > self._last + LOG_EVERY_S:
            self._last = time.monotonic()
            note(str(progress))

    def close(self) -> None:
        pass
