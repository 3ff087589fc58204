"""The part of the window that has the keyboard while grading: the grid or the loupe."""

import sys
import time

from PyQt6.QtCore import QEvent, QPoint, QRect, Qt
from PyQt6.QtGui import QKeyEvent, QWheelEvent
from PyQt6.QtWidgets import QDialog, QStackedWidget

from lensfind_app.grade.grid import Grid
from lensfind_app.grade.loupe import Loupe
from lensfind_app.session import Session
from lensfind_core.display.views import BAND_VIEW

HOLD_S = 0.35  # a view's key that is down for longer only blinks
BURNOUT_STEP = 2**0.25
# The keys of 0 to 4 in the top row, by position, whatever the layout prints on them.
TOP_ROW = {"darwin": (29, 18, 19, 20, 21), "win32": (11, 2, 3, 4, 5)}.get(
    sys.platform, (19, 10, 11, 12, 13)
)
AZERTY = (
    Qt.Key.Key_Agrave,
    Qt.Key.Key_Ampersand,
    Qt.Key.Key_Eacute,
    Qt.Key.Key_QuoteDbl,
    Qt.Key.Key_Apostrophe,
)


class Stage(QStackedWidget):
    """Takes the keys and the wheel that no command does."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._before_blink: tuple[str, float] | None = None  # the view, and since when it is gone
        self.grid, self.loupe = Grid(session), Loupe(session)
        self.addWidget(self.grid)
        self.addWidget(self.loupe)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    @property
    def magnified(self) -> bool:
        """Whether the loupe is open."""
        return self.currentWidget() is self.loupe

    def magnify(self, on: bool) -> None:
        """Open or close the loupe."""
        if on and self._session.grading.highlighted is None:
            self._session.move(right=-1)
        self.setCurrentWidget(self.loupe if on else self.grid)
        self.repaint()

    def advance(self) -> None:
        """Turn the page. Space passes what is on the screen, so first it only uncovers the grid."""
        grid, window = QRect(self.mapToGlobal(QPoint()), self.size()), self.window()
        dialogs = window.findChildren(QDialog) if window else []
        if covering := [d for d in dialogs if d.isVisible() and d.frameGeometry().intersects(grid)]:
            for dialog in covering:
                dialog.close()
        elif self.magnified:
            self.magnify(False)
        else:
            self._session.advance()

    def step_burnout(self, steps: float) -> None:
        """Raise or lower the burnout."""
        self._session.burn(self._session.settings.burnout * BURNOUT_STEP**steps)

    def show_view(self, view: str) -> None:
        """Switch to a view; if its key turns out to be held, `keyReleaseEvent` goes back."""
        session, before = self._session, self._session.settings.view
        session.show_view(view)
        self.repaint()
        self._before_blink = before, time.monotonic()  # from now: preparing a view may take a while

    def next_band(self) -> None:
        """Show the next single band."""
        views = [BAND_VIEW + band for band in self._session.review.cutouts.bands]
        now = self._session.settings.view
        self.show_view(
            views[(views.index(now) + 1) % len(views) if now in views else 0] if views else now
        )

    def event(self, event: QEvent | None) -> bool:
        if (
            isinstance(event, QKeyEvent)
            and event.type() == QEvent.Type.ShortcutOverride
            and not event.isAutoRepeat()
        ):
            self._before_blink = None  # a new key: the last view came from the menu, or is to stay
        return super().event(event)

    def keyReleaseEvent(self, event: QKeyEvent | None) -> None:
        assert event is not None
        if self._before_blink and not event.isAutoRepeat() and event.text().isalpha():
            (view, since), self._before_blink = self._before_blink, None
            if time.monotonic() > since + HOLD_S:
                self._session.show_view(view)

    def wheelEvent(self, event: QWheelEvent | None) -> None:
        assert event is not None
        self.step_burnout(event.angleDelta().y() / 120)

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        """Grade by the top row where it gives no digits without Shift."""
        assert event is not None
        position = event.nativeVirtualKey() if sys.platform == "darwin" else event.nativeScanCode()
        # A virtual keyboard reports no position. Elsewhere it decides: ' is also next to Enter.
        keys, key = (TOP_ROW, position) if position else (AZERTY, event.key())
        if (
            key in keys
            and not event.isAutoRepeat()
            and event.modifiers() == Qt.KeyboardModifier.NoModifier
        ):
            self._session.grade(keys.index(key))
        else:
            super().keyPressEvent(event)
