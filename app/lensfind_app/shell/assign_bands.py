"""The page that asks what a folder's sets of files are, when nothing in them says."""

from collections.abc import Callable

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QGridLayout, QLabel, QLineEdit, QVBoxLayout, QWidget

from lensfind_app.session.page_images import to_image, to_pixmap
from lensfind_app.widgets import controls, theme
from lensfind_core.cutouts.formats.containers import read_planes
from lensfind_core.cutouts.formats.naming import ImageFile
from lensfind_core.cutouts.layouts.assembly import Assembler
from lensfind_core.cutouts.layouts.regrouping import SEPARATE, AmbiguousError
from lensfind_core.display.bigeye import bigeye
from lensfind_core.display.picture import Stretch
from lensfind_core.errors import UnreadableError

PREVIEW_PIX = 170


class AssignBands(QWidget):
    """Shows one set, with a box under each file for its band."""

    def __init__(self, found: AmbiguousError, choose: Callable[[list[str]], object]) -> None:
        super().__init__()
        centred = Qt.AlignmentFlag.AlignHCenter
        grid = QGridLayout()
        grid.setAlignment(centred)
        self.boxes = [QLineEdit() for _ in found.example]
        for at, (part, file) in enumerate(found.example.items()):
            self.boxes[at].setPlaceholderText("band, such as r")
            self.boxes[at].setFixedWidth(PREVIEW_PIX)
            self.boxes[at].textChanged.connect(self._check)
            self.boxes[at].returnPressed.connect(lambda: self.as_bands.click())
            for line, widget in enumerate((_preview(file), theme.label(part), self.boxes[at])):
                grid.addWidget(widget, 3 * (at // 5) + line, at % 5, centred)
        self.as_bands = controls.button(
            f"Open as {found.objects:,} objects in these bands", lambda: choose(self._names())
        )
        self.as_objects = controls.button(
            "Each file is an object of its own", lambda: choose([SEPARATE])
        )
        buttons = controls.row(self.as_bands, self.as_objects, stretch=True)
        buttons.insertStretch(0)
        text = f"{found.path} has {found.objects:,} sets like this one. Your answer is remembered."
        layout = QVBoxLayout(self)
        layout.setSpacing(14)
        layout.addStretch(2)
        layout.addWidget(
            theme.label("Are these files one object's bands?", scale=1.6), alignment=centred
        )
        layout.addWidget(theme.label(text, colour=theme.QUIET), alignment=centred)
        layout.addLayout(grid)
        layout.addLayout(buttons)
        layout.addStretch(3)
        self.setFocusProxy(self.boxes[0])
        self._check()

    def _names(self) -> list[str]:
        return [box.text().strip() for box in self.boxes]

    def _check(self) -> None:
        self.as_bands.setEnabled(
            len({name.casefold() for name in self._names() if name}) == len(self.boxes)
        )


def _preview(file: ImageFile) -> QLabel:
    shown = theme.label(colour=theme.ALARM, wrap=True)
    shown.setFixedSize(PREVIEW_PIX, PREVIEW_PIX)
    try:
        picture = bigeye(Assembler().cutout("", read_planes(file)), Stretch())
    except UnreadableError as error:
        shown.setText(str(error))
    else:
        shown.setPixmap(to_pixmap(to_image(picture.render()), shown.size()))
    return shown
