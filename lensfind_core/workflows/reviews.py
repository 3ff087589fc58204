"""The work behind an open review. It runs in a child process, and sends back runs and results."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from lensfind_core.analysis.spec import Run
from lensfind_core.cutouts.collection import CutoutInfo
from lensfind_core.errors import LensfindError
from lensfind_core.finder.ranking import SCORING
from lensfind_core.review import marks
from lensfind_core.review.analysing import run_beside
from lensfind_core.review.file import beside
from lensfind_core.review.opening import copy_review
from lensfind_core.review.review import Review
from lensfind_core.runtime.batches import Progress, Work
from lensfind_core.screening.verdicts import SCREENING
from lensfind_core.sources.attached import Matched
from lensfind_core.sources.source import Source
from lensfind_core.tables.meanings import labels_from_grades
from lensfind_core.tables.table import Table

# After the name of a review: the models that were made in its window.
TRAINED, LEARNT, FILTER = ".lfmodel", ".learnt.lfmodel", ".filter.lfmodel"


def for_notes(steps: Callable[..., Work[object]], *args: Any, **kwargs: Any) -> Work[None]:
    """Run a workflow for its files and notes alone, so that no large result crosses to the window."""
    yield from steps(*args, **kwargs)


def train_and_score(source: Source, keep_in: Path, out: Path, **training: Any) -> Work[None]:
    """Train a finder as `train` does, save it, and score with it."""
    from lensfind_core.workflows.training import train

    (yield from train.steps(source, **training)).save(out)
    yield from run_beside(SCORING, source, keep_in, {"finder": str(out)})


def train_and_screen(
    source: Source, keep_in: Path, models: Mapping[str, str], is_real: Mapping[str, bool]
) -> Work[None]:
    """Train the ``filter`` of ``models`` on labels by ID, save it, and screen with it."""
    from lensfind_core.screening.inputs import ScreeningInput
    from lensfind_core.screening.questions import ARTIFACTS
    from lensfind_core.screening.training import train_on

    data = ScreeningInput.open(source)
    labels = Table({"is_real": np.array([is_real.get(name, np.nan) for name in data.ids], float)})
    tagged = replace(
        data, name="Your tags", tables=[Matched(labels, np.arange(len(labels))), *data.tables]
    )
    trained = (yield from train_on(tagged, ARTIFACTS)).classifier
    trained.save(models["filter"])
    yield Progress(note=f"The filter is {trained.summary}.")
    yield from run_beside(SCREENING, source, keep_in, models, {"seeing": data.epochs.seeing})


def scoring_run(review: Review) -> Run:
    """Return the run whose scores rank a review, or say that one is needed."""
    if SCORING.name not in review.findings:
        raise LensfindError("That needs a finder's scores; press Ctrl+R to score first.")
    if (run := review.findings[SCORING.name].run).external:
        raise LensfindError(
            f"That needs one of lensfind's finders, and the scores are from the {run.title}; "
            "choose Use the shipped model in the Finder workspace."
        )
    return run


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
