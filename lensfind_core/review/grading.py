"""Grading a page at a time: the highlight, the keys' meanings, and which page comes next."""

import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import chain, islice

import numpy as np

from lensfind_core.cutouts.collection import CutoutInfo
from lensfind_core.errors import LensfindError, UnwritableError
from lensfind_core.review.hidden import Showings, hidden_entries
from lensfind_core.review.marks import GRADES, PASSED, UNSEEN
from lensfind_core.review.ordering import Arrangement
from lensfind_core.review.review import Review
from lensfind_core.review.settings import Order
from lensfind_core.runtime.arrays import Indices

ReadInfos = Callable[[Sequence[str]], list[CutoutInfo] | None]
BREAK_S = 120  # a longer pause is a break, and does not count towards the rate


class Grading:
    """One sitting at a review.

    ``read`` says what is on the screen under each ID; a grade is given to exactly those pixels. It
    may answer None while a slow source is being read. The page is then empty until `refresh`.
    """

    arrangement: Arrangement  # as it was when a page was last dealt

    def __init__(self, review: Review, read: ReadInfos | None = None) -> None:
        self.review = review
        showings = Showings(review.cutouts)
        self._infos = read or (lambda entries: [showings.read(entry)[0] for entry in entries])
        self.page: list[CutoutInfo] = []
        self.highlight = 0  # one past the last cutout when the page has been typed through
        self._pointed = False
        self._version: object = None  # of all that the arrangement depends on
        self._judged, self._working_s, self._last_key = 0, 0.0, time.monotonic()
        self.revealed = False  # in practice: the truth is showing, so the page takes no more grades
        with self._writing():
            order = review.settings.order
            if order.by == "likeness":
                review.configure(order=(order := replace(order, by="score")))
            try:
                self._arranged()
            except LensfindError:  # its table is no longer attached
                review.configure(order=replace(order, where=""))
                self._arranged()
            self.resume()

    @property
    def highlighted(self) -> CutoutInfo | None:
        """The cutout that a digit would grade."""
        return self.page[self.highlight] if self.highlight < len(self.page) else None

    @property
    def waiting(self) -> bool:
        """Whether the open page has yet to be read."""
        return not self.page and bool(self.review.pages.current)

    @property
    def order(self) -> Indices:
        """The places of the objects to be shown, best first."""
        return self._arranged().head(len(self.review.cutouts))

    @property
    def objects_an_hour(self) -> float | None:
        """The pace of this sitting, once there is one."""
        return (
            3600 * self._judged / self._working_s
            if self._judged > 0 and self._working_s > 3
            else None
        )

    def resume(self) -> None:
        """Show the open page of the review's present pass, with the highlight where it was."""
        with self._writing():
            if not self.review.pages.lists and (first := self._best_unseen()):
                self.review.pages.add(first)
            self._arranged()
            self._show()
            highlight = self.review.pages.highlight
            if highlight is None:  # none is stored: go on after the last grade
                marks = [self.review.mark(entry) for entry in self.review.pages.current]
                highlight = max((at + 1 for at, m in enumerate(marks) if m > PASSED), default=0)
            self.highlight = min(highlight, len(self.review.pages.current))

    def grade(self, grade: int) -> None:
        """Grade the highlighted cutout and move on, unless the pointer placed the highlight."""
        if grade not in GRADES:
            raise ValueError(f"grade must be from 0 to 4, got {grade}")
        if (info := self.highlighted) is None or self.revealed:
            return
        new = self.review.mark(info.id) == UNSEEN
        with self._writing():
            if not info.problem:
                self.review.set_marks({info: grade})
            self.highlight += not self._pointed
        self._count(new)

    def point(self, index: int) -> None:
        """Put the highlight under the pointer."""
        if 0 <= index < len(self.page):
            self._place(index, pointed=True)

    def move(self, right: int = 0, down: int = 0) -> None:
        """Move the highlight by key."""
        start = self.highlight
        if self.highlighted is None and down:
            start = max(len(self.page) - 1, 0)
        target = start + right + down * self.review.settings.columns
        self._place(target if 0 <= target < len(self.page) else start, pointed=False)

    def advance(self, prepared: list[str] | None = None) -> bool:
        """Pass the cutouts with no grade and turn the page. Return whether there was another.

        In practice, the first call passes them and reveals the truth, and the second turns. A new
        page is the ``prepared`` one, if `upcoming` gave one a moment ago.
        """
        if self.waiting:
            return False
        review = self.review
        unseen = [s for s in self.page if not s.problem and review.mark(s.id) == UNSEEN]
        with self._writing():
            review.set_marks(dict.fromkeys(unseen, PASSED))
            self._forget_untouched(after=review.pages.index)
            reveal = review.settings.practice and not self.revealed and bool(self.page)
            turned = reveal or self._turn(lambda: prepared or self._deal())
        self.revealed |= reveal
        self._count(len(unseen))
        return turned

    def browse(self, step: int) -> bool:
        """Turn one page on or back, judging nothing. Return whether there was one."""
        pages = self.review.pages
        with self._writing():
            if step > 0:
                return self._turn(self._further)
            if pages.index == 0:
                return False
            pages.go(pages.index - 1)
            self._show()
        return True

    def start_over(self, order: Order | None = None) -> None:
        """Show the top of the order, graded or not. The pages so far stay behind it."""
        review = self.review
        order = order or review.settings.order
        arrangement = Arrangement(review, order)  # a bad cut is refused before anything changes
        with self._writing():
            review.configure(order=order)
            self.arrangement, self._version = arrangement, self._present_version()
            self._forget_untouched(after=-1)
            top = self._next(())
            if not review.pages.lists or review.pages.lists[-1] != top:
                review.pages.add(top, from_top=True)
            review.pages.start = len(review.pages.lists) - 1
            review.pages.go(review.pages.start)
            self._show()

    def pick(self, title: str, ids: Sequence[str]) -> None:
        """Show only some objects, in the order given."""
        with self._writing():
            self.review.set_listed("picked", list(dict.fromkeys(ids)))
            self.start_over(Order(by="listed", picked=title))

    def jump(self, object_id: str) -> None:
        """Highlight an object: on its page, or at the head of a new one."""
        pages = self.review.pages
        with self._writing():
            if (index := pages.holding(object_id)) is None:
                pages.add(
                    [object_id, *self._next([object_id], unseen=True)][
                        : self.review.settings.page_size
                    ]
                )
            else:
                pages.go(index)
            self._show(object_id)

    def resize(self, columns: int, rows: int) -> None:
        """Change the grid, keeping the highlighted cutout in view."""
        review, pages = self.review, self.review.pages
        shown_now = pages.current
        kept = shown_now[min(self.highlight, len(shown_now) - 1)] if shown_now else None
        with self._writing():
            review.configure(columns=columns, rows=rows)
            pages.resize(columns * rows, kept)
            if pages.lists:
                shown = set(chain(*pages.lists[pages.start :], pages.lists[-1]))
                pages.extend_last(
                    self._next(shown, unseen=True)[: columns * rows - len(pages.lists[-1])]
                )
            self._show(kept)

    def undo(self, *, redo: bool = False) -> int:
        """Undo or redo a step, on the page where it was made. Return how many objects changed."""
        review = self.review
        with self._writing():
            changes = review.undo(redo=redo)
            if changes:
                first, change = changes[0]
                if (index := review.pages.holding(first)) is not None:
                    review.pages.go(index)
                self._show(first)
                if redo and change.slot.field == "grade" and change.after == "passed":
                    self._turn(self._deal)
                elif redo and change.slot.field == "grade":
                    self.highlight += 1
        self._judged += (1 if redo else -1) * sum(
            c.before is None and c.slot.field == "grade" for _, c in changes
        )
        return len(changes)

    def refresh(self) -> None:
        """Look at the open page again, once it has been read or its objects were renamed."""
        if [info.id for info in self.page] != self.review.pages.current:
            highlight, pointed = self.highlight, self._pointed
            self._show()
            self.highlight, self._pointed = min(highlight, len(self.review.pages.current)), pointed

    def rearrange(self) -> None:
        """Take in that the review has more objects, which may include some that the page lacked."""
        self._version = None
        self._arranged()
        if any(not info.version for info in self.page):
            self.page = []  # for `refresh`

    def upcoming(self) -> list[str]:
        """Return the page that Space would turn to."""
        pages = self.review.pages
        if pages.at_end:
            return self._deal()
        return pages.lists[pages.index + 1]

    @contextmanager
    def _writing(self) -> Iterator[None]:
        """Make some changes and record where they leave the highlight, all in one write."""
        before = self.highlight
        try:
            with self.review.writing():
                yield
                self.review.pages.keep_highlight(self.highlight)
        except BaseException:
            self.highlight = before
            raise

    def _place(self, highlight: int, *, pointed: bool) -> None:
        if highlight != self.highlight:
            with suppress(UnwritableError), self.review.writing():  # looking round needs no disk
                self.review.pages.keep_highlight(highlight)
        self.highlight, self._pointed = highlight, pointed

    def _turn(self, deal: Callable[[], list[str]]) -> bool:
        pages, data = self.review.pages, self.review.source.path
        if self.review.source.vanished:  # or page after page would be taken for unreadable
            raise LensfindError(
                f"The data is no longer at {data}. Your grades are safe; bring it back, or close "
                "this review and open it again to say where it is."
            )
        if not pages.at_end:
            pages.go(pages.index + 1)
        elif ids := deal():
            pages.add(ids)
        else:
            return False
        self._show()
        return True

    def _forget_untouched(self, after: int) -> None:
        """Drop the last pages if they were only glanced at: a newer ranking may deal better."""
        pages, mark = self.review.pages, self.review.mark
        count = len(pages.lists)
        while count > after + 1 and not any(
            mark(name) >= PASSED for name in pages.lists[count - 1]
        ):
            count -= 1
        if count < len(pages.lists):
            pages.keep(count)

    def _deal(self) -> list[str]:
        """Return a new page for Space: the best of the unseen, with any hidden showings."""
        order, entries = (
            self.review.settings.order,
            self._next(self.review.pages.current, unseen=True),
        )
        if not entries:  # whoever filters for graded objects wants to page through them
            return (
                self._further() if order.where or order.picked or order.rejected == "only" else []
            )
        for place, entry in hidden_entries(self.review).items():
            entries.insert(min(place, len(entries)), entry)
        return entries[: self.review.settings.page_size]

    def _further(self) -> list[str]:
        pages = self.review.pages
        return self._next(set(chain(*pages.lists[pages.start :])))

    def _best_unseen(self) -> list[str]:
        return self._next((), unseen=True)

    def _next(self, leaving_out: Collection[str], *, unseen: bool = False) -> list[str]:
        review, size = self.review, self.review.settings.page_size
        skipped = len(leaving_out) + (
            int(np.count_nonzero(review.marks != UNSEEN)) if unseen else 0
        )
        places = self._arranged().head(skipped + size)
        places = places[review.marks[places] == UNSEEN] if unseen else places
        names = (review.cutouts.ids[place] for place in places)
        return list(islice((name for name in names if name not in leaving_out), size))

    def _arranged(self) -> Arrangement:
        if self._version != (version := self._present_version()):
            self.arrangement = Arrangement(self.review, self.review.settings.order)
            self._version = version
        return self.arrangement

    def _present_version(self) -> object:
        review, settings, order = self.review, self.review.settings, self.review.settings.order
        scored = order.by in ("score", "column") or order.where or review.findings.can_reject
        return order, settings.pass_name, review.findings.version if scored else 0

    def _show(self, highlighted: str | None = None) -> None:
        pages = self.review.pages
        ids = list(pages.current)
        infos = self._infos(ids) or []
        self.review.reconcile(infos)
        self.page = infos if ids == pages.current else self._infos(pages.current) or []
        self.highlight = pages.current.index(highlighted) if highlighted in pages.current else 0
        self._pointed = self.revealed = False

    def _count(self, objects: int) -> None:
        now = time.monotonic()
        self._working_s += min(now - self._last_key, BREAK_S)
        self._judged, self._last_key = self._judged + objects, now
