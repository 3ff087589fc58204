"""Whatever is written goes to the objects that were last painted."""

import ctypes
import sys
import threading

import pytest
from PyQt6 import sip
from PyQt6.QtCore import QEvent, QLibraryInfo, QPoint, Qt
from PyQt6.QtGui import QKeySequence
from PyQt6.QtTest import QTest

from lensfind_app.session import page_images
from lensfind_core.cutouts.layouts.folders import FolderCutouts
from lensfind_core.review.marks import PASSED
from tests.app.test_grading_window import point_at, saved

LEFT, RIGHT = Qt.MouseButton.LeftButton, Qt.MouseButton.RightButton
FIRST_PAGE = dict.fromkeys(range(32), PASSED)
# Qt's entry for a window system's key events. Unlike QTest, it queues them, with times and codes.
HANDLE_KEY_EVENT = (
    "_ZN22QWindowSystemInterface22handleExtendedKeyEventEP7QWindowmN6QEvent4TypeEi"
    "6QFlagsIN2Qt16KeyboardModifierEEjjjRK7QStringbt"
)


def notes(window):
    return window.session.review.history.notes


def pictured(panes):
    """Return a list that gets the name under the large picture whenever another one is painted."""
    names = []

    def add():
        if panes.panes and [name := panes.panes[0].cell.name] != names[-1:]:
            names.append(name)

    panes.painted.connect(add)
    return names


class Keyboard:
    """Puts keys in the queue as a window system does while the program is busy."""

    def __init__(self, window, qtbot, system):
        folder = QLibraryInfo.path(QLibraryInfo.LibraryPath.LibrariesPath)
        self.handle = ctypes.CDLL(f"{folder}/libQt6Gui.so.6")[HANDLE_KEY_EVENT]
        self.window, self.qtbot, self.system, self.now_ms = window, qtbot, system, 10_000

    def queue(self, keys, gap_ms):
        handle = ctypes.c_void_p(sip.unwrapinstance(self.window.windowHandle()))
        no_text = ctypes.create_string_buffer(24)
        for name in keys.split():
            key = QKeySequence(name)[0]
            place, modifiers = 100 + key.key() % 100, key.keyboardModifiers().value
            codes = (0, place) if self.system == "macOS" else (place, key.key())
            self.now_ms += gap_ms
            for kind, held_ms in ((QEvent.Type.KeyPress, 0), (QEvent.Type.KeyRelease, 10)):
                time = ctypes.c_ulong(self.now_ms + held_ms)
                self.handle(handle, time, kind, key.key(), modifiers, *codes, 0, no_text, 0, 1)

    def type(self, keys, gap_ms):
        self.settle()
        self.queue(keys, gap_ms)
        self.settle()

    def settle(self):
        self.qtbot.wait(1)
        self.qtbot.waitUntil(lambda: not self.window.workspaces.stage._presses.draining)


@pytest.fixture(params=["X11", "macOS"])
def keyboard(request, window, qtbot):
    if sys.platform != "linux":
        pytest.skip("the name of Qt's function is Linux's")
    return Keyboard(window, qtbot, request.param)


@pytest.mark.parametrize("button", [LEFT, RIGHT])
def test_the_loupe_follows_the_keys_while_a_button_is_held(window, workspaces, press, button):
    press("Return")
    panes = workspaces.stage.loupe.panes
    names, place = pictured(panes), panes.mapTo(window, panes.rects[0].center() + QPoint(60, 0))
    QTest.mousePress(window.windowHandle(), button, pos=place)
    panes.repaint()
    press("4 1 2")
    QTest.mouseRelease(window.windowHandle(), button, pos=place)
    assert names == [f"mock{at:06}" for at in range(4)]
    assert (saved(window), notes(window)) == ({0: 4, 1: 1, 2: 2}, set())


def test_a_click_that_began_on_another_object_marks_nothing(window, workspaces, press, monkeypatch):
    monkeypatch.setattr(workspaces.session.fits, "show", lambda *_: None)
    press("F")
    panes = workspaces.stage.loupe.panes
    place = panes.mapTo(window, panes.rects[0].center())
    QTest.mousePress(window.windowHandle(), LEFT, pos=place)
    press("Right")
    QTest.mouseRelease(window.windowHandle(), LEFT, pos=place)
    assert not notes(window)
    QTest.mouseClick(window.windowHandle(), LEFT, pos=place)
    assert len(notes(window)) == 1 and workspaces.session.review.note("mock000001", "fit_hints")


def test_a_circle_that_is_being_drawn_outlasts_other_changes(window, workspaces, press):
    press("Return")
    panes = workspaces.stage.loupe.panes
    place = panes.mapTo(window, panes.rects[0].center() + QPoint(60, 0))
    QTest.mousePress(window.windowHandle(), RIGHT, pos=place)
    press("]")
    QTest.mouseRelease(window.windowHandle(), RIGHT, pos=place)
    assert workspaces.session.review.note("mock000000", "radius")


def test_a_button_that_is_held_in_the_grid_keeps_its_cell(window, workspaces, press):
    grid = workspaces.stage.grid
    place = grid.mapTo(window, grid.cell_rect(5).center())
    QTest.mousePress(window.windowHandle(), LEFT, pos=place)
    press("4 1")
    point_at(window, 6)
    press("2")
    QTest.mouseRelease(window.windowHandle(), LEFT, pos=place)
    assert saved(window) == {5: 1, 6: 2}


@pytest.mark.parametrize(
    ("before", "unpainted"), [("", "PgDown"), ("Return", "Right"), ("Return", "PgDown")]
)
def test_nothing_is_written_to_what_was_not_painted(
    window, workspaces, press, choose, before, unpainted
):
    press(before)
    workspaces.stage.setUpdatesEnabled(False)
    press(f"{unpainted} 4 ' Shift+R T N")
    choose("Tag as ring")
    if workspaces.stage.magnified:
        panes = workspaces.stage.loupe.panes
        QTest.mouseClick(panes, RIGHT, pos=panes.rects[0].center() + QPoint(60, 0))
    press("Esc Space")
    assert (saved(window), notes(window)) == ({}, set())
    assert "before this page was on the screen" in workspaces.status.message.text()


def test_a_page_that_was_never_painted_is_never_passed(window, workspaces, press):
    workspaces.stage.setUpdatesEnabled(False)
    press("Space Space Space")
    assert saved(window) == FIRST_PAGE


def test_a_minimised_window_takes_no_grade(window, workspaces, press, qtbot):
    window.showMinimized()
    press("4 Shift+R Space")
    assert (saved(window), notes(window)) == ({}, set())
    window.showNormal()
    window.activateWindow()
    qtbot.waitUntil(workspaces.stage.hasFocus)
    press("3")
    assert saved(window) == {0: 3}


def test_another_workspace_takes_no_grade_and_the_way_back_loses_none(window, workspaces, press):
    press("F2 4 Space")
    workspaces.session.pager.browse(1)
    for key in (Qt.Key.Key_F1, Qt.Key.Key_3):  # with no time to paint in between
        QTest.keyClick(window.windowHandle(), key)
    assert saved(window) == {32: 3}


@pytest.mark.parametrize("way_back", ["menu", "undo"])
def test_a_pass_from_a_larger_grid_passes_only_what_fits(
    window, workspaces, press, choose, answer, way_back
):
    answer("second", "first")
    press("4 Ctrl+N V")  # a second view halves the columns
    choose("Another pass") if way_back == "menu" else press("Ctrl+Z")
    press("Space")
    assert workspaces.session.settings.pass_name == ""
    assert sorted(saved(window)) == list(range(16))


@pytest.mark.parametrize("keys", ["Space Space 4", "Space Return Space Space 4"])
def test_keys_that_waited_pass_one_page(window, workspaces, keyboard, keys):
    keyboard.type(keys, gap_ms=60)
    assert saved(window) == FIRST_PAGE
    keyboard.type("3", gap_ms=60)
    assert saved(window) == FIRST_PAGE | {32: 3}


@pytest.mark.parametrize(
    ("keys", "grades"), [("Space 4 Shift+R", FIRST_PAGE), ("Return 4 4 Shift+R", {0: 4})]
)
def test_a_key_after_a_pause_was_meant_for_the_old_screen(
    window, workspaces, keyboard, keys, grades
):
    keyboard.type(keys, gap_ms=600)
    assert (saved(window), notes(window)) == (grades, set())


def test_a_fast_typist_loses_no_key(window, workspaces, keyboard):
    names = pictured(workspaces.stage.loupe.panes)
    keyboard.type("4 3 Return 2 1 0 Space Space 1 2 Return 3 4", gap_ms=40)
    first, second = dict(enumerate([4, 3, 2, 1, 0])), dict(enumerate([1, 2, 3, 4], 32))
    assert saved(window) == FIRST_PAGE | first | second
    assert [int(name[4:]) for name in names] == [2, 3, 4, 5, 34, 35, 36]


def test_slow_keys_that_waited_in_the_grid_all_count(window, workspaces, keyboard):
    keyboard.type("4 A 3 Return 2", gap_ms=600)
    assert saved(window) == {0: 4, 1: 3, 2: 2}


def test_keys_at_empty_cells_do_not_grade_the_page_that_arrives(
    window, survey, keyboard, qtbot, monkeypatch
):
    gate, read = threading.Event(), FolderCutouts._read
    monkeypatch.setattr(page_images, "PATIENCE_S", 0.01)
    monkeypatch.setattr(FolderCutouts, "_read", lambda *given: gate.wait(30) and read(*given))
    try:
        window.open_path(survey)
        keyboard.type("4", gap_ms=40)
        window.session.pictures.page_arrived.connect(lambda: keyboard.queue("3 2", gap_ms=40))
    finally:
        gate.set()
    qtbot.waitUntil(lambda: not window.session.grading.waiting)
    keyboard.type("1", gap_ms=40)
    assert list(saved(window).values()) == [1]
