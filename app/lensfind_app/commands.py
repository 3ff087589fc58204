"""Every command, with its menu and its key. This one table builds the menus and the help."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from PyQt6.QtCore import QEvent, QObject, Qt
from PyQt6.QtGui import QAction, QKeyEvent, QKeySequence
from PyQt6.QtWidgets import QMenu

from lensfind_app.errands import objects, passes, publishing, screening
from lensfind_core.display.views import VIEWS
from lensfind_core.publish.neighbours import WEB_VIEWERS
from lensfind_core.review.columns import TAGS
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
    ticked_by: str = ""  # the setting that it turns on and off
    judges: bool = False  # it says something of the highlighted object


def _on_desk(
    needs: Literal["review", "grid"],
    menu: str,
    text: str,
    keys: str,
    run: Callable[["Desk"], object],
    **more: Any,
) -> Command:
    return Command(menu, text, tuple(keys.split()), lambda w: w.desk and run(w.desk), needs, **more)


def _grade(grade: int, desk: "Desk") -> None:
    desk.session.grade(grade)


def _view(view: str, desk: "Desk") -> None:
    desk.stage.show_view(view)


def _toggle(setting: str, desk: "Desk") -> None:
    desk.session.configure(**{setting: not getattr(desk.session.settings, setting)})


review, grid = partial(_on_desk, "review"), partial(_on_desk, "grid")
COMMANDS = (
    Command("File", "Open a folder…", ("Ctrl+O",), lambda w: w.ask_to_open(folder=True)),
    Command("File", "Open a stack or a review…", ("Ctrl+Shift+O",), lambda w: w.ask_to_open(folder=False)),
    Command("File", "Open the demo", (), lambda w: w.open_demo()),
    Command("File", "Attach a table…", ("Ctrl+T",), lambda w: w.ask_for_table(), "review"),
    Command("File", "Save the review elsewhere…", ("Ctrl+Shift+S",), lambda w: w.save_elsewhere(), "review"),
    review("File", "Mark known lenses…", "", publishing.mark_known),
    review("File", "Export the catalogue…", "Ctrl+E", publishing.export_catalogue),
    review("File", "Export the selection…", "Ctrl+Shift+E", partial(publishing.export_catalogue, selected=True)),
    review("File", "Contact sheet…", "Ctrl+P", publishing.contact_sheet),
    review("File", "Deal to a team…", "", publishing.deal),
    Command("File", "Close", ("Ctrl+W",), lambda w: w.close_review(), "review"),
    Command("File", "Quit", ("Ctrl+Q",), lambda w: w.close()),
    *(grid("Grade", name, str(grade), partial(_grade, grade), judges=True) for grade, name in enumerate(GRADE_NAMES)),
    grid("Grade", "Undo", "Ctrl+Z", lambda d: d.session.undo()),
    grid("Grade", "Redo", "Ctrl+Shift+Z Ctrl+Y", lambda d: d.session.undo(redo=True)),
    review("Grade", "Name the grades…", "", passes.name_grades),
    grid("Go", "Pass the rest and turn the page", "Space", lambda d: d.stage.advance()),
    grid("Go", "Previous page", "Backspace PgUp", lambda d: d.session.browse(-1)),
    grid("Go", "Next page, passing nothing", "PgDown", lambda d: d.session.browse(1)),
    grid("Go", "Top of the order", "Home", lambda d: d.session.start_over()),
    grid("Go", "An ID or a position…", "Ctrl+G", objects.jump),
    grid("Go", "New pass on the selection…", "Ctrl+N", passes.new_pass),
    grid("Go", "New pruning pass, where no key means 0…", "", partial(passes.new_pass, pruning=True)),
    grid("Go", "Another pass…", "", passes.switch_pass),
    grid("Go", "Left", "Left", lambda d: d.session.move(right=-1), repeats=True),
    grid("Go", "Right", "Right", lambda d: d.session.move(right=1), repeats=True),
    grid("Go", "Up", "Up", lambda d: d.session.move(down=-1), repeats=True),
    grid("Go", "Down", "Down", lambda d: d.session.move(down=1), repeats=True),
    *(grid("View", VIEWS[view][0], key, partial(_view, view)) for view, key in zip(VIEWS, "CAUDS", strict=True)),
    grid("View", "Next single band", "B", lambda d: d.stage.next_band()),
    grid("View", "Lower the burnout", "[", lambda d: d.stage.step_burnout(-1), repeats=True),
    grid("View", "Raise the burnout", "]", lambda d: d.stage.step_burnout(1), repeats=True),
    grid("View", "Reset the burnout", "\\", lambda d: d.session.burn(1)),
    grid("View", "Loupe", "Return Enter", lambda d: d.stage.magnify(not d.stage.magnified)),
    grid("View", "Back to the grid", "Esc", lambda d: d.stage.magnify(False)),
    grid("View", "Show scores", "H", partial(_toggle, "show_scores"), ticked_by="show_scores"),
    grid("View", "Show earlier passes' grades", "", partial(_toggle, "show_earlier"), ticked_by="show_earlier"),
    grid("View", "Side panel", "P", lambda d: d.toggle_panel()),
    Command("View", "Full screen", ("F11",), lambda w: w.toggle_full_screen()),
    *(grid("Object", f"Tag as {tag}", f"Shift+{tag[0].upper()}", partial(objects.toggle_tag, tag), judges=True)
      for tag in TAGS),
    grid("Object", "Tag of your own…", "T", objects.own_tag, judges=True),
    grid("Object", "Comment…", "N", objects.comment, judges=True),
    grid("Object", "Copy the coordinates", "Ctrl+C", objects.copy_position),
    *(grid("Object", f"Open in {viewer}", "", partial(objects.browse, viewer)) for viewer in WEB_VIEWERS),
    grid("Object", "Send to DS9 or Aladin", "Ctrl+D", objects.send_object),
    review("Object", "Send the table to TOPCAT", "", objects.send_table),
    review("Finder", "Score", "Ctrl+R", lambda d: d.session.ranker.score()),
    grid("Finder", "Learn from my grades", "L", lambda d: d.session.ranker.learn()),
    grid("Finder", "More like this", "M", lambda d: d.session.more_like_this()),
    review("Finder", "Stop", "Ctrl+.", lambda d: d.session.ranker.cancel()),
    review("Screen", "Screen out artifacts and stars", "Ctrl+K", lambda d: d.session.screener.screen()),
    grid("Screen", "Show what was rejected, or the rest", "X", lambda d: d.session.toggle_rejected()),
    review("Screen", "Train a filter on my artifact tags", "", lambda d: d.session.screener.train()),
    review("Screen", "Save that filter…", "", screening.save_filter),
    review("Screen", "Load an artifact filter…", "", partial(screening.load_model, "filter")),
    review("Screen", "Load a star classifier…", "", partial(screening.load_model, "classifier")),
    grid("Screen", "Forget the screening and its models", "", lambda d: d.session.forget_screening()),
    grid("Eyes", "Practise: show the truth after each page", "", passes.toggle_practice, ticked_by="practice"),
    grid("Eyes", "Mix in painted lenses and repeats", "", passes.toggle_hidden, ticked_by="mix_hidden"),
    grid("Eyes", "Start a burnout trial", "", passes.burnout_trial),
    review("Workspace", "Grade", "F1", lambda d: d.show_workspace("Grade")),
    review("Workspace", "Finder", "F2", lambda d: d.show_workspace("Finder")),
    review("Workspace", "Compare", "F3", lambda d: d.show_workspace("Compare")),
    Command("Help", "All keys", ("?",), lambda w: w.show_keys()),
)  # fmt: skip


class _Action(QAction):
    """A command in a menu. The key of one that needs the grid acts only if the stage admits it."""

    def __init__(self, command: Command, window: "Window") -> None:
        super().__init__(command.text, window)
        self._command, self._window = command, window

    def event(self, event: QEvent | None) -> bool:
        if event and event.type() == QEvent.Type.Shortcut and self._command.needs == "grid":
            desk = self._window.desk
            if not (desk and desk.stage.admits_key(judges=self._command.judges)):
                return True
        return super().event(event)


class _MenuKeys(QObject):
    """Leaves a menu its own keys, which Qt would offer to the commands in it."""

    def eventFilter(self, menu: QObject | None, event: QEvent | None) -> bool:
        if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.ShortcutOverride:
            event.setAccepted(event.modifiers() == Qt.KeyboardModifier.NoModifier)
        return False


def install(window: "Window") -> dict[QAction, Command]:
    """Build the menus, and return their actions."""
    bar = window.menuBar()
    assert bar is not None
    menu_keys = _MenuKeys(bar)
    bar.installEventFilter(menu_keys)
    menus: dict[str, QMenu] = {}
    actions: dict[QAction, Command] = {}
    for command in COMMANDS:
        if command.menu not in menus:
            menus[command.menu] = QMenu(command.menu, bar)
            menus[command.menu].aboutToShow.connect(lambda: _show_settings(window, actions))
            menus[command.menu].installEventFilter(menu_keys)
            bar.addMenu(menus[command.menu])
        action = _Action(command, window)
        action.setShortcuts([QKeySequence(key) for key in command.keys])
        action.setAutoRepeat(command.repeats)
        action.setCheckable(bool(command.ticked_by))
        if command.needs == "grid":  # so that the side panel's boxes get their own keys
            action.setShortcutContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
        action.triggered.connect(lambda _, run=command.run: window.attempt(partial(run, window)))
        menus[command.menu].addAction(action)
        actions[action] = command
    return actions


def attach(actions: dict[QAction, Command], desk: "Desk") -> None:
    """Hand a review's grid its keys."""
    desk.stage.addActions([a for a, command in actions.items() if command.needs == "grid"])
    desk.workspace_changed.connect(lambda: enable(actions, desk))


def enable(actions: dict[QAction, Command], desk: "Desk | None") -> None:
    """Enable the commands that have what they need."""
    met = {"nothing": True, "review": bool(desk), "grid": bool(desk and desk.grading)}
    for action, command in actions.items():
        action.setEnabled(met[command.needs])


def _show_settings(window: "Window", actions: dict[QAction, Command]) -> None:
    for action, command in actions.items() if window.session else ():
        assert window.session is not None
        settings = window.session.settings
        action.setChecked(bool(command.ticked_by and getattr(settings, command.ticked_by)))
        if command.text in GRADE_NAMES:
            action.setText(settings.grade_names[GRADE_NAMES.index(command.text)].replace("&", "&&"))
