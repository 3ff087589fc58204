"""The tags and the comment of one object, edited in place."""

from functools import partial
from typing import cast

from PyQt6.QtCore import Qt, pyqtSignal
from PyQt6.QtGui import QKeyEvent
from PyQt6.QtWidgets import QApplication, QGridLayout, QMenuBar, QSizePolicy, QToolButton, QWidget

from lensfind_app.grade.object_commands import toggle_tag
from lensfind_app.grade.stage import Stage
from lensfind_app.grade.text_boxes import ENTER_KEYS, CommentBox, CompletingBox
from lensfind_app.session.session import Session
from lensfind_app.widgets import theme
from lensfind_core.cutouts.collection import CutoutInfo
from lensfind_core.errors import LensfindError
from lensfind_core.review import notes
from lensfind_core.review.columns import TAGS

Box = CompletingBox | CommentBox
BUTTONS_ABREAST = 3
TAG_STYLE = f"""
    QToolButton {{ color: {theme.QUIET}; background: {theme.FIELD}; border-radius: 3px; padding: 2px }}
    QToolButton:checked {{ color: {theme.BACKGROUND}; background: {theme.ACCENT} }}
"""


class NoteEditor(QWidget):
    """An edit lasts while one of its boxes has the keyboard, and keeps its `target` until it ends.

    Enter or a click elsewhere saves it, and Esc drops it. A box that may not write still takes the
    keyboard, or else what is typed would be grades.
    """

    ended = pyqtSignal()

    def __init__(self, session: Session, stage: Stage) -> None:
        super().__init__()
        self._session, self._stage = session, stage
        self.target: CutoutInfo | None = None
        self.editing = False
        self.tags, self.comment = CompletingBox(r"[^,\s][^,]*", self._used_tags), CommentBox(2)
        self.tags.setPlaceholderText("Tags of your own (T)")
        self.tags.setToolTip("Put commas between tags. Enter saves, and Esc cancels.")
        self.comment.setPlaceholderText("Comment (N)")
        self.comment.setToolTip("Enter saves, and Esc cancels.")
        self._stored: dict[Box, str] = {self.tags: "", self.comment: ""}
        self.buttons = {tag: self._tag_button(tag) for tag in TAGS}
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        layout = QGridLayout(self)
        layout.setContentsMargins(0, 4, 0, 0)
        layout.setSpacing(4)
        for at, button in enumerate(self.buttons.values()):
            layout.addWidget(button, *divmod(at, BUTTONS_ABREAST))
        for box in self._stored:
            layout.addWidget(box, layout.rowCount(), 0, 1, BUTTONS_ABREAST)
            box.setAcceptDrops(False)  # a drop would change the text with no edit begun
        app = cast(QApplication, QApplication.instance())
        app.focusChanged.connect(self._follow_focus)
        session.cleanup.callback(self._save)
        session.cleanup.callback(app.focusChanged.disconnect, self._follow_focus)

    def show_notes(self, target: CutoutInfo | None) -> None:
        """Show an object's notes. During an edit it must be the `target`, and the boxes stay."""
        moved, self.target, tags = target != self.target, target, self._tags_of(target)
        for tag, button in self.buttons.items():
            if moved:  # a click that began on another object does nothing
                button.setDown(False)
            button.setChecked(tag in tags)
        if not self.editing:
            comment = self._session.review.note(target.id, notes.COMMENT) if target else None
            own = ", ".join(tag for tag in tags if tag not in TAGS)
            for box, text in ((self.tags, own), (self.comment, str(comment or ""))):
                if box.text() != text:
                    box.setText(text)
                self._stored[box] = box.text()

    def add_tag(self) -> None:
        """Take the keyboard, ready for one more tag."""
        self.tags.setFocus()
        if self.tags.text() and not self.tags.isReadOnly():
            self.tags.setText(f"{self.tags.text()}, ")

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        assert event is not None
        if event.key() == Qt.Key.Key_Escape:
            for box, text in self._stored.items():
                box.setText(text)
            self._stage.setFocus()
        elif event.key() in ENTER_KEYS and self._save():
            self._stage.setFocus()

    def focusNextPrevChild(self, forwards: bool) -> bool:
        """Let Tab go between the two boxes: on the stage, what is typed next would be grades."""
        (self.comment if self.tags.hasFocus() else self.tags).setFocus()
        return True

    def _follow_focus(self, _: QWidget | None, now: QWidget | None) -> None:
        if now in self._stored:
            if not self.editing:
                self.editing, admitted = True, self._may_write()
                for box in self._stored:
                    box.setReadOnly(not admitted)
        elif self.editing:
            self._save()
            # After a menu or another window, the keyboard comes back and the edit goes on.
            if now is not None and now.window() is self.window() and not isinstance(now, QMenuBar):
                self.editing = False
                self.ended.emit()

    def _tag_button(self, tag: str) -> QToolButton:
        button = QToolButton()
        button.setText(tag)
        button.setToolTip(f"Tag as {tag} (Shift+{tag[0].upper()})")
        button.setCheckable(True)
        button.setStyleSheet(TAG_STYLE)
        button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        button.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        button.clicked.connect(partial(self._toggle, tag))
        return button

    def _toggle(self, tag: str, _checked: bool) -> None:
        try:
            if self._may_write():
                toggle_tag(tag, self._session, self.target)
        finally:
            self.show_notes(self.target)

    def _may_write(self) -> bool:
        if self.target is None or self.target.problem:
            self._session.said.emit("Notes need an object; highlight one that can be read.")
            return False
        return self._stage.on_screen.admits([self.target])

    def _save(self) -> bool:
        """Write what was changed, and return whether that worked."""
        session, target = self._session, self.target
        if target is None or not self.editing:
            return True
        try:
            for box in [box for box, text in self._stored.items() if box.text() != text]:
                text = " ".join(box.text().split())
                if box is self.comment:
                    session.set_note(target, notes.COMMENT, text or None)
                else:
                    usual = set(self._tags_of(target)) & set(TAGS)
                    session.set_note(
                        target, notes.TAGS, notes.tags_note([*usual, *text.split(",")])
                    )
                self._stored[box] = box.text()
        except LensfindError as error:
            session.jobs.failed.emit(error)
            return False
        return True

    def _tags_of(self, target: CutoutInfo | None) -> list[str]:
        return notes.tags_in(self._session.review.note(target.id, notes.TAGS)) if target else []

    def _used_tags(self) -> list[str]:
        history = self._session.review.history
        used = (history.values[slot] for slot in history.notes if slot.field == notes.TAGS)
        return sorted({tag for note in set(used) for tag in notes.tags_in(note)} - set(TAGS))
