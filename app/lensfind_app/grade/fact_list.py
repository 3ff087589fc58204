"""A table of facts. It is painted directly, since laying out labels would slow every key."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import NamedTuple

from PyQt6.QtCore import QEvent, QRect, Qt
from PyQt6.QtGui import QColor, QFont, QHelpEvent, QPainter, QPaintEvent, QResizeEvent
from PyQt6.QtWidgets import QToolTip, QWidget

from lensfind_app.widgets import theme
from lensfind_core.display.marks import GRADE_COLOURS
from lensfind_core.review.inspection import Detail

LABEL_SHARES = 0.44, 0.7  # of the width at most: beside long values, and beside short ones
GAP_PIX, ROW_GAP_PIX, TITLE_GAP_PIX = 8, 3, 10
MAX_LETTERS = 600  # of one value


class _Text(NamedTuple):
    rect: QRect
    text: str
    colour: str
    flags: int
    tooltip: str = ""
    is_title: bool = False


class FactList(QWidget):
    """Shows labels and values in two columns, under their titles. It is as high as they need."""

    def __init__(self) -> None:
        super().__init__()
        self.sections: Mapping[str, Sequence[Detail]] = {}
        self._texts: list[_Text] = []

    def show_sections(self, sections: Mapping[str, Sequence[Detail]]) -> None:
        """Replace what is shown."""
        if sections != self.sections:
            self.sections = sections
            self._lay_out()

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        if event and event.size().width() != event.oldSize().width():
            self._lay_out()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        assert event is not None
        title = QFont(self.font())
        title.setBold(True)
        title.setPointSizeF(0.85 * title.pointSizeF())
        with QPainter(self) as painter:
            for one in self._texts:
                if one.rect.intersects(event.rect()):
                    painter.setFont(title if one.is_title else self.font())
                    painter.setPen(QColor(one.colour))
                    painter.drawText(one.rect, one.flags, one.text)

    def event(self, event: QEvent | None) -> bool:
        if isinstance(event, QHelpEvent):
            tip = next((one.tooltip for one in self._texts if one.rect.contains(event.pos())), "")
            QToolTip.showText(event.globalPos(), f"<p>{escape(tip)}</p>" if tip else "", self)
            return True
        return super().event(event)

    def _lay_out(self) -> None:
        metrics, width, top = self.fontMetrics(), self.width(), 0
        line, self._texts = metrics.height(), []
        for title, facts in self.sections.items():
            if title:
                rect = QRect(0, top + TITLE_GAP_PIX, width, line)
                self._texts.append(_Text(rect, title.upper(), theme.QUIET, 0, is_title=True))
                top = rect.bottom() + ROW_GAP_PIX
            advance = metrics.horizontalAdvance
            least, most = (round(share * width) for share in LABEL_SHARES)
            widest = max(advance(fact.label) for fact in facts) + 1
            for fact in facts:
                spare = width - GAP_PIX - advance(fact.text[:MAX_LETTERS]) - 1
                # Values line up, but a long label may push a short value to the right.
                column = max(min(widest, least), min(advance(fact.label) + 1, spare, most))
                tip = ": ".join(filter(None, (fact.label, fact.description)))
                label = metrics.elidedText(fact.label, Qt.TextElideMode.ElideMiddle, column)
                self._texts.append(_Text(QRect(0, top, column, line), label, theme.QUIET, 0, tip))
                left = column + GAP_PIX if fact.label else 0
                text, room = fact.text[:MAX_LETTERS], QRect(left, top, width - left, line)
                flags = Qt.TextFlag.TextWordWrap.value
                if (needed := metrics.boundingRect(room, flags, text)).width() > room.width():
                    flags = Qt.TextFlag.TextWrapAnywhere.value
                    needed = metrics.boundingRect(room, flags, text)
                room.setHeight(max(needed.height(), line))
                colour = GRADE_COLOURS[fact.grade] if fact.grade else theme.TEXT
                self._texts.append(_Text(room, text, colour, flags, tip))
                top = room.bottom() + ROW_GAP_PIX
        self.setFixedHeight(top)
        self.update()
