"""A problem, shown above the workspace until it is dismissed. It never takes the keyboard."""

from collections.abc import Callable

from PyQt6.QtCore import Qt
from PyQt6.QtGui import QColor, QPalette
from PyQt6.QtWidgets import QHBoxLayout, QWidget

from lensfind_app.widgets import controls, theme
from lensfind_core.errors import with_options


class Banner(QWidget):
    """A strip, red at first, with some text and perhaps a remedy."""

    def __init__(self) -> None:
        super().__init__()
        self.set_colour("#5a1f26")
        self.setAutoFillBackground(True)
        self.text = theme.label(colour="white", wrap=True)
        self.text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.text.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._remedy: Callable[[], object] | None = None
        self.remedy = controls.button("", lambda: self._remedy and self._remedy())
        layout = QHBoxLayout(self)
        layout.addWidget(self.text, 1)
        layout.addWidget(self.remedy)
        layout.addWidget(controls.button("Dismiss", self.hide))
        self.hide()

    def set_colour(self, colour: str) -> None:
        """Change the background."""
        self.setPalette(QPalette(QColor(theme.FIELD), QColor(colour)))

    def tell(self, text: str, remedy: Callable[[], object] | None = None, button: str = "") -> None:
        """Show a problem, with a ``button`` for its ``remedy``."""
        self._remedy = remedy
        self.remedy.setText(button)
        self.remedy.setVisible(remedy is not None)
        self.text.setText(with_options(text))
        self.show()
