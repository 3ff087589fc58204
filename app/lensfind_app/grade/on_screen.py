"""The one check that a grade, a note or a click goes to objects that the grader can see."""

from collections.abc import Iterable

from PyQt6.QtWidgets import QStackedWidget, QWidget

from lensfind_app.grade.presses import Presses
from lensfind_app.session.session import Session
from lensfind_core.cutouts.collection import CutoutInfo

TOO_EARLY = "A key came before this page was on the screen, so it did nothing."
STILL_READING = "This page is still being read, so that key did nothing."


class OnScreen:
    """The objects that were last painted. The grid and the loupe report them as they paint."""

    def __init__(self, session: Session, stage: QStackedWidget, presses: Presses) -> None:
        self._session, self._stage, self._presses = session, stage, presses
        self.objects: set[CutoutInfo] = set()
        self._by_view: dict[QWidget, set[CutoutInfo]] = {}
        self._changed_views: set[QWidget] = set()  # since the queue of keys was last empty

    def record(self, view: QWidget, objects: Iterable[CutoutInfo]) -> None:
        """Take note of what a view has just painted."""
        before, self.objects = self.objects, set(objects)
        # Opening or closing the loupe shows nothing that the grader has not seen.
        if self.objects - before - self._by_view.get(view, set()):
            if not self._presses.draining:
                self._changed_views.clear()
            self._changed_views.add(view)
            self._presses.objects_painted()
            if not before:  # nobody types ahead of an empty screen
                self._presses.distrust_the_rest()
        self._by_view[view] = self.objects

    def admits(self, targets: Iterable[CutoutInfo], *, type_ahead: bool = True) -> bool:
        """Tell whether the latest key or click may write to some objects; if not, say why.

        With ``type_ahead``, a key that was pressed just before they were painted counts too,
        provided that it followed the key before it with no pause.
        """
        waiting = self._session.grading.waiting
        early = self._presses.early and self._stage.currentWidget() in self._changed_views
        too_early = self._presses.blind or (early and not type_ahead)
        if self._exposed() and self.objects.issuperset(targets) and not (waiting or too_early):
            return True
        self._presses.distrust_the_rest()
        self._session.said.emit(STILL_READING if waiting else TOO_EARLY)
        return False

    def _exposed(self) -> bool:
        window = self._stage.window()
        handle = window.windowHandle() if window else None
        if window is None or handle is None:
            return False
        return self._stage.isVisible() and handle.isExposed() and not window.isMinimized()
