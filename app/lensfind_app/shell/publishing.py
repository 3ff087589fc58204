"""Commands that write things out: catalogues, and work for other people."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import lensfind_core as lf
from lensfind_app.session.session import Session
from lensfind_app.widgets import dialogs
from lensfind_app.widgets.command import Command
from lensfind_core.errors import LensfindError
from lensfind_core.review.file import SUFFIX
from lensfind_core.review.team import TeamVotes
from lensfind_core.runtime.batches import in_child_process
from lensfind_core.tables.known import checked_radius
from lensfind_core.workflows.reviews import for_notes


def export_catalogue(session: Session, *, selected: bool = False) -> None:
    """Write the whole catalogue, or the objects that the order's filter and top leave."""
    if out := dialogs.ask_output(session, "Export the catalogue", "candidates", dialogs.EXPORTS):
        ids = session.pager.selected_ids if selected else None
        start_on_review(
            session, lf.export, out=out, ids=ids, hide_names=not session.settings.show_names
        )


def merge(session: Session) -> None:
    """Merge the reviews in a folder into a team's review."""
    if not (folder := dialogs.ask_folder("The folder with the graders' reviews")):
        return
    if not (reviews := sorted(folder.glob(f"*{SUFFIX}"))):
        raise LensfindError(f"{folder} has no review; choose the folder that they were dealt into.")
    if out := dialogs.ask_where("A team's review, to make or to add to", "team", dialogs.REVIEWS):
        session.jobs.start(in_child_process(partial(for_notes, lf.merge.steps, *reviews, out=out)))


def mark_known(session: Session) -> None:
    """Ask for one more catalogue of known lenses."""
    if path := dialogs.ask_table("Known lenses: name, ra and dec"):
        earlier = [one for one in session.settings.known if Path(one).exists()]
        _use_known(session, [*dict.fromkeys([*earlier, str(path)])])


def match_within(session: Session) -> None:
    """Ask for the radius within which a known lens is marked."""
    now = f"{session.settings.known_radius_arcsec:g}"
    if text := dialogs.ask_text("Known lenses", "Match within how many arcseconds?", now):
        try:
            radius_arcsec = checked_radius(float(text.replace(",", ".")))
        except ValueError:
            raise LensfindError(f"{text!r} is no number; give the radius in arcseconds.") from None
        _use_known(session, session.settings.known, radius_arcsec)


def list_recovered(session: Session) -> None:
    """Write the known lenses that lie in the data."""
    if not session.settings.known:
        raise LensfindError(
            "No known lenses are marked yet; choose Search > Known lenses > Mark known lenses."
        )
    if out := dialogs.ask_output(session, "Known lenses in the data", "recovered", dialogs.EXPORTS):
        start_on_review(session, lf.recovered, out=out)


def report_funnel(session: Session) -> None:
    """Write the report on the search."""
    if out := dialogs.ask_output(session, "Report the funnel", "funnel", "HTML (*.html)"):
        start_on_review(session, lf.funnel, out=out)


def set_thresholds(session: Session) -> None:
    """Ask which means give which grades."""
    now = ", ".join(f"{value:g}" for value in _team(session).thresholds)
    if text := dialogs.ask_text(
        "Thresholds", "The lowest mean for each of the grades 1 to 4:", now
    ):
        session.review.set_thresholds(text)
        session.settings_changed.emit()


def toggle_names(session: Session) -> None:
    """Show or hide who gave each vote."""
    _team(session)
    session.toggle("show_names")


def _team(session: Session) -> TeamVotes:
    if session.review.team is None:
        raise LensfindError("That is for a team's review, which lensfind merge makes.")
    return session.review.team


def _use_known(session: Session, paths: Sequence[str], radius_arcsec: float | None = None) -> None:
    for note in session.sky.use_known(paths, radius_arcsec or session.settings.known_radius_arcsec):
        session.said.emit(note)
    session.settings_changed.emit()


def start_on_review(session: Session, workflow: Any, **options: Any) -> None:
    """Run a workflow on the review's file, in the background. Its notes say what it wrote."""
    review: Path = session.review.path
    session.jobs.start(in_child_process(partial(for_notes, workflow.steps, review, **options)))


COMMANDS: tuple[Command[Session], ...] = (
    Command("Known", "Mark known lenses…", "", mark_known),
    Command("Known", "Match known lenses within…", "", match_within),
    Command("Known", "Unmark known lenses", "", lambda session: _use_known(session, ())),
    Command("Publish", "Export the catalogue…", "Ctrl+E", export_catalogue),
    Command("Publish", "Export the selection…", "Ctrl+Shift+E", partial(export_catalogue, selected=True)),
    Command("Known", "Export the known lenses in the data…", "", list_recovered),
    Command("Publish", "Report the search's funnel…", "", report_funnel),
    Command("Team", "Merge the graders' reviews…", "", merge),
    Command("Team", "Thresholds for the mean…", "", set_thresholds),
    Command("Team", "Show the graders' names", "", toggle_names, ticked_by="show_names"),
)  # fmt: skip
