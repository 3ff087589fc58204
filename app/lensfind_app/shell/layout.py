"""Where commands appear: the menu of each group, and the buttons of the toolbar."""

from typing import NamedTuple


class Submenu(NamedTuple):
    """A group of commands that is folded into one item of its menu."""

    group: str
    title: str


# Each menu with its groups, which separators divide. & marks the letter that Alt opens it by.
MENUS: dict[str, tuple[str | Submenu, ...]] = {
    "&File": ("Open", "Data", "Publish", Submenu("Figures", "Figures"), "Close"),
    "&Grade": (
        *("Grade", "Undo", "Go", "Passes"),
        Submenu("Highlight", "Move the highlight"),
        Submenu("Eyes", "Know your own eyes"),
    ),
    "&View": ("Workspace", "View", Submenu("Zoom", "Zoom and burnout"), "Loupe", "Show", "Window"),
    "O&bject": ("Notes", "Object"),
    "&Search": (
        "Finder",
        Submenu("Screen", "Screening"),
        Submenu("Known", "Known lenses"),
        Submenu("Team", "Team"),
    ),
    "&Help": ("Help", "About"),
}

# Groups of buttons, each by the key of its command. None of them gives a grade or passes a page.
TOOLBAR: tuple[dict[str, str], ...] = (
    {"Ctrl+Z": "Undo", "Ctrl+Y": "Redo"},
    {"Home": "Top", "Backspace": "Previous page", "PgDown": "Next page"},
    {"Return": "Loupe", "F": "Lens fit"},
    {"Ctrl+R": "Score", "Ctrl+K": "Screen"},
    {"Ctrl+U": "Publish…"},
)
PALETTE_KEY = "Ctrl+Shift+P"
