"""The start page."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QLabel, QListWidget, QListWidgetItem, QVBoxLayout, QWidget

from lensfind_app import controls, theme
from lensfind_app.recent import recent_reviews

if TYPE_CHECKING:
    from lensfind_app.window import Window


class StartPage(QWidget):
    """Offers Open, Demo and the recent reviews."""

    def __init__(self, window: "Window") -> None:
        super().__init__()
        icon = QLabel()
        icon.setPixmap(window.windowIcon().pixmap(96, 96))
        offers: dict[str, Callable[[], None]] = {
            "Open a folder…": partial(window.ask_to_open, folder=True),
            "Open a stack or a review…": partial(window.ask_to_open, folder=False),
            "Try the demo": window.open_demo,
        }
        buttons = [
            controls.button(text, partial(window.attempt, run)) for text, run in offers.items()
        ]
        for button in buttons:
            button.setMinimumSize(190, 40)
        self.recent = QListWidget()
        self.recent.setFixedSize(590, 190)
        for path, title in recent_reviews().items():
            item = QListWidgetItem(title, self.recent)
            item.setData(Qt.ItemDataRole.UserRole, path)
        for signal in (self.recent.itemClicked, self.recent.itemActivated):
            signal.connect(lambda item: window.open_path(Path(item.data(Qt.ItemDataRole.UserRole))))
        layout, centred = QVBoxLayout(self), Qt.AlignmentFlag.AlignHCenter
        layout.setSpacing(12)
        layout.addStretch(2)
        hint = "Drop a folder of cutouts here: FITS files, NumPy or HDF5 stacks, or pictures."
        for widget in (
            icon,
            theme.label("lensfind", scale=2.6),
            theme.label(hint, colour=theme.QUIET),
        ):
            layout.addWidget(widget, alignment=centred)
        layout.addSpacing(12)
        row = controls.row(*buttons, stretch=True)
        row.insertStretch(0)
        layout.addLayout(row)
        for part in (theme.heading("Recent"), self.recent) if self.recent.count() else ():
            layout.addWidget(part, alignment=centred)
        layout.addStretch(3)
