"""The Grade workspace."""

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QFrame, QHBoxLayout, QScrollArea, QWidget

from lensfind_app.grade.panel import Panel
from lensfind_app.grade.stage import Stage
from lensfind_app.session.session import Session


class GradeWorkspace(QWidget):
    """The stage, with a side panel that can be hidden."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.stage = Stage(session)
        self.panel = Panel(session, self.stage)
        self.side = QScrollArea()
        self.side.setWidget(self.panel)
        self.side.setWidgetResizable(True)
        self.side.setFrameShape(QFrame.Shape.NoFrame)
        self.side.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.side.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.side.setFixedWidth(max(self.panel.minimumSizeHint().width() + 12, 240))
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(self.stage, 1)
        layout.addWidget(self.side)
        self.setFocusProxy(self.stage)

    def toggle_panel(self) -> None:
        """Hide or show the side panel."""
        self.side.setVisible(self.side.isHidden())
