"""The menus and keys, built from tables of commands."""

from collections.abc import Callable, Iterable
from functools import partial
from html import escape
from itertools import pairwise
from typing import Any, TypeVar

from PyQt6.QtCore import QEvent, QObject, Qt
from PyQt6.QtGui import QAction, QKeyEvent, QKeySequence
from PyQt6.QtWidgets import QMenu, QMenuBar

from lensfind_app.shell.layout import MENUS, Submenu
from lensfind_app.shell.workspaces import Workspaces
from lensfind_app.widgets import terms, theme
from lensfind_app.widgets.command import Command

Target = TypeVar("Target")
# The style's own hardly show on a dark menu.
SEPARATORS = f"QMenu::separator {{ height: 1px; margin: 4px 8px; background: {theme.DISABLED} }}"


class Menus(QObject):
    """A window's commands. ``attempt`` runs one, and shows the problem if it meets one."""

    def __init__(self, bar: QMenuBar, attempt: Callable[[Callable[[], object]], None]) -> None:
        super().__init__(bar)
        self.actions: list[CommandAction] = []
        self._attempt = attempt
        self._workspaces: Workspaces | None = None
        self._bar = bar
        bar.installEventFilter(self)

    @property
    def commands(self) -> list[Command[Any]]:
        """Every command."""
        return [action.command for action in self.actions]

    def add(self, commands: Iterable[Command[Target]], target: Callable[[], Target]) -> None:
        """Add commands that act on what ``target`` gives at the time."""
        for command in commands:
            action = CommandAction(command, self)
            action.triggered.connect(partial(self._run, command, target))
            self.actions.append(action)

    def build(self) -> None:
        """Fill the menu bar with the commands that were added, and put `actions` in its order."""
        groups: dict[str, list[CommandAction]] = {}
        for action in self.actions:
            groups.setdefault(action.command.group, []).append(action)
        self.actions = []
        for title, parts in MENUS.items():
            menu, name = self._menu(title, self._bar), title.replace("&", "")
            for before, part in pairwise(("", *parts)):
                folded = isinstance(part, Submenu)
                actions = groups.pop(part.group if isinstance(part, Submenu) else part, [])
                if not (folded and isinstance(before, Submenu)):
                    menu.addSeparator()  # Qt shows none at the ends, and never two together
                holder, path = menu, name
                if isinstance(part, Submenu) and actions:
                    holder, path = self._menu(part.title, menu), f"{name} > {part.title}"
                holder.addActions(actions)
                for action in actions:
                    action.path = path
                self.actions += actions
        if groups:
            raise ValueError(f"no menu has a place for the groups {', '.join(groups)}")

    def action_of(self, key: str) -> "CommandAction":
        """Return the command that has a key."""
        return next(action for action in self.actions if key in action.command.keys.split())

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

    def _menu(self, title: str, parent: QMenu | QMenuBar) -> QMenu:
        menu = QMenu(title, parent)
        menu.aboutToShow.connect(self.show_settings)
        menu.installEventFilter(self)
        menu.setStyleSheet(SEPARATORS)
        parent.addMenu(menu)
        return menu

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

    def show_settings(self) -> None:
        """Bring the ticks and the grades' names up to date."""
        if self._workspaces is None:
            return
        settings = self._workspaces.session.settings
        for action in self.actions:
            command = action.command
            action.setChecked(bool(command.ticked_by and getattr(settings, command.ticked_by)))
            if command.grade is not None:
                action.setText(settings.grade_names[command.grade].replace("&", "&&"))


class CommandAction(QAction):
    """A command in a menu. Its key acts only if the menus admit it."""

    def __init__(self, command: Command[Any], menus: Menus) -> None:
        super().__init__(command.text, menus)
        self.command, self._menus = command, menus
        self.path = ""  # of its menu, as "Search > Team"
        self.keys_text = command.keys.replace(" ", ", ")
        keys = f" ({self.keys_text})" * bool(command.keys)
        self.setToolTip(f"<nobr>{escape(command.text + keys)}</nobr>{terms.tooltip(command.text)}")
        self.setShortcuts([QKeySequence(key) for key in command.keys.split()])
        self.setAutoRepeat(command.repeats)
        self.setCheckable(bool(command.ticked_by))
        if command.needs == "grid":  # so that the side panel's boxes get their own keys
            self.setShortcutContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)

    @property
    def title(self) -> str:
        """Its text as the menu shows it."""
        return self.text().replace("&&", "&")

    def event(self, event: QEvent | None) -> bool:
        if (
            event
            and event.type() == QEvent.Type.Shortcut
            and not self._menus.admits_key(self.command)
        ):
            return True
        return super().event(event)
