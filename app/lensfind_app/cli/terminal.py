"""Progress and notes on standard error; results on standard output or in a file."""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import typer

from lensfind_core.batches import Progress, Work, finish

if TYPE_CHECKING:
    from lensfind_core.cutouts.collection import Cutouts
    from lensfind_core.evaluation.exhibits import Tally
    from lensfind_core.review.outputs import Input
    from lensfind_core.sources import Source
    from lensfind_core.tables.table import Table

T = TypeVar("T")
LOG_EVERY_S = 10


def note(text: str) -> None:
    """Tell the user something that is no result."""
    typer.echo(text, err=True)


def run(work: Work[T]) -> T:
    """Run slow work under a progress bar, or with a line now and then where there is a log."""
    show = _Bar() if sys.stderr.isatty() else _Log()

    def watch(progress: Progress) -> None:
        if isinstance(progress.batch, str):
            note(progress.batch)
        show.update(progress)

    try:
        return finish(work, watch)
    finally:
        show.close()


def opened(source: "Source") -> "Cutouts":
    """Open cutouts, and pass on what there is to say about them."""
    cutouts = source.open()
    for text in source.notes(cutouts):
        note(text)
    return cutouts


def check_out(out: Path | None, *inputs: "Input") -> None:
    """Refuse an output table before any work is spent on it."""
    from lensfind_core.review.outputs import guard
    from lensfind_core.tables.writing import table_format

    guard([out], inputs)
    if out:
        table_format(out)


def tabulated(tally: "Tally") -> str:
    """Return a table of text in columns."""
    rows = [tally.headings, *tally.rows]
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    return "\n".join([f"{tally.title}:", *lines])


def deliver(
    table: "Table", out: Path | None, write: Callable[["Table", Path], None] | None = None
) -> None:
    """Write a table to its file, or as CSV to standard output."""
    from lensfind_core.tables.delimited import write_delimited
    from lensfind_core.tables.writing import write_table

    if out is None:
        write_delimited(table, sys.stdout)
    else:
        (write or write_table)(table, out)
        note(f"Wrote {len(table):,} rows to {out}.")


def report_problems(problems: list[str], what: str) -> None:
    """Say how many objects had a problem, and what the first was."""
    if found := list(filter(None, problems)):
        note(f"{len(found):,} of {len(problems):,} objects {what}; the first: {found[0]}.")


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
            count = f": {progress.done:,} of {progress.total:,}" if progress.total else ""
            note(progress.stage + count)

    def close(self) -> None:
        pass
