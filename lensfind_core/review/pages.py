"""The pages that have been shown, so that the way back never changes."""

import json
from collections.abc import Mapping
from itertools import chain

from lensfind_core.review.file import ReviewFile
from lensfind_core.review.history import ORDINARY


def entry_of(object_id: str, showing: str) -> str:
    """Return what stands on a page for a showing of an object: for an ordinary one, its ID."""
    return object_id if showing == ORDINARY else f"{object_id}\0{showing}"


def split_entry(entry: str) -> tuple[str, str]:
    """Return the object and the showing."""
    object_id, _, showing = entry.partition("\0")
    return object_id, showing or ORDINARY


class Pages:
    """Lists of entries, and which of them is open. Call its methods within `ReviewFile.writing`."""

    def __init__(self, file: ReviewFile, pass_name: str = "") -> None:
        self._file, self._pass = file, pass_name
        rows = file.db.execute("SELECT ids FROM pages WHERE pass = ? ORDER BY number", (pass_name,))
        self.lists: list[list[str]] = [json.loads(ids) for (ids,) in rows]
        # `start` is the page at which the grader last began from the top of an order.
        self.index: int
        self.start: int
        self.index, self.start = file.get(f"page {pass_name}", (0, 0))
        self.highlight: int | None = file.get(f"highlight {pass_name}")  # on the open page

    @property
    def current(self) -> list[str]:
        """The open page."""
        return self.lists[self.index] if self.lists else []

    @property
    def at_end(self) -> bool:
        """Whether no page lies ahead."""
        return self.index >= len(self.lists) - 1

    def go(self, index: int) -> None:
        """Open a page."""
        self.index = index
        self._file.set(f"page {self._pass}", (self.index, self.start))

    def keep_highlight(self, highlight: int) -> None:
        """Record where the highlight is."""
        if highlight != self.highlight:
            self.highlight = highlight
            self._file.set(f"highlight {self._pass}", highlight)

    def add(self, ids: list[str], *, from_top: bool = False) -> None:
        """Open a new page after all the others."""
        self.lists.append(ids)
        self._save(len(self.lists) - 1)
        self.start = len(self.lists) - 1 if from_top else self.start
        self.go(len(self.lists) - 1)

    def extend_last(self, ids: list[str]) -> None:
        """Fill the last page up."""
        self.lists[-1] += ids
        self._save(len(self.lists) - 1)

    def keep(self, count: int) -> None:
        """Forget all but the first ``count`` pages."""
        del self.lists[count:]
        self._file.db.execute(
            "DELETE FROM pages WHERE pass = ? AND number >= ?", (self._pass, count)
        )
        self.start = min(self.start, count)

    def holding(self, object_id: str) -> int | None:
        """Return the open page if it holds an object, and else the last that does."""
        nearest_first = chain([self.index], reversed(range(len(self.lists)))) if self.lists else ()
        return next((at for at in nearest_first if object_id in self.lists[at]), None)

    def resize(self, size: int, keep_open: str | None) -> None:
        """Split the same objects into pages of another size."""
        runs = [self.lists[: self.start], self.lists[self.start :]]
        flat = [list(dict.fromkeys(chain.from_iterable(run))) for run in runs]
        before, after = ([ids[at : at + size] for at in range(0, len(ids), size)] for ids in flat)
        self.keep(0)
        self.lists, self.start, self.index = before + after, len(before), len(before + after) - 1
        for index in range(len(self.lists)):
            self._save(index)
        self.go(self.holding(keep_open or "") or 0)

    def rename(self, new_ids: Mapping[str, str]) -> None:
        """Let objects keep their places under new IDs."""
        for index, ids in enumerate(self.lists):
            if not new_ids.keys().isdisjoint(ids):
                self.lists[index] = list(dict.fromkeys(new_ids.get(name, name) for name in ids))
                self._save(index)

    def _save(self, index: int) -> None:
        row = (self._pass, index, json.dumps(self.lists[index]))
        self._file.db.execute("REPLACE INTO pages VALUES (?, ?, ?)", row)
