"""The manual, read from the files that are installed with lensfind."""

import re
from pathlib import Path
from typing import Any

from PyQt6.QtCore import Qt, QUrl
from PyQt6.QtGui import QDesktopServices, QImage, QKeySequence, QTextCursor, QTextTable
from PyQt6.QtWidgets import (
    QHBoxLayout,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QTextBrowser,
    QVBoxLayout,
    QWidget,
)

from lensfind_app.widgets import controls, theme
from lensfind_core.errors import LensfindError

PICTURE_PIX = 740


def manual_root() -> Path:
    """Return the folder with README.md and docs/: a wheel's share/lensfind, or a clone."""
    for parent in Path(__file__).resolve().parents:
        for root in (parent / "share/lensfind", parent):
            if (root / "docs/tutorial.md").is_file() and (root / "CITATION.cff").is_file():
                return root
    raise LensfindError("The manual is missing from this installation; install lensfind again.")


class Manual(QWidget):
    """A window of its own, so that it can stay open while the user grades."""

    def __init__(self) -> None:
        super().__init__()
        self.setWindowTitle("The lensfind manual")
        self._root = manual_root()
        index = (self._root / "README.md").read_text("utf-8")
        self._titles = {"README.md": "Overview"} | {
            page: title for title, page in re.findall(r"^\| \[(.+?)\]\((\S+?\.md)\)", index, re.M)
        }
        self.query = QLineEdit()
        self.query.setPlaceholderText("Find in the manual")
        self.query.setClearButtonEnabled(True)
        self.query.textChanged.connect(self._list_pages)
        self.query.returnPressed.connect(self._find_next)
        self.pages, self.text = QListWidget(), _Page()
        self.pages.itemClicked.connect(self._open_listed)
        self.pages.itemActivated.connect(self._open_listed)
        back = controls.button("Back", self.text.backward)
        back.setEnabled(False)
        self.text.backwardAvailable.connect(back.setEnabled)
        self.text.sourceChanged.connect(self._mark_page)
        side = QVBoxLayout()
        for widget in (self.query, self.pages, back):
            widget.setFixedWidth(200)
            side.addWidget(widget)
        layout = QHBoxLayout(self)
        layout.addLayout(side)
        layout.addWidget(self.text, 1)
        self.addAction("Close", QKeySequence("Esc"), self.close)
        self.resize(1060, 700)
        self._list_pages()

    def show_page(self, page: str) -> None:
        """Show a page, by its path from the `manual_root`."""
        self.text.setSource(QUrl.fromLocalFile(str(self._root / page)))
        self.show()
        self.raise_()
        self.activateWindow()

    def _list_pages(self) -> None:
        self.pages.clear()
        wanted = self.query.text().strip().casefold()
        for page, title in self._titles.items():
            if wanted in (self._root / page).read_text("utf-8").casefold():
                QListWidgetItem(title, self.pages).setData(Qt.ItemDataRole.UserRole, page)
        self._mark_page()

    def _mark_page(self) -> None:
        shown = Path(self.text.source().toLocalFile())
        for item in self.pages.findItems("", Qt.MatchFlag.MatchContains):
            if self._root / item.data(Qt.ItemDataRole.UserRole) == shown:
                self.pages.setCurrentItem(item)

    def _open_listed(self, item: QListWidgetItem) -> None:
        self.show_page(item.data(Qt.ItemDataRole.UserRole))
        self.text.moveCursor(QTextCursor.MoveOperation.Start)
        self.text.find(self.query.text().strip())

    def _find_next(self) -> None:
        """Go to the next place with the text, on this page or the next that has it."""
        if self.pages.count() and not self.text.find(self.query.text().strip()):
            self.pages.setCurrentRow((self.pages.currentRow() + 1) % self.pages.count())
            if item := self.pages.currentItem():
                self._open_listed(item)


class _Page(QTextBrowser):
    """Shows Markdown. A link to the web opens in the browser, and only when it is clicked."""

    def __init__(self) -> None:
        super().__init__()
        self.setOpenLinks(False)
        self.setStyleSheet(f"QTextBrowser {{ background: {theme.PANEL}; padding: 0 16px }}")
        self.anchorClicked.connect(self._follow)
        self.sourceChanged.connect(self._lay_out)

    def loadResource(self, kind: int, name: QUrl) -> Any:
        path = Path(self.source().resolved(name).toLocalFile())
        if path.suffix in (".jpg", ".png"):
            smooth = Qt.TransformationMode.SmoothTransformation
            return QImage(str(path)).scaledToWidth(PICTURE_PIX, smooth)
        if path.suffix != ".md" and path.is_file():  # such as CITATION.cff
            return path.read_text("utf-8")
        return super().loadResource(kind, name)

    def _follow(self, link: QUrl) -> None:
        target = self.source().resolved(link)
        if not target.isLocalFile():
            QDesktopServices.openUrl(target)
        elif Path(target.toLocalFile()).is_file():
            self.setSource(target)

    def _lay_out(self, url: QUrl) -> None:
        """Give the text some room, and go to the heading that a link names. Qt does neither."""
        document = self.document()
        root = document.rootFrame() if document else None
        assert document is not None and root is not None
        for table in (frame for frame in root.childFrames() if isinstance(frame, QTextTable)):
            style = table.format()
            style.setCellPadding(5)
            style.setBorderCollapse(True)
            style.setBorderBrush(self.palette().placeholderText())
            table.setFormat(style)
        block, wanted, editing = document.begin(), None, QTextCursor(document)
        editing.beginEditBlock()  # so that the page is laid out once
        while block.isValid():
            shape = block.blockFormat()
            shape.setNonBreakableLines(False)
            if shape.headingLevel():
                shape.setTopMargin(18)
                shape.setBottomMargin(6)
                anchor = re.sub(r"[^\w -]", "", block.text().lower()).replace(" ", "-")
                wanted = block if anchor == url.fragment() else wanted
            QTextCursor(block).setBlockFormat(shape)
            block = block.next()
        editing.endEditBlock()
        if wanted:
            self.moveCursor(QTextCursor.MoveOperation.End)  # so that it comes to the top
            self.setTextCursor(QTextCursor(wanted))
