"""Slow work: a generator that yields its progress and returns its result.

The command line wraps such a generator in a progress bar, and the window in a job. Closing the
generator cancels the work.
"""

import os
import signal
import threading
import traceback
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

from lensfind_core.errors import LensfindError

if TYPE_CHECKING:
    from concurrent.futures import Future
    from multiprocessing.connection import Connection

T = TypeVar("T")
Item = TypeVar("Item")


@dataclass(frozen=True)
class Progress:
    """How far one stage has come. ``batch`` holds results that are of use before the end."""

    stage: str
    done: int = 0
    total: int = 0
    batch: Any = None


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
    from concurrent.futures import ThreadPoolExecutor

    from joblib import cpu_count
    from threadpoolctl import threadpool_limits

    workers = cpu_count()
    starts = range(0, len(items), size)
    ahead = iter(starts)
    running: deque[Future[T]] = deque()
    pool = ThreadPoolExecutor(workers)
    try:
        with threadpool_limits(1):  # the batches fill the cores; BLAS threads would only spin
            for start in starts:
                while len(running) < 2 * workers and (first := next(ahead, None)) is not None:
                    running.append(pool.submit(compute, items[first : first + size]))
                result = running.popleft().result()
                yield Progress(stage, min(start + size, len(items)), len(items)), result
    finally:
        pool.shutdown(cancel_futures=True)


def gather(
    stage: str, compute: Callable[[Item], T], items: Sequence[Item], *, size: int = 32
) -> Work[list[T]]:
    """Return ``compute`` of every item."""
    results: list[T] = []
    for progress, batch in in_batches(stage, lambda some: [*map(compute, some)], items, size=size):
        results += batch
        yield progress
    return results


def in_child_process(task: Callable[[], Work[T]]) -> Work[T]:
    """Run a picklable ``task`` in a process of low priority that can be stopped at any moment.

    An SVM fit cannot be interrupted in any other way. While the child is silent, its last
    progress is repeated, so that the caller regains control ten times a second.
    """
    import multiprocessing

    context = multiprocessing.get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=_serve, args=(task, sender), daemon=True)
    child.start()
    sender.close()
    latest = Progress("Starting")
    try:
        while True:
            if not receiver.poll(0.1):
                yield Progress(latest.stage, latest.done, latest.total)
                continue
            try:
                kind, content = receiver.recv()
            except EOFError:
                raise LensfindError(
                    "The background work was killed, most likely for want of memory; "
                    "close other programs or use fewer objects."
                ) from None
            if kind == "error":
                raise content
            if kind == "result":
                result: T = content
                return result
            latest = content
            yield latest
    finally:
        child.kill()
        child.join()
        receiver.close()


def _serve(task: Callable[[], Work[object]], sender: "Connection") -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl+C does
    threading.Thread(target=_die_with_parent, daemon=True).start()
    if hasattr(os, "nice"):
        os.nice(10)
    try:
        sender.send(("result", finish(task(), lambda now: sender.send(("progress", now)))))
    except Exception as error:
        error.add_note(traceback.format_exc())
        sender.send(("error", error))


def _die_with_parent() -> None:
    import multiprocessing

    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
