"""Commands that draw cutouts on paper, as the grid shows them."""

from functools import partial
from typing import Any

import lensfind_core as lf
from lensfind_app.session.session import Session
from lensfind_app.shell.publishing import start_on_review
from lensfind_app.widgets import dialogs
from lensfind_app.widgets.command import Command
from lensfind_core.display.span import Span
from lensfind_core.errors import LensfindError
from lensfind_core.review.pages import split_entry

SHEET_PANELS = 600


def draw_sheet(session: Session, *, for_paper: bool = False) -> None:
    """Draw the selected objects, in the present views and zoom."""
    settings, options = session.settings, dict[str, Any]()
    ids = session.pager.selected_ids[: SHEET_PANELS // len(settings.views)]
    page = (session.pictures[info.id].cutout for info in session.grading.page)
    span = Span.holding([cutout for cutout in page if cutout])
    if span.usual_scale_arcsec and settings.zoom > 1:
        options["crop_arcsec"] = max(span.width, span.height) / settings.zoom
    if for_paper:
        options["width"] = dialogs.ask_choice("Figure", "As wide as a", ["column", "page"])
        if not options["width"]:
            return
    title = f"{'Figure' if for_paper else 'Contact sheet'} of the first {len(ids):,}"
    if out := dialogs.ask_output(session, title, "sheet", dialogs.SHEETS):
        start_on_review(session, lf.sheet, out=out, ids=ids, **options)


def draw_chart(session: Session) -> None:
    """Draw a finder chart of the highlighted object."""
    if (info := session.grading.highlighted) is None:
        raise LensfindError("No object is highlighted; point at one.")
    if out := dialogs.ask_output(session, "Finder chart", "chart", dialogs.SHEETS):
        start_on_review(session, lf.sheet, out=out, ids=[split_entry(info.id)[0]], chart=True)


COMMANDS: tuple[Command[Session], ...] = (
    Command("Figures", "Contact sheet…", "Ctrl+P", draw_sheet),
    Command("Figures", "Figure for a paper…", "", partial(draw_sheet, for_paper=True)),
    Command("Figures", "Finder chart…", "", draw_chart),
)
