"""The list of all keys."""

from collections.abc import Iterable
from itertools import groupby

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QDialog, QGridLayout, QWidget

from lensfind_app.shell.menus import CommandAction
from lensfind_app.widgets import theme

COLUMNS = 4


class KeysDialog(QDialog):
    """A window that lists them by menu."""

    def __init__(self, parent: QWidget, everything: Iterable[CommandAction]) -> None:
        super().__init__(parent)
        self.setWindowTitle("Keys")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        layout = QGridLayout(self)
        layout.setContentsMargins(20, 8, 20, 20)
        layout.setHorizontalSpacing(18)
        heights = [0] * COLUMNS
        for menu, commands in groupby(
            (one for one in everything if one.keys_text), lambda one: one.path.split(" > ")[0]
        ):
            column = heights.index(min(heights))
            layout.addWidget(theme.heading(menu), heights[column], 2 * column, 1, 2)
            for row, command in enumerate(commands, heights[column] + 1):
                layout.addWidget(
                    theme.label(command.keys_text, colour=theme.ACCENT),
                    row,
                    2 * column,
                )
                layout.addWidget(theme.label(command.title), row, 2 * column + 1)
                heights[column] = row + 1
        hint = "Pointing at a cutout highlights it, and the wheel moves the burnout. Hold a view's key to blink."
        layout.addWidget(theme.label(hint, colour=theme.QUIET), max(heights), 0, 1, 2 * COLUMNS)
