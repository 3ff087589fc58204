"""Small controls that hand the keyboard back when the user is done with them."""

from collections.abc import Callable, Iterable
from typing import Any

from PyQt6.QtCore import QSize, Qt
from PyQt6.QtGui import QColor, QPalette
from PyQt6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDoubleSpinBox,
    QHBoxLayout,
    QPushButton,
    QScrollArea,
    QToolButton,
    QWidget,
)

from lensfind_app.widgets import theme

SCROLL_BAR_PIX = 16


def button(text: str, pressed: Callable[[], object]) -> QPushButton:
    """Return a button."""
    made = QPushButton(text)
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    made.clicked.connect(lambda: pressed())
    return made


def checkbox(text: str, changed: Callable[[bool], object]) -> QCheckBox:
    """Return a box that reports only what the user does."""
    made = QCheckBox(text)
    made.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    palette = made.palette()
    palette.setColor(QPalette.ColorRole.Base, QColor("#3d4552"))  # or an empty box would not show
    made.setPalette(palette)
    made.clicked.connect(changed)
    return made


def choice(items: Iterable[tuple[str, Any]], changed: Callable[[], object]) -> QComboBox:
    """Return a list of texts, each with its value, that reports only what the user does."""
    made = QComboBox()
    made.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    made.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    offer(made, items)
    made.activated.connect(lambda _: changed())
    return made


def offer(box: QComboBox, items: Iterable[tuple[str, Any]]) -> None:
    """Replace the items of a `choice`."""
    box.clear()
    for text, value in items:
        box.addItem(text, value)


def choose(box: QComboBox, value: object) -> None:
    """Show the item of a `choice` that has ``value``, or else the first."""
    box.setCurrentIndex(next((at for at in range(box.count()) if box.itemData(at) == value), 0))


def number(
    low: float,
    high: float,
    changed: Callable[[], object],
    *,
    step: float = 1,
    decimals: int = 0,
    suffix: str = "",
    lowest_means: str = "",
) -> QDoubleSpinBox:
    """Return a box for a number, which reports it once it has been typed whole."""
    made = QDoubleSpinBox()
    made.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
    made.setKeyboardTracking(False)
    made.setDecimals(decimals)
    made.setRange(low, high)
    made.setSingleStep(step)
    made.setSuffix(suffix)
    made.setSpecialValueText(lowest_means)
    made.setMinimumWidth(56)
    made.valueChanged.connect(lambda _: changed())
    return made


def set_number(box: QDoubleSpinBox, value: float) -> None:
    """Show a value without reporting it."""
    box.blockSignals(True)
    box.setValue(value)
    box.blockSignals(False)


def row(*widgets: QWidget, stretch: bool = False) -> QHBoxLayout:
    """Return widgets side by side."""
    layout = QHBoxLayout()
    for widget in widgets:
        layout.addWidget(widget)
    if stretch:
        layout.addStretch()
    return layout


def fold(title: str, contents: QWidget) -> QToolButton:
    """Return a heading that shows and hides ``contents``, which start hidden."""
    made = QToolButton()
    made.setText(title)
    made.setCheckable(True)
    made.setArrowType(Qt.ArrowType.RightArrow)
    made.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    made.setIconSize(QSize(9, 9))
    made.setStyleSheet(f"QToolButton {{ border: none; margin-top: 10px; color: {theme.QUIET} }}")
    arrows = Qt.ArrowType.RightArrow, Qt.ArrowType.DownArrow
    made.toggled.connect(lambda shown: made.setArrowType(arrows[shown]))
    made.toggled.connect(contents.setVisible)
    contents.hide()
    return made


def side_panel(panel: QWidget, width: int) -> QScrollArea:
    """Return a column of controls that scrolls on a small screen, and is wider if they need it."""
    made = QScrollArea()
    made.setWidget(panel)
    made.setWidgetResizable(True)
    made.setFrameShape(QScrollArea.Shape.NoFrame)
    made.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    made.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    made.setFixedWidth(max(panel.minimumSizeHint().width() + SCROLL_BAR_PIX, width))
    return made
