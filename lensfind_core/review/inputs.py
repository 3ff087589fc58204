"""What a review takes from other files, and what other commands take from a review."""

from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

import numpy as np

from lensfind_core.batches import Work
from lensfind_core.evaluation.rankings import Truth
from lensfind_core.review.columns import exported_id, mark_columns
from lensfind_core.review.file import ReviewFile, is_review
from lensfind_core.review.final import final_grades
from lensfind_core.review.opening import copy_review
from lensfind_core.review.review import Review
from lensfind_core.sources import MOCK_SUFFIX, Source
from lensfind_core.tables.reading import read_table
from lensfind_core.tables.table import Table, text_column


def table_or_review(path: Path, columns: Mapping[str, str] | None = None) -> Table:
    """Read a table, or the grades of a review."""
    return stored_grades(path) if is_review(path) else read_table(path, columns)


def grades_on(path: Path, data: Source) -> Work[Table]:
    """Return a review's grades under the IDs that their pixels have in ``data`` now."""
    with copy_review(path, data) as review:
        yield from review.check()
        return Table(
            {"id": text_column(review.cutouts.ids), **mark_columns(review.final_marks())}, str(path)
        )


def stored_grades(path: Path) -> Table:
    """Return ``id, grade, fingerprint`` of the objects that a review has seen, without its data."""
    with closing(ReviewFile(path, copy=True)) as file:
        final = final_grades(file)
        rows = [
            row
            for row in file.db.execute("SELECT id, key, displaced, fingerprint FROM objects")
            if row[1] in final
        ]
        about = {"grader": file.get("grader", path.stem), "uid": file.get("uid", "")}
        about["events"] = str(file.db.execute("SELECT max(rowid) FROM events").fetchone()[0] or 0)
    columns = {
        "id": text_column([exported_id(*row[:3]) if row[2] else row[0] for row in rows]),
        "grade": np.array([final[row[1]] for row in rows], float),
        "fingerprint": text_column([row[3] for row in rows]),
    }
    return Table(columns, str(path), meta=about)


def truth_of(review: Review) -> Truth | None:
    """Return which of a review's objects are lenses, if a table or the simulator says."""
    ids, attached = review.cutouts.ids, review.source.catalogue
    if path := review.settings.truth or review.source.truth_path():
        return Truth.of(read_table(path), ids)
    if review.source.path.endswith(MOCK_SUFFIX):
        from lensfind_core.mocks.collection import MockCutouts

        return Truth.of(MockCutouts.load(Path(review.source.path)).truth(), ids)
    return Truth.of(attached, ids) if attached is not None and attached.find("label") else None
