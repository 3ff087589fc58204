"""The window's contents while a review is open: the workspaces over the status line."""

from functools import partial

from PyQt6.QtCore import pyqtSignal
from PyQt6.QtWidgets import QStackedWidget, QVBoxLayout, QWidget

from lensfind_app.grade.workspace import GradeWorkspace
from lensfind_app.session.session import Session
from lensfind_app.shell.status import StatusLine
from lensfind_app.widgets import terms
from lensfind_app.widgets.command import Command

WORKSPACES = ("Grade", "Finder", "Compare", "Search")


class Workspaces(QWidget):
    """All but Grade are built when first shown: their plots are slow to load."""

    workspace_changed = pyqtSignal()
    action_asked = pyqtSignal(object)  # an `Action` of the Search workspace

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.grade = GradeWorkspace(session)
        self.stage = self.grade.stage
        self.status = StatusLine(session)
        self.status.rejected.clicked.connect(lambda: self.show_workspace("Grade"))
        self.current = "Grade"
        terms.add_tooltips(self.grade)
        self._workspaces: dict[str, QWidget] = {"Grade": self.grade}
        self._stack = QStackedWidget()
        self._stack.addWidget(self.grade)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(self._stack, 1)
        layout.addWidget(self.status)

    @property
    def grading(self) -> bool:
        """Whether the Grade workspace is the one shown."""
        return self._stack.currentWidget() is self.grade

    def show_workspace(self, name: str) -> QWidget:
        """Show a workspace, and return it."""
        if name not in self._workspaces:
            self._workspaces[name] = self._build(name)
            self._stack.addWidget(self._workspaces[name])
            terms.add_tooltips(self._workspaces[name])
        workspace = self._workspaces[name]
        self._stack.setCurrentWidget(workspace)
        self.current = name
        workspace.setFocus()
        self.workspace_changed.emit()
        return workspace

    def _build(self, name: str) -> QWidget:
        if name == "Finder":
            from lensfind_app.finder.workspace import FinderWorkspace

            return FinderWorkspace(self.session, self._show_top, self._show_objects)
        if name == "Search":
            from lensfind_app.search.workspace import SearchWorkspace

            return SearchWorkspace(self.session, self.action_asked.emit, self._show_objects)
        from lensfind_app.compare.workspace import CompareWorkspace

        return CompareWorkspace(self.session, self._show_objects)

    def _show_objects(self, title: str, ids: list[str]) -> None:
        self.show_workspace("Grade")
        self.session.pager.pick(title, ids)

    def _show_top(self) -> None:
        self.show_workspace("Grade")
        self.session.pager.start_over(by="score", column="", picked="")


COMMANDS: tuple[Command[Workspaces], ...] = tuple(
    Command("Workspace", name, f"F{number}", partial(Workspaces.show_workspace, name=name))
    for number, name in enumerate(WORKSPACES, 1)
)
