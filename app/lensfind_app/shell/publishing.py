"""Commands that write things out: catalogues, sheets, and work for other people."""

from functools import partial
from pathlib import Path
from typing import Any

import lensfind_core as lf
from lensfind_app.session.session import Session
from lensfind_app.widgets import dialogs
from lensfind_app.widgets.command import Command
from lensfind_core.runtime.batches import in_child_process
from lensfind_core.teams import dealing
from lensfind_core.workflows.reviews import for_notes

SHEET_OBJECTS = 600


def export_catalogue(session: Session, *, selected: bool = False) -> None:
    """Write the whole catalogue, or the objects that the order's filter and top leave."""
    if out := dialogs.ask_output(session, "Export the catalogue", "candidates", dialogs.EXPORTS):
        _start(session, lf.export, out=out, ids=session.pager.selected_ids if selected else None)


def contact_sheet(session: Session) -> None:
    """Draw the selected objects, in the present view."""
    ids = session.pager.selected_ids[:SHEET_OBJECTS]
    title = f"Contact sheet of the first {len(ids):,}"
    if out := dialogs.ask_output(session, title, "sheet", dialogs.SHEETS):
        _start(session, lf.sheet, out=out, ids=ids)


def deal(session: Session) -> None:
    """Deal the selected objects out to a team."""
    ids = session.pager.selected_ids
    text = dialogs.ask_text(
        "Deal", f"Who shall grade these {len(ids):,} objects? Names, between commas:"
    )
    graders = dealing.graders_in(text or "")
    usual = min(len(graders), dealing.USUAL_OVERLAP)
    choices = [str(n) for n in (*range(usual, 0, -1), *range(usual + 1, len(graders) + 1))]
    overlap = graders and dialogs.ask_choice("Deal", "How many of them see each object?", choices)
    if overlap and (folder := dialogs.ask_folder("An empty folder for their files")):
        _start(session, lf.deal, graders=graders, out=folder, overlap=int(overlap), ids=ids)


def mark_known(session: Session) -> None:
    """Ask for a catalogue of known lenses."""
    if path := dialogs.ask_table("Known lenses: name, ra and dec"):
        session.sky.use_known(path)
        session.settings_changed.emit()


def _start(session: Session, workflow: Any, **options: Any) -> None:
    """Run a workflow on the review's file, in the background. Its notes say what it wrote."""
    review: Path = session.review.path
    session.jobs.start(in_child_process(partial(for_notes, workflow.steps, review, **options)))


COMMANDS: tuple[Command[Session], ...] = (
    Command("File", "Mark known lenses…", "", mark_known),
    Command("File", "Export the catalogue…", "Ctrl+E", export_catalogue),
    Command("File", "Export the selection…", "Ctrl+Shift+E", partial(export_catalogue, selected=True)),
    Command("File", "Contact sheet…", "Ctrl+P", contact_sheet),
    Command("File", "Deal to a team…", "", deal),
)  # fmt: skip
