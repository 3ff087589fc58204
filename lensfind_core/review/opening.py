"""Opening a review with its data, for writing or as a copy."""

import uuid
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from lensfind_core.cutouts.collection import Cutouts, NoCutouts
from lensfind_core.cutouts.fields.tiles import TileCutouts
from lensfind_core.cutouts.format1 import is_of_format_1
from lensfind_core.errors import LensfindError
from lensfind_core.finder.ranking import SCORING
from lensfind_core.review.file import ReviewFile, default_grader, default_path, is_review
from lensfind_core.review.registry import Registry
from lensfind_core.review.review import Review
from lensfind_core.review.team import TeamVotes
from lensfind_core.runtime.batches import finish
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
        source.catalogue_rows(cutouts)
    file = ReviewFile(path)
    try:
        if grader and file.get("grader", grader) != grader and not TeamVotes.of(file):
            raise LensfindError(
                f"{path} holds the grades of {file.get('grader')}; give {grader} another `review`."
            )
        review = _with_data(file, source, cutouts)
        new_table = review.source.table != (file.get("source") or {}).get("table")
        with review.writing():
            name = review.team.admit(grader) if review.team else review.grader or grader
            sign(review, name or default_grader())
        if new_table and review.source.catalogue and review.source.catalogue.find("score"):
            review.use(SCORING, None)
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
            stored = replace(stored_source(file), table=None, size_pix=None, detect=False)
            return Review(file, stored, NoCutouts(error.gone))
    except BaseException:
        file.close()
        raise


def sign(review: Review, grader: str) -> None:
    """Record whose review it is and of what, within `Review.writing`."""
    review.grader = grader
    review.file.set("grader", grader)
    review.file.set("source", review.source.record)
    review.file.set(
        "uid", review.file.get("uid") or uuid.uuid4().hex
    )  # copies of the file share it


def _names_data(source: Source | None) -> bool:
    return source is not None and not is_review(Path(source.path))


def _with_data(file: ReviewFile, given: Source | None, cutouts: Cutouts | None) -> Review:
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
    source = stored.updated_by(given)
    lost_table = stored.table if source.table is None else None
    if lost_table and stored.size_pix is not None:
        raise _catalogue_moved(file, lost_table)
    review = _reopened(file, source, stored) if cutouts is None else Review(file, source, cutouts)
    if lost_table and _were_on_tiles(review):
        raise _catalogue_moved(file, lost_table)
    other = source.path != stored.path or (
        source != stored and isinstance(review.cutouts, TileCutouts)
    )
    if other and not review.registry.describes(review.cutouts):
        raise LensfindError(
            f"{file.path} holds grades of {stored.path}, and {source.path} has other pixels"
            f"{' when cut in this way' * (source.path == stored.path)}; give it a `review` of its own."
        )
    return review


def _reopened(file: ReviewFile, source: Source, stored: Source) -> Review:
    """Open the data. Bands and a table that fitted only its misreading by 0.1.0 are let go."""
    try:
        return Review(file, source, source.open())
    except LensfindError:
        seen = [record.info for record in Registry(file.db).records.values()]
        if not any(map(is_of_format_1, seen)):
            raise
        on_tiles = any("," in info.version for info in seen)
        outdated: dict[str, dict[str, Any]] = {}
        if source.bands and source.bands == stored.bands:
            outdated["bands no longer fit"] = {"bands": ()}
        if source.table == stored.table and source.catalogue is not None and not on_tiles:
            outdated["table no longer fits"] = {"table": None}
        for what, changes in outdated.items():
            with suppress(LensfindError):
                fitting = replace(source, **changes)
                review = Review(file, fitting, fitting.open())
                note = (
                    f"{source.name} is now read otherwise than by 0.1.0, and the review's {what}."
                )
                review.cutouts.notes = [*review.cutouts.notes, note]
                return review
        raise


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
    return source_from(stored)


def source_from(record: Mapping[str, Any]) -> Source:
    """Return the source whose record a review keeps."""
    said: dict[str, Any] = {"detect": False, **record, "bands": tuple(record["bands"])}
    return Source(**said)
