"""The menus and keys, built from tables of commands."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, TypeVar

from PyQt6.QtCore import QEvent, QObject, Qt
from PyQt6.QtGui import QAction, QKeyEvent, QKeySequence
from PyQt6.QtWidgets import QMenu, QMenuBar

from lensfind_app.shell.workspaces import Workspaces
from lensfind_app.widgets.command import Command

Target = TypeVar("Target")

# In their order, with & before the letter that Alt opens them by.
MENUS = (
    "&File",
    "&Grade",
    "G&o",
    "&View",
    "O&bject",
    "F&inder",
    "&Screen",
    "&Eyes",
    "&Team",
    "&Workspace",
    "&Help",
)


class Menus(QObject):
    """A window's commands. ``attempt`` runs one, and shows the problem if it meets one."""

    def __init__(self, bar: QMenuBar, attempt: Callable[[Callable[[], object]], None]) -> None:
        super().__init__(bar)
        self.actions: list[_Action] = []
        self._attempt = attempt
        self._workspaces: Workspaces | None = None
        self._menus = {title.replace("&", ""): QMenu(title, bar) for title in MENUS}
        bar.installEventFilter(self)
        for menu in self._menus.values():
            menu.aboutToShow.connect(self._show_settings)
            menu.installEventFilter(self)
            bar.addMenu(menu)

    @property
    def commands(self) -> list[Command[Any]]:
        """Every command, menu by menu."""
        order = list(self._menus)
        return sorted((a.command for a in self.actions), key=lambda one: order.index(one.menu))

    def add(self, commands: Iterable[Command[Target]], target: Callable[[], Target]) -> None:
        """Add commands that act on what ``target`` gives at the time."""
        for command in commands:
            action = _Action(command, self)
            action.triggered.connect(partial(self._run, command, target))
            self._menus[command.menu].addAction(action)
            self.actions.append(action)

    def follow(self, workspaces: Workspaces | None) -> None:
        """Act on another review, or on none, and hand its grid the keys."""
        self._workspaces = workspaces
        if workspaces:
            workspaces.stage.addActions([a for a in self.actions if a.command.needs == "grid"])
            workspaces.workspace_changed.connect(self._enable)
        self._enable()

    def admits_key(self, command: Command[Any]) -> bool:
        """Tell whether the key just pressed was meant for a command."""
        if command.needs != "grid":
            return True
        return bool(self._workspaces and self._workspaces.stage.admits_key())

    def eventFilter(self, menu: QObject | None, event: QEvent | None) -> bool:
        """Leave a menu its own keys, which Qt would offer to the commands in it."""
        if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.ShortcutOverride:
            event.setAccepted(event.modifiers() == Qt.KeyboardModifier.NoModifier)
        return False

    def _run(
        self, command: Command[Any], target: Callable[[], Any], _checked: bool = False
    ) -> None:
        if not command.judges or (self._workspaces and self._workspaces.stage.admits_judgement()):
            self._attempt(lambda: command.run(target()))

    def _enable(self) -> None:
        workspaces = self._workspaces
        met = {
            "nothing": True,
            "review": bool(workspaces),
            "grid": bool(workspaces and workspaces.grading),
        }
        for action in self.actions:
            action.setEnabled(met[action.command.needs])

    def _show_settings(self) -> None:
        if self._workspaces is None:
            return
        settings = self._workspaces.session.settings
        for action in self.actions:
            command = action.command
            action.setChecked(bool(command.ticked_by and getattr(settings, command.ticked_by)))
            if command.grade is not None:
                action.setText(settings.grade_names[command.grade].replace("&", "&&"))


class _Action(QAction):
    """A command in a menu. Its key acts only if the menus admit it."""

    def __init__(self, command: Command[Any], menus: Menus) -> None:
        super().__init__(command.text, menus)
        self.command, self._menus = command, menus
        self.setShortcuts([QKeySequence(key) for key in command.keys.split()])
        self.setAutoRepeat(command.repeats)
        self.setCheckable(bool(command.ticked_by))
        if command.needs == "grid":  # so that the side panel's boxes get their own keys
            self.setShortcutContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)

    def event(self, event: QEvent | None) -> bool:
        if (
            event
            and event.type() == QEvent.Type.Shortcut
            and not self._menus.admits_key(self.command)
        ):
            return True
        return super().event(event)
