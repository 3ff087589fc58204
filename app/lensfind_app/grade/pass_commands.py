"""Commands on how grading goes: passes, grade names, and the ways to know one's own eyes."""

from dataclasses import replace

import numpy as np

from lensfind_app.session.session import Session
from lensfind_app.widgets import dialogs
from lensfind_core.errors import LensfindError
from lensfind_core.evaluation.rankings import Truth
from lensfind_core.review import passes
from lensfind_core.review.hidden import Showings
from lensfind_core.review.marks import GRADES
from lensfind_core.review.settings import Order, is_trial
from lensfind_core.runtime.batches import Progress, Work

FIRST = "first"


def new_pass(session: Session, *, pruning: bool = False) -> None:
    """Start a pass over the objects that the filter leaves."""
    ids = session.pager.selected_ids
    title, rule = (
        ("New pruning pass", "Any that you pass with no key becomes 0.")
        if pruning
        else ("New pass", "An earlier grade stands until a key changes it.")
    )
    prompt = f"Grade these {len(ids):,} objects again. {rule}\nA name for the pass:"
    if name := dialogs.ask_text(title, prompt, f"pass {len(session.settings.passes) + 1}"):
        if name == FIRST or is_trial(name):
            raise LensfindError(f"lensfind uses the name {name!r} itself; choose another.")
        with session.pager.changing_pass():
            passes.start_pass(session.review, name, ids, pruning=pruning)


def switch_pass(session: Session) -> None:
    """Go to another pass."""
    names = {name or FIRST: name for name in session.settings.passes}
    if chosen := dialogs.ask_choice("Passes", "Go to the pass:", list(names)):
        order = (
            Order(by="listed") if is_trial(chosen) else replace(session.settings.order, picked="")
        )
        leaving_trial = is_trial(session.settings.pass_name) and not is_trial(chosen)
        with session.pager.changing_pass():
            session.review.configure(
                pass_name=names[chosen], order=Order() if leaving_trial else order
            )


def name_grades(session: Session) -> None:
    """Ask what the grades are called."""
    prompt = "The names of 0, 1, 2, 3 and 4, between commas, such as X, ?, C, B, A:"
    if text := dialogs.ask_text("Grade names", prompt, ", ".join(session.settings.grade_names)):
        names = tuple(name.strip() for name in text.split(","))
        if len(names) != len(GRADES) or not all(names):
            raise LensfindError(f"There are {len(GRADES)} grades; give a name for each, from 0 up.")
        session.configure(grade_names=names)


def toggle_practice(session: Session) -> None:
    """Show the truth after each page, or stop."""
    if on := not session.settings.practice:
        _truth(session)
        session.said.emit("Practice: Space shows the truth, and Space again turns the page.")
    session.configure(practice=on)


def toggle_hidden(session: Session) -> None:
    """Mix painted lenses and repeats into the pages, or stop."""
    if on := not session.settings.mix_hidden:
        session.jobs.start(_measured(session.pictures.showings), quiet=True)
        session.said.emit(
            "One cutout in 16 will be a test, so captions are hidden. Compare has your results."
        )
    session.configure(mix_hidden=on)


def burnout_trial(session: Session) -> None:
    """Start a burnout trial."""
    with session.pager.changing_pass():
        passes.start_trial(session.review, _truth(session), np.random.default_rng())
    session.said.emit(
        "Each page has its own percentile. Compare has your AUC; Grade > Another pass ends the trial."
    )


def _measured(showings: Showings) -> Work[None]:
    """Measure the survey for the arc painter now, so that no page has to wait for it."""
    yield Progress("Measuring the PSF and colours")
    showings.painter()


def _truth(session: Session) -> Truth:
    if (truth := session.truth) is None:
        raise LensfindError(
            "That needs labelled objects; choose the truth in the Compare workspace, or try the demo."
        )
    return truth
