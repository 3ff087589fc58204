"""Boxes to type in beside the grid."""

import re
from collections.abc import Callable, Iterable

from PyQt6.QtCore import QStringListModel, Qt
from PyQt6.QtGui import QKeyEvent, QTextCursor
from PyQt6.QtWidgets import QApplication, QCompleter, QLineEdit, QPlainTextEdit, QSizePolicy

ENTER_KEYS = (Qt.Key.Key_Return, Qt.Key.Key_Enter)


class CompletingBox(QLineEdit):
    """A line that offers to complete the word before the cursor. Tab takes the first offer.

    ``word`` is a regular expression for that word, and ``choices`` gives all that it may become.
    """

    def __init__(self, word: str, choices: Callable[[], Iterable[str]]) -> None:
        super().__init__()
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self._word, self._choices = re.compile(f"(?:{word})$"), choices
        self._model = QStringListModel(self)
        self.offers = QCompleter(self._model, self)
        self.offers.setWidget(self)
        self.offers.activated.connect(self._complete)
        popup = self.offers.popup()
        assert popup is not None
        self._popup = popup
        self.textEdited.connect(self._offer)

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        assert event is not None
        key, row = event.key(), self._popup.currentIndex().row()
        if not self._popup.isVisible():
            super().keyPressEvent(event)
        elif key == Qt.Key.Key_Tab or (key in ENTER_KEYS and row >= 0):
            self._complete(self._model.stringList()[max(row, 0)])
        elif key == Qt.Key.Key_Escape:
            self._popup.hide()
        elif key in ENTER_KEYS:  # sent again, since the completer would not pass it to the parent
            self._popup.hide()
            QApplication.sendEvent(self, event)
            event.accept()
        else:
            super().keyPressEvent(event)

    def focusNextPrevChild(self, forwards: bool) -> bool:
        return not self._popup.isVisible() and super().focusNextPrevChild(forwards)

    def _typed(self) -> str:
        found = self._word.search(self.text()[: self.cursorPosition()])
        return found[0] if found else ""

    def _offer(self) -> None:
        typed = self._typed().casefold()
        matches = [one for one in self._choices() if typed in one.casefold()] if typed else []
        matches.sort(
            key=lambda one: (one.casefold() != typed, not one.casefold().startswith(typed))
        )
        self._model.setStringList(matches)
        if [one.casefold() for one in matches] in ([], [typed]):
            self._popup.hide()
        else:
            self.offers.complete()

    def _complete(self, choice: str) -> None:
        self.cursorBackward(True, len(self._typed()))
        self.insert(choice)
        self._popup.hide()


class CommentBox(QPlainTextEdit):
    """A line of text that wraps. Enter, Esc and Tab are left to its parent, as a `QLineEdit` does."""

    def __init__(self, lines: int) -> None:
        super().__init__()
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setFixedHeight(lines * self.fontMetrics().lineSpacing() + 13)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        self.setTabChangesFocus(True)

    def text(self) -> str:
        """Return the text."""
        return self.toPlainText()

    def setText(self, text: str) -> None:
        """Replace the text, with the cursor at its end."""
        self.setPlainText(text)
        self.moveCursor(QTextCursor.MoveOperation.End)

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        assert event is not None
        if event.key() in (*ENTER_KEYS, Qt.Key.Key_Escape):
            event.ignore()
        else:
            super().keyPressEvent(event)
