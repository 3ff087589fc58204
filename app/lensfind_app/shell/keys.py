"""The list of all keys."""

from collections.abc import Iterable
from itertools import groupby
from typing import Any

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QDialog, QGridLayout, QWidget

from lensfind_app.widgets import theme
from lensfind_app.widgets.command import Command

COLUMNS = 4


class KeysDialog(QDialog):
    """A window that lists them by menu."""

    def __init__(self, parent: QWidget, everything: Iterable[Command[Any]]) -> None:
        super().__init__(parent)
        self.setWindowTitle("Keys")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        layout = QGridLayout(self)
        layout.setContentsMargins(20, 8, 20, 20)
        layout.setHorizontalSpacing(18)
        heights = [0] * COLUMNS
        for menu, commands in groupby(
            (c for c in everything if c.keys), lambda command: command.menu
        ):
            column = heights.index(min(heights))
            layout.addWidget(theme.heading(menu), heights[column], 2 * column, 1, 2)
            for row, command in enumerate(commands, heights[column] + 1):
                layout.addWidget(
                    theme.label(command.keys.replace(" ", ", "), colour=theme.ACCENT),
                    row,
                    2 * column,
                )
                layout.addWidget(theme.label(command.text), row, 2 * column + 1)
                heights[column] = row + 1
        hint = "Pointing at a cutout highlights it, and the wheel moves the burnout. Hold a view's key to blink."
        layout.addWidget(theme.label(hint, colour=theme.QUIET), max(heights), 0, 1, 2 * COLUMNS)
