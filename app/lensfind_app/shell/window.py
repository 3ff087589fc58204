"""The main window: it opens and closes reviews, and tells the user what went wrong."""

import gc
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PyQt6.QtCore import Qt
from PyQt6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QIcon
from PyQt6.QtWidgets import QApplication, QDialog, QMainWindow, QVBoxLayout, QWidget

from lensfind_app.finder import commands as finder_commands
from lensfind_app.grade import commands as grade_commands
from lensfind_app.grade import elsewhere
from lensfind_app.session.session import Session
from lensfind_app.shell import figures, publishing, recent, sharing
from lensfind_app.shell import workspaces as workspace_commands
from lensfind_app.shell.about import AboutDialog
from lensfind_app.shell.assign_bands import AssignBands
from lensfind_app.shell.command_palette import CommandPalette
from lensfind_app.shell.error_dialog import ErrorDialog
from lensfind_app.shell.fetching import FetchDialog, fetch_first_page, positions_in
from lensfind_app.shell.keys import KeysDialog
from lensfind_app.shell.layout import PALETTE_KEY
from lensfind_app.shell.manual import Manual
from lensfind_app.shell.menus import Menus
from lensfind_app.shell.notice import Notice
from lensfind_app.shell.start import StartPage
from lensfind_app.shell.toolbar import Toolbar
from lensfind_app.shell.workspaces import Workspaces
from lensfind_app.widgets import dialogs
from lensfind_app.widgets.banner import Banner
from lensfind_app.widgets.command import Command
from lensfind_core.cutouts.assumptions import Assumption, ContradictedError, Remedy
from lensfind_core.cutouts.layouts.listings import using_listings
from lensfind_core.cutouts.layouts.regrouping import AmbiguousError
from lensfind_core.cutouts.services.service import Service
from lensfind_core.display.views import VIEWS
from lensfind_core.errors import LensfindError, UnwritableError
from lensfind_core.finder.ranking import SCORING
from lensfind_core.review.copying import save_copy
from lensfind_core.review.file import SCHEMA, ReviewFile, default_path, is_review
from lensfind_core.review.opening import (
    DataMovedError,
    detach_table,
    detachable_tables,
    open_review,
)
from lensfind_core.review.restating import withdraw_unstated
from lensfind_core.review.review import Review
from lensfind_core.sources.source import Source
from lensfind_core.tables.meanings import positions_deg
from lensfind_core.tables.reading import read_table
from lensfind_core.workflows.data import demo_source
from lensfind_resources import path_of

if TYPE_CHECKING:
    from lensfind_core.publish.overview import Action


class Window(QMainWindow):
    """Shows the start page, or the workspaces of one review."""

    def __init__(self) -> None:
        super().__init__()
        self.setWindowIcon(QIcon(str(path_of("icon.svg"))))
        self.setAcceptDrops(True)
        self.banner = Banner()
        self.notice = Notice(lambda remedy: self.attempt(lambda: self.settle(remedy)))
        self.share_banners = sharing.ShareBanners(self.attempt)
        self.page = QWidget()
        self.setCentralWidget(QWidget())
        self._layout = QVBoxLayout(self.centralWidget())
        self._layout.setContentsMargins(0, 0, 0, 0)
        self._layout.setSpacing(0)
        self._layout.addWidget(self.banner)
        self._layout.addWidget(self.notice)
        self._layout.addWidget(self.share_banners)
        self._layout.addWidget(self.page, 1)
        self._assumed_on_opening: Sequence[Assumption] = ()
        self._manual: Manual | None = None
        self.menus = self._build_menus()
        self.toolbar = Toolbar(self.menus)
        self.addToolBar(self.toolbar)
        self.setContextMenuPolicy(
            Qt.ContextMenuPolicy.NoContextMenu
        )  # which would hide the toolbar
        if screen := self.screen():
            room = screen.availableGeometry()
            self.resize(min(room.width() - 10, 1800), min(room.height() - 40, 960))
        self._show_page(self._start_page())

    @property
    def workspaces(self) -> Workspaces | None:
        """The workspaces, if a review is open."""
        return self.page if isinstance(self.page, Workspaces) else None

    @property
    def session(self) -> Session | None:
        """The open review."""
        return self.workspaces.session if self.workspaces else None

    def run(self) -> None:
        """Show the window until it is closed."""
        self.show()
        gc.freeze()  # a collection that walked a large survey's names would hold up a key
        gc.enable()
        QApplication.exec()

    def open(self, source: Source, review: Path | None = None, grader: str | None = None) -> None:
        """Open data, or the review at its path. If that fails, what is open stays open."""
        if review is None and is_review(Path(source.path)):
            review = Path(source.path)
        if (
            self.session
            and self.session.review.path.resolve()
            == (review or default_path(source, grader)).resolve()
        ):
            return
        try:
            with using_listings():
                opened = open_review(
                    replace(source, so_far=source.so_far or 0), review, grader=grader
                )
        except AmbiguousError as found:

            def choose(bands: list[str]) -> None:
                named = replace(source, bands=Source.of(source.path, bands=bands).bands)
                self.attempt(lambda: self.open(named, review, grader))

            self._show_page(AssignBands(found, choose))
            return
        except DataMovedError:  # as with a review that was dealt on another machine
            if not self.isVisible() or not (
                folder := dialogs.ask_folder("Where is this review's data?")
            ):
                raise
            opened = open_review(
                replace(source, path=Source.of(folder).path), review, grader=grader
            )
        self._show_review(opened)

    def open_path(self, path: Path) -> None:
        """Open whatever was dropped or chosen."""
        try:
            self.open(Source.of(path))
        except LensfindError as error:
            if not self.offer_to_fetch(path):
                self.report(error)

    def offer_to_fetch(self, table: Path) -> bool:
        """Offer to fetch cutouts, if a file is a table of positions; return whether it is."""
        if count := positions_in(table):
            FetchDialog(
                table, count, lambda *to: self.attempt(partial(self._fetch, table, *to))
            ).open()
        return count > 0

    def ask_to_fetch(self) -> None:
        """Ask for a table of positions."""
        if (table := dialogs.ask_table("Positions to fetch")) and not self.offer_to_fetch(table):
            positions_deg(read_table(table))  # which says what it lacks

    def open_demo(self) -> None:
        """Open the mock survey."""
        self.open(demo_source())

    def ask_to_open(self, *, folder: bool) -> None:
        """Ask what to open."""
        path = (
            dialogs.ask_folder("Open cutouts") if folder else dialogs.ask_file("Open", dialogs.DATA)
        )
        if path:
            self.open_path(path)

    def ask_for_table(self) -> None:
        """Attach a table to the open review."""
        if self.session and (table := dialogs.ask_table("Attach a table")):
            self.attach(table)

    def attach(self, table: Path) -> None:
        """Open the review again with one more table; if it does not fit, without."""
        assert self.session is not None
        source = self.session.review.source
        self._reopen(Source.of(source.path, table=[*source.tables, table]))

    def detach(self) -> None:
        """Ask for an attached table, and open the review again without it."""
        assert self.session is not None
        review = self.session.review
        if not (tables := detachable_tables(review)):
            raise LensfindError("No table can be detached; File > Attach a table adds one.")
        if table := dialogs.ask_choice("Detach a table", "Which table?", tables):
            detach_table(review, table)
            self._reopen(Source(path=review.source.path))

    def settle(self, remedy: Remedy = Remedy.NAME_BANDS) -> None:
        """Lead to the place where an assumption about the data is settled."""
        assert self.workspaces is not None
        if remedy == Remedy.TRAIN:
            self.workspaces.show_workspace("Finder")
            return
        from lensfind_app.shell.data_dialog import DataDialog

        dialog = DataDialog(
            self, self.workspaces.session, lambda said: self.attempt(lambda: self._describe(said))
        )
        dialog.lead_to(remedy)
        dialog.open()

    def save_elsewhere(self, path: Path | None = None) -> None:
        """Copy a review, by default the open one, and go on in the copy."""
        if out := dialogs.ask_where("Save the review elsewhere", "copy", dialogs.REVIEWS):
            if self.session and path in (None, self.session.review.path):
                save_copy(self.session.review.file, out)
            else:
                with closing(ReviewFile(path, copy=True)) as file:
                    save_copy(file, out)
            self.open(Source.of(out))
            if self.session:
                self.session.said.emit(f"Grades now go to {out}. Open that file from now on.")

    def publish(self, page: str = "Table") -> None:
        """Open the dialog for a paper's table, figure and methods."""
        from lensfind_app.shell.publish.dialog import PublishDialog

        PublishDialog(self, self._open().session, page).open()

    def close_review(self) -> None:
        """Go back to the start page."""
        self._show_page(self._start_page())

    def toggle_full_screen(self) -> None:
        """Fill the screen, or stop doing so."""
        self.setWindowState(self.windowState() ^ Qt.WindowState.WindowFullScreen)

    def show_keys(self) -> None:
        """List every key."""
        KeysDialog(self, self.menus.actions).show()

    def show_palette(self) -> None:
        """Let the user find a command by a word."""
        self.menus.show_settings()
        CommandPalette(self, [one for one in self.menus.actions if one.command.keys != PALETTE_KEY])

    def show_manual(self, page: str = "README.md") -> None:
        """Open a page of the manual."""
        self._manual = self._manual or Manual()
        self._manual.show_page(page)

    def show_citations(self) -> None:
        """Say how to cite lensfind and its methods."""
        self.show_manual("docs/bibliography.md")

    def attempt(self, command: Callable[[], object]) -> None:
        """Run a command, and show the problem if it meets one."""
        try:
            command()
        except LensfindError as error:
            self.report(error)

    def report(self, error: BaseException) -> None:
        """Show an error. Grading goes on."""
        if not isinstance(error, LensfindError):
            self.error_dialog.tell(error)
        elif isinstance(error, ContradictedError):
            self._tell_assumed(error.assumptions)
        elif (
            isinstance(error, UnwritableError) and (path := error.path) and self._holds_grades(path)
        ):
            self.banner.tell(
                str(error),
                lambda: self.attempt(lambda: self.save_elsewhere(path)),
                "Save elsewhere…",
            )
        else:
            self.banner.tell(str(error))

    @cached_property
    def error_dialog(self) -> ErrorDialog:
        """The dialog for errors of lensfind's own."""
        return ErrorDialog(self)

    def dragEnterEvent(self, event: QDragEnterEvent | None) -> None:
        if event and _dropped(event):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent | None) -> None:
        if event and (path := _dropped(event)):
            self.open_path(path)

    def closeEvent(self, event: QCloseEvent | None) -> None:
        self._show_page(QWidget())
        if self._manual:
            self._manual.close()

    def _build_menus(self) -> Menus:
        bar = self.menuBar()
        assert bar is not None
        bar.setNativeMenuBar(False)  # macOS's own takes keys without asking `Menus.admits_key`
        menus = Menus(bar, self.attempt)
        menus.add(OPENING, lambda: self)
        menus.add(sharing.COMMANDS, lambda: self._open().session)
        menus.add(sharing.BANNER_COMMANDS, lambda: self.share_banners)
        menus.add(publishing.COMMANDS, lambda: self._open().session)
        menus.add(figures.COMMANDS, lambda: self._open().session)
        menus.add(grade_commands.COMMANDS, lambda: self._open().grade)
        menus.add(elsewhere.COMMANDS, lambda: self._open().grade)
        menus.add(finder_commands.COMMANDS, lambda: self._open().session)
        menus.add(workspace_commands.COMMANDS, self._open)
        menus.add(OTHERS, lambda: self)
        menus.build()
        return menus

    def _open(self) -> Workspaces:
        assert self.workspaces is not None
        return self.workspaces

    def _start_page(self) -> StartPage:
        offers: dict[str, Callable[[], None]] = {
            "Open a folder…": partial(self.ask_to_open, folder=True),
            "Open a stack or a review…": partial(self.ask_to_open, folder=False),
            "Try the demo": self.open_demo,
        }
        attempts = {text: partial(self.attempt, run) for text, run in offers.items()}
        return StartPage(self.windowIcon(), attempts, self.open_path)

    def _fetch(self, table: Path, service: Service, out: Path) -> None:
        if self.session and Path(self.session.review.source.path) == out:
            self.close_review()  # to open it again, with what is new
        if begun := fetch_first_page(table, service, out):
            source, rest = begun
            self.open(source)
            assert self.session is not None
            self.session.arrivals.follow(rest, self.session.review.source)

    def _take_action(self, action: "Action") -> None:
        from lensfind_app.shell.next_steps import take

        self.attempt(lambda: take(action, self._open(), self.settle, self.publish))

    def _holds_grades(self, path: Path) -> bool:
        return bool(self.session and self.session.review.path == path) or SCHEMA.describes(path)

    def _tell_assumed(self, assumptions: Sequence[Assumption]) -> None:
        if self.session:
            ranked = bool(np.isfinite(self.session.review.scores).any())
            self.notice.tell_of([*self._assumed_on_opening, *assumptions], ranked=ranked)

    def _describe(self, said: Source) -> None:
        assert self.session is not None
        if self.session.settings.view not in VIEWS:  # that band may get another name
            self.session.show_view("bigeye")
        before = self.session.review.source
        withdraw_unstated(self.session.review, said)
        self._reopen(said)
        review, runner = self.session.review, self.session.runner(SCORING)
        if review.source.detects != before.detects:  # the page is of other objects
            self.session.pager.start_over()
        if review.source.reading != before.reading and not (runner.busy or review.ranking):
            runner.start()

    def _reopen(self, said: Source) -> None:
        """Open the review again with what is ``said`` of its data; if that fails, as it was."""
        assert self.session is not None
        path = self.session.review.path
        self.close_review()
        try:
            self._show_review(open_review(said, path))
        except LensfindError:
            self._show_review(open_review(path=path))
            raise

    def _show_review(self, review: Review) -> None:
        session = Session(review)
        session.jobs.failed.connect(self.report)
        for runner in session.runners.values():
            runner.assumed.connect(self._tell_assumed)
        workspaces = Workspaces(session)
        workspaces.action_asked.connect(self._take_action)
        self._show_page(workspaces)
        workspaces.show_workspace("Grade")
        title = f"{review.source.name}, graded by {review.grader}"
        self.setWindowTitle(f"{title} – lensfind")
        recent.remember(review.path, title)
        self._assumed_on_opening = review.source.assumptions(review.cutouts)
        self._tell_assumed(())
        session.catch_up()
        if session.notes:
            workspaces.status.say(" ".join(session.notes))

    def _show_page(self, page: QWidget) -> None:
        if workspaces := self.workspaces:
            for dialog in self.findChildren(QDialog):
                if dialog.isModal():  # it is about this review
                    dialog.reject()
            workspaces.session.close()
        old, self.page = self.page, page
        self._layout.replaceWidget(old, page)
        old.hide()
        old.deleteLater()
        self.toolbar.follow(self.workspaces)
        page.show()
        page.setFocus()
        self.banner.hide()
        self.notice.hide()
        self.share_banners.follow(self.session)
        self.setWindowTitle("lensfind")
        self.menus.follow(self.workspaces)


OPENING: tuple[Command[Window], ...] = (
    Command("Open", "Open a folder…", "Ctrl+O", lambda w: w.ask_to_open(folder=True), "nothing"),
    Command("Open", "Open a stack or a review…", "Ctrl+Shift+O", lambda w: w.ask_to_open(folder=False), "nothing"),
    Command("Open", "Fetch a table of positions…", "", Window.ask_to_fetch, "nothing"),
    Command("Open", "Open the demo", "", Window.open_demo, "nothing"),
    Command("Data", "Check the data: bands, scale, seeing, detection…", "", Window.settle),
    Command("Data", "Attach a table…", "Ctrl+T", Window.ask_for_table),
    Command("Data", "Detach a table…", "", Window.detach),
    Command("Publish", "Publish a table, a figure or the methods…", "Ctrl+U", Window.publish),
    Command("Figures", "Figure for a paper…", "", lambda w: w.publish("Figure")),
    Command("Close", "Save the review elsewhere…", "Ctrl+Shift+S", Window.save_elsewhere),
)  # fmt: skip
OTHERS: tuple[Command[Window], ...] = (
    Command("Close", "Close", "Ctrl+W", Window.close_review),
    Command("Close", "Quit", "Ctrl+Q", lambda w: w.close(), "nothing"),
    Command("Window", "Full screen", "F11", Window.toggle_full_screen, "nothing"),
    Command("Help", "Find a command…", PALETTE_KEY, Window.show_palette, "nothing"),
    Command("Help", "All keys", "?", Window.show_keys, "nothing"),
    Command("Help", "Tutorial", "", lambda w: w.show_manual("docs/tutorial.md"), "nothing"),
    Command("Help", "Manual", "", Window.show_manual, "nothing"),
    Command("About", "How to cite", "", Window.show_citations, "nothing"),
    Command("About", "About lensfind", "", lambda w: AboutDialog(w, w.show_citations).show(), "nothing"),
)  # fmt: skip


def _dropped(event: QDropEvent) -> Path | None:
    data = event.mimeData()
    files = [url.toLocalFile() for url in (data.urls() if data else ()) if url.isLocalFile()]
    return Path(files[0]) if files else None
