"""Opening data again and again while its objects arrive, for a window that is open already."""

import time
from contextlib import closing
from dataclasses import replace

from lensfind_core.cutouts.collection import Cutouts
from lensfind_core.runtime.batches import Progress, Work
from lensfind_core.sources.source import Source

Opened = tuple[Source, Cutouts]
EVERY_S = 2.0
OPENING_SHARE = 0.1  # of the time, at most


def search_to_the_end(source: Source) -> Work[None]:
    """Find the rest of a field's objects."""
    yield from replace(source, so_far=None).prepare()


def until_there_are(count: int, work: Work[object]) -> Work[int]:
    """Run ``work`` until it has brought some objects, and leave it open; return how many there are.

    The ``batch`` of its progress is the number of objects so far.
    """
    there = 0
    for progress in work:
        yield progress
        if (there := progress.batch or there) >= count:
            break
    return there


def reopening(work: Work[object], source: Source) -> Work[Opened]:
    """Run ``work`` to its end, and return the whole data. Each batch is the data so far."""
    shown, due = source.so_far or 0, time.monotonic()
    with closing(work):
        for progress in work:
            opened = None
            if (count := progress.batch or 0) > shown and (start := time.monotonic()) >= due:
                opened, shown = _opened(replace(source, so_far=count)), count
                due = start + max(EVERY_S, (time.monotonic() - start) / OPENING_SHARE)
            yield replace(progress, batch=opened)
    yield Progress("Opening")
    return _opened(replace(source, so_far=None))


def _opened(source: Source) -> Opened:
    return source, source.open()
