"""The table of a paper, or the catalogue."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import (
    QSplitter,
)

import lensfind_core as lf
from lensfind_app.session.session import Session
from lensfind_app.shell.publish.page import PublishPage, file_view, preview_note
from lensfind_app.shell.publishing import start_on_review
from lensfind_app.widgets import dialogs
from lensfind_app.widgets.tallies import TallyView
from lensfind_core.evaluation.exhibits import Tally
from lensfind_core.publish.catalogue import Selection, catalogue_of
from lensfind_core.publish.formats import columns_for, write_catalogue
from lensfind_core.publish.typesetting import DECIMALS
from lensfind_core.runtime.batches import Work
from lensfind_core.tables.table import Table

SHOWN_ROWS = 30  # in the preview
TEXT_FORMATS = (".tex", ".mrt", ".reg", ".sub", ".csv", ".ecsv")


class TablePreview(NamedTuple):
    """The start of a table."""

    selection: Selection
    catalogue: Table  # with all its columns
    head: Table  # the first rows of the columns that are written
    text: str  # a file of those rows, if it is text


class TablePage(PublishPage):
    """The catalogue in any format. Until the user ticks a column, a format has its usual ones."""

    def __init__(self, session: Session) -> None:
        super().__init__(session, split := QSplitter(Qt.Orientation.Vertical))
        self.cells, self.text = TallyView(), file_view()
        split.addWidget(self.cells)
        split.addWidget(self.text)
        split.setSizes([3000, 2000])
        self.objects = self.add_objects()
        kinds = sorted(dialogs.EXPORTS.split(";;"), key=lambda kind: "*.tex" not in kind)
        self.format = self.add_choice("Format", [(k.replace("*", ""), k) for k in kinds])
        self.columns = self.add_ticks("Columns")
        self.columns.itemChanged.connect(self._choose_columns)
        self._chosen = False
        self._last: TablePreview | None = None

    def preview(self) -> Work[TablePreview]:
        options, suffix, last = self._options(), self._suffix, self._last
        keep, ids = options.pop("keep"), options.pop("ids")
        selection = Selection(ids=None if ids is None else frozenset(ids), **options)
        review = self.session.review.path

        def work() -> Work[TablePreview]:
            same = last and last.selection == selection
            whole = (
                last.catalogue if last and same else (yield from catalogue_of(review, selection))
            )
            with TemporaryDirectory() as folder:
                path, text = Path(folder, f"table{suffix}"), ""
                head = columns_for(whole, path, keep).take(np.arange(len(whole))[:SHOWN_ROWS])
                if suffix in TEXT_FORMATS:
                    write_catalogue(head, path)
                    text = path.read_text("utf-8")
            return TablePreview(selection, whole, head, text)

        return work()

    def show_preview(self, preview: TablePreview) -> str:
        self._last, head = preview, preview.head
        names = list(head.columns)
        if not self._chosen:
            self.columns.offer({name: name for name in preview.catalogue.columns}, names)
        self.columns.setEnabled(self._has_columns)
        rows = [[_cell(head, name, row) for name in names] for row in range(len(head))]
        self.cells.show_tally(Tally("", names, rows))
        self.cells.setVisible(self._has_columns)
        self.text.setPlainText(preview.text)
        self.text.setVisible(bool(preview.text) or not self._has_columns)
        return preview_note(len(preview.catalogue), len(head), "row")

    def save(self) -> None:
        kind = self.format.currentData()
        if out := dialogs.ask_output(self.session, "Save the table", "candidates", kind):
            start_on_review(self.session, lf.export, out=out, **self._options())

    @property
    def _suffix(self) -> str:
        return str(re.findall(r"\.\w+", self.format.currentData())[0])

    @property
    def _has_columns(self) -> bool:
        return self._suffix not in (".reg", ".sub")

    def _choose_columns(self) -> None:
        self._chosen = bool(self.columns.ticked)

    def _options(self) -> dict[str, Any]:
        cut = self.objects.currentData()
        return {
            "where": cut or "",
            "ids": self.session.pager.selected_ids if cut is None else None,
            "keep": self.columns.ticked if self._chosen and self._has_columns else [],
            "hide_names": not self.session.settings.show_names,
        }


def _cell(table: Table, name: str, row: int) -> str:
    text = table.brief(name, row)
    if text and name in DECIMALS and table.columns[name].dtype.kind == "f":
        return f"{table.columns[name][row]:.{DECIMALS[name]}f}"
    return text
