"""The About box."""

from collections.abc import Callable

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QDialog, QLabel, QVBoxLayout, QWidget

from lensfind_app.widgets import controls, theme
from lensfind_core.version import SOFTWARE

ABOUT = """Ranks survey cutouts for strong gravitational lenses, and lets astronomers grade them by eye. \
It builds on Hartley et al. (2017) and Donalek et al. (2008).

If it helps your work, please cite it, and the methods that you used.

Free software under the GNU General Public License, version 3, with no warranty."""


class AboutDialog(QDialog):
    """The version and the licence, and the way to the bibliography."""

    def __init__(self, parent: QWidget, show_citations: Callable[[], object]) -> None:
        super().__init__(parent)
        self.setWindowTitle("About lensfind")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setFixedWidth(460)
        icon = QLabel()
        icon.setPixmap(parent.windowIcon().pixmap(64, 64))
        cite = controls.button("How to cite", self.close)
        cite.clicked.connect(lambda: show_citations())
        layout = QVBoxLayout(self)
        layout.setSpacing(14)
        layout.addLayout(controls.row(icon, theme.label(SOFTWARE, scale=1.8), stretch=True))
        layout.addWidget(theme.label(ABOUT, wrap=True))
        layout.addLayout(controls.row(cite, controls.button("Close", self.close)))
