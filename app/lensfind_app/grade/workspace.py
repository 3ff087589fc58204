"""The Grade workspace."""

from PyQt6.QtGui import QResizeEvent
from PyQt6.QtWidgets import QBoxLayout, QHBoxLayout, QVBoxLayout, QWidget

from lensfind_app.grade.inspector import Inspector
from lensfind_app.grade.panel import Panel
from lensfind_app.grade.ranking_offer import RankingOffer
from lensfind_app.grade.stage import Stage
from lensfind_app.session.session import Session
from lensfind_app.widgets import controls

SIDE_PIX = 236
TWO_COLUMNS_FROM_PIX = 1280  # in a narrower window, the inspector stands above the side panel


class GradeWorkspace(QWidget):
    """The stage, with an inspector and a side panel that can be hidden."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.stage = Stage(session)
        self.inspector, self.panel = Inspector(session, self.stage), Panel(session, self.stage)
        self.side = controls.side_panel(self.panel, SIDE_PIX)
        self.inspector_side = controls.side_panel(self.inspector, self.side.width())
        self._sides = QBoxLayout(QBoxLayout.Direction.LeftToRight)
        self._sides.addWidget(self.inspector_side, 3)
        self._sides.addWidget(self.side, 2)
        self.offer, middle = RankingOffer(session), QVBoxLayout()
        middle.addWidget(self.stage, 1)
        middle.addWidget(self.offer)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addLayout(middle, 1)
        layout.addLayout(self._sides)
        self.setFocusProxy(self.stage)

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        wide, way = self.width() >= TWO_COLUMNS_FROM_PIX, QBoxLayout.Direction
        self._sides.setDirection(way.LeftToRight if wide else way.TopToBottom)

    def toggle_panel(self) -> None:
        """Hide or show the side panel."""
        self.side.setVisible(self.side.isHidden())

    def toggle_inspector(self) -> None:
        """Hide or show the inspector. That ends any edit in it."""
        self.stage.setFocus()
        self.inspector_side.setVisible(self.inspector_side.isHidden())

    def edit_notes(self, *, comment: bool) -> None:
        """Edit the highlighted object's comment, or else its tags, in the inspector."""
        self.inspector_side.show()
        self.inspector.edit(comment=comment)
        self.inspector_side.ensureWidgetVisible(self.inspector.notes)
