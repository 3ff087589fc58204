"""A team's shares in the window: dealing them, the leader's note, and the file to send back."""

import time
from collections.abc import Callable
from functools import partial

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import (
    QApplication,
    QCheckBox,
    QDialog,
    QDialogButtonBox,
    QFormLayout,
    QLineEdit,
    QPlainTextEdit,
    QPushButton,
    QSpinBox,
    QVBoxLayout,
    QWidget,
)

from lensfind_app.session.session import Session
from lensfind_app.widgets import dialogs, theme
from lensfind_app.widgets.banner import Banner
from lensfind_app.widgets.command import Command
from lensfind_core.errors import LensfindError
from lensfind_core.review.carried import CarriedSource
from lensfind_core.review.marks import UNSEEN
from lensfind_core.review.team import USUAL_OVERLAP
from lensfind_core.runtime.batches import finish, in_child_process
from lensfind_core.teams import dealing
from lensfind_core.teams.deals import leaders_note
from lensfind_core.workflows.reviews import for_notes

NOTE_COLOUR, DONE_COLOUR = "#1d3550", "#1d4a35"
NOTE_LINES = 4  # above the grid; more are run together


class DealDialog(QDialog):
    """Asks who shall grade the selected objects, and whether their files carry the pixels."""

    def __init__(self, session: Session) -> None:
        super().__init__(QApplication.activeWindow())
        self.setWindowTitle("Deal to a team")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setMinimumWidth(560)
        self._session, self._ids = session, session.pager.selected_ids
        self.graders, self.overlap, self.note = QLineEdit(), QSpinBox(), QPlainTextEdit()
        self.graders.setPlaceholderText("Names, between commas")
        self.overlap.setRange(1, 1)
        self.note.setPlaceholderText("What to look for, and by when. It is shown above their grid.")
        self.note.setTabChangesFocus(True)
        self.note.setMaximumHeight(5 * self.note.fontMetrics().lineSpacing())
        self.with_pixels = QCheckBox("Put the pixels in the files")
        self.outlook = theme.label(colour=theme.QUIET, wrap=True)
        self.outlook.setMinimumHeight(2 * self.outlook.fontMetrics().lineSpacing())
        self.go = QPushButton("Choose a folder and deal…")
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        buttons.addButton(self.go, QDialogButtonBox.ButtonRole.AcceptRole)
        form = QFormLayout(self)
        form.addRow("Graders", self.graders)
        form.addRow("Graders for each object", self.overlap)
        form.addRow("Note to them", self.note)
        form.addRow("", self.with_pixels)
        form.addRow(self.outlook)
        form.addRow(buttons)
        self.go.setDefault(True)
        self.graders.setFocus()
        buttons.accepted.connect(self._submit)
        buttons.rejected.connect(self.reject)
        self.graders.textChanged.connect(self._follow_graders)
        for changed in (self.overlap.valueChanged, self.note.textChanged, self.with_pixels.toggled):
            changed.connect(self._show_outlook)
        self._show_outlook()

    @property
    def _names(self) -> list[str]:
        return dealing.graders_in(self.graders.text())

    def _follow_graders(self) -> None:
        """Keep an overlap that the user has chosen, and otherwise give the usual one."""
        usual = self.overlap.value() == min(self.overlap.maximum(), USUAL_OVERLAP)
        self.overlap.setMaximum(max(len(self._names), 1))
        if usual:
            self.overlap.setValue(USUAL_OVERLAP)
        self._show_outlook()

    def _show_outlook(self) -> None:
        names, overlap = self._names, self.overlap.value()
        try:
            dealing.checked_stems(names, overlap, self.note.toPlainText())
        except LensfindError as error:
            self.outlook.setText(str(error).replace("`graders` ", "in "))
            self.go.setEnabled(False)
            return
        needs = (
            "Each file opens by itself, so whoever gets one has its pixels."
            if self.with_pixels.isChecked()
            else "Each grader needs a copy of the data."
        )
        each = len(self._ids) * overlap / len(names)
        self.outlook.setText(f"{len(self._ids):,} objects, about {each:,.0f} a grader. {needs}")
        self.go.setEnabled(True)

    def _submit(self) -> None:
        from lensfind_core.workflows.teams import deal

        if folder := dialogs.ask_folder("An empty folder for their files"):
            task = partial(
                for_notes,
                deal.steps,
                self._session.review.path,
                self._names,
                out=folder,
                overlap=self.overlap.value(),
                ids=self._ids,
                with_pixels=self.with_pixels.isChecked(),
                note=self.note.toPlainText(),
            )
            self._session.jobs.start(in_child_process(task))
            self.accept()


class ShareBanners(QWidget):
    """Above a grader's share: the leader's note, and at the end the offer of a file to send back.

    ``attempt`` runs a command, and shows the problem if it meets one.
    """

    def __init__(self, attempt: Callable[[Callable[[], object]], None]) -> None:
        super().__init__()
        self._attempt, self._offered = attempt, False
        self._session: Session | None = None
        self.note, self.offer = Banner(), Banner()
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        for banner, colour in ((self.note, NOTE_COLOUR), (self.offer, DONE_COLOUR)):
            banner.set_colour(colour)
            layout.addWidget(banner)

    def follow(self, session: Session | None) -> None:
        """Go with another review, or with none."""
        self._session, self._offered = session, False
        self.note.hide()
        self.offer.hide()
        if session and leaders_note(session.review.file):
            self.show_note()
        if session and isinstance(session.review.source, CarriedSource):
            session.page_changed.connect(self._offer_when_done)
            session.marks_changed.connect(self._offer_when_done)
            self._offer_when_done()

    def show_note(self) -> None:
        """Show the leader's note, just as it was typed."""
        if not (note := self._session and leaders_note(self._session.review.file)):
            raise LensfindError("This review came with no note from a leader.")
        *first, rest = note.split("\n", NOTE_LINES - 1)
        self.note.tell("")
        self.note.text.setText("From the leader: " + "\n".join([*first, " ".join(rest.split())]))

    def _offer_when_done(self) -> None:
        session = self._session
        if session and not self._offered and UNSEEN not in session.review.final_marks():
            self._offered = True
            self.offer.tell(
                "You have seen all of your share. The leader needs only a small file, with your "
                "grades and notes.",
                lambda: self._attempt(lambda: self.offer.setHidden(send_back(session))),
                "Save it…",
            )


def send_back(session: Session) -> bool:
    """Write the review without its pixels, and return whether the user chose a place."""
    from lensfind_core.workflows import teams

    path = session.review.path
    suggestion = path.with_name(f"{path.stem}-graded-{time.strftime('%Y-%m-%d-%H%M')}")
    if out := dialogs.ask_where("The file to send back", str(suggestion), dialogs.REVIEWS):
        finish(teams.send_back.steps(path, out=out), lambda now: session.said.emit(str(now)))
    return out is not None


COMMANDS: tuple[Command[Session], ...] = (
    Command("Team", "Deal to a team…", "", lambda session: DealDialog(session).open()),
    Command("Team", "Save a file to send back…", "", send_back),
)
BANNER_COMMANDS: tuple[Command[ShareBanners], ...] = (
    Command("Team", "Show the leader's note", "", ShareBanners.show_note),
)
