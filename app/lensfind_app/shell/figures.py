"""Commands that draw cutouts on paper, as the grid shows them."""

import lensfind_core as lf
from lensfind_app.session.session import Session
from lensfind_app.shell.publishing import start_on_review
from lensfind_app.widgets import dialogs
from lensfind_app.widgets.command import Command
from lensfind_core.display.span import Span
from lensfind_core.errors import LensfindError
from lensfind_core.review.pages import split_entry

SHEET_PANELS = 600


def crop_of_grid(session: Session) -> float | None:
    """Return the side in arcseconds of what the grid shows of each cutout, if it is zoomed."""
    page = (session.pictures[info.id].cutout for info in session.grading.page)
    span, zoom = Span.holding([cutout for cutout in page if cutout]), session.settings.zoom
    return max(span.width, span.height) / zoom if span.usual_scale_arcsec and zoom > 1 else None


def draw_sheet(session: Session) -> None:
    """Draw the selected objects, in the present views and zoom."""
    ids = session.pager.selected_ids[: SHEET_PANELS // len(session.settings.views)]
    title = f"Contact sheet of the first {len(ids):,}"
    if out := dialogs.ask_output(session, title, "sheet", dialogs.SHEETS):
        start_on_review(session, lf.sheet, out=out, ids=ids, crop_arcsec=crop_of_grid(session))


def draw_chart(session: Session) -> None:
    """Draw a finder chart of the highlighted object."""
    if (info := session.grading.highlighted) is None:
        raise LensfindError("No object is highlighted; point at one.")
    if out := dialogs.ask_output(session, "Finder chart", "chart", dialogs.SHEETS):
        start_on_review(session, lf.sheet, out=out, ids=[split_entry(info.id)[0]], chart=True)


COMMANDS: tuple[Command[Session], ...] = (
    Command("Figures", "Contact sheet…", "Ctrl+P", draw_sheet),
    Command("Figures", "Finder chart…", "", draw_chart),
)
