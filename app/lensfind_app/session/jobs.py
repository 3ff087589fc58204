"""Slow work behind the window, with progress, time left and cancel."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

from PyQt6.QtCore import QObject, QThread, pyqtSignal

from lensfind_core.runtime.batches import Progress, Work, finish


class _Cancelled(Exception):
    pass


class Job(QThread):
    """Runs one generator. Its signals arrive in the window's thread."""

    progressed = pyqtSignal(object)
    noted = pyqtSignal(str)
    succeeded = pyqtSignal(object)
    failed = pyqtSignal(object)

    def __init__(self, work: Work[Any], *, quiet: bool) -> None:
        super().__init__()
        self.quiet = quiet
        self.cancelled = False
        self.latest = Progress("Starting")
        self._work = work
        self._since = (time.monotonic(), 0)  # when this stage began, and how far it was then

    def run(self) -> None:
        try:
            self.succeeded.emit(finish(self._work, self._watch))
        except _Cancelled:
            pass
        except Exception as error:
            self.failed.emit(error)

    def cancel(self) -> None:
        """Stop at the next batch. Nothing more is heard from the job."""
        self.cancelled = True

    @property
    def seconds_left(self) -> float | None:
        """The time until the present stage ends, once its pace is known."""
        (began, first), now = self._since, self.latest
        spent = time.monotonic() - began
        return (
            spent * (now.total - now.done) / (now.done - first)
            if now.done > first and spent > 1
            else None
        )

    def _watch(self, progress: Progress) -> None:
        if self.cancelled:
            raise _Cancelled
        if progress.note:
            self.noted.emit(progress.note)
        if not progress.stage:
            return
        if (progress.stage, progress.total) != (self.latest.stage, self.latest.total):
            self._since = (time.monotonic(), progress.done)
        self.latest = progress
        if progress.batch is not None:
            self.progressed.emit(progress.batch)


class Jobs(QObject):
    """The jobs that are running."""

    changed = pyqtSignal()
    said = pyqtSignal(str)
    failed = pyqtSignal(object)

    def __init__(self) -> None:
        super().__init__()
        self.running: list[Job] = []

    def start(
        self,
        work: Work[Any],
        done: Callable[[Any], object] = lambda _: None,
        *,
        batch: Callable[[Any], object] = lambda _: None,
        failed: Callable[[Exception], object] | None = None,
        quiet: bool = False,
    ) -> Job:
        """Start ``work``. A ``quiet`` job shows no progress, and no notes."""
        job = Job(work, quiet=quiet)
        for signal, slot in (
            (job.progressed, batch),
            (job.noted, (lambda _: None) if quiet else self.said.emit),
            (job.succeeded, done),
            (job.failed, failed or self.failed.emit),
        ):
            signal.connect(partial(_unless_cancelled, job, slot))
        job.finished.connect(partial(self._forget, job))
        self.running.append(job)
        job.start()
        self.changed.emit()
        return job

    def stop(self) -> None:
        """Cancel every job and wait for it."""
        for job in self.running:
            job.cancel()
        for job in self.running:
            job.wait()

    def _forget(self, job: Job) -> None:
        job.wait()
        self.running.remove(job)
        job.deleteLater()
        self.changed.emit()


def _unless_cancelled(job: Job, slot: Callable[[Any], object], value: object) -> None:
    if not job.cancelled:
        slot(value)
