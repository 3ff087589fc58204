"""Commands on the models that screen a review."""

from typing import TYPE_CHECKING

from lensfind_app import dialogs
from lensfind_core.errors import LensfindError
from lensfind_core.files import copy_file

if TYPE_CHECKING:
    from lensfind_app.desk import Desk


def load_model(which: str, desk: "Desk") -> None:
    """Ask for a "filter" or a "classifier", and screen with it."""
    if path := dialogs.ask_file(desk, f"Load a {which}", dialogs.MODELS):
        desk.session.screener.screen(**{which: str(path)})


def save_filter(desk: "Desk") -> None:
    """Copy the filter that was trained on tags, for other reviews and the command line."""
    if not (trained := desk.session.screener.trained_file).exists():
        raise LensfindError(
            "No filter has been trained here; tag artifacts with Shift+A, and train one."
        )
    if out := dialogs.ask_where(desk, "Save the filter", "filter.lfmodel", dialogs.MODELS):
        copy_file(trained, out)
