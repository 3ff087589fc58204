"""What the pages of the Publish dialog share."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any

from PyQt6.QtCore import Qt, pyqtSignal
from PyQt6.QtGui import QFontDatabase
from PyQt6.QtWidgets import (
    QComboBox,
    QFormLayout,
    QHBoxLayout,
    QListWidget,
    QListWidgetItem,
    QPlainTextEdit,
    QWidget,
)

from lensfind_app.session.session import Session
from lensfind_app.widgets import controls, theme
from lensfind_core.publish.overview import counted
from lensfind_core.publish.summary import CANDIDATE
from lensfind_core.runtime.batches import Work

# Each with its cut; None stands for the objects that the grid's order and filter leave.
OBJECTS = (
    (f"Candidates: grade {CANDIDATE} or more", f"grade >= {CANDIDATE}"),
    ("Grade 4", "grade == 4"),
    ("Grade 1 or more", "grade >= 1"),
    ("The grid's selection", None),
    ("All", ""),
)


class PublishPage(QWidget):
    """Options on the left, and on the right the widget that is ``shown`` as the preview."""

    changed = pyqtSignal()

    def __init__(self, session: Session, shown: QWidget) -> None:
        super().__init__()
        self.session, self.shown = session, shown
        side = QWidget()
        self.form = QFormLayout(side)
        self.form.setContentsMargins(0, 0, 8, 0)
        side.setFixedWidth(310)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 4, 0, 0)
        layout.addWidget(side, alignment=Qt.AlignmentFlag.AlignLeft)
        layout.addWidget(shown, 1)

    @abstractmethod
    def preview(self) -> Work[Any]:
        """Return the work that makes a preview of the options as they are now."""

    @abstractmethod
    def show_preview(self, preview: Any) -> str:
        """Show the result of that work, and return a line about it."""

    @abstractmethod
    def save(self) -> None:
        """Ask for a file, and write it in the background."""

    def add_choice(self, label: str, items: Iterable[tuple[str, Any]]) -> QComboBox:
        """Add an option that has one of several values."""
        box = controls.choice(items, self.changed.emit)
        box.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.form.addRow(label, box)
        return box

    def add_objects(self) -> QComboBox:
        """Add the choice of objects: at first the candidates, if there are any."""
        box = self.add_choice("Objects", OBJECTS)
        if not (self.session.review.final_marks() >= CANDIDATE).any():
            controls.choose(box, None)
        return box

    def add_ticks(self, heading: str) -> "Ticks":
        """Add an option that has several values."""
        ticks = Ticks()
        ticks.itemChanged.connect(self.changed)
        self.form.addRow(theme.heading(heading))
        self.form.addRow(ticks)
        return ticks


class Ticks(QListWidget):
    """Names that the user ticks."""

    def __init__(self) -> None:
        super().__init__()
        self.setStyleSheet(f"::indicator:unchecked {{ border: 1px solid {theme.QUIET} }}")

    def offer(self, titles: dict[str, str], ticked: Sequence[str]) -> None:
        """List some names by their titles, the ticked ones first, without reporting it."""
        self.clear()
        for name in dict.fromkeys([*ticked, *titles]):
            item = QListWidgetItem(titles.get(name, name))
            item.setData(Qt.ItemDataRole.UserRole, name)
            item.setCheckState(Qt.CheckState.Checked if name in ticked else Qt.CheckState.Unchecked)
            self.addItem(item)

    @property
    def ticked(self) -> list[str]:
        """The ticked names, from the top."""
        items = filter(None, map(self.item, range(self.count())))
        checked = (item for item in items if item.checkState() == Qt.CheckState.Checked)
        return [item.data(Qt.ItemDataRole.UserRole) for item in checked]


def file_view() -> QPlainTextEdit:
    """Return a view of the text of a file."""
    view = QPlainTextEdit()
    view.setReadOnly(True)
    view.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
    view.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
    return view


def preview_note(count: int, shown: int, noun: str) -> str:
    """Say how much there is, and how much of it is shown."""
    return f"{counted(count, noun)}." + f" The preview has the first {shown}." * (shown < count)
