"""The look of the window: dark and quiet, so that the eye stays adapted to the pictures."""

from PyQt6.QtCore import Qt
from PyQt6.QtGui import QColor, QPalette
from PyQt6.QtWidgets import QApplication, QLabel

BACKGROUND, PANEL, FIELD = "#0d0f13", "#16191f", "#22262e"
TEXT, QUIET, ACCENT, ALARM = "#dde2ea", "#8b94a3", "#5cb2ff", "#ff8a80"
DISABLED = "#59616e"
CURVE_COLOURS = ("#ffb02e", "#5cb2ff", "#35c98a", "#ff6b8b", "#b794ff", "#d6de5a")


def apply(app: QApplication) -> None:
    """Give the application its style."""
    app.setStyle("Fusion")
    palette, role = QPalette(QColor(FIELD), QColor(PANEL)), QPalette.ColorRole
    for colour, roles in {
        TEXT: (role.WindowText, role.Text, role.ButtonText, role.ToolTipText),
        FIELD: (role.Base, role.ToolTipBase),
        PANEL: (role.AlternateBase,),
        QUIET: (role.PlaceholderText,),
        "#2f6fb0": (role.Highlight,),
        ACCENT: (role.Link,),
    }.items():
        for one in roles:
            palette.setColor(one, QColor(colour))
    for one in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, one, QColor(DISABLED))
    app.setPalette(palette)


def label(
    text: str = "", *, colour: str = TEXT, scale: float = 1, bold: bool = False, wrap: bool = False
) -> QLabel:
    """Return a label that shows any text as it is, never as markup."""
    made = QLabel(text)
    made.setTextFormat(Qt.TextFormat.PlainText)
    made.setWordWrap(wrap)
    font, palette = made.font(), made.palette()
    font.setPointSizeF(font.pointSizeF() * scale)
    font.setBold(bold)
    palette.setColor(QPalette.ColorRole.WindowText, QColor(colour))
    made.setFont(font)
    made.setPalette(palette)
    return made


def heading(text: str) -> QLabel:
    """Return the title of a group of controls."""
    made = label(text.upper(), colour=QUIET, scale=0.85, bold=True)
    made.setContentsMargins(0, 10, 0, 2)
    return made
