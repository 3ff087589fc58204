"""Asking the user for files and words."""

import re
from pathlib import Path
from typing import TypeVar

from PyQt6.QtWidgets import QApplication, QFileDialog, QInputDialog, QProgressDialog

from lensfind_app.session.session import Session
from lensfind_core.review.outputs import guard
from lensfind_core.runtime.batches import Progress, Work, finish

T = TypeVar("T")

TABLES = "Tables (*.csv *.tsv *.txt *.dat *.cat *.ecsv *.fits *.fit *.vot *.xml *.parquet);;All files (*)"
EXPORTS = (
    "CSV (*.csv);;FITS (*.fits);;ECSV (*.ecsv);;VOTable (*.vot);;Parquet (*.parquet);;"
    "AASTeX (*.tex);;Machine-readable table (*.mrt);;"
    "DS9 regions (*.reg);;Challenge submission (*.sub)"
)
SHEETS = "PDF (*.pdf);;PNG (*.png)"
PLOTS = f"{SHEETS};;SVG (*.svg)"
MODELS = "Models (*.lfmodel);;All files (*)"
REVIEWS = "Reviews (*.lensfind)"
DATA = "Stacks and reviews (*.npy *.npz *.h5 *.hdf5 *.fits *.lensfind);;All files (*)"


def ask_folder(title: str) -> Path | None:
    """Ask for a folder."""
    name = QFileDialog.getExistingDirectory(QApplication.activeWindow(), title)
    return Path(name) if name else None


def ask_file(title: str, kinds: str) -> Path | None:
    """Ask for a file to read."""
    name, _ = QFileDialog.getOpenFileName(QApplication.activeWindow(), title, filter=kinds)
    return Path(name) if name else None


def ask_table(title: str) -> Path | None:
    """Ask for a table to read."""
    return ask_file(title, TABLES)


def ask_where(title: str, suggestion: str, kinds: str) -> Path | None:
    """Ask for a file to write. A name with no suffix takes that of the chosen kind."""
    dialog = QFileDialog(QApplication.activeWindow(), title, filter=kinds)
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.selectFile(suggestion)

    def follow(kind: str) -> None:
        dialog.setDefaultSuffix("".join(re.findall(r"\*\.(\w+)", kind)[:1]))

    follow(kinds)
    dialog.filterSelected.connect(follow)
    chosen = dialog.selectedFiles() if dialog.exec() else []
    dialog.deleteLater()
    return Path(chosen[0]) if chosen else None


def ask_output(session: Session, title: str, suggestion: str, kinds: str) -> Path | None:
    """Ask for a file to write, and refuse one that the open review needs."""
    out = ask_where(title, suggestion, kinds)
    guard([out], [session.review.path])
    return out


def ask_text(title: str, prompt: str, text: str = "") -> str | None:
    """Ask for a line of text; None if the user cancels."""
    answer, given = QInputDialog.getText(QApplication.activeWindow(), title, prompt, text=text)
    return answer.strip() if given else None


def ask_choice(
    title: str, prompt: str, choices: list[str], *, editable: bool = False
) -> str | None:
    """Ask for one of some texts."""
    answer, given = QInputDialog.getItem(
        QApplication.activeWindow(), title, prompt, choices, editable=editable
    )
    return answer.strip() if given else None


def wait_for(work: Work[T]) -> T | None:
    """Run work that ends by turning the page, so that no key may come between; None if cancelled."""
    dialog = QProgressDialog(QApplication.activeWindow())
    dialog.setModal(True)
    dialog.setMinimumDuration(0)

    def watch(progress: Progress) -> None:
        dialog.setLabelText(progress.stage)
        dialog.setMaximum(progress.total + 1)
        dialog.setValue(progress.done)
        QApplication.processEvents()
        if dialog.wasCanceled():
            work.close()

    try:
        return finish(work, watch)  # closed work gives None
    finally:
        dialog.close()
        dialog.deleteLater()
