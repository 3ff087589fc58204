"""A table of text whose numbers line up."""

import re

from PyQt6.QtCore import Qt, pyqtSignal
from PyQt6.QtWidgets import QHeaderView, QTableWidget, QTableWidgetItem

from lensfind_app.widgets import controls, terms, theme
from lensfind_core.evaluation.exhibits import Tally

MAX_ROWS = 12  # in view at once
NUMBER = re.compile(r"[-+−]?\d[\d,.e%″+\-−±() ]*(to [-+−\d.%]+\))?|")
STYLE = f"""
QTableWidget {{ background: transparent; border: none }}
QTableWidget::item {{ padding: 0 10px; border-bottom: 1px solid {theme.FIELD} }}
QHeaderView {{ background: transparent }}
QHeaderView::section {{ background: transparent; color: {theme.QUIET}; padding: 3px 11px;
    border: none; border-bottom: 1px solid {theme.DISABLED} }}
"""


class TallyView(QTableWidget):
    """Columns of numbers are aligned right and the others left, each with its heading."""

    picked = pyqtSignal(str, object)  # a title, and the objects behind the cell that was clicked

    def __init__(self, tally: Tally | None = None) -> None:
        super().__init__()
        self.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        self.setSelectionMode(QTableWidget.SelectionMode.NoSelection)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setShowGrid(False)
        self.setStyleSheet(STYLE)
        top, side = self.horizontalHeader(), self.verticalHeader()
        assert top is not None and side is not None
        top.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        side.setDefaultSectionSize(self.fontMetrics().height() + 10)
        side.hide()
        self.cellClicked.connect(self._pick)
        self.show_tally(tally or Tally("", [], []))
        if tally:
            rows = side.defaultSectionSize() * min(len(tally.rows), MAX_ROWS)
            self.setFixedHeight(top.sizeHint().height() + rows + controls.SCROLL_BAR_PIX)

    def show_tally(self, tally: Tally) -> None:
        """Replace the contents."""
        self.tally = tally
        self.setRowCount(len(tally.rows))
        self.setColumnCount(len(tally.headings))
        for column, heading in enumerate(tally.headings):
            texts = [row[column] for row in tally.rows]
            numeric = all(map(NUMBER.fullmatch, texts))
            side = Qt.AlignmentFlag.AlignRight if numeric else Qt.AlignmentFlag.AlignLeft
            top, *cells = items = [QTableWidgetItem(text) for text in (heading, *texts)]
            for item in items:
                item.setTextAlignment(side | Qt.AlignmentFlag.AlignVCenter)
            top.setToolTip(terms.tooltip(heading))
            self.setHorizontalHeaderItem(column, top)
            for row, item in enumerate(cells):
                self.setItem(row, column, item)

    def _pick(self, row: int, column: int) -> None:
        tally = self.tally
        if (row, column) in tally.objects:
            title = f"{tally.title}: {tally.rows[row][0]}, {tally.headings[column]}"
            self.picked.emit(title, tally.objects[row, column])
