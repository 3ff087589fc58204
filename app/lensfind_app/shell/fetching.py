"""From a table of positions to its first page."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from PyQt6.QtWidgets import QLineEdit

import lensfind_core as lf
from lensfind_app.widgets import controls, dialogs
from lensfind_app.widgets.survey_dialog import SurveyDialog
from lensfind_core.cutouts.services.service import Service
from lensfind_core.errors import LensfindError
from lensfind_core.review.settings import Settings
from lensfind_core.runtime.batches import Work
from lensfind_core.sources.source import Source
from lensfind_core.tables.meanings import has_positions
from lensfind_core.tables.reading import read_table
from lensfind_core.workflows.arriving import until_there_are


def positions_in(path: Path) -> int:
    """Return the number of rows, if a file is a table of positions, and else 0."""
    with suppress(LensfindError):
        if path.is_file() and has_positions(table := read_table(path)):
            return len(table)
    return 0


class FetchDialog(SurveyDialog):
    """Offers to fetch a table's cutouts, into a folder beside it unless the user names another."""

    def __init__(self, table: Path, count: int, fetch: Callable[[Service, Path], object]) -> None:
        what = f"the {count:,} position{'s' * (count != 1)} of {table.name}"
        super().__init__(what, lambda service: fetch(service, self._out()))
        self._table, self.folder = table, QLineEdit()
        self.form.insertRow(
            3, "Folder", controls.row(self.folder, controls.button("Choose…", self._choose))
        )
        self.survey.currentIndexChanged.connect(self._suggest)
        self._suggest()

    def _suggest(self) -> None:
        self.folder.setPlaceholderText(f"{self._table.stem}-{self.survey.currentData().name}")

    def _choose(self) -> None:
        if folder := dialogs.ask_folder("An empty folder for the cutouts"):
            self.folder.setText(str(folder))

    def _out(self) -> Path:
        named = Path(self.folder.text().strip() or self.folder.placeholderText())
        return self._table.parent / named.expanduser()


def fetch_first_page(
    table: Path, service: Service, out: Path
) -> tuple[Source, Work[object]] | None:
    """Return the data so far, and the rest of the download; None if the user cancels."""
    work = lf.fetch.steps(
        table, service.name, out=out, url=service.mirror, size_arcsec=service.size_arcsec
    )
    if count := dialogs.wait_for(until_there_are(Settings().page_size, work)):
        return Source.of(out, so_far=count), work
    work.close()
    return None
