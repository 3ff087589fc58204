"""The slow work that the window and the command line share. Each task can run in a child process."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from lensfind_core.batches import Progress, Work
from lensfind_core.cutouts.assumptions import Assumption
from lensfind_core.cutouts.collection import Cutouts, Sighting
from lensfind_core.errors import LensfindError
from lensfind_core.evaluation.exhibits import Drawable, Exhibit
from lensfind_core.files import file_stamp, refuse_overwrite
from lensfind_core.finder.method import Method
from lensfind_core.review.file import is_review
from lensfind_core.review.inputs import grades_on
from lensfind_core.review.opening import copy_review
from lensfind_core.sources import Source
from lensfind_core.tables.meanings import labels_for
from lensfind_core.tables.reading import read_table

if TYPE_CHECKING:
    from lensfind_core.finder.material import Material
    from lensfind_core.finder.model import Finder

LEARNT = " learnt"  # after the key of a model's scores, once grades have corrected them


@dataclass(frozen=True, kw_only=True)
class Lesson:
    """What to train on: a table or review of ``labels``, so many ``mocks``, or else painted arcs."""

    method: Method = field(default_factory=Method)
    labels: Path | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    mocks: int = 0

    def __post_init__(self) -> None:
        if self.labels and self.mocks:
            raise LensfindError("--labels and --mocks are two ways to learn; give one.")


class ModelInUse(NamedTuple):
    """Whose scores rank a review."""

    path: str
    summary: str
    scores_key: str
    stamp: str
    assumptions: Sequence[Assumption]


def load_finder(model: Path | None, cutouts: Cutouts) -> "tuple[Finder, Path, str]":
    """Return the finder in a file, or else the shipped one that fits the data, with its file and summary."""
    from lensfind_core.cutouts.families import family_of
    from lensfind_core.finder.model import Finder
    from lensfind_core.finder.shipped import FAMILIES, shipped_path

    model = model or shipped_path(family_of(cutouts.example()))
    finder = Finder.load(model)
    if model in map(shipped_path, FAMILIES):
        return finder, model, f"shipped {model.stem} model, a hybrid finder trained on varied mocks"
    return finder, model, str(finder)


def train_to_file(source: Source, lesson: Lesson, out: Path) -> Work[str]:
    """Train a finder for the data and save it; return its summary. Notes come as batches."""
    from lensfind_core.finder.training import train

    finder = yield from train((yield from _material(source, lesson)), lesson.method)
    finder.save(out)
    return str(finder)


def rank(
    source: Source, model: Path | None, keep_in: Path, lesson: Lesson | None = None
) -> Work[None]:
    """Score the data for a review; with a ``lesson``, train the model first."""
    from lensfind_core.finder.assumptions import check_assumptions
    from lensfind_core.finder.scoring import score

    if lesson and model:
        yield from train_to_file(source, lesson, model)
    cutouts = source.open()
    finder, path, summary = load_finder(model, cutouts)
    assumed = check_assumptions(cutouts, finder)
    key = source.key_for(finder.id)
    yield Progress("Scoring", batch=ModelInUse(str(path), summary, key, file_stamp(path), assumed))
    yield from score(finder, cutouts, keep_in=keep_in, key=key, keep_features=True)


def assumptions_of(source: Source, model: Path) -> Work[list[Assumption]]:
    """Return what a model's scores for the data rest on."""
    from lensfind_core.finder.assumptions import check_assumptions

    yield Progress("Opening")
    cutouts = source.open()
    finder, _, _ = load_finder(model, cutouts)
    return check_assumptions(cutouts, finder)


def diagnose(source: Source, lesson: Lesson, name: str) -> Work[list[Exhibit]]:
    """Run one of the lab's diagnostics."""
    from lensfind_core.lab.bench import set_up
    from lensfind_core.lab.diagnostics import diagnostic

    return (
        yield from diagnostic(name)(
            (yield from set_up((yield from _material(source, lesson)), lesson.method))
        )
    )


def diagnose_to_folder(
    source: Source, lesson: Lesson, names: Sequence[str], folder: Path
) -> Work[None]:
    """Write a PNG and a CSV for each of some diagnostics."""
    from lensfind_core.lab.bench import set_up
    from lensfind_core.lab.diagnostics import diagnostic
    from lensfind_core.publish.drawing import numbers_of, save_plots
    from lensfind_core.tables.writing import write_table

    chosen = {name: diagnostic(name) for name in names}
    bench = yield from set_up((yield from _material(source, lesson)), lesson.method)
    for name, run in chosen.items():
        panels = [exhibit for exhibit in (yield from run(bench)) if isinstance(exhibit, Drawable)]
        save_plots(panels, folder / f"{name}.png")
        write_table(numbers_of(panels), folder / f"{name}.csv")
        yield Progress("Drawing", batch=f"{folder / name}.png and .csv: {panels[-1].title}")


def learn_from_grades(
    model: Path,
    keep_in: Path,
    key: str,
    ids: Sequence[str],
    graded: dict[int, tuple[bool, bytes]],
    out: Path,
) -> Work[int]:
    """Correct a model by grades, keep its scores, and save it; return how many grades it took."""
    from lensfind_core.finder.learning import learn
    from lensfind_core.finder.model import Finder

    before = Finder.load(model)
    if not key.startswith(before.id):
        raise LensfindError(
            f"{model} has changed since it gave these scores; press Ctrl+R to score again."
        )
    finder = yield from learn(before, keep_in, key, ids, graded, key + LEARNT)
    finder.save(out)
    return finder.training.grades - before.training.grades


def sheet(
    source: Source,
    out: Path,
    *,
    where: str = "",
    top: int | None = None,
    ids: list[str] | None = None,
    view: str | None = None,
    columns: int = 5,
) -> Work[int]:
    """Draw a contact sheet of data or of a review; return how many objects it has."""
    from lensfind_core.publish.sheets import write_sheet
    from lensfind_core.publish.shortlist import shortlist

    chosen = yield from shortlist(source, where=where, top=top, ids=ids)
    refuse_overwrite(out, source.path, *chosen.source.files)
    look = replace(chosen.look, view=view or chosen.look.view)
    yield from write_sheet(chosen.cutouts, chosen.ids, out, look, chosen.captions, columns)
    return len(chosen.ids)


def deal_out(
    source: Source, ids: list[str], graders: list[str], overlap: int, folder: Path
) -> Work[dict[Path, int]]:
    """Deal some objects to a team."""
    from lensfind_core.teams.dealing import deal

    return deal(source, source.open(), ids, graders, overlap, folder)


def changes_on_disk(review: Path) -> Work[list[Sighting]]:
    """Return what has become of the files of an open review."""
    with copy_review(review) as copy:
        return (yield from copy.changes_on_disk())


def _material(source: Source, lesson: Lesson) -> "Work[Material]":
    from lensfind_core.finder.assumptions import check_training_assumptions
    from lensfind_core.finder.material import Material, mocks_like, painted_on

    yield Progress("Opening")
    cutouts = source.open()
    for assumption in check_training_assumptions(
        cutouts, lesson.method, labelled=lesson.labels is not None
    ):
        yield Progress("Opening", batch=str(assumption))
    if lesson.mocks:
        return mocks_like(cutouts, lesson.mocks, lesson.method.seed)
    if lesson.labels is None:
        yield Progress(
            "Opening", batch="With no labels, it learns from arcs painted on your galaxies."
        )
        return (yield from painted_on(cutouts, lesson.method.seed))
    if is_review(lesson.labels):
        table = yield from grades_on(lesson.labels, source)
    else:
        table = read_table(lesson.labels, lesson.columns)
    labels, note = labels_for(cutouts.ids, table)
    yield Progress("Opening", batch=note)
    return Material(cutouts, labels, lesson.labels.name)
