"""The command palette: type a word to find any command, and see its key."""

from collections.abc import Sequence

from PyQt6.QtCore import QPoint, Qt
from PyQt6.QtGui import QColor, QKeyEvent
from PyQt6.QtWidgets import (
    QFrame,
    QHeaderView,
    QLineEdit,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
    QWidget,
)

from lensfind_app.shell.menus import CommandAction
from lensfind_app.widgets import terms, theme

WIDTH_PIX, HEIGHT_PIX = 720, 380
LIST_KEYS = (Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_PageUp, Qt.Key.Key_PageDown)
NEEDS = {"review": "Open some data first.", "grid": "This works in the Grade workspace (F1)."}


def matching(actions: Sequence[CommandAction], query: str) -> list[CommandAction]:
    """Return the commands that have every word of a query in their text, menu or keys.

    Those that can run come first, then those whose own text has the words, then those with a key.
    """
    words = query.casefold().split()

    def has_words(text: str) -> bool:
        return all(word in text.casefold() for word in words)

    found = [one for one in actions if has_words(f"{one.title} {one.path} {one.command.keys}")]
    return sorted(
        found, key=lambda one: (not one.isEnabled(), not has_words(one.title), not one.keys_text)
    )


class CommandPalette(QFrame):
    """A pop-up, so no key or click reaches the grid while it is open.

    It runs a command as its menu item would, with the same check that the object is on the screen.
    """

    def __init__(self, window: QWidget, actions: Sequence[CommandAction]) -> None:
        super().__init__(window, Qt.WindowType.Popup)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setAttribute(Qt.WidgetAttribute.WA_NoMouseReplay)
        self.setObjectName("palette")
        self.setStyleSheet(f"#palette {{ border: 1px solid {theme.ACCENT} }}")
        self._actions = actions
        self.found: list[CommandAction] = []
        self.query = QLineEdit()
        self.query.setPlaceholderText("Type a word, such as export, zoom or team")
        self.query.setTextMargins(4, 4, 4, 4)
        self.hint = theme.label(colour=theme.QUIET, wrap=True)
        self.rows = QTreeWidget()
        self.rows.setColumnCount(3)
        self.rows.setHeaderHidden(True)
        self.rows.setRootIsDecorated(False)
        self.rows.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        if (header := self.rows.header()) is not None:
            header.setStretchLastSection(False)
            header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
            header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.query.textChanged.connect(self._list)
        self.rows.currentItemChanged.connect(self._show_hint)
        self.rows.itemClicked.connect(self._run)
        layout = QVBoxLayout(self)
        for widget in (self.query, self.rows, self.hint):
            layout.addWidget(widget)
        self._list()
        self.resize(min(WIDTH_PIX, window.width()), HEIGHT_PIX)
        self.move(window.mapToGlobal(QPoint((window.width() - self.width()) // 2, 56)))
        self.show()
        self.query.setFocus()

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        assert event is not None
        if event.key() in LIST_KEYS:
            self.rows.keyPressEvent(event)
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._run()
        else:
            super().keyPressEvent(event)  # Esc closes a pop-up

    @property
    def _chosen(self) -> CommandAction | None:
        row = self.rows.currentIndex().row()
        return self.found[row] if 0 <= row < len(self.found) else None

    def _list(self) -> None:
        self.rows.clear()
        self.found = matching(self._actions, self.query.text())
        for action in self.found:
            title = action.title + "  ✓" * action.isChecked()
            item = QTreeWidgetItem(self.rows, [title, action.path, action.keys_text])
            colours = (theme.TEXT, theme.QUIET, theme.ACCENT)
            for column, colour in enumerate(
                colours if action.isEnabled() else [theme.DISABLED] * 3
            ):
                item.setForeground(column, QColor(colour))
        self.rows.setCurrentItem(self.rows.topLevelItem(0))
        self._show_hint()

    def _show_hint(self) -> None:
        if (action := self._chosen) is None:
            self.hint.setText("No command has those words.")
        elif not action.isEnabled():
            self.hint.setText(NEEDS[action.command.needs])
        else:
            self.hint.setText(terms.explained(action.title) or "Enter runs it; Esc closes.")

    def _run(self) -> None:
        if (action := self._chosen) and action.isEnabled():
            self.close()
            action.trigger()  # at once: the pointer must not move the highlight in between
