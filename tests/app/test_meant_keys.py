"""Only a key that was meant as a grade is one."""

import random
import shutil

import pytest
from PyQt6.QtCore import QPoint, Qt
from PyQt6.QtTest import QTest
from PyQt6.QtWidgets import QApplication

from lensfind_app.grade.presses import Presses
from lensfind_app.shell.keys import KeysDialog
from lensfind_core.review.marks import PASSED
from tests.app.test_grading_window import point_at, saved

LEFT = Qt.MouseButton.LeftButton


def click(window, widget, place=None):
    place = widget.mapTo(window, place or QPoint(10, widget.height() // 2))
    QTest.mouseClick(window.windowHandle(), LEFT, pos=place)


def open_menu(window, index):
    bar = window.menuBar()
    click(window, bar, bar.actionGeometry(bar.actions()[index]).center())
    assert QApplication.activePopupWidget()


def refocus(window, qtbot):
    window.activateWindow()
    qtbot.waitUntil(window.workspaces.stage.hasFocus)


@pytest.mark.parametrize("over", ["menu", "menu by key", "menu bar", "list", "dialog"])
def test_no_key_grades_through_anything(window, workspaces, press, qtbot, over):
    if over == "menu":
        open_menu(window, 1)
    elif over == "list":
        workspaces.grade.panel.view.showPopup()
    elif over == "dialog":
        press("?")
        refocus(window, qtbot)
    else:
        press("Alt+F Esc" if over == "menu bar" else "Alt+F")
    press("4 ' Shift+R Space")
    assert (saved(window), workspaces.session.review.history.notes) == ({}, set())
    press("Esc Esc")
    refocus(window, qtbot)
    press("3")
    assert saved(window) == {0: 3}


def test_a_box_keeps_the_keyboard_until_it_is_given_back(window, workspaces, press):
    panel = workspaces.grade.panel
    click(window, panel.where)
    press("R A N K <")
    point_at(window, 5)
    press("Space 4 0")
    assert panel.where.text() == "rank< 40"
    press("Esc")
    assert (panel.where.text(), workspaces.stage.hasFocus()) == ("", True)
    click(window, panel.top)
    click(window, panel.columns)
    press("Down Ctrl+A 3 Tab 2")
    point_at(window, 2)
    assert (saved(window), panel.rows.hasFocus()) == ({}, True)
    press("Return 4")
    assert (len(workspaces.session.grading.page), saved(window)) == (6, {2: 4})
    click(window, panel.rows, QPoint(panel.rows.width() - 5, 5))
    assert (workspaces.session.settings.rows, workspaces.stage.hasFocus()) == (3, True)


class Key:
    """An event from a keyboard, whose time and scan code QTest cannot set."""

    def __init__(self, code, ms):
        self.nativeScanCode, self.timestamp = (lambda: code), (lambda: ms)
        self.isAutoRepeat = lambda: False


@pytest.mark.parametrize(
    ("downs_and_ups_ms", "actions"),
    [
        ([(0, 660), (660, 700), (700, 740), (741, 750)], 1),  # held
        ([(0, 660), (660, 700), (730, 800)], 2),  # held, and pressed again
        ([(0, 110), (130, 240), (260, 370)], 3),  # a quick finger
        ([(0, 0), (0, 1), (1, 1)], 3),  # a program
    ],
)
def test_one_press_is_one_action(qapp, downs_and_ups_ms, actions):
    presses, counted = Presses(None), 0
    for down, up in downs_and_ups_ms:
        presses.press(Key(13, 5000 + down))
        counted += not presses.repeated
        presses.release(Key(13, 5000 + up))
    assert counted == actions


def test_keys_that_waited_for_a_page_are_early_and_after_a_pause_blind(qtbot):
    presses = Presses(None)
    presses.press(Key(65, 5000))
    presses.objects_painted()
    for ms, blind in ((5020, False), (5900, True), (5920, True)):
        presses.press(Key(13, ms))
        assert (presses.early, presses.blind) == (True, blind)
    qtbot.waitUntil(lambda: not presses.early)
    presses.press(Key(13, 9000))
    assert not presses.blind


class Grader:
    """Does things to a window of 4 by 2 cells, and keeps what they meant."""

    def __init__(self, window, press, qtbot, folder, seed):
        self.window, self.press, self.qtbot, self.folder = window, press, qtbot, folder
        self.rng = random.Random(seed)
        self.marks, self.page, self.highlight, self.pointed = {}, 0, 0, False
        self.undoable, self.kills, self.nudge = [], 0, 0

    def mean(self, marks):
        if self.marks | marks != self.marks:
            self.undoable.append((self.marks, self.page, min(marks) % 8))
            self.marks = self.marks | marks

    def grade(self):
        grade = self.rng.randrange(5)
        self.press(str(grade))
        if self.highlight < 8:
            self.mean({8 * self.page + self.highlight: grade})
            self.highlight += not self.pointed

    def turn(self):
        cells = range(8 * self.page, 8 * self.page + 8)
        self.press("Space")
        self.mean({at: PASSED for at in cells if at not in self.marks})
        self.page, self.highlight, self.pointed = self.page + 1, 0, False

    def undo(self):
        self.press("Ctrl+Z")
        if self.undoable:
            (self.marks, self.page, self.highlight), self.pointed = self.undoable.pop(), False

    def arrow(self):
        key, step = self.rng.choice([("Left", -1), ("Right", 1)])
        self.press(key)
        self.highlight += step * (0 <= self.highlight + step < 8)
        self.pointed = False

    def point(self):
        self.highlight, self.pointed = self.rng.randrange(8), True
        self.nudge = self.nudge % 40 + 5  # so that the pointer always moves
        point_at(self.window, self.highlight, self.nudge)

    def click(self):
        self.highlight, self.pointed = self.rng.randrange(8), True
        grid = self.window.workspaces.stage.grid
        click(self.window, grid, grid.cell_rect(self.highlight).center())

    def stray_keys(self, keys="0 1 2 3 4 Space"):
        self.press(" ".join(self.rng.choices(keys.split(), k=3)))

    def menu(self):
        open_menu(self.window, self.rng.randrange(4))
        self.stray_keys()
        self.press("Esc Esc")

    def list(self):
        self.window.workspaces.grade.panel.view.showPopup()
        self.stray_keys("0 1 2 3 4")
        self.press("Esc")

    def dialog(self):
        self.press("?")
        refocus(self.window, self.qtbot)
        self.stray_keys("0 1 2 3 4")
        self.press("Space")
        assert not any(one.isVisible() for one in self.window.findChildren(KeysDialog))

    def type_in_a_box(self):
        panel = self.window.workspaces.grade.panel
        click(self.window, self.rng.choice([panel.where, panel.top, panel.floor]))
        self.stray_keys()
        self.point()
        self.stray_keys()
        self.press("Esc")

    def kill(self):
        """Go on from what the disk holds at this moment."""
        self.kills += 1
        left = self.folder / f"{self.kills}.lensfind"
        shutil.copy(self.window.session.review.path, left)
        self.window.open_path(left)
        self.pointed = False


@pytest.mark.parametrize("seed", range(3))
def test_a_random_grader_gets_what_they_meant(window, workspaces, press, qtbot, tmp_path, seed):
    workspaces.session.pager.resize(4, 2)
    workspaces.session.pager.start_over()
    grader = Grader(window, press, qtbot, tmp_path, seed)
    deeds = ["grade"] * 8 + ["turn", "undo", "arrow", "point"] * 2
    deeds += ["click", "menu", "list", "dialog", "type_in_a_box", "kill"]
    for step, deed in enumerate(grader.rng.sample(deeds * 4, 4 * len(deeds))):
        getattr(grader, deed)()
        grading = window.session.grading
        assert (saved(window), grading.page[0].id, grading.highlight) == (
            grader.marks,
            f"mock{8 * grader.page:06}",
            grader.highlight,
        ), (step, deed)
