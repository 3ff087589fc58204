"""The inspector: what is known of the highlighted object, beside the grid and the loupe."""

from PyQt6.QtCore import QRect, QRectF, QSizeF, Qt, QTimer
from PyQt6.QtGui import QColor, QEnterEvent, QFont, QImage, QPainter, QPaintEvent, QShowEvent
from PyQt6.QtWidgets import QVBoxLayout, QWidget

from lensfind_app.grade.fact_list import FactList
from lensfind_app.grade.note_editor import NoteEditor
from lensfind_app.grade.object_commands import target_of
from lensfind_app.grade.stage import Stage
from lensfind_app.session.session import Session
from lensfind_app.widgets import theme
from lensfind_core.cutouts.collection import CutoutInfo
from lensfind_core.review.inspection import Inspection, inspect
from lensfind_core.review.pages import split_entry

DELAY_MS = 30  # after a key, so that the grid is painted first
PICTURE_PIX = 64


class Inspector(QWidget):
    """Follows the highlight, but stays on an object while its notes are edited."""

    def __init__(self, session: Session, stage: Stage) -> None:
        super().__init__()
        self._session, self._stage = session, stage
        self.title, self.notes, self.facts = Title(), NoteEditor(session, stage), FactList()
        layout = QVBoxLayout(self)
        for widget in (self.title, self.notes, self.facts):
            layout.addWidget(widget)
        layout.addStretch()
        self._delay = QTimer(self)
        self._delay.setSingleShot(True)
        self._delay.setInterval(DELAY_MS)
        self._delay.timeout.connect(self.refresh)
        session.cleanup.callback(self._delay.blockSignals, True)
        for signal in (
            session.page_changed,
            session.marks_changed,
            session.settings_changed,
            session.pictures.restretched,
            stage.loupe.fit.changed,
            stage.currentChanged,
            self.notes.ended,
        ):
            signal.connect(self._refresh_soon)

    def edit(self, *, comment: bool) -> None:
        """Begin to edit the highlighted object's comment, or else its tags."""
        target_of(self._session)
        self.refresh()
        if comment:
            self.notes.comment.setFocus()
        else:
            self.notes.add_tag()

    def refresh(self) -> None:
        """Show the present state now."""
        self._delay.stop()
        if not self.isVisible():
            return
        session = self._session
        info = self.notes.target if self.notes.editing else session.inspected
        found = self._inspect(info) if info else Inspection("No object", {})
        if not self.notes.editing:
            image = session.pictures.image(info.id, session.settings.view) if info else None
            self.title.show_object(found.name, image)
        elif session.anonymous:
            self.title.show_object("", self.title.image)
        self.notes.show_notes(info)
        self.facts.show_sections(found.sections)

    def showEvent(self, event: QShowEvent | None) -> None:
        self._refresh_soon()

    def enterEvent(self, event: QEnterEvent | None) -> None:
        self._stage.grid.return_to_clicked()

    def _refresh_soon(self) -> None:
        if not self._delay.isActive():
            self._delay.start()

    def _inspect(self, info: CutoutInfo) -> Inspection:
        session, stage = self._session, self._stage
        place = session.review.cutouts.place(split_entry(info.id)[0])
        return inspect(
            session.review,
            info,
            session.sky,
            rank=None if place is None else session.rank_of(place),
            fit_asked=stage.magnified and stage.loupe.fit.on,
        )


class Title(QWidget):
    """An object's picture and name, which show where the notes go."""

    def __init__(self) -> None:
        super().__init__()
        self.name = ""
        self.image: QImage | None = None
        self.setFixedHeight(PICTURE_PIX)

    def show_object(self, name: str, image: QImage | None) -> None:
        """Replace what is shown."""
        if name != self.name or image is not self.image:
            self.name, self.image = name, image
            self.update()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        room, bold = QRect(0, 0, PICTURE_PIX, PICTURE_PIX), QFont(self.font())
        bold.setBold(bool(self.name))
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.fillRect(room, QColor(theme.BACKGROUND))
            if self.image:
                size = QSizeF(self.image.size())
                target = QRectF(room)
                target.setSize(size.scaled(target.size(), Qt.AspectRatioMode.KeepAspectRatio))
                target.moveCenter(QRectF(room).center())
                painter.drawImage(target, self.image)
            painter.setFont(bold)
            painter.setPen(QColor(theme.TEXT if self.name else theme.QUIET))
            painter.drawText(
                self.rect().adjusted(PICTURE_PIX + 8, 0, 0, 0),
                Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextWrapAnywhere,
                self.name or "The name is hidden",
            )
