"""The commands that score and screen an open review."""

from functools import partial
from typing import Any

from lensfind_app.session.session import Session
from lensfind_app.widgets import dialogs
from lensfind_app.widgets.command import Command
from lensfind_core.errors import LensfindError
from lensfind_core.finder.likeness import likeness
from lensfind_core.finder.ranking import SCORING
from lensfind_core.review.columns import artifact_labels
from lensfind_core.review.file import beside
from lensfind_core.review.pages import split_entry
from lensfind_core.runtime.files import copy_file
from lensfind_core.screening.verdicts import SCREENING
from lensfind_core.workflows import reviews


def train(session: Session, **training: Any) -> None:
    """Train a finder, kept beside the review, and score with it."""
    review, out = session.review, beside(session.review.path, reviews.TRAINED)
    task = partial(reviews.train_and_score, review.source, review.findings.path, out, **training)
    session.runner(SCORING).run(task)


def learn(session: Session) -> None:
    """Correct the finder by all the grades so far, and rerank."""
    review, runner = session.review, session.runner(SCORING)
    if runner.busy:
        raise LensfindError("The finder is still at work; wait for it, or press Cancel.")
    task = partial(
        reviews.learn_from_grades,
        reviews.scoring_run(review),
        review.findings.path,
        review.cutouts.ids,
        reviews.graded_objects(review),
        beside(review.path, reviews.LEARNT),
    )
    runner.run(task)


def more_like_this(session: Session) -> None:
    """Order the objects by their likeness to the highlighted one. That turns the page, so it is no job."""
    review = session.review
    if target := session.grading.highlighted:
        name, _ = split_entry(target.id)
        (place,), key = review.cutouts.places([name]), reviews.scoring_run(review).key
        review.likeness = likeness(review.findings.path, key, place, review.cutouts.ids)
        session.pager.start_over(by="likeness", column="")
        session.said.emit(f"Ordered by likeness to {name}. The side panel goes back to scores.")


def toggle_rejected(session: Session) -> None:
    """Show only what screening has rejected, or go back to the rest."""
    if not session.review.findings.can_reject:
        raise LensfindError("Nothing has been screened yet; press Ctrl+K.")
    only = session.settings.order.rejected == "only"
    session.pager.start_over(rejected="hide" if only else "only", picked="")


def train_filter(session: Session) -> None:
    """Train a filter on the objects that are tagged as artifacts, and screen with it."""
    review, runner = session.review, session.runner(SCREENING)
    models = runner.models | {"filter": str(beside(review.path, reviews.FILTER))}
    labels = artifact_labels(review)
    runner.run(
        partial(reviews.train_and_screen, review.source, review.findings.path, models, labels)
    )


def load_model(role: str, session: Session) -> None:
    """Ask for a "filter" or a "classifier", and screen with it."""
    if path := dialogs.ask_file(f"Load a {role}", dialogs.MODELS):
        runner = session.runner(SCREENING)
        runner.start(runner.models | {role: str(path)})


def save_filter(session: Session) -> None:
    """Copy the filter that was trained on tags, for other reviews and the command line."""
    if not (trained := beside(session.review.path, reviews.FILTER)).exists():
        raise LensfindError(
            "No filter has been trained here; tag artifacts with Shift+A, and train one."
        )
    if out := dialogs.ask_output(session, "Save the filter", "filter.lfmodel", dialogs.MODELS):
        copy_file(trained, out)


def forget_screening(session: Session) -> None:
    """Go on as if nothing had been screened."""
    where, names = session.settings.order.where, [column.name for column in SCREENING.columns]
    uses = any(name in where.casefold() for name in (*names, "rejected"))
    session.runner(SCREENING).forget()
    session.pager.start_over(rejected="hide", where="" if uses else where)


COMMANDS: tuple[Command[Session], ...] = (
    Command("Finder", "Score", "Ctrl+R", lambda s: s.runner(SCORING).start()),
    Command("Finder", "Learn from my grades", "L", learn, "grid"),
    Command("Finder", "More like this", "M", more_like_this, "grid"),
    Command("Finder", "Stop scoring", "Ctrl+.", lambda s: s.runner(SCORING).cancel()),
    Command("Screen", "Screen out artifacts and stars", "Ctrl+K", lambda s: s.runner(SCREENING).start()),
    Command("Screen", "Show what was rejected, or the rest", "X", toggle_rejected, "grid"),
    Command("Screen", "Train a filter on my artifact tags", "", train_filter),
    Command("Screen", "Save that filter…", "", save_filter),
    Command("Screen", "Load an artifact filter…", "", partial(load_model, "filter")),
    Command("Screen", "Load a star classifier…", "", partial(load_model, "classifier")),
    Command("Screen", "Forget the screening and its models", "", forget_screening, "grid"),
)  # fmt: skip
