"""The Grade workspace."""

from PyQt6.QtWidgets import QHBoxLayout, QWidget

from lensfind_app.grade.panel import Panel
from lensfind_app.grade.stage import Stage
from lensfind_app.session.session import Session
from lensfind_app.widgets import controls


class GradeWorkspace(QWidget):
    """The stage, with a side panel that can be hidden."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.stage = Stage(session)
        self.panel = Panel(session, self.stage)
        self.side = controls.side_panel(self.panel, 240)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(self.stage, 1)
        layout.addWidget(self.side)
        self.setFocusProxy(self.stage)

    def toggle_panel(self) -> None:
        """Hide or show the side panel."""
        self.side.setVisible(self.side.isHidden())
