"""Screening out artifacts and stars."""

from collections.abc import Collection
from pathlib import Path
from typing import Any, TextIO

from lensfind_core.analysis.survey import partial_path
from lensfind_core.errors import LensfindError
from lensfind_core.review.outputs import guard
from lensfind_core.runtime.batches import Progress, Work, notes
from lensfind_core.runtime.files import PathLike, remove_files
from lensfind_core.runtime.pools import MANY, local_pool
from lensfind_core.screening import applying
from lensfind_core.screening.detections import parameter_table
from lensfind_core.screening.inputs import ScreeningInput, holds_a_table
from lensfind_core.screening.model import Classifier, load
from lensfind_core.screening.questions import ARTIFACTS, STARS, Question
from lensfind_core.screening.training import Trained, train_on
from lensfind_core.screening.verdicts import SCREENING
from lensfind_core.sources.memory import Data, source_of
from lensfind_core.sources.source import Source
from lensfind_core.tables.reading import TableLike
from lensfind_core.tables.table import Table
from lensfind_core.workflows.analysing import tabulate
from lensfind_core.workflows.steps import delivered, opened, pool_for, problems_noted, table_path
from lensfind_core.workflows.workflow import path_or_none, workflow

Model = Classifier | PathLike | None
REPORT_FILES = ("rejection.csv", "designs.csv", "table1.csv", "table2.csv", "parameters.png")


@workflow
def screen(
    data: Data,
    *,
    artifact_filter: Model = None,
    star_classifier: Model = None,
    scheduler: str | None = None,
) -> Work[Table]:
    """Give each cutout its chances of being real and of being a star, as the window does.

    Parameters
    ----------
    data : Cutouts, path or ndarray
        Their table may give ``seeing`` in arcseconds, and an ``object_id`` that epochs share.
    artifact_filter, star_classifier : model or path
        From `train_artifacts` and `train_stars`; the shipped ones by default.
    scheduler : str
        The address of a Dask scheduler.

    Returns
    -------
    Table
        ``id, p_real, stellarity, problem`` in the collection's order; NaN where there is a problem.
    """
    if holds_a_table(Path(source_of(data).path)):
        raise LensfindError("That is a table; give it to score_artifacts or score_stars.")
    models = {"filter": artifact_filter, "classifier": star_classifier}
    table = yield from tabulate(SCREENING, data, models, scheduler=scheduler)
    assert table is not None
    return table


@workflow
def measure(data: Data, *, out: PathLike | None = None) -> Work[Table]:
    """Measure the morphological parameters that screening goes by.

    Parameters
    ----------
    data : Cutouts, path or ndarray
    out : path
        A table to write as well.

    Returns
    -------
    Table
        A row for each band of each cutout, in pixels and units of the noise; NaN where unmeasurable.
    """
    source = source_of(data)
    path = table_path(out, source)
    return (yield from delivered((yield from parameter_table((yield from opened(source)))), path))


@workflow
def score_artifacts(
    data: "Data | TableLike",
    model: Model = None,
    *,
    keep: float | None = None,
    scheduler: str | None = None,
    out: PathLike | None = None,
) -> Work[Table]:
    """Give each object its probability of being real (Donalek et al. 2008, section 3).

    Parameters
    ----------
    data : Cutouts, path, ndarray or Table
        Cutouts, or a table of parameters.
    model : model or path
        From `train_artifacts`; by default the shipped one, which is for cutouts.
    keep : float
        The share of real objects that ``rejected`` spares; 0.99 by default.
    scheduler : str
        The address of a Dask scheduler, for cutouts.
    out : path
        A table to write as well. A run that is stopped then resumes.

    Returns
    -------
    Table
        ``id, p_real, rejected`` for each object over all its epochs; for cutouts, ``problem`` too.
    """
    return _score(ARTIFACTS, data, model, keep, scheduler, out)


@workflow
def score_stars(
    data: "Data | TableLike",
    model: Model = None,
    *,
    scheduler: str | None = None,
    out: PathLike | None = None,
) -> Work[Table]:
    """Give each object its stellarity (Donalek et al. 2008, section 4).

    Parameters
    ----------
    data, model, scheduler, out
        As for `score_artifacts`, with a model from `train_stars`.

    Returns
    -------
    Table
        ``id, stellarity`` for each object: 1 for a star. Epochs weigh as 1 / seeing².
    """
    return _score(STARS, data, model, None, scheduler, out)


@workflow
def watch_artifacts(
    folder: PathLike | Source,
    model: Model = None,
    *,
    out: PathLike | TextIO,
    keep: float | None = None,
) -> Work[None]:
    """Score files as they arrive in a folder, until it is interrupted.

    Parameters
    ----------
    folder : path
    model, keep
        As for `score_artifacts`.
    out : path or stream
        Gets a line of CSV for each answer.
    """
    from lensfind_core.screening.watching import watch
    from lensfind_core.tables.growing import GrowingTable

    source = source_of(folder)
    path = table_path(out, model, source) if isinstance(out, str | Path) else None
    if source.tables:
        raise LensfindError("`watch` scores each file by itself; leave out `table`.")
    classifier, results = load(ARTIFACTS, model), GrowingTable(path or out)  # type: ignore[arg-type]
    yield Progress(note=f"Watching {source.path}; Ctrl+C stops.")
    ignored = [path, Path(model) if isinstance(model, str | Path) else None]
    for news in watch(classifier, source, keep=keep, ignored=ignored):
        if isinstance(news, Table):
            results.add(news)
        yield Progress(note=news if isinstance(news, str) else "")


@workflow
def train_artifacts(
    data: "Data | TableLike",
    labels: "TableLike | None" = None,
    *,
    keep: float = 0.99,
    ignore: Collection[str] = (),
    seed: int = 0,
    report: PathLike | None = None,
    out: PathLike | None = None,
) -> Work[Trained]:
    """Train an artifact filter on the column ``is_real``.

    Parameters
    ----------
    data : Cutouts, path, ndarray or Table
        Cutouts, or a table of parameters. A blank parameter is allowed.
    labels : path or Table
        The labels, if the data has none.
    keep : float
        The share of real objects that its threshold spares.
    ignore : sequence of str
        Columns not to learn from.
    seed : int
    report : path
        A folder for the held-out tables and the parameter plots.
    out : path
        A model file to write as well.

    Returns
    -------
    model
        For `score_artifacts` and `screen`. Its ``save`` writes a model file.
    """
    return _train(ARTIFACTS, data, labels, ignore, report, out, keep=keep, seed=seed)


@workflow
def train_stars(
    data: "Data | TableLike",
    labels: "TableLike | None" = None,
    *,
    design: str | None = None,
    ignore: Collection[str] = (),
    seed: int = 0,
    report: PathLike | None = None,
    out: PathLike | None = None,
) -> Work[Trained]:
    """Train a star classifier on the columns ``is_star`` and ``seeing``.

    Parameters
    ----------
    data, labels, ignore, seed, report, out
        As for `train_artifacts`.
    design : str
        single, tree, overlap or seeing; by default the best on held-out objects.

    Returns
    -------
    model
        For `score_stars` and `screen`. Its ``save`` writes a model file.
    """
    settings = {"design": design, "every_design": report is not None, "seed": seed}
    return _train(STARS, data, labels, ignore, report, out, **settings)


def _input(data: Any, labels: "TableLike | None" = None) -> Work[ScreeningInput]:
    yield Progress("Opening")
    if hasattr(data, "colnames"):
        given = ScreeningInput.open(Source(path="the table"), labels, parameters=data)
    else:
        given = ScreeningInput.open(source_of(data), labels)
    yield from notes(given.notes)
    return given


def _score(
    question: Question,
    data: Any,
    model: Model,
    keep: float | None,
    scheduler: str | None,
    out: PathLike | None,
) -> Work[Table]:
    path, classifier = table_path(out, model, getattr(data, "source", data)), load(question, model)
    given = yield from _input(data)
    if scheduler and given.cutouts is None:
        raise LensfindError("A table is scored here, in seconds; leave out `scheduler`.")
    yield from notes(applying.caveats(classifier, given))
    pool, keep_in = pool_for(len(given.ids), scheduler), partial_path(path)
    answers = yield from applying.screen(classifier, given, keep=keep, pool=pool, keep_in=keep_in)
    yield from delivered(answers, path)
    remove_files([keep_in] if keep_in and given.cutouts is not None else [])
    if "rejected" in answers.columns:
        count, limit = int((answers.numbers("rejected") == 1).sum()), classifier.threshold(keep)
        yield Progress(note=f"{count:,} are rejected, with p_real below {limit:.3g}.")
    if "problem" in answers.columns:
        yield from problems_noted(answers.text("problem"), "have no answer")
    return answers


def _train(
    question: Question,
    data: Any,
    labels: "TableLike | None",
    ignore: Collection[str],
    report: PathLike | None,
    out: PathLike | None,
    **settings: Any,
) -> Work[Trained]:
    path, folder = path_or_none(out), path_or_none(report)
    reported = [folder / name for name in REPORT_FILES] if folder else []
    guard([path, *reported], [labels, getattr(data, "source", data)])
    given = yield from _input(data, labels)
    pool = local_pool(MANY if question.uses_seeing else 20 * len(given.ids))
    trained = yield from train_on(given, question, ignore, pool=pool, **settings)
    if path:
        trained.classifier.save(path)
        yield Progress(note=f"Wrote {path}: {trained.classifier.summary}.")
    if folder:
        from lensfind_core.publish.drawing import save_plots
        from lensfind_core.screening import reports

        save_plots(reports.parameter_plots(trained.sample), folder / "parameters.png")
        for name, tally in reports.tallies(trained).items():
            yield from delivered(tally.table(), folder / f"{name}.csv")
    return trained
