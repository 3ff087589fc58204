"""The methods paragraph of a paper."""

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import (
    QApplication,
    QPlainTextEdit,
    QSplitter,
)

from lensfind_app.session.session import Session
from lensfind_app.shell.publish.page import PublishPage, file_view
from lensfind_app.shell.publishing import start_on_review
from lensfind_app.widgets import controls, dialogs
from lensfind_core.publish.citations import Paragraph
from lensfind_core.publish.summary import CANDIDATE
from lensfind_core.review.marks import GRADES
from lensfind_core.runtime.batches import Work
from lensfind_core.workflows.methods import methods


class MethodsPage(PublishPage):
    """The methods paragraph and its references."""

    def __init__(self, session: Session) -> None:
        super().__init__(session, split := QSplitter(Qt.Orientation.Vertical))
        self.bibtex = file_view()
        self.text = QPlainTextEdit()
        self.text.setReadOnly(True)
        split.addWidget(self.text)
        split.addWidget(self.bibtex)
        self.format = self.add_choice("Format", (("Plain text", ".txt"), ("LaTeX", ".tex")))
        self.min_grade = self.add_choice("Candidates", [(f"from grade {g}", g) for g in GRADES[1:]])
        controls.choose(self.min_grade, CANDIDATE)
        for text, run in {
            "Copy the paragraph": lambda: _copy(self.text),
            "Copy the BibTeX": lambda: _copy(self.bibtex),
            "Save the BibTeX…": self._save_bibtex,
        }.items():
            self.form.addRow(button := controls.button(text, run))
            button.setAutoDefault(False)

    def preview(self) -> Work[Paragraph]:
        return methods.steps(self.session.review.path, min_grade=self.min_grade.currentData())

    def show_preview(self, preview: Paragraph) -> str:
        self.text.setPlainText(
            preview.latex if self.format.currentData() == ".tex" else preview.text
        )
        self.bibtex.setPlainText(preview.bibtex)
        return (
            "A draft from what the review records. Add the survey, and how the objects were chosen."
        )

    def save(self) -> None:
        kind = f"{self.format.currentText()} (*{self.format.currentData()})"
        if out := dialogs.ask_output(self.session, "Save the paragraph", "methods", kind):
            start_on_review(self.session, methods, out=out, min_grade=self.min_grade.currentData())

    def _save_bibtex(self) -> None:
        if out := dialogs.ask_output(self.session, "Save the BibTeX", "methods", "BibTeX (*.bib)"):
            grade = self.min_grade.currentData()
            start_on_review(self.session, methods, bibtex=out, min_grade=grade)


def _copy(view: QPlainTextEdit) -> None:
    if clipboard := QApplication.clipboard():
        clipboard.setText(view.toPlainText())
