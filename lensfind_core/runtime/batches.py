"""Slow work: a generator that yields its progress and returns its result.

The command line wraps such a generator in a progress bar, and the window in a job. Closing the
generator cancels the work.
"""

import traceback
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar

from lensfind_core.errors import KILLED, LensfindError
from lensfind_core.runtime.pools import on_threads

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

T = TypeVar("T")
Item = TypeVar("Item")


@dataclass(frozen=True)
class Progress:
    """How far one stage has come; or, with no stage, only a ``note`` for the user."""

    stage: str = ""
    done: int = 0
    total: int = 0
    batch: Any = field(default=None, repr=False)  # results that are of use before the end
    note: str = ""
    caution: bool = False  # the note bears on whether the result can be trusted

    def __str__(self) -> str:
        count = f": {self.done:,} of {self.total:,}" if self.total else ""
        return self.note or self.stage + count


def notes(texts: Iterable[object], *, caution: bool = False) -> Iterator[Progress]:
    """Yield a note for each of ``texts``."""
    return (Progress(note=str(text), caution=caution) for text in texts)


Work = Generator[Progress, None, T]


def finish(work: Work[T], watch: Callable[[Progress], object] = lambda _: None) -> T:
    """Run ``work`` to its end and return its result."""
    try:
        while True:
            try:
                progress = next(work)
            except StopIteration as stop:
                result: T = stop.value
                return result
            watch(progress)
    finally:
        work.close()


def in_batches(
    stage: str, compute: Callable[[Sequence[Item]], T], items: Sequence[Item], *, size: int = 32
) -> Iterator[tuple[Progress, T]]:
    """Yield ``compute`` of each batch of ``items``, in order, using every allowed core."""
    starts = range(0, len(items), size)
    with on_threads(compute) as run:
        for start, result in zip(starts, run(items[at : at + size] for at in starts), strict=True):
            yield Progress(stage, min(start + size, len(items)), len(items)), result


def gather(
    stage: str, compute: Callable[[Item], T], items: Sequence[Item], *, size: int = 32
) -> Work[list[T]]:
    """Return ``compute`` of every item."""
    results: list[T] = []
    for progress, batch in in_batches(stage, lambda some: [*map(compute, some)], items, size=size):
        results += batch
        yield progress
    return results


def in_child_process(task: Callable[[], Work[T]], *, background: bool = True) -> Work[T]:
    """Run a picklable ``task`` in a process that can be stopped at any moment.

    An SVM fit cannot be interrupted in any other way. While the child is silent, its last
    progress is repeated, so that the caller regains control ten times a second. Work in the
    ``background`` yields the processor to grading.
    """
    from lensfind_core.runtime.processes import Children

    context = Children()
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=_serve, args=(task, sender, background), daemon=True)
    child.start()
    sender.close()
    latest = Progress("Starting")
    try:
        while True:
            # On Windows, the pipe never ends if the child dies before it has taken its end over.
            was_alive = child.is_alive()
            try:
                message = receiver.recv() if receiver.poll(0.1) else None
            except (EOFError, OSError):  # on Windows, even `poll` fails once the child is dead
                raise LensfindError(KILLED) from None
            if message is None:
                if not was_alive:
                    raise LensfindError(KILLED)
                yield Progress(latest.stage, latest.done, latest.total)
                continue
            kind, content = message
            if kind == "error":
                raise content
            if kind == "result":
                result: T = content
                return result
            latest = content if content.stage else latest
            yield content
    finally:
        child.kill()
        child.join()
        receiver.close()


def _serve(task: Callable[[], Work[object]], sender: "Connection", background: bool) -> None:
    from lensfind_core.runtime.processes import lower_priority

    if background:
        lower_priority()
    try:
        sender.send(("result", finish(task(), lambda now: sender.send(("progress", now)))))
    except Exception as error:
        error.add_note(traceback.format_exc())
        sender.send(("error", error))
