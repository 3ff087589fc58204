"""Painted lenses and repeats, mixed unmarked into a review to measure its grader."""

import threading
import zlib
from typing import TYPE_CHECKING

import numpy as np

from lensfind_core.cutouts.collection import Cutout, CutoutInfo, Cutouts
from lensfind_core.review.history import ORDINARY, PAINTED
from lensfind_core.review.marks import PASSED, UNSEEN
from lensfind_core.review.pages import entry_of, split_entry
from lensfind_core.review.review import Review

if TYPE_CHECKING:
    from lensfind_core.mocks.painting import ArcPainter

REPEAT = "repeat"
SHARE = 1 / 16  # of the cutouts on a page
RADII_PIX = (3.0, 16.0)  # of painted arcs


def hidden_entries(review: Review) -> dict[int, str]:
    """Return the hidden showings of the next new page, by their place on it.

    They come from pages before the last two, so that they are not fresh in the mind, and arcs are
    painted only on what the grader took for no lens. The draw depends on the page's number alone.
    """
    pages, size = review.pages.lists, review.settings.page_size
    if not review.settings.mix_hidden or len(pages) < 3:
        return {}
    rng = np.random.default_rng([len(pages), zlib.crc32(review.grader.encode())])
    used = {
        split_entry(entry)[0]
        for page in pages
        for entry in page
        if split_entry(entry)[1] != ORDINARY
    }
    found: dict[int, str] = {}
    for place in np.flatnonzero(rng.random(size) < SHARE)[: size - 1].tolist():
        page, paint = pages[rng.integers(len(pages) - 2)], rng.random() < 0.6
        marks = {
            n: review.standing_grade(n) or review.mark(n)
            for n in page
            if n in review.cutouts and n not in used and review.mark(n) >= PASSED
        }
        fitting = [n for n, mark in marks.items() if mark <= 0 or not paint]
        # Repeats of doubtful objects say most about consistency.
        choices = [n for n in fitting if marks[n] > 0 and rng.random() < 0.5] or fitting
        if choices:
            name, radius = (
                choices[rng.integers(len(choices))],
                np.exp(rng.uniform(*np.log(RADII_PIX))),
            )
            found[place] = entry_of(name, f"{PAINTED} {radius:.1f}" if paint else REPEAT)
            used.add(name)
    return found


def is_painted(entry: str) -> bool:
    """Tell whether an entry shows its object with painted arcs."""
    return split_entry(entry)[1].startswith(PAINTED)


def hidden_results(review: Review) -> tuple[list[tuple[float, int]], list[tuple[int, int]]]:
    """Return each painted lens's radius in pixels and grade, and both grades of each repeat.

    A team's review has its graders' painted lenses too.
    """
    painted, repeats = [], []
    for slot, value in review.history.values.items():
        if slot.field == "grade" and slot.showing != ORDINARY and value is not None:
            name = review.registry.records[slot.object].id
            grade = max(review.mark(entry_of(name, slot.showing), slot.pass_name), 0)
            if slot.showing != REPEAT:
                painted.append((float(slot.showing.split()[1]), grade))
            elif (first := review.mark(name, slot.pass_name)) != UNSEEN:
                repeats.append((max(first, 0), grade))
    for one in review.team.inputs if review.team else ():
        last = max(one.ballots, key=lambda ballot: ballot.time)
        painted += [(radius_pix, int(grade)) for radius_pix, grade in last.painted]
    return painted, repeats


class Showings:
    """Reads entries: objects as they are, or with arcs. Several threads may use it."""

    def __init__(self, cutouts: Cutouts) -> None:
        self._cutouts = cutouts
        self._painter: ArcPainter | None = None
        self._lock = threading.Lock()

    def read(self, entry: str) -> tuple[CutoutInfo, Cutout | None]:
        """Return what `Cutouts.read` does, under the entry's own name."""
        name, showing = split_entry(entry)
        info, cutout = self._cutouts.read(name)
        if cutout and is_painted(entry):
            painter = self.painter()
            rng, radius_pix = (
                np.random.default_rng(zlib.crc32(entry.encode())),
                float(showing.split()[1]),
            )
            if len(cutout.bands) == len(painter.units):
                cutout, _ = painter.paint(
                    cutout, rng, radius_arcsec=radius_pix * painter.pixel_scale_arcsec
                )
        return info._replace(id=entry), cutout

    def painter(self) -> "ArcPainter":
        """Return the painter, measuring the survey the first time."""
        from lensfind_core.mocks.painting import ArcPainter

        with self._lock:
            self._painter = self._painter or ArcPainter.for_survey(
                self._cutouts, self._cutouts.ids[:100]
            )
        return self._painter
