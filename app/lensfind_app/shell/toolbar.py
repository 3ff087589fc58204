"""The toolbar: the workspaces' tabs, the commonest commands, and the way to all the others."""

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QSizePolicy, QTabBar, QToolBar, QToolButton, QWidget

from lensfind_app.shell.layout import PALETTE_KEY, TOOLBAR
from lensfind_app.shell.menus import Menus
from lensfind_app.shell.workspaces import WORKSPACES, Workspaces
from lensfind_app.widgets import theme

STYLE = f"""
QToolBar {{ border: none; border-bottom: 1px solid {theme.FIELD}; padding: 0 4px; spacing: 0 }}
QToolBar::separator {{ background: {theme.FIELD}; width: 1px; margin: 5px 6px }}
QToolButton {{ border: none; border-radius: 3px; padding: 3px 5px }}
QToolButton:hover, QTabBar::tab:hover {{ background: {theme.FIELD} }}
QTabBar::tab {{ color: {theme.QUIET}; padding: 4px 14px; border-bottom: 2px solid transparent }}
QTabBar::tab:selected {{ color: {theme.TEXT}; border-color: {theme.ACCENT} }}
"""


class Toolbar(QToolBar):
    """It never takes the keyboard, and is hidden while no review is open."""

    def __init__(self, menus: Menus) -> None:
        super().__init__()
        self._workspaces: Workspaces | None = None
        self.setMovable(False)
        self.setStyleSheet(STYLE)
        self.tabs = QTabBar()
        self.tabs.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.tabs.setDrawBase(False)
        self.tabs.setExpanding(False)
        self.tabs.setUsesScrollButtons(False)
        for number, name in enumerate(WORKSPACES, 1):
            self.tabs.setTabToolTip(self.tabs.addTab(name), f"F{number}")
        self.tabs.currentChanged.connect(self._switch)
        self.addWidget(self.tabs)
        self.buttons: dict[str, QToolButton] = {}  # by key
        for group in TOOLBAR:
            self.addSeparator()
            for key, text in group.items():
                self._add_button(menus, key, text)
        gap = QWidget()
        gap.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self.addWidget(gap)
        self._add_button(menus, PALETTE_KEY, f"Find a command  ({PALETTE_KEY})")

    def follow(self, workspaces: Workspaces | None) -> None:
        """Show the tabs of another review, or nothing."""
        self._workspaces = workspaces
        self.setVisible(workspaces is not None)
        if workspaces:
            workspaces.workspace_changed.connect(
                lambda: self.tabs.setCurrentIndex(WORKSPACES.index(workspaces.current))
            )

    def _add_button(self, menus: Menus, key: str, text: str) -> None:
        action, button = menus.action_of(key), QToolButton()
        action.setIconText(text)
        button.setDefaultAction(action)
        button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.addWidget(button)
        self.buttons[key] = button

    def _switch(self, index: int) -> None:
        if self._workspaces and self._workspaces.current != WORKSPACES[index]:
            self._workspaces.show_workspace(WORKSPACES[index])
