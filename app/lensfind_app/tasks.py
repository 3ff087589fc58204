"""The slow work that the window and the command line share. Each task can run in a child process."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from lensfind_core.batches import Progress, Work
from lensfind_core.cutouts.collection import Cutouts, Sighting
from lensfind_core.errors import LensfindError
from lensfind_core.review.inputs import table_or_review
from lensfind_core.review.review import Review
from lensfind_core.sources import Source
from lensfind_core.tables.meanings import labels_for

if TYPE_CHECKING:
    from lensfind_core.finder.model import Finder


@dataclass(frozen=True, kw_only=True)
class Lesson:
    """What to train on: a table or review of ``labels``, or else so many ``mocks``."""

    finder: str
    labels: Path | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    mocks: int = 0
    seed: int = 0


class ModelInUse(NamedTuple):
    """The first batch of `rank`: whose scores follow."""

    path: str
    summary: str
    scores_key: str


def train_to_file(source: Source, lesson: Lesson, out: Path) -> Work[str]:
    """Train a finder for the data and save it; return its summary. Notes come as batches."""
    yield Progress("Opening")
    finder = yield from _train(source, source.open(), lesson)
    finder.save(out)
    return str(finder)


def rank(source: Source, model: Path, keep_in: Path, lesson: Lesson | None = None) -> Work[None]:
    """Score the data for a review; with a ``lesson``, train the model first."""
    from lensfind_core.finder.model import Finder
    from lensfind_core.finder.scoring import score, scores_key

    if lesson:
        yield from train_to_file(source, lesson, model)
    finder, cutouts = Finder.load(model), source.open()
    finder.check_fits(cutouts)
    key = scores_key(finder, source)
    yield Progress("Scoring", batch=ModelInUse(str(model), str(finder), key))
    yield from score(finder, cutouts, keep_in=keep_in, key=key)


def changes_on_disk(review: Path) -> Work[list[Sighting]]:
    """Return what has become of the files of an open review."""
    with Review.copy(review) as copy:
        return (yield from copy.changes_on_disk())


def _train(source: Source, cutouts: Cutouts, lesson: Lesson) -> "Work[Finder]":
    from lensfind_core.finder.training import train, train_on_mocks

    if lesson.mocks:
        return (
            yield from train_on_mocks(cutouts, lesson.mocks, finder=lesson.finder, seed=lesson.seed)
        )
    path = lesson.labels or source.truth_path()
    if path is None:
        raise LensfindError(f"{source.path} has no truth.csv; give --labels, or train on --mocks.")
    table = yield from table_or_review(path, lesson.columns, source)
    labels, note = labels_for(cutouts.ids, table)
    yield Progress("Measuring features", batch=note)
    return (
        yield from train(cutouts, labels, source=path.name, finder=lesson.finder, seed=lesson.seed)
    )
