"""Errors of lensfind's own: a log to send, and a window about it that lets grading go on."""

import traceback

from PyQt6.QtCore import Qt, QUrl
from PyQt6.QtGui import QDesktopServices, QFontDatabase, QTextCursor
from PyQt6.QtWidgets import QApplication, QDialog, QPlainTextEdit, QVBoxLayout, QWidget

from lensfind_app.widgets import controls, theme
from lensfind_core.runtime.errorlog import log_entry, log_path, save_entry


class ErrorDialog(QDialog):
    """Shows the latest error. It leaves the grid the keyboard, where Space closes it."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Something went wrong")
        self.setAttribute(Qt.WidgetAttribute.WA_ShowWithoutActivating)
        self.resize(760, 420)
        self._last = ""
        self._advice = theme.label(wrap=True)
        self.log = QPlainTextEdit()
        self.log.setReadOnly(True)
        self.log.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        folder = QUrl.fromLocalFile(str(log_path().parent))
        buttons = controls.row(
            controls.button("Copy the log", self._copy),
            controls.button("Open its folder", lambda: QDesktopServices.openUrl(folder)),
            controls.button("Go on grading", self.hide),
        )
        buttons.insertStretch(2)
        layout = QVBoxLayout(self)
        layout.addWidget(theme.label("lensfind met an error of its own", scale=1.3))
        layout.addWidget(self._advice)
        layout.addWidget(self.log, 1)
        layout.addLayout(buttons)

    def tell(self, error: BaseException) -> None:
        """Log an error and show it. One that comes again and again, as in painting, shows once."""
        details = "".join(traceback.format_exception(error))
        if details == self._last:
            return
        self._last, entry = details, log_entry(error)
        saved = f" It is also in {log_path()}." if save_entry(entry) else ""
        self._advice.setText(
            "Every grade on the screen is saved, and you can go on. Please send this log to the "
            f"maintainers; it may hold the names of your files.{saved}"
        )
        self.log.setPlainText(entry)
        self.log.moveCursor(QTextCursor.MoveOperation.End)
        self.show()

    def _copy(self) -> None:
        if clipboard := QApplication.clipboard():
            clipboard.setText(self.log.toPlainText())
