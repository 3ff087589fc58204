"""The figure of a paper."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from PyQt6.QtCore import QRectF, Qt
from PyQt6.QtGui import QImage, QPainter, QPaintEvent
from PyQt6.QtWidgets import (
    QWidget,
)

import lensfind_core as lf
from lensfind_app.session.session import Session
from lensfind_app.shell.figures import crop_of_grid
from lensfind_app.shell.publish.page import PublishPage, preview_note
from lensfind_app.shell.publishing import start_on_review
from lensfind_app.widgets import controls, dialogs
from lensfind_core.display.views import VIEWS
from lensfind_core.errors import LensfindError
from lensfind_core.lensfit.modelling import PICTURES
from lensfind_core.review.columns import review_table
from lensfind_core.runtime.batches import Work
from lensfind_core.tables.cuts import passing

SHOWN_OBJECTS, SHOWN_FITS = 18, 2  # in the preview; a lens fit takes seconds


class FigurePage(PublishPage):
    """Cutouts with their captions. It starts from the grid's views and zoom."""

    def __init__(self, session: Session) -> None:
        self.picture = _Paper()
        super().__init__(session, self.picture)
        self.objects = self.add_objects()
        widths = (("A journal's page", "page"), ("A column", "column"), ("Contact sheet", None))
        self.page_width = self.add_choice("Width", widths)
        changed = self.changed.emit
        self.across = controls.number(0, 20, changed, lowest_means="as many as fit")
        self.crop = controls.number(0, 3600, changed, decimals=1, suffix="″", lowest_means="whole")
        controls.set_number(self.crop, crop_of_grid(session) or 0)
        self.scale_bar = controls.checkbox("Scale bar", lambda _: changed())
        self.scale_bar.setChecked(True)
        self.compass = controls.checkbox("Compass", lambda _: changed())
        self.form.addRow("In a row", self.across)
        self.form.addRow("Side", self.crop)
        self.form.addRow("", controls.row(self.scale_bar, self.compass))
        self.views, self.caption = self.add_ticks("Panels"), self.add_ticks("Caption")
        titles = {name: view.title for name, view in VIEWS.items()} | PICTURES
        self.views.offer(titles, list(session.settings.views))
        names = [name for name in ("name", *review_table(session.review).columns) if name != "id"]
        usual = [name for name in ("grade", "score", "einstein_radius_arcsec") if name in names]
        self.caption.offer({name: name for name in names}, usual)

    def preview(self) -> Work[tuple[QImage, int, int]]:
        options, review = self._options(), self.session.review.path
        ids = options.pop("ids")
        shown = ids[: SHOWN_FITS if PICTURES.keys() & options["view"] else SHOWN_OBJECTS]

        def work() -> Work[tuple[QImage, int, int]]:
            with TemporaryDirectory() as folder:
                out = Path(folder, "figure.png")
                yield from lf.sheet.steps(review, out=out, ids=shown, **options)
                return QImage(str(out)), len(ids), len(shown)

        return work()

    def show_preview(self, preview: tuple[QImage, int, int]) -> str:
        self.picture.image, count, shown = preview
        self.picture.update()
        return preview_note(count, shown, "object")

    def save(self) -> None:
        if out := dialogs.ask_output(self.session, "Save the figure", "figure", dialogs.SHEETS):
            start_on_review(self.session, lf.sheet, out=out, **self._options())

    def _options(self) -> dict[str, Any]:
        if not (views := self.views.ticked):
            raise LensfindError("A figure needs a panel; tick one.")
        return {
            "ids": self._ids(),
            "view": views,
            "width": self.page_width.currentData(),
            "columns": int(self.across.value()) or None,
            "crop_arcsec": self.crop.value() or None,
            "caption": self.caption.ticked,
            "scale_bar": self.scale_bar.isChecked(),
            "compass": self.compass.isChecked(),
        }

    def _ids(self) -> list[str]:
        review = self.session.review
        if (cut := self.objects.currentData()) is None:
            places = self.session.grading.order
        else:
            places = np.lexsort((-review.scores, -np.maximum(review.final_marks(), 0)))
            places = places[passing(review_table(review), cut)[places]] if cut else places
        if not len(places):
            raise LensfindError("There are no such objects yet; choose others.")
        return [review.cutouts.ids[place] for place in places.tolist()]


class _Paper(QWidget):
    """A figure on white, as large as fits."""

    def __init__(self) -> None:
        super().__init__()
        self.image = QImage()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        room = self.rect().adjusted(12, 12, -12, -12)
        size = self.image.size().scaled(room.size(), Qt.AspectRatioMode.KeepAspectRatio)
        if self.image.isNull():
            return
        smooth = Qt.TransformationMode.SmoothTransformation
        fine = self.image.scaledToWidth(round(size.width() * self.devicePixelRatioF()), smooth)
        box = QRectF((self.width() - size.width()) // 2, room.top(), size.width(), size.height())
        with QPainter(self) as painter:
            painter.fillRect(box.adjusted(-12, -12, 12, 12), Qt.GlobalColor.white)
            painter.drawImage(box, fine)
