"""Training and scoring for an open review, while grading goes on."""

from functools import partial
from pathlib import Path

import numpy as np
from PyQt6.QtCore import QObject, pyqtSignal

from lensfind_app import tasks
from lensfind_app.jobs import Job, Jobs
from lensfind_core.batches import in_child_process
from lensfind_core.cutouts.assumptions import ContradictedError
from lensfind_core.cutouts.bands import are_named
from lensfind_core.errors import LensfindError
from lensfind_core.files import file_stamp
from lensfind_core.finder.likeness import likeness
from lensfind_core.review import marks
from lensfind_core.review.file import beside
from lensfind_core.review.review import Review
from lensfind_core.scores.rows import Scores
from lensfind_core.tables.meanings import labels_from_grades
from lensfind_resources import path_of


class Ranker(QObject):
    """Runs one finder at a time, and hands its scores to the review as they come."""

    scored = pyqtSignal()
    finished = pyqtSignal()
    said = pyqtSignal(str)
    assumed = pyqtSignal(object)  # all that the ranking assumes, which may be nothing

    def __init__(self, review: Review, jobs: Jobs) -> None:
        super().__init__()
        self._review, self._jobs = review, jobs
        self._job: Job | None = None
        self._unasked: Job | None = None

    @property
    def busy(self) -> bool:
        """Whether it is training or scoring."""
        return self._job is not None and self._job in self._jobs.running and not self._job.cancelled

    def train(self, lesson: tasks.Lesson) -> None:
        """Train a model, kept beside the review, and score with it."""
        self._start(beside(self._review.path, ".lfmodel"), lesson)

    def score(self, model: Path | None = None) -> None:
        """Score with a model; by default the one in use, or else the shipped one that fits."""
        in_use = Path(self._review.settings.model)
        self._start(model or (in_use if in_use.is_file() else None), None)

    def use_shipped(self) -> None:
        """Go back to the shipped model."""
        self._start(None, None)

    def score_if_unscored(self) -> None:
        """Rank data that has no scores, or finish a run that was cut short, behind the first page.

        Nobody asked for it, so a model that does not fit is only mentioned. Scores from before
        the bands or the pixel scale were stated count as none.
        """
        review = self._review
        if self._outdated and not self.busy:
            shipped = Path(review.settings.model).parent == path_of("ground.lfmodel").parent
            model = "" if shipped else review.settings.model  # another shipped one may fit now
            review.configure(scores_key="", model=model)
            review.load_scores()
            self.score()
            self._unasked = self._job
            return
        own = bool(review.settings.scores_key) or np.isnan(review.scores).all()
        learnt = review.settings.scores_key.endswith(tasks.LEARNT) and review.kept.tried.any()
        dealt = review.members("") is not None  # a share of a team's work, to be graded blind
        replaced = file_stamp(review.settings.model) not in (review.settings.model_stamp, "absent")
        if (
            own
            and not (learnt or dealt)
            and not self.busy
            and (replaced or not review.kept.tried.all())
        ):
            self.score()
            self._unasked = self._job
        elif review.settings.scores_key and not (dealt or self.busy):
            self._recall_assumptions()

    @property
    def model_file(self) -> Path:
        """The model whose scores rank the objects."""
        learnt = self._review.settings.scores_key.endswith(tasks.LEARNT)
        return self._learnt_file if learnt else Path(self._review.settings.model)

    def learn(self) -> None:
        """Correct the model by all the grades so far, and rerank."""
        if self.busy:
            raise LensfindError("The finder is still at work; wait for it, or press Cancel.")
        review, key = self._review, self._finder_key()
        labels = labels_from_grades(marks.grades(review.final_marks()))
        judged = {
            at: (labels[at] == 1, review.registry.record_of(review.cutouts.ids[at]).fingerprint)
            for at in np.flatnonzero(~np.isnan(labels + review.scores)).tolist()
        }

        def done(grades: int) -> None:
            names = review.settings.models
            summary = f"{names.get(key, 'finder')}, corrected by your grades"
            review.configure(
                scores_key=key + tasks.LEARNT, models=names | {key + tasks.LEARNT: summary}
            )
            review.load_scores()
            self.scored.emit()
            self.finished.emit()
            self.said.emit(
                f"Learnt from {grades:,} grades. The next page is the best of the unseen."
            )

        task = partial(
            tasks.learn_from_grades,
            Path(review.settings.model),
            review.scores_path,
            key,
            review.cutouts.ids,
            judged,
            self._learnt_file,
        )
        self._job = self._jobs.start(in_child_process(task), done)

    def find_alike(self, object_id: str) -> None:
        """Work out each object's likeness to one. This is not left to a job: it turns the page."""
        review = self._review
        (place,) = review.cutouts.places([object_id])
        review.likeness = likeness(
            review.scores_path, self._finder_key(), place, review.cutouts.ids
        )

    @property
    def _outdated(self) -> bool:
        """Whether the scores are of the data as it was read with other bands or another scale."""
        key = self._review.settings.scores_key.removesuffix(tasks.LEARNT)
        model_id, _, _ = key.partition(" ")
        return bool(key) and key != self._review.source.key_for(model_id)

    def _recall_assumptions(self) -> None:
        """Say again what earlier scores rest on, while the bands or the scale are still unstated."""
        review = self._review
        if not len(review.cutouts):
            return
        _, first = review.cutouts.look(review.cutouts.ids[0])
        if first and (first.white or (first.pixel_scale_arcsec and are_named(first.bands))):
            return

        def failed(error: Exception) -> None:
            if isinstance(error, ContradictedError) or not isinstance(error, LensfindError):
                self._jobs.failed.emit(error)

        task = partial(tasks.assumptions_of, review.source, Path(review.settings.model))
        self._jobs.start(in_child_process(task), self.assumed.emit, failed=failed, quiet=True)

    @property
    def _learnt_file(self) -> Path:
        return beside(self._review.path, ".learnt.lfmodel")

    def _finder_key(self) -> str:
        if not self._review.settings.scores_key:
            raise LensfindError("That needs a finder's scores; press Ctrl+R to score first.")
        return self._review.settings.scores_key.removesuffix(tasks.LEARNT)

    def cancel(self) -> None:
        """Stop."""
        if self._job is not None:
            self._job.cancel()

    def _start(self, model: Path | None, lesson: tasks.Lesson | None) -> None:
        self.cancel()
        task = partial(tasks.rank, self._review.source, model, self._review.scores_path, lesson)
        self._job = self._jobs.start(
            in_child_process(task), self._done, batch=self._take, failed=self._failed
        )
        self.scored.emit()

    def _take(self, batch: str | tasks.ModelInUse | Scores) -> None:
        if isinstance(batch, str):
            self.said.emit(batch)
            return
        if isinstance(batch, tasks.ModelInUse):
            changed = batch.scores_key != self._review.settings.scores_key
            self._review.configure(
                model=batch.path,
                model_stamp=batch.stamp,
                scores_key=batch.scores_key,
                models=self._review.settings.models | {batch.scores_key: batch.summary},
            )
            if changed:
                self._review.load_scores()
            self.said.emit(f"Scoring with the {batch.summary}.")
            self.assumed.emit(batch.assumptions)
        else:
            self._review.add_scores(batch)
        self.scored.emit()

    def _failed(self, error: Exception) -> None:
        if isinstance(error, ContradictedError):
            self.assumed.emit(error.assumptions)
        elif self._job is self._unasked and isinstance(error, LensfindError):
            self.said.emit(f"Not ranked. {error}")
        else:
            self._jobs.failed.emit(error)

    def _done(self, _: None) -> None:
        self.finished.emit()
        count = int(np.isfinite(self._review.scores).sum())
        ranked = self._review.settings.order.by == "score"
        hint = "The next page is the best of the unseen; Home shows the top." if ranked else ""
        self.said.emit(f"Scored {count:,} of {len(self._review.scores):,} objects. {hint}")
