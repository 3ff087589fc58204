"""The loupe's view of a lens fit, and the clicks that correct it."""

from dataclasses import replace

from PyQt6.QtCore import QObject, pyqtSignal

import lensfind_core as lf
from lensfind_app.grade.panes import Pane
from lensfind_app.session.fitting import ShownFit
from lensfind_app.session.jobs import Job
from lensfind_app.session.page_images import to_image
from lensfind_app.session.session import Session
from lensfind_app.widgets import dialogs
from lensfind_app.widgets.cells import Cell
from lensfind_core.cutouts.collection import Cutout, CutoutInfo
from lensfind_core.errors import LensfindError
from lensfind_core.lensfit.hints import Hints
from lensfind_core.lensfit.modelling import PICTURES
from lensfind_core.review.fits import reject_fit
from lensfind_core.review.pages import split_entry

HINT = "Click the images of one source; Shift+click masks a neighbour; a second click undoes. Shift+F rejects the fit."
MARK_PIX = 2.5  # the radius of the mark on an image


class FitView(QObject):
    """Follows the highlight while it is on. A new pass turns it off."""

    changed = pyqtSignal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._in_pass: str | None = None
        self._wanted: tuple[CutoutInfo, Hints] | None = None
        self._job: Job | None = None
        self.shown: ShownFit | None = None

    @property
    def on(self) -> bool:
        """Whether the user has asked for it in this pass."""
        return self._in_pass == self._session.settings.pass_name

    def turn(self, on: bool) -> None:
        """Show fits, or stop."""
        self._in_pass = self._session.settings.pass_name if on else None
        self.changed.emit()

    def panes(self, first: Pane, info: CutoutInfo, cutout: Cutout) -> list[Pane]:
        """Return the object's own pane with the fit's after it. Those are empty until it is done."""
        hints = self._session.review.clicks(info.id)
        if (info, hints) != self._wanted:
            if self._job:
                self._job.cancel()
            self._wanted, self.shown = (info, hints), None
            self._job = self._session.fits.show(info, cutout, hints, self._take)
        pictures = self.shown.pictures if self.shown else {}
        masked = (self.shown and self.shown.mask_radius_pix) or MARK_PIX
        marks = (
            *((*at, MARK_PIX, False) for at in hints.images),
            *((*at, masked, True) for at in hints.masks),
        )
        panes = [
            replace(first, marks=marks, curves=pictures["fit-model"].curves if pictures else ())
        ]
        for name, title in PICTURES.items():
            one = pictures.get(name)
            pane = (
                Pane(Cell(title), to_image(one.values), one.on_sky, one.curves)
                if one
                else Pane(Cell(title), None)
            )
            panes.append(replace(pane, marks=marks if name == "fit-arcs" else ()))
        return panes

    @property
    def summary(self) -> str:
        """What the fit found."""
        return self.shown.summary if self.shown else "Fitting…"

    def click(self, info: CutoutInfo, x: float, y: float, *, mask: bool) -> None:
        """Mark an image or a neighbour, or take its mark away; the fit follows."""
        hints = self._session.review.clicks(info.id)
        self._session.review.set_clicks(info, hints.clicked(x, y, MARK_PIX, mask=mask))
        self._session.marks_changed.emit()

    def _take(self, shown: ShownFit) -> None:
        self.shown = shown
        self.changed.emit()


def hand_over(session: Session) -> None:
    """Ask for a folder, and write the highlighted object's files for lenstronomy there."""
    if (target := session.grading.highlighted) is None:
        raise LensfindError("That needs an object; highlight one.")
    if folder := dialogs.ask_folder("An empty folder for lenstronomy's files"):
        session.jobs.start(
            lf.hand_over.steps(session.review.path, split_entry(target.id)[0], out=folder)
        )


def toggle_rejection(session: Session) -> None:
    """Reject the highlighted object's lens fit, or accept it again."""
    if (target := session.grading.highlighted) is None:
        raise LensfindError("That needs an object; highlight one.")
    rejected = not session.review.clicks(target.id).rejected
    reject_fit(session.review, target, rejected=rejected)
    session.marks_changed.emit()
    session.said.emit(
        "Rejected the lens fit, so no radius is exported." if rejected else "Accepted the lens fit."
    )
