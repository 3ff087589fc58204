"""More of the highlighted object than its cutout: its surroundings, and other surveys."""

from PyQt6.QtCore import QRectF, QSize, Qt
from PyQt6.QtGui import QColor, QPainter, QPaintEvent
from PyQt6.QtWidgets import QDialog, QVBoxLayout, QWidget

from lensfind_app.grade.object_commands import position_of_target, target_of
from lensfind_app.grade.workspace import GradeWorkspace
from lensfind_app.session.session import Session
from lensfind_app.widgets import theme
from lensfind_app.widgets.command import Command
from lensfind_app.widgets.survey_dialog import SurveyDialog
from lensfind_core.cutouts.collection import Cutout, CutoutInfo
from lensfind_core.cutouts.fields.surroundings import surroundings
from lensfind_core.cutouts.services.service import Service
from lensfind_core.errors import LensfindError
from lensfind_core.workflows.fetching import fetch_one


class SkyView(QDialog):
    """A picture of the sky, with a frame where the object's own cutout lies. Space closes it."""

    def __init__(
        self, workspace: GradeWorkspace, cutout: Cutout, title: str, credit: str, framed: float
    ) -> None:
        super().__init__(workspace.window())
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.cutout = cutout
        scale, width = cutout.pixel_scale_arcsec, cutout.pixels.shape[2]
        across = f"{width * scale:.0f}″" if scale else f"{width} pixels"
        facts = filter(None, (title, f"{across} across", " ".join(cutout.bands), credit))
        self.caption = theme.label("     ".join(facts), wrap=True)
        layout = QVBoxLayout(self)
        layout.addWidget(_Picture(workspace.session, cutout, framed), 1)
        layout.addWidget(self.caption)
        side = min(760, workspace.height() - 60)
        self.resize(QSize(side, side + 30))
        workspace.destroyed.connect(self.close)
        self.addAction("Close", Qt.Key.Key_Space, self.close)
        self.show()


class _Picture(QWidget):
    def __init__(self, session: Session, cutout: Cutout, framed: float) -> None:
        super().__init__()
        self._image, self._framed = session.pictures.image_of(cutout), framed

    def paintEvent(self, event: QPaintEvent | None) -> None:
        fitted = self._image.size().scaled(self.size(), Qt.AspectRatioMode.KeepAspectRatio)
        whole = QRectF(0, 0, fitted.width(), fitted.height())
        frame = QRectF(0, 0, *[self._framed * fitted.width()] * 2)
        for box in (whole, frame):
            box.moveCenter(QRectF(self.rect()).center())
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.drawImage(whole, self._image)
            if 0 < self._framed < 0.7:
                painter.setPen(QColor(theme.ACCENT))
                painter.drawRect(frame)


def show_wide(workspace: GradeWorkspace) -> None:
    """Show the object's surroundings, from its tile."""
    session, own = workspace.session, _own_cutout(workspace.session)
    if (wide := surroundings(session.review.cutouts, own.id)) is None:
        raise LensfindError(
            "This data has no more sky than its cutouts; press O to fetch a wider one from a survey."
        )

    def show(info: CutoutInfo, cutout: Cutout | None) -> None:
        if cutout is None:
            session.said.emit(f"There is no wide view: {info.problem}.")
        else:
            SkyView(workspace, cutout, own.id, "", own.pixels.shape[2] / cutout.pixels.shape[2])

    session.pictures.fetch(wide, own.id, workspace, show)


def show_other_survey(workspace: GradeWorkspace) -> None:
    """Ask for a survey, and show its cutout of the same place."""
    session, own = workspace.session, _own_cutout(workspace.session)
    position, own_arcsec = (
        position_of_target(session),
        own.pixels.shape[2] * (own.pixel_scale_arcsec or 0),
    )

    def fetch(service: Service) -> None:
        title, framed = f"{own.id} in {service.title}", own_arcsec / service.size_arcsec
        session.jobs.start(
            fetch_one(position, service),
            lambda cutout: SkyView(workspace, cutout, title, service.credit, framed),
        )

    SurveyDialog(f"the position of {own.id}", fetch).open()


def _own_cutout(session: Session) -> Cutout:
    if session.anonymous:
        raise LensfindError("That would give painted lenses away; stop mixing them in first.")
    cutout = session.pictures[target_of(session).id].cutout
    assert cutout is not None
    return cutout


COMMANDS: tuple[Command[GradeWorkspace], ...] = (
    Command("Object", "Wide view", "W", show_wide, "grid"),
    Command("Object", "Fetch it from another survey…", "O", show_other_survey, "grid"),
)
