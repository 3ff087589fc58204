"""Reviews, wherever a table of grades would do."""

from collections.abc import Mapping
from pathlib import Path

from lensfind_core.batches import Work
from lensfind_core.review.columns import grade_table
from lensfind_core.review.file import is_review
from lensfind_core.review.review import Review
from lensfind_core.sources import Source
from lensfind_core.tables.reading import read_table
from lensfind_core.tables.table import Table


def table_or_review(
    path: Path, columns: Mapping[str, str] | None = None, data: Source | None = None
) -> Work[Table]:
    """Read a table, or a review's grades. With ``data``, the review must be of those pixels."""
    if not is_review(path):
        return read_table(path, columns)
    with Review.copy(path, data) as review:
        yield from review.check()
        return grade_table(review)
