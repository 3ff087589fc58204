"""Commands that write things out: catalogues, sheets, and work for other people."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from lensfind_app import dialogs, tasks
from lensfind_core.batches import in_child_process
from lensfind_core.publish.catalogue import Selection, export
from lensfind_core.teams import dealing

if TYPE_CHECKING:
    from lensfind_app.desk import Desk

SHEET_OBJECTS = 600


def export_catalogue(desk: "Desk", *, selected: bool = False) -> None:
    """Write the whole catalogue, or the objects that the order's filter and top leave."""
    session = desk.session
    if out := dialogs.ask_where(desk, "Export the catalogue", "candidates", dialogs.EXPORTS):
        selection = Selection(ids=frozenset(desk.session.selected_ids)) if selected else None
        work = in_child_process(partial(export, session.review.path, out, selection))
        session.jobs.start(
            work, lambda rows: session.said.emit(f"Exported {rows:,} objects to {out}.")
        )


def contact_sheet(desk: "Desk") -> None:
    """Draw the selected objects, in the present view."""
    session, ids = desk.session, desk.session.selected_ids[:SHEET_OBJECTS]
    if out := dialogs.ask_where(
        desk, f"Contact sheet of the first {len(ids):,}", "sheet", dialogs.SHEETS
    ):
        review = replace(session.review.source, path=str(session.review.path))
        work = in_child_process(partial(tasks.sheet, review, out, ids=ids))
        session.jobs.start(
            work, lambda count: session.said.emit(f"Drew {count:,} objects in {out}.")
        )


def deal(desk: "Desk") -> None:
    """Deal the selected objects out to a team."""
    session, ids = desk.session, desk.session.selected_ids
    text = dialogs.ask_text(
        desk, "Deal", f"Who shall grade these {len(ids):,} objects? Names, between commas:"
    )
    graders = dealing.graders_in(text or "")
    usual = min(len(graders), dealing.USUAL_OVERLAP)
    choices = [str(n) for n in (*range(usual, 0, -1), *range(usual + 1, len(graders) + 1))]
    overlap = graders and dialogs.ask_choice(
        desk, "Deal", "How many of them see each object?", choices
    )
    if overlap and (folder := dialogs.ask_folder(desk, "An empty folder for their files")):
        work = in_child_process(
            partial(tasks.deal_out, session.review.source, ids, graders, int(overlap), folder)
        )
        session.jobs.start(
            work, lambda files: session.said.emit(f"Wrote {len(files)} reviews to {folder}.")
        )


def mark_known(desk: "Desk") -> None:
    """Ask for a catalogue of known lenses."""
    if path := dialogs.ask_table(desk, "Known lenses: name, ra and dec"):
        desk.session.sky.use_known(path)
        desk.session.settings_changed.emit()
