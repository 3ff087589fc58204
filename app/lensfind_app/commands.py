"""Every command, with its menu and its key. This one table builds the menus and the help."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Literal, NamedTuple

from PyQt6.QtCore import Qt
from PyQt6.QtGui import QAction, QKeySequence
from PyQt6.QtWidgets import QMenu

from lensfind_core.review.marks import GRADE_NAMES

if TYPE_CHECKING:
    from lensfind_app.desk import Desk
    from lensfind_app.window import Window


class Command(NamedTuple):
    """``needs`` is "nothing", an open "review", or the keyboard on the "grid"."""

    menu: str
    text: str
    keys: tuple[str, ...]
    run: Callable[["Window"], object]
    needs: Literal["nothing", "review", "grid"] = "nothing"
    repeats: bool = False  # arrows and burnout do; grades and page turns never


def _on_desk(needs: Literal["review", "grid"]) -> Callable[..., Command]:
    def command(
        menu: str, text: str, keys: str, run: Callable[["Desk"], object], repeats: bool = False
    ) -> Command:
        return Command(
            menu, text, tuple(keys.split()), lambda w: w.desk and run(w.desk), needs, repeats
        )

    return command


def _grade(grade: int, desk: "Desk") -> None:
    desk.session.grade(grade)


review, grid = _on_desk("review"), _on_desk("grid")
COMMANDS = (
    Command("File", "Open a folder…", ("Ctrl+O",), lambda w: w.ask_to_open(folder=True)),
    Command("File", "Open a stack or a review…", ("Ctrl+Shift+O",), lambda w: w.ask_to_open(folder=False)),
    Command("File", "Open the demo", (), lambda w: w.open_demo()),
    Command("File", "Attach a table…", ("Ctrl+T",), lambda w: w.ask_for_table(), "review"),
    review("File", "Export the catalogue…", "Ctrl+E", lambda d: d.ask_to_export()),
    Command("File", "Close", ("Ctrl+W",), lambda w: w.close_review(), "review"),
    Command("File", "Quit", ("Ctrl+Q",), lambda w: w.close()),
    grid("Edit", "Undo", "Ctrl+Z", lambda d: d.session.undo()),
    grid("Edit", "Redo", "Ctrl+Shift+Z Ctrl+Y", lambda d: d.session.undo(redo=True)),
    *(grid("Grade", name, str(grade), partial(_grade, grade)) for grade, name in enumerate(GRADE_NAMES)),
    grid("Go", "Pass the rest and turn the page", "Space", lambda d: d.stage.advance()),
    grid("Go", "Previous page", "Backspace PgUp", lambda d: d.session.browse(-1)),
    grid("Go", "Next page, passing nothing", "PgDown", lambda d: d.session.browse(1)),
    grid("Go", "Top of the order", "Home", lambda d: d.session.start_over()),
    grid("Go", "Left", "Left", lambda d: d.session.move(right=-1), True),
    grid("Go", "Right", "Right", lambda d: d.session.move(right=1), True),
    grid("Go", "Up", "Up", lambda d: d.session.move(down=-1), True),
    grid("Go", "Down", "Down", lambda d: d.session.move(down=1), True),
    grid("View", "Lower the burnout", "[", lambda d: d.stage.step_burnout(-1), True),
    grid("View", "Raise the burnout", "]", lambda d: d.stage.step_burnout(1), True),
    grid("View", "Reset the burnout", "\\", lambda d: d.session.burn(1)),
    grid("View", "Loupe", "Return Enter", lambda d: d.stage.magnify(not d.stage.magnified)),
    grid("View", "Back to the grid", "Esc", lambda d: d.stage.magnify(False)),
    grid("View", "Hide or show scores", "H", lambda d: d.toggle_scores()),
    grid("View", "Hide or show the side panel", "P", lambda d: d.toggle_panel()),
    Command("View", "Full screen", ("F11",), lambda w: w.toggle_full_screen()),
    review("Workspace", "Grade", "F1", lambda d: d.show_workspace("Grade")),
    review("Workspace", "Finder", "F2", lambda d: d.show_workspace("Finder")),
    review("Workspace", "Compare", "F3", lambda d: d.show_workspace("Compare")),
    review("Finder", "Score", "Ctrl+R", lambda d: d.session.ranker.score()),
    grid("Finder", "Learn from my grades", "L", lambda d: d.session.ranker.learn()),
    grid("Finder", "More like this", "M", lambda d: d.session.more_like_this()),
    review("Finder", "Stop", "Ctrl+.", lambda d: d.session.ranker.cancel()),
    Command("Help", "All keys", ("?",), lambda w: w.show_keys()),
)  # fmt: skip


def install(window: "Window") -> dict[QAction, Command]:
    """Build the menus, and return their actions."""
    bar = window.menuBar()
    assert bar is not None
    menus: dict[str, QMenu] = {}
    actions = {}
    for command in COMMANDS:
        if command.menu not in menus:
            menus[command.menu] = QMenu(command.menu, bar)
            bar.addMenu(menus[command.menu])
        action = QAction(command.text, window)
        action.setShortcuts([QKeySequence(key) for key in command.keys])
        action.setAutoRepeat(command.repeats)
        if command.needs == "grid":  # so that the side panel's boxes get their own keys
            action.setShortcutContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
        action.triggered.connect(lambda _, run=command.run: window.attempt(partial(run, window)))
        menus[command.menu].addAction(action)
        actions[action] = command
    return actions
