"""Opening a review with its data, for writing or as a copy."""

import uuid
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from lensfind_core.cutouts.collection import Cutouts, NoCutouts
from lensfind_core.cutouts.fields.tiles import TileCutouts
from lensfind_core.errors import LensfindError
from lensfind_core.migrations.misread import open_misread, recognise_misread
from lensfind_core.review.carried import OWN_TABLES, CarriedSource, carries_pixels
from lensfind_core.review.file import ReviewFile, default_grader, default_path, is_review
from lensfind_core.review.review import Review
from lensfind_core.review.team import TeamVotes
from lensfind_core.runtime.batches import finish
from lensfind_core.sources.attached import Attached
from lensfind_core.sources.source import Source

CHECK_AT_ONCE = 1000  # objects; a larger collection is checked in the background


class MovedError(LensfindError):
    """A file that a review needs for its pixels, such as the catalogue of its tiles, is gone."""

    def __init__(self, message: str, gone: str = "") -> None:
        super().__init__(message)
        self.gone = gone


class DataMovedError(MovedError):
    """A review's data is not where it was."""


def open_review(
    source: Source | None = None, path: Path | None = None, *, grader: str | None = None
) -> Review:
    """Open a review for writing, making it if it is new. Give the data, the file, or both.

    The path of ``source`` may be the review itself; all else that it says then goes for its data.
    """
    if source and is_review(source.path):
        if path and path.resolve() != Path(source.path).resolve():
            raise LensfindError(f"{source.path} is a review itself; leave out `review`.")
        path = Path(source.path)
    if path is None:
        assert source is not None
        path = default_path(source, grader)
    if not _names_data(source) and not path.exists():
        raise LensfindError(f"There is no review at {path}; check the path.")
    cutouts = None
    if source and not path.exists():  # so that data that does not open leaves no empty review
        cutouts = source.open()
        source.attached(cutouts)
    file = ReviewFile(path)
    try:
        if grader and file.get("grader", grader) != grader and not TeamVotes.of(file):
            raise LensfindError(
                f"{path} holds the grades of {file.get('grader')}; give {grader} another `review`."
            )
        review = _with_data(file, source, cutouts)
        tables_key = OWN_TABLES if isinstance(review.source, CarriedSource) else "source"
        before = file.get(tables_key) or {"tables": [], "columns": {}}
        with review.writing():
            name = review.team.admit(grader) if review.team else review.grader or grader
            sign(review, name or default_grader())
            review.keep_catalogue()
            _rank_by_new_table(review, before)
        if len(review.cutouts) <= CHECK_AT_ONCE or not (review.registry.records or review.findings):
            finish(review.check())
    except BaseException:
        file.close()
        raise
    return review


def copy_review(path: Path, source: Source | None = None) -> Review:
    """Return a copy in memory of a review, which may be open elsewhere or have lost its data."""
    file = ReviewFile(path, copy=True)
    try:
        try:
            return _with_data(file, source, None)
        except MovedError as error:
            stored = replace(stored_source(file), tables=(), size_pix=None, detect=False, kept=None)
            return Review(file, stored, NoCutouts(error.gone))
    except BaseException:
        file.close()
        raise


def sign(review: Review, grader: str) -> None:
    """Record whose review it is and of what, within `Review.writing`."""
    review.grader = grader
    review.file.set("grader", grader)
    _store_source(review.file, review.source)
    review.file.set("on tiles", review.cutouts.on_tiles)
    review.file.set(
        "uid", review.file.get("uid") or uuid.uuid4().hex
    )  # copies of the file share it


def detachable_tables(review: Review) -> list[str]:
    """Return the paths of a review's tables, less that whose rows are its objects."""
    listing = review.source.listing(review.cutouts)
    return [path for path in review.source.tables if not (listing and listing.name == path)]


def detach_table(review: Review, path: str) -> None:
    """Take a table away from a review, as from its next opening."""
    source = replace(
        review.source, tables=tuple(one for one in review.source.tables if one != path)
    )
    with review.writing():
        _store_source(review.file, replace(source, columns=source.columns_in_use()))


def _store_source(file: ReviewFile, source: Source) -> None:
    file.set("source", source.record)
    if isinstance(source, CarriedSource):
        file.set(OWN_TABLES, {"tables": source.tables, "columns": dict(source.columns)})


def _rank_by_new_table(review: Review, before: Mapping[str, Any]) -> None:
    """Let a column rank that the user has just named, or that has just come under a usual name."""
    tables, columns = review.attached.tables, review.attached.columns
    if (chosen := review.source.columns.get("score")) == before["columns"].get(
        "score"
    ) or not chosen:
        tables = [one for one in tables if one.table.name not in before["tables"]]
    if name := (new := Attached(tables, len(review.cutouts))).ranking:
        table, own = new.columns[name]
        review.rank_by(next(n for n, (one, old) in columns.items() if one is table and old == own))


def _names_data(source: Source | None) -> bool:
    return source is not None and not is_review(Path(source.path))


def _with_data(file: ReviewFile, given: Source | None, cutouts: Cutouts | None) -> Review:
    if carries_pixels(file) and not _names_data(given):
        carried = CarriedSource.in_share(file, given)
        return Review(file, carried, carried.open())
    stored = (
        given if given and _names_data(given) and not file.get("source") else stored_source(file)
    )
    if not _names_data(given):
        if not Path(stored.path).exists():
            raise DataMovedError(
                f"The data of {file.path} is not at {stored.path}; "
                "open it where it is now, with `review`.",
                stored.path,
            )
        given = given and replace(given, path=stored.path)
    if (
        given
        and given.tables
        and file.get("on tiles")
        and not (stored.detect or given.has_positions)
    ):
        # The catalogue of tiles stays, since the objects are its rows.
        catalogue = stored.updated_by(None).catalogue
        given = replace(given, tables=(*([catalogue.name] if catalogue else ()), *given.tables))
    source = stored.updated_by(given)
    lost = [table for table in stored.tables if not Path(table).exists()]
    lost_table = lost[0] if lost and not source.has_positions else None
    if lost_table and stored.size_pix is not None and not stored.detect:
        raise _catalogue_moved(file, lost_table)
    if cutouts is None:
        source, cutouts = open_misread(file.db, source, stored)
    with file.writing():  # so that nothing is changed on account of the wrong data
        recognise_misread(file.db, cutouts)
        review = Review(file, source, cutouts)
        if lost_table and _were_on_tiles(review):
            raise _catalogue_moved(file, lost_table)
        moved = source.path != stored.path
        recut = source != stored and isinstance(cutouts, TileCutouts)
        same_field = bool(stored.detect) and source.size_pix == stored.size_pix
        if (moved or recut) and not review.registry.describes(cutouts, by_position=same_field):
            raise LensfindError(
                f"{file.path} holds grades of {stored.path}, and {source.path} has other pixels"
                f"{'' if moved else ' when cut in this way'}; give it a `review` of its own."
            )
    return review


def _were_on_tiles(review: Review) -> bool:
    """Tell whether the objects that a review has shown were a catalogue's, and are no images."""
    shown = [*review.registry.keys, *review.pages.current]
    return bool(shown) and not len(review.cutouts.places(shown))


def _catalogue_moved(file: ReviewFile, table: str) -> LensfindError:
    return MovedError(
        f"The catalogue of {file.path} is not at {table}; give it with `table`.", table
    )


def stored_source(file: ReviewFile) -> Source:
    """Return the data that a review is of."""
    if not (stored := file.get("source")):
        raise LensfindError(f"{file.path} is an empty review; open the data with `review`.")
    return Source.from_record(stored, file.catalogue())
