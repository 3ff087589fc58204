"""Training a finder, and the lab's diagnostics of one."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lensfind_core.errors import LensfindError
from lensfind_core.evaluation.exhibits import Drawable, Exhibit
from lensfind_core.finder.features import DEFAULT_FINDER
from lensfind_core.finder.options import TrainingOptions
from lensfind_core.identity.ids import labels_for
from lensfind_core.lab.diagnostics import DIAGNOSTICS, diagnostic
from lensfind_core.review.file import is_review
from lensfind_core.review.inputs import grades_on
from lensfind_core.review.outputs import guard
from lensfind_core.runtime.batches import Progress, Work, notes
from lensfind_core.runtime.files import PathLike
from lensfind_core.sources.memory import Data, source_of
from lensfind_core.sources.source import Source
from lensfind_core.tables.reading import TableLike, read_table
from lensfind_core.workflows.workflow import path_or_none, workflow

if TYPE_CHECKING:
    from lensfind_core.finder.model import Finder
    from lensfind_core.finder.training_sets import TrainingSet

Settings = Mapping[str, Any] | Sequence[str]


@workflow
def train(
    data: Data,
    labels: "TableLike | None" = None,
    *,
    mocks: int = 0,
    finder: str | None = None,
    fine_tune: bool = False,
    settings: Settings = (),
    seed: int = 0,
    out: PathLike | None = None,
) -> "Work[Finder]":
    """Train a finder on labels, on mocks, or else on arcs painted on the data's own galaxies.

    By default it builds on the shipped model, and is compared with that on held-out objects. If it
    has gained nothing, the shipped ranking is kept, unless you named ``finder`` or ``settings``.

    Parameters
    ----------
    data : Cutouts, path or ndarray
    labels : path or Table
        ``id`` and ``is_lens``, where a blank is skipped; or grades, or a review.
    mocks : int
        Learn from so many mocks like the data.
    finder : str
        hybrid, the default, gabor or paper.
    fine_tune : bool
        Train the hybrid's network too. This needs PyTorch.
    settings : mapping
        Such as ``{"C": 10}``: C, gamma, keep, or a setting of the features.
    seed : int
    out : path
        A model file to write as well.

    Returns
    -------
    Finder
        For `score`. Its ``save`` writes a model file.
    """
    from lensfind_core.finder.training import train as train_on

    source, path = source_of(data), path_or_none(out)
    guard([path], [labels, source])
    options = _options(finder, settings, seed, fine_tune)
    trained = yield from train_on(
        (yield from _training_set(source, labels, mocks, options)), options
    )
    if path:
        trained.save(path)
        yield Progress(note=f"Wrote {path}: {trained}.")
    return trained


@workflow
def diagnose(
    data: Data,
    labels: "TableLike | None" = None,
    *,
    only: str | Sequence[str] = (),
    mocks: int = 0,
    finder: str | None = None,
    settings: Settings = (),
    seed: int = 0,
    out: PathLike | None = None,
) -> Work[dict[str, list[Exhibit]]]:
    """Run the lab's diagnostics of a finder, as ``lensfind lab`` does.

    Parameters
    ----------
    data, labels, mocks, finder, settings, seed
        As for `train`.
    only : str or sequence of str
        Some of the diagnostics, such as ``"search,pca"``; all by default.
    out : path
        A folder that gets a PNG and a CSV for each.

    Returns
    -------
    dict
        Each diagnostic's plots, as plain data.
    """
    from lensfind_core.lab.bench import set_up

    names = (only.replace(",", " ").split() if isinstance(only, str) else only) or DIAGNOSTICS
    chosen = {name: diagnostic(name) for name in names}
    source, folder = source_of(data), path_or_none(out)
    if folder:
        files = [folder / f"{name}{suffix}" for name in chosen for suffix in (".csv", ".png")]
        guard(files, [labels, source])
    options = _options(finder, settings, seed)
    bench = yield from set_up((yield from _training_set(source, labels, mocks, options)), options)
    results = {}
    for name, run in chosen.items():
        results[name] = yield from run(bench)
        if folder:
            yield from _write_panels(results[name], folder, name)
    return results


def _options(
    finder: str | None, settings: Settings, seed: int, fine_tune: bool = False
) -> TrainingOptions:
    options = TrainingOptions(
        finder=finder or DEFAULT_FINDER, by_name=bool(finder), fine_tune=fine_tune, seed=seed
    )
    return options.with_settings(settings)


def _training_set(
    source: Source, labels: "TableLike | None", mocks: int, options: TrainingOptions
) -> "Work[TrainingSet]":
    from lensfind_core.finder.assumptions import check_training_assumptions
    from lensfind_core.finder.training_sets import TrainingSet, mocks_like, painted_on

    if labels is not None and mocks:
        raise LensfindError("`labels` and `mocks` are two ways to learn; give one.")
    yield Progress("Opening")
    cutouts = source.open()
    assumed = check_training_assumptions(cutouts, options, labelled=labels is not None)
    yield from notes(assumed, caution=True)
    if mocks:
        return mocks_like(cutouts, mocks, options.seed)
    if labels is None:
        yield Progress(note="With no labels, it learns from arcs painted on your galaxies.")
        return (yield from painted_on(cutouts, options.seed))
    if is_review(labels):
        table = yield from grades_on(Path(labels), source)
    else:
        table = read_table(labels, source.columns)
    known, note = labels_for(cutouts.ids, table)
    yield Progress(note=note)
    return TrainingSet(cutouts, known, Path(table.name).name)


def _write_panels(exhibits: list[Exhibit], folder: Path, name: str) -> Work[None]:
    from lensfind_core.publish.drawing import numbers_of, save_plots
    from lensfind_core.tables.writing import write_table

    panels = [exhibit for exhibit in exhibits if isinstance(exhibit, Drawable)]
    save_plots(panels, folder / f"{name}.png")
    write_table(numbers_of(panels), folder / f"{name}.csv")
    yield Progress(note=f"{folder / name}.png and .csv: {panels[-1].title}")
