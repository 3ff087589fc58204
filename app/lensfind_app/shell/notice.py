"""What the ranking assumes, and the dialog that settles it."""

from collections.abc import Callable, Sequence

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QDialog, QDialogButtonBox, QFormLayout, QLineEdit, QPushButton, QWidget

from lensfind_app.widgets import theme
from lensfind_app.widgets.banner import Banner
from lensfind_core.cutouts.assumptions import Assumption, Doubt, Remedy
from lensfind_core.cutouts.bands import are_named
from lensfind_core.cutouts.collection import Cutout
from lensfind_core.errors import LensfindError, with_options
from lensfind_core.sources.source import Source

COLOURS = {Doubt.NONE: "#1d3550", Doubt.DOUBTFUL: "#5c4410", Doubt.CONTRADICTED: "#5c4410"}
BUTTONS = {
    Remedy.NAME_BANDS: "Name the bands…",
    Remedy.CHOOSE_BANDS: "Choose the bands…",
    Remedy.PIXEL_SCALE: "State the pixel scale…",
    Remedy.TRAIN: "Train a model…",
}


class Notice(Banner):
    """Shows assumptions, the most doubtful first, with a button for its remedy."""

    def __init__(self, settle: Callable[[Remedy], object]) -> None:
        super().__init__()
        self._settle = settle

    def tell_of(self, assumptions: Sequence[Assumption], *, ranked: bool) -> None:
        """Show ``assumptions``, or go away if there are none."""
        if not assumptions:
            self.hide()
            return
        ordered = sorted(assumptions, key=lambda assumption: -assumption.against)
        first, sentences = ordered[0], [assumption.sentence for assumption in ordered]
        if first.against == Doubt.CONTRADICTED:
            sentences.insert(0, "Do not trust this ranking." if ranked else "Not ranked.")
        self.set_colour(COLOURS[first.against])
        self.tell(" ".join(sentences), lambda: self._settle(first.remedy), BUTTONS[first.remedy])


class DescribeData(QDialog):
    """Asks for the bands and the pixel scale of an open review's data."""

    def __init__(
        self, parent: QWidget, source: Source, example: Cutout, done: Callable[[Source], object]
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Bands and pixel scale")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setMinimumWidth(460)
        self._path, self._done = source.path, done
        self.bands = QLineEdit(", ".join(source.bands))
        self.scale = QLineEdit(f"{source.pixel_scale_arcsec or ''}")
        self.scale.setPlaceholderText("such as 0.2")
        if example.pixel_scale_arcsec not in (None, source.pixel_scale_arcsec):
            self.scale.setText("")
            self.scale.setPlaceholderText(f"{example.pixel_scale_arcsec:.3g}, as the data says")
            self.scale.setEnabled(False)
        if source.bands or not are_named(example.bands):
            hint = f"A name for each of the {len(example.bands)} planes, in the file's order."
            self.bands.setPlaceholderText("such as g, r, i")
        else:
            hint = "Those to use, from blue to red."
            self.bands.setPlaceholderText(", ".join(example.bands))
        self.problem = theme.label(colour=theme.ALARM, wrap=True)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        again = QPushButton("Score again")
        buttons.addButton(again, QDialogButtonBox.ButtonRole.AcceptRole)
        buttons.accepted.connect(self._submit)
        buttons.rejected.connect(self.reject)
        form = QFormLayout(self)
        form.addRow("Bands", self.bands)
        form.addRow("", theme.label(hint, colour=theme.QUIET))
        form.addRow("Arcseconds a pixel", self.scale)
        form.addRow("", theme.label("Every grade is kept.", colour=theme.QUIET))
        form.addRow(self.problem)
        form.addRow(buttons)
        again.setDefault(True)

    def _submit(self) -> None:
        scale = self.scale.text().replace(",", ".").strip(' "″')
        try:
            said = Source.of(
                self._path,
                bands=self.bands.text(),
                pixel_scale_arcsec=float(scale) if scale else None,
            )
        except ValueError:
            self.problem.setText("The pixel scale is a number, such as 0.2.")
        except LensfindError as error:
            self.problem.setText(with_options(error))
        else:
            self.accept()
            self._done(said)
