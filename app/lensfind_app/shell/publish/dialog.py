"""The dialog that makes a paper's table, figure and methods, each with a preview."""

from PyQt6.QtCore import Qt, QTimer
from PyQt6.QtWidgets import QDialog, QStackedWidget, QTabBar, QVBoxLayout, QWidget

from lensfind_app.session.jobs import Job
from lensfind_app.session.session import Session
from lensfind_app.shell.publish.figure_page import FigurePage
from lensfind_app.shell.publish.methods_page import MethodsPage
from lensfind_app.shell.publish.page import PublishPage
from lensfind_app.shell.publish.table_page import TablePage
from lensfind_app.widgets import controls, theme
from lensfind_core.errors import LensfindError, with_options

PAUSE_MS = 200  # after a change, before the preview is made again


class PublishDialog(QDialog):
    """Makes one preview at a time, in the background. Saving is possible once it has succeeded."""

    def __init__(self, parent: QWidget, session: Session, page: str = "Table") -> None:
        super().__init__(parent)
        self.setWindowTitle("Publish")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._session = session
        self._job: Job | None = None
        self.pages: dict[str, PublishPage] = {
            "Table": TablePage(session),
            "Figure": FigurePage(session),
            "Methods": MethodsPage(session),
        }
        self._stack = QStackedWidget()
        self.tabs = QTabBar()
        self.tabs.setExpanding(False)
        for name, one in self.pages.items():
            self.tabs.addTab(name)
            self._stack.addWidget(one)
            one.changed.connect(self._outdate)
        self.message = theme.label(wrap=True)
        self.save = controls.button("Save…", self._save)
        close = controls.button("Close", self.reject)
        for button in (self.save, close):
            button.setAutoDefault(False)
        foot = controls.row(self.message, self.save, close)
        foot.setStretch(0, 1)
        layout = QVBoxLayout(self)
        layout.addWidget(self.tabs)
        layout.addWidget(self._stack, 1)
        layout.addLayout(foot)
        self._due = QTimer(self)
        self._due.setSingleShot(True)
        self._due.timeout.connect(self._preview)
        self.tabs.setCurrentIndex(list(self.pages).index(page))
        self.tabs.currentChanged.connect(self._outdate)
        self.finished.connect(self._stop)
        session.said.connect(self._say)
        session.jobs.failed.connect(self._refuse)
        self.resize(min(parent.width() - 80, 1300), min(parent.height() - 80, 860))
        self._outdate()

    @property
    def page(self) -> PublishPage:
        """The page of the chosen tab."""
        return self.pages[self.tabs.tabText(self.tabs.currentIndex())]

    def _outdate(self) -> None:
        self._stop()
        self._stack.setCurrentWidget(self.page)
        self.save.setEnabled(False)
        self._say("Making the preview…")
        self._due.start(PAUSE_MS)

    def _stop(self) -> None:
        self._due.stop()
        if self._job is not None:
            self._job.cancel()

    def _preview(self) -> None:
        if self._job in self._session.jobs.running:  # Matplotlib draws for one thread at a time
            self._due.start(PAUSE_MS)
            return
        try:
            work = self.page.preview()
        except LensfindError as error:
            self._fail(error)
        else:
            self._job = self._session.jobs.start(work, self._show, failed=self._fail, quiet=True)

    def _show(self, preview: object) -> None:
        self._say(self.page.show_preview(preview))
        self.page.shown.show()
        self.save.setEnabled(True)

    def _fail(self, error: Exception) -> None:
        self.page.shown.hide()
        self._refuse(error)
        if not isinstance(error, LensfindError):
            raise error

    def _refuse(self, error: Exception) -> None:
        self._say(str(error), theme.ALARM)

    def _say(self, text: str, colour: str = theme.QUIET) -> None:
        self.message.setText(with_options(text))
        self.message.setStyleSheet(f"color: {colour}")

    def _save(self) -> None:
        try:
            self.page.save()
        except LensfindError as error:
            self._refuse(error)
