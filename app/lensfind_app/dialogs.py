"""Asking for files."""

import re
from pathlib import Path

from PyQt6.QtWidgets import QFileDialog, QWidget

TABLES = "Tables (*.csv *.tsv *.txt *.dat *.cat *.ecsv *.fits *.fit *.vot *.xml *.parquet);;All files (*)"
EXPORTS = "CSV (*.csv);;FITS (*.fits);;ECSV (*.ecsv);;VOTable (*.vot);;Parquet (*.parquet)"
MODELS = "Models (*.lfmodel);;All files (*)"
DATA = "Stacks and reviews (*.npy *.npz *.h5 *.hdf5 *.fits *.lensfind);;All files (*)"


def ask_folder(parent: QWidget, title: str) -> Path | None:
    """Ask for a folder."""
    name = QFileDialog.getExistingDirectory(parent, title)
    return Path(name) if name else None


def ask_file(parent: QWidget, title: str, kinds: str) -> Path | None:
    """Ask for a file to read."""
    name, _ = QFileDialog.getOpenFileName(parent, title, filter=kinds)
    return Path(name) if name else None


def ask_table(parent: QWidget, title: str) -> Path | None:
    """Ask for a table to read."""
    return ask_file(parent, title, TABLES)


def ask_where(parent: QWidget, title: str, suggestion: str, kinds: str) -> Path | None:
    """Ask for a file to write. A name with no suffix takes that of the chosen kind."""
    dialog = QFileDialog(parent, title, filter=kinds)
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.selectFile(suggestion)

    def follow(kind: str) -> None:
        dialog.setDefaultSuffix("".join(re.findall(r"\*\.(\w+)", kind)[:1]))

    follow(kinds)
    dialog.filterSelected.connect(follow)
    chosen = dialog.selectedFiles() if dialog.exec() else []
    dialog.deleteLater()
    return Path(chosen[0]) if chosen else None
