"""The part of the window that has the keyboard while grading: the grid or the loupe."""

import sys
import time

from PyQt6.QtCore import QEvent, QPoint, Qt
from PyQt6.QtGui import QFocusEvent, QKeyEvent, QWheelEvent
from PyQt6.QtWidgets import QApplication, QDialog, QStackedWidget

from lensfind_app.grade.grid import Grid
from lensfind_app.grade.loupe import Loupe
from lensfind_app.grade.on_screen import OnScreen
from lensfind_app.grade.presses import Presses, position_of
from lensfind_app.session.session import Session
from lensfind_core.display.views import band_views
from lensfind_core.review.settings import MAX_GRID, MAX_ZOOM

HOLD_S = 0.35  # a view's key that is down for longer only blinks
BURNOUT_STEP, ZOOM_STEP = 2**0.25, 2**0.5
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
    """Decides which keys count, and takes the keys and the wheel that no command does."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._before_blink: tuple[str, float] | None = None  # the view, and since when it is gone
        self._presses = Presses(self)
        self.on_screen = OnScreen(session, self, self._presses)
        self.grid, self.loupe = Grid(session, self.on_screen), Loupe(session, self.on_screen)
        self.addWidget(self.grid)
        self.addWidget(self.loupe)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    def admits_key(self) -> bool:
        """Tell whether the key just pressed was meant for the stage."""
        focus = QApplication.focusWidget()
        if focus is None or not self.isAncestorOf(focus) or QApplication.activePopupWidget():
            return False
        if self._dialogs():
            self._session.said.emit("No key grades while a dialog is open. Space or Esc closes it.")
            return False
        return True

    def admits_judgement(self) -> bool:
        """Tell whether a grade or a note may go to the highlighted object now."""
        target = self._session.grading.highlighted
        return self.on_screen.admits([target] if target else [])

    @property
    def magnified(self) -> bool:
        """Whether the loupe is open."""
        return self.currentWidget() is self.loupe

    def magnify(self, on: bool) -> None:
        """Open or close the loupe."""
        if on and self._session.grading.highlighted is None:
            self._session.pager.move(right=-1)
        self.setCurrentWidget(self.loupe if on else self.grid)
        self.repaint()

    def choose_panels(self) -> None:
        """Open the loupe, and its list of panels."""
        self.loupe.fit.turn(False)
        self.magnify(True)
        self.loupe.menu.popup(self.loupe.chooser.mapToGlobal(QPoint()))

    def toggle_fit(self) -> None:
        """Show lens fits in the loupe, opening it if need be; or go back to its views."""
        self.loupe.fit.turn(not (self.magnified and self.loupe.fit.on))
        self.magnify(True)

    def advance(self) -> None:
        """Turn the page. Space passes what is on the screen, so first it only uncovers the grid."""
        if self._close_dialogs():
            return
        if self.magnified:
            self.magnify(False)
        elif self.on_screen.admits(self._session.grading.page, type_ahead=False):
            self._session.pager.advance()

    def step_burnout(self, steps: float) -> None:
        """Raise or lower the burnout."""
        self._session.burn(self._session.settings.burnout * BURNOUT_STEP**steps)

    def step_zoom(self, steps: float) -> None:
        """Zoom all the cells in or out."""
        zoom = self._session.settings.zoom * ZOOM_STEP**steps
        self._session.configure(zoom=round(min(max(zoom, 1), MAX_ZOOM), 6))

    def show_beside(self, view: str) -> None:
        """Show a second view in each cell, or none. The columns follow, so pictures keep their size."""
        session, before = self._session, self._session.settings
        session.configure(second_view=view)
        if bool(view) != bool(before.second_view):
            columns = -(-before.columns // 2) if view else min(2 * before.columns, MAX_GRID)
            session.pager.resize(columns, before.rows)
            session.settings_changed.emit()
        session.pager.prefetch.start()

    def toggle_second_view(self) -> None:
        """Show the subtracted view beside the present one, or stop showing two."""
        settings = self._session.settings
        other = "bigeye" if settings.view == "subtracted" else "subtracted"
        self.show_beside("" if settings.second_view else other)

    def show_view(self, view: str) -> None:
        """Switch to a view; if its key turns out to be held, `keyReleaseEvent` goes back."""
        session, before = self._session, self._session.settings.view
        session.show_view(view)
        self.repaint()
        self._before_blink = before, time.monotonic()  # from now: preparing a view may take a while

    def next_band(self) -> None:
        """Show the next single band."""
        views = list(band_views(self._session.review.cutouts.bands))
        now = self._session.settings.view
        self.show_view(
            views[(views.index(now) + 1) % len(views) if now in views else 0] if views else now
        )

    def event(self, event: QEvent | None) -> bool:
        """See each press before any shortcut does; one that is accepted here fires none."""
        if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.ShortcutOverride:
            self._presses.press(event)
            self.grid.clicked = None
            closes = event.key() in (Qt.Key.Key_Space, Qt.Key.Key_Escape)
            if self._presses.repeated or (closes and self._dialogs()):
                event.accept()
                return True
            if not event.isAutoRepeat():  # a new key: the last view came from the menu, or stays
                self._before_blink = None
        return super().event(event)

    def focusInEvent(self, event: QFocusEvent | None) -> None:
        self.repaint()  # now, or the first key would find nothing on the screen

    def keyReleaseEvent(self, event: QKeyEvent | None) -> None:
        assert event is not None
        self._presses.release(event)
        if self._before_blink and not event.isAutoRepeat() and event.text().isalpha():
            (view, since), self._before_blink = self._before_blink, None
            shown_s, held_s = time.monotonic() - since, self._presses.held_s(event)
            if shown_s > HOLD_S and (held_s is None or held_s > HOLD_S):
                self._session.show_view(view)

    def wheelEvent(self, event: QWheelEvent | None) -> None:
        assert event is not None
        zooming = event.modifiers() & Qt.KeyboardModifier.ControlModifier
        (self.step_zoom if zooming else self.step_burnout)(event.angleDelta().y() / 120)

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        """Grade by the top row where it gives no digits without Shift, and close dialogs."""
        assert event is not None
        if event.isAutoRepeat() or self._presses.repeated:
            return
        if event.key() in (Qt.Key.Key_Space, Qt.Key.Key_Escape) and self._close_dialogs():
            return
        position = position_of(event)
        # A virtual keyboard reports no position. Elsewhere it decides: ' is also next to Enter.
        keys, key = (TOP_ROW, position) if position else (AZERTY, event.key())
        if key not in keys or event.modifiers() != Qt.KeyboardModifier.NoModifier:
            super().keyPressEvent(event)
        elif self.admits_key() and self.admits_judgement():
            self._session.pager.grade(keys.index(key))

    def _dialogs(self) -> list[QDialog]:
        # To search all the window's children would take a millisecond of every key.
        shown = (one for one in QApplication.topLevelWidgets() if one.isVisible())
        return [one for one in shown if isinstance(one, QDialog) and one.parent() is not None]

    def _close_dialogs(self) -> bool:
        """Close the dialogs that wait for no answer. Return whether any dialog was open."""
        dialogs = self._dialogs()
        for dialog in dialogs:
            if not dialog.isModal():
                dialog.close()
        return bool(dialogs)
