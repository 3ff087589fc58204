"""One step of the search, with its buttons."""

from collections.abc import Callable

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QFrame, QSizePolicy, QVBoxLayout

from lensfind_app.widgets import controls, terms, theme
from lensfind_core.publish.overview import Action, Step

DONE = "#35c98a"
MOST_ACTIONS = 2


class StepCard(QFrame):
    """Its top edge is green when the step is done, and blue when it is the next."""

    def __init__(self, act: Callable[[Action], object]) -> None:
        super().__init__()
        self.step = Step("", "", "", False)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.name, self.headline = theme.heading(""), theme.label(scale=1.35, wrap=True)
        self.name.setContentsMargins(0, 0, 0, 0)
        self.detail = theme.label(colour="#aab2c0", scale=0.92, wrap=True)
        self.detail.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.buttons = [controls.button("", lambda: None) for _ in range(MOST_ACTIONS)]
        layout = QVBoxLayout(self)
        for widget in (self.name, self.headline, self.detail, *self.buttons):
            layout.addWidget(widget, widget is self.detail)
        for at, button in enumerate(self.buttons):
            button.clicked.connect(lambda _, at=at: act(self.step.actions[at]))

    def show_step(self, number: int, step: Step, *, is_next: bool) -> None:
        """Show where a step stands."""
        self.step = step
        state = "done" if step.done else "next" if is_next else "optional" * step.optional
        self.name.setText(f"{number}  {step.name}{f'  ·  {state}' * bool(state)}".upper())
        self.headline.setText(step.headline)
        self.detail.setText(step.detail)
        self.detail.setToolTip(terms.tooltip(step.detail))
        for at, button in enumerate(self.buttons):
            button.setVisible(at < len(step.actions))
            button.setText("".join(step.actions[at : at + 1]))
            button.setToolTip(terms.tooltip(button.text()))
        edge = DONE if step.done else theme.ACCENT if is_next else theme.DISABLED
        style = f"StepCard {{ background: {theme.FIELD}; border-top: 3px solid {edge} }}"
        if style != self.styleSheet():
            self.setStyleSheet(style)
