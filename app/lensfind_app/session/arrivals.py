"""Objects that come while a review is open: from the search of a field, or from a download."""

from collections.abc import Callable

from PyQt6.QtCore import QObject

from lensfind_app.session.jobs import Job, Jobs
from lensfind_core.runtime.batches import Work
from lensfind_core.sources.source import Source
from lensfind_core.workflows.arriving import Opened, reopening


class DetectionArrivals(QObject):
    """Hands over ever longer collections, but only while no other job works on the last one."""

    def __init__(self, jobs: Jobs, take: Callable[[Opened], object]) -> None:
        super().__init__()
        self._jobs, self._take = jobs, take
        self._job: Job | None = None
        self._latest: Opened | None = None
        jobs.changed.connect(self._hand_over)

    def follow(self, work: Work[object], source: Source) -> None:
        """Run the work that brings the objects of ``source``."""
        self._job = self._jobs.start(reopening(work, source), self._offer, batch=self._offer)

    def _offer(self, opened: Opened) -> None:
        self._latest = opened
        self._hand_over()

    def _hand_over(self) -> None:
        if self._latest and all(job is self._job for job in self._jobs.running):
            opened, self._latest = self._latest, None
            self._take(opened)

    def close(self) -> None:
        """Hand over nothing more."""
        self._latest = None
