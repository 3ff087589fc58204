"""A problem, shown above the workspace until it is dismissed. It never takes the keyboard."""

from collections.abc import Callable

from PyQt6.QtCore import Qt
from PyQt6.QtGui import QColor, QPalette
from PyQt6.QtWidgets import QHBoxLayout, QWidget

from lensfind_app import controls, theme


class Banner(QWidget):
    """A red strip with one sentence."""

    def __init__(self) -> None:
        super().__init__()
        self.setPalette(QPalette(QColor(theme.FIELD), QColor("#5a1f26")))
        self.setAutoFillBackground(True)
        self.text = theme.label(colour="white", wrap=True)
        self.text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.text.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._remedy: Callable[[], object] | None = None
        self.remedy = controls.button("Save elsewhere…", lambda: self._remedy and self._remedy())
        layout = QHBoxLayout(self)
        layout.addWidget(self.text, 1)
        layout.addWidget(self.remedy)
        layout.addWidget(controls.button("Dismiss", self.hide))
        self.hide()

    def tell(self, text: str, save_elsewhere: Callable[[], object] | None = None) -> None:
        """Show a problem."""
        self._remedy = save_elsewhere
        self.remedy.setVisible(save_elsewhere is not None)
        self.text.setText(text)
        self.show()
