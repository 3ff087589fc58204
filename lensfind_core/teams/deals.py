"""What each dealt review knows of its deal, so that a merge can tell what has not come back."""

import hashlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lensfind_core.analysis.store import ResultFile
from lensfind_core.errors import UnwritableError
from lensfind_core.review.file import ReviewFile
from lensfind_core.review.findings import Finding
from lensfind_core.runtime.files import cache_folder
from lensfind_core.sources.source import Source


@dataclass(frozen=True, kw_only=True)
class Deal:
    """It is stored as JSON."""

    time: float
    overlap: int
    hands: Mapping[str, int]  # how many objects each grader got
    ids: Sequence[str]
    source: Mapping[str, Any]  # the data, as the dealer had it
    review: str = ""  # the one that was dealt from
    selection: str = ""  # how its objects were chosen
    run: Mapping[str, Any] = field(default_factory=dict)  # of a finder that scored for the deal
    scores: str = ""  # the file in the dealer's cache that has its results
    note: str = ""  # from the leader to the graders

    def dealer_beside(self, data: Path | None) -> str:
        """Return the review that was dealt from, which may have moved with the ``data``."""
        source = Source.from_record(self.source)
        return source.moved_along(self.review, Source.of(data).path) if data else self.review


def leaders_note(file: ReviewFile) -> str:
    """Return the note that a share was dealt with, if any."""
    return str(file.get("deal", {}).get("note", ""))


def cached_scores(source: Source, scoring: Finding, ids: Sequence[str]) -> Path:
    """Keep scores that no review has for the merge, if the cache can be written; return where."""
    name = hashlib.sha256(f"{source.path} {source.tables}".encode(errors="replace")).hexdigest()
    path = cache_folder() / f"dealt-{name[:16]}"
    with suppress(UnwritableError), ResultFile(path, ids) as file:
        file.drop(scoring.run.key)
        file.add(scoring.run.key, scoring.rows)
    return path
