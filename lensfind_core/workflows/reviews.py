"""The work behind an open review. It runs in a child process, and sends back runs and results."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from lensfind_core.analysis.analysis import Analysis, Models, Run
from lensfind_core.analysis.runs import analyse
from lensfind_core.cutouts.collection import CutoutInfo
from lensfind_core.errors import LensfindError
from lensfind_core.finder.ranking import SCORING
from lensfind_core.lensfit.modelling import MODELLING
from lensfind_core.review import marks
from lensfind_core.review.file import beside
from lensfind_core.review.opening import copy_review
from lensfind_core.review.review import Review
from lensfind_core.runtime.arrays import Indices
from lensfind_core.runtime.batches import Progress, Work
from lensfind_core.screening.verdicts import SCREENING
from lensfind_core.sources.source import Source
from lensfind_core.tables.meanings import labels_from_grades
from lensfind_core.tables.table import Table

# After the name of a review: the models that were made in its window.
TRAINED, LEARNT, FILTER = ".lfmodel", ".learnt.lfmodel", ".filter.lfmodel"


def for_notes(steps: Callable[..., Work[object]], *args: Any, **kwargs: Any) -> Work[None]:
    """Run a workflow for its files and notes alone, so that no large result crosses to the window."""
    yield from steps(*args, **kwargs)


def models_in_use(review: Review, analysis: Analysis) -> dict[str, str]:
    """Return the models that an analysis last ran with, as far as their files are still there."""
    run = review.settings.analyses.get(analysis.name, Run())
    return {role: path for role, path in run.models.items() if Path(path).is_file()}


def is_due(review: Review, analysis: Analysis) -> bool:
    """Tell whether an analysis should run unasked: its results are unfinished or out of date."""
    if review.members("") is not None:  # a share of a team's work, to be graded blind
        return False
    if analysis is MODELLING:  # which is only for candidates; see `fits_due`
        return False
    if analysis.name not in review.settings.analyses:
        return analysis.unasked and bool(np.isnan(review.scores).all())
    if (found := review.findings.get(analysis.name)) is None:  # the data was read otherwise
        return True
    run, tried = found.run, found.rows.tried
    if run.learnt and tried.any():
        return False
    still_there = models_in_use(review, analysis) == run.models
    replaced = still_there and run.version != analysis.version(review.source, run.models)
    return replaced or not tried.all()


def run_analysis(
    analysis: Analysis, source: Source, keep_in: Path, models: Models, only: Indices | None = None
) -> Work[None]:
    """Run an analysis for a review. The first batch is its `Run`, and the others are results."""
    yield Progress("Opening")
    cutouts, version = source.open(), analysis.version(source, models)
    plan = analysis.plan(source, cutouts, models)
    run = replace(plan.run, models=dict(models), reading=source.reading, version=version)
    yield Progress(analysis.stage, batch=run)
    yield from analyse(analysis, plan, cutouts, keep_in=keep_in, only=only)


def train_and_score(source: Source, keep_in: Path, out: Path, **training: Any) -> Work[None]:
    """Train a finder as `train` does, save it, and score with it."""
    from lensfind_core.workflows.training import train

    (yield from train.steps(source, **training)).save(out)
    yield from run_analysis(SCORING, source, keep_in, {"finder": str(out)})


def train_and_screen(
    source: Source, keep_in: Path, models: Models, is_real: Mapping[str, bool]
) -> Work[None]:
    """Train the ``filter`` of ``models`` on labels by ID, save it, and screen with it."""
    from lensfind_core.screening.inputs import Input
    from lensfind_core.screening.questions import ARTIFACTS
    from lensfind_core.screening.training import train_on

    data = Input.open(source)
    labels = Table({"is_real": np.array([is_real.get(name, np.nan) for name in data.ids], float)})
    tagged = replace(
        data, name="Your tags", tables=[(labels, np.arange(len(labels))), *data.tables]
    )
    trained = (yield from train_on(tagged, ARTIFACTS)).classifier
    trained.save(models["filter"])
    yield Progress(note=f"The filter is {trained.summary}.")
    yield from run_analysis(SCREENING, source, keep_in, models)


def scoring_run(review: Review) -> Run:
    """Return the run whose scores rank a review, or say that one is needed."""
    if SCORING.name not in review.findings:
        raise LensfindError("That needs a finder's scores; press Ctrl+R to score first.")
    return review.findings[SCORING.name].run


def finder_file(review: Review) -> Path:
    """Return the file of the model whose scores rank a review."""
    from lensfind_core.cutouts.families import family_of
    from lensfind_core.finder.shipped import shipped_path

    run = scoring_run(review)
    if run.learnt:
        return beside(review.path, LEARNT)
    return Path(run.models.get("finder") or shipped_path(family_of(review.cutouts.example())))


def graded_objects(review: Review) -> dict[int, tuple[bool, bytes]]:
    """Return, by its place, whether each scored and clearly graded object is a lens, and its fingerprint."""
    labels = labels_from_grades(marks.grades(review.final_marks()))
    return {
        at: (labels[at] == 1, review.registry.record_of(review.cutouts.ids[at]).fingerprint)
        for at in np.flatnonzero(~np.isnan(labels + review.scores)).tolist()
    }


def learn_from_grades(
    run: Run,
    keep_in: Path,
    ids: Sequence[str],
    graded: Mapping[int, tuple[bool, bytes]],
    out: Path,
) -> Work[Run]:
    """Correct the model of ``run`` by grades, keep its scores, and save it; return the new run."""
    from lensfind_core.finder.learning import learn
    from lensfind_core.finder.model import Finder
    from lensfind_core.finder.shipped import FAMILIES, shipped_path

    finders = map(Finder.load, [*run.models.values()] or map(shipped_path, FAMILIES))
    before = next((finder for finder in finders if run.key.startswith(finder.id)), None)
    if before is None:
        raise LensfindError(
            "The model has changed since it gave these scores; press Ctrl+R to score again."
        )
    learnt = replace(run, learnt=True)
    finder = yield from learn(before, keep_in, run.key, ids, graded, learnt.stored_key)
    if finder is None:
        return replace(run, learnt=False)
    finder.save(out)
    return learnt


def changes_on_disk(review: Path) -> Work[list[CutoutInfo]]:
    """Return what has become of the files of an open review."""
    with copy_review(review) as copy:
        return (yield from copy.changes_on_disk())
