"""The start page."""

from collections.abc import Callable, Mapping
from pathlib import Path

from PyQt6.QtCore import Qt
from PyQt6.QtGui import QIcon
from PyQt6.QtWidgets import QLabel, QListWidget, QListWidgetItem, QVBoxLayout, QWidget

from lensfind_app.shell.recent import recent_reviews
from lensfind_app.widgets import controls, theme


class StartPage(QWidget):
    """Offers Open, Demo and the recent reviews."""

    def __init__(
        self,
        picture: QIcon,
        offers: Mapping[str, Callable[[], object]],
        open_path: Callable[[Path], object],
    ) -> None:
        super().__init__()
        icon = QLabel()
        icon.setPixmap(picture.pixmap(96, 96))
        buttons = [controls.button(text, run) for text, run in offers.items()]
        for button in buttons:
            button.setMinimumSize(190, 40)
        self.recent = QListWidget()
        self.recent.setFixedSize(590, 190)
        for path, title in recent_reviews().items():
            item = QListWidgetItem(title, self.recent)
            item.setData(Qt.ItemDataRole.UserRole, path)
        for signal in (self.recent.itemClicked, self.recent.itemActivated):
            signal.connect(lambda item: open_path(Path(item.data(Qt.ItemDataRole.UserRole))))
        layout, centred = QVBoxLayout(self), Qt.AlignmentFlag.AlignHCenter
        layout.setSpacing(12)
        layout.addStretch(2)
        hint = (
            "Drop cutouts here (FITS files, stacks or pictures), a field, or a table of positions."
        )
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
