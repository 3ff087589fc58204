"""Asking which survey to fetch from. It says who will learn the positions."""

from collections.abc import Callable
from dataclasses import dataclass, field

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import (
    QApplication,
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFormLayout,
    QLineEdit,
    QPushButton,
)

from lensfind_app.widgets import theme
from lensfind_core.cutouts.services.service import Service, services
from lensfind_core.errors import LensfindError


@dataclass
class Answers:
    """What was last chosen, for as long as the program runs."""

    survey: str = ""
    urls: dict[str, str] = field(default_factory=dict)  # by survey


LAST = Answers()


class SurveyDialog(QDialog):
    """Nothing is contacted until its Fetch button is pressed."""

    def __init__(self, what: str, fetch: Callable[[Service], object]) -> None:
        super().__init__(QApplication.activeWindow())
        self.setWindowTitle("Fetch cutouts")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setMinimumWidth(560)
        self._what, self._fetch = what, fetch
        self.survey, self.side, self.url = QComboBox(), QLineEdit(), QLineEdit()
        for service in services():
            self.survey.addItem(service.title, service)
            if service.name == LAST.survey:
                self.survey.setCurrentIndex(self.survey.count() - 1)
        self.outlook = theme.label(wrap=True)
        self.outlook.setMinimumHeight(2 * self.outlook.fontMetrics().lineSpacing())
        self.go = QPushButton("Fetch")
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        buttons.addButton(self.go, QDialogButtonBox.ButtonRole.AcceptRole)
        self.form = QFormLayout(self)
        self.form.addRow("Survey", self.survey)
        self.form.addRow("Arcseconds a side", self.side)
        self.form.addRow("Address", self.url)
        self.form.addRow(self.outlook)
        self.form.addRow(buttons)
        self.go.setDefault(True)
        buttons.accepted.connect(self._submit)
        buttons.rejected.connect(self.reject)
        self.survey.currentIndexChanged.connect(self._follow_survey)
        self.side.textChanged.connect(self._show_outlook)
        self.url.textChanged.connect(self._show_outlook)
        self._follow_survey()

    def _service(self) -> Service:
        chosen: Service = self.survey.currentData()
        side = self.side.text().replace(",", ".").strip(' "″')
        try:
            return chosen.asked(self.url.text().strip(), float(side) if side else None, ())
        except ValueError:
            raise LensfindError("The side is a number, such as 20.") from None

    def _follow_survey(self) -> None:
        chosen: Service = self.survey.currentData()
        self.side.setPlaceholderText(f"{chosen.size_arcsec:.3g}")
        self.url.setPlaceholderText(chosen.address or "https://…")
        self.url.setText(LAST.urls.get(chosen.name, ""))
        self._show_outlook()

    def _show_outlook(self) -> None:
        try:
            text, sound = f"This tells {self._service().host} {self._what}.", True
        except LensfindError as error:
            text = str(error).replace("`url`", "the address").replace("`size_arcsec`", "side")
            text, sound = text[0].upper() + text[1:], False
        self.outlook.setText(text)
        self.go.setEnabled(sound)

    def _submit(self) -> None:
        service = self._service()
        LAST.survey, LAST.urls[service.name] = service.name, service.mirror
        self.accept()
        self._fetch(service)
