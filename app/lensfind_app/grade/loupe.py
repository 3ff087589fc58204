"""The loupe: the highlighted cutout, large, beside each of its bands."""

import math
from dataclasses import replace

from PyQt6.QtCore import QRect
from PyQt6.QtGui import QColor, QPainter, QPaintEvent
from PyQt6.QtWidgets import QWidget

from lensfind_app import theme
from lensfind_app.grade.cells import Cell, describe, draw_cell
from lensfind_app.grade.tiles import to_image
from lensfind_app.session import Session
from lensfind_core.display.bigeye import bigeye
from lensfind_core.review.marks import UNSEEN


class Loupe(QWidget):
    """Follows the highlight, so that the page can be graded one cutout at a time."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        for signal in (session.page_changed, session.marks_changed, session.settings_changed):
            signal.connect(self.update)

    def paintEvent(self, event: QPaintEvent | None) -> None:
        session, settings = self._session, self._session.settings
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(theme.BACKGROUND))
            if not session.grading.page:
                return
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            cell = describe(session, min(session.grading.highlight, len(session.grading.page) - 1))
            _, cutout, picture, _ = session.tiles[cell.name]
            bands = cutout.bands if cutout and len(cutout.bands) > 1 else ()
            main = QRect(0, 0, self.width() * 3 // 5 if bands else self.width(), self.height())
            if cutout and cutout.ra_deg is not None:
                cell = cell._replace(
                    detail=f"{cutout.ra_deg:.5f} {cutout.dec_deg:+.5f}   {cell.detail}"
                )
            draw_cell(
                painter, main, cell, to_image(picture.render(settings.burnout)) if picture else None
            )
            columns = math.ceil(math.sqrt(len(bands) * 0.7))
            for at, band in enumerate(bands):
                assert cutout is not None
                width, height = (
                    (self.width() - main.width()) // columns,
                    self.height() // -(-len(bands) // columns),
                )
                room = QRect(
                    main.width() + at % columns * width, at // columns * height, width, height
                )
                grey = bigeye(cutout, replace(settings.stretch, bands=(band,))).render(
                    settings.burnout
                )
                warning = "missing" if band in cutout.missing_bands else ""
                draw_cell(painter, room, Cell(band, UNSEEN, False, "", warning, ""), to_image(grey))
