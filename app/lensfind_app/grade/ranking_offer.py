"""A line under the grid that offers the ranking, once it is ready."""

from PyQt6.QtCore import Qt
from PyQt6.QtGui import QColor, QPalette
from PyQt6.QtWidgets import QWidget

from lensfind_app.session.session import Session
from lensfind_app.widgets import controls, theme
from lensfind_core.finder.ranking import SCORING


class RankingOffer(QWidget):
    """Shows while the open page is older than the scores. The page never turns by itself."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.setAutoFillBackground(True)
        self.setPalette(QPalette(QColor(theme.FIELD), QColor("#1c3a57")))
        self.button = controls.button("Show the best first (Home)", session.pager.start_over)
        self.button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        layout = controls.row(theme.label("The ranking is ready."), self.button, stretch=True)
        layout.insertStretch(0)
        layout.setContentsMargins(8, 3, 8, 3)
        self.setLayout(layout)
        self.hide()
        for signal in (session.page_changed, session.settings_changed, session.jobs.changed):
            signal.connect(self._follow)

    def _follow(self) -> None:
        session = self._session
        scoring = session.runner(SCORING).busy and not session.review.ranking
        self.setVisible(not scoring and session.page_lacks_ranking)
