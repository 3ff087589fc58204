"""The dialog that shows what was understood of the data, and lets the user correct it."""

from collections.abc import Callable, Sequence

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QFormLayout,
    QHBoxLayout,
    QLineEdit,
    QVBoxLayout,
    QWidget,
)

from lensfind_app.session.session import Session
from lensfind_app.widgets import controls, terms, theme
from lensfind_app.widgets.tallies import TallyView
from lensfind_core.cutouts.assumptions import Remedy
from lensfind_core.cutouts.bands import are_named
from lensfind_core.cutouts.layouts.folders import FolderCutouts
from lensfind_core.errors import LensfindError, with_options
from lensfind_core.evaluation.exhibits import Tally
from lensfind_core.runtime.batches import Progress, Work
from lensfind_core.sources.info import DataInfo, data_info
from lensfind_core.sources.source import Source

IMAGES = (("Cutouts, of one object each", False), ("Fields: detect their objects", True))


class DataDialog(QDialog):
    """On the left is what `lensfind info` prints. ``done`` gets all that is stated on the right."""

    def __init__(self, parent: QWidget, session: Session, done: Callable[[Source], object]) -> None:
        super().__init__(parent)
        self.setWindowTitle("The data")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._review, self._done = session.review, done
        self.summary = theme.label("Reading the data…", wrap=True)
        self.facts = TallyView()
        self.problem = theme.label(colour=theme.ALARM, wrap=True)
        found = QVBoxLayout()
        for widget in (theme.heading("What lensfind understood"), self.summary, self.facts):
            found.addWidget(widget, widget is self.facts)
        layout = QHBoxLayout(self)
        layout.setSpacing(20)
        layout.addLayout(found, 1)
        layout.addWidget(self._form())
        terms.add_tooltips(self)
        self.resize(min(parent.width() - 80, 1060), min(parent.height() - 80, 620))
        source, cutouts = self._review.source, self._review.cutouts

        def read() -> Work[DataInfo]:
            yield Progress("Reading")
            return data_info(source, cutouts)

        job = session.jobs.start(read(), self._show_info, failed=self._show_failure, quiet=True)
        self.finished.connect(lambda: job.cancel())

    def lead_to(self, remedy: Remedy) -> None:
        """Give the keyboard to the control that settles an assumption."""
        boxes: dict[Remedy, QWidget] = {Remedy.PIXEL_SCALE: self.scale, Remedy.DETECT: self.images}
        boxes.get(remedy, self.bands).setFocus()

    def _form(self) -> QWidget:
        review, source = self._review, self._review.source
        example = review.cutouts.example()
        self.bands = QLineEdit(", ".join(source.bands))
        if source.bands or example.is_picture or not are_named(example.bands):
            order = "from blue to red" if example.is_picture else "in the file's order"
            hint = f"A name for each of the {len(example.bands)} planes, {order}."
            self.bands.setPlaceholderText("such as g, r, i")
        else:
            hint = "Those to use, from blue to red."
            self.bands.setPlaceholderText(", ".join(example.bands))
        self.scale = QLineEdit(f"{source.pixel_scale_arcsec or ''}")
        self.scale.setPlaceholderText("such as 0.2")
        if example.pixel_scale_arcsec not in (None, source.pixel_scale_arcsec):
            self.scale.setText("")
            self.scale.setPlaceholderText(f"{example.pixel_scale_arcsec:.3g}, as the data says")
            self.scale.setEnabled(False)
        self.seeing, self.zero_point = map(_numbers_box, (source.fwhm_arcsec, source.zero_point))
        self.images = controls.choice(IMAGES, lambda: None)
        self.images.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        controls.choose(self.images, source.detects)
        graded = bool(review.registry.keys)
        self.images.setEnabled(not graded)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        buttons.addButton("Apply", QDialogButtonBox.ButtonRole.AcceptRole)
        buttons.accepted.connect(self._submit)
        buttons.rejected.connect(self.reject)
        side = QWidget()
        side.setFixedWidth(380)
        form = QFormLayout()

        def remark(text: str) -> None:
            form.addRow("", theme.label(text, colour=theme.QUIET, scale=0.9, wrap=True))

        form.addRow(theme.heading("Correct it"))
        form.addRow("Bands", self.bands)
        remark(hint)
        form.addRow("Pixel scale (″)", self.scale)
        form.addRow("Seeing (″)", self.seeing)
        form.addRow("Zero point", self.zero_point)
        remark("One value, or one for each band between commas. A decimal point is a dot.")
        if source.detects or (type(review.cutouts) is FolderCutouts and not example.is_picture):
            form.addRow("The images are", self.images)
            if graded:
                remark("This would change the objects, so it needs a review with no grades.")
        column = QVBoxLayout(side)
        column.setContentsMargins(0, 0, 0, 0)
        column.addLayout(form)
        column.addWidget(self.problem)
        column.addStretch()
        kept = "Every grade is kept. Scores and fits that depend on a change are made again."
        column.addWidget(theme.label(kept, colour=theme.QUIET, wrap=True))
        column.addWidget(buttons)
        return side

    def _show_info(self, info: DataInfo) -> None:
        self.summary.setText(
            "\n".join(
                [*(f"{name}: {text}" for name, text in info.rows()), *map(with_options, info.notes)]
            )
        )
        rows = [
            [one.band * (not at), *row] for one in info.bands for at, row in enumerate(one.rows())
        ]
        self.facts.show_tally(Tally("", ["Band", "", "Value", "From"], rows))

    def _show_failure(self, error: Exception) -> None:
        self.summary.setText(with_options(error))
        if not isinstance(error, LensfindError):
            raise error

    def _submit(self) -> None:
        source, scale = self._review.source, self.scale.text().replace(",", ".").strip(' "″')
        # Saying that they are cutouts also settles a doubt, so it counts even as no change.
        detect = self.images.currentData() if self.images.isVisible() else None
        try:
            said = Source.of(
                source.path,
                bands=self.bands.text(),
                pixel_scale_arcsec=float(scale) if scale else None,
                fwhm_arcsec=self.seeing.text().strip(' "″'),
                zero_point=self.zero_point.text(),
                detect=detect
                if detect != source.detects or source.assumptions(self._review.cutouts)
                else None,
                so_far=0,
            )
        except ValueError:
            self.problem.setText("The pixel scale is a number, such as 0.2.")
        except LensfindError as error:
            self.problem.setText(with_options(error))
        else:
            self.accept()
            self._done(said)


def _numbers_box(stated: Sequence[float]) -> QLineEdit:
    box = QLineEdit(", ".join(f"{value:g}" for value in stated))
    box.setPlaceholderText("as on the left")
    return box
