import numpy as np
import pytest
from PyQt6.QtCore import QEvent, QMimeData, QPoint, QPointF, Qt, QUrl
from PyQt6.QtGui import QColor, QDropEvent, QKeyEvent, QKeySequence, QWheelEvent
from PyQt6.QtTest import QTest

from lensfind_app.grade.stage import TOP_ROW
from lensfind_app.shell.keys import KeysDialog
from lensfind_app.widgets import dialogs
from lensfind_core.display.marks import GRADE_COLOURS
from lensfind_core.review.marks import PASSED, UNREADABLE, UNSEEN
from lensfind_core.review.opening import copy_review
from tests.making import folder_of, galaxy, rows_of, write

PLAIN = Qt.KeyboardModifier.NoModifier


def saved(window):
    with copy_review(window.session.review.path) as review:
        return {at: mark for at, mark in enumerate(review.marks.tolist()) if mark != UNSEEN}


def point_at(window, index, nudge=0):
    grid = window.workspaces.stage.grid
    place = grid.mapTo(window, grid.cell_rect(index).center() + QPoint(nudge, 0))
    QTest.mouseMove(window.windowHandle(), place)


def middle_of(grid, index):
    room = grid.cell_rect(index)
    return grid.grab(room.adjusted(12, room.height() // 4, -12, -room.height() // 3)).toImage()


def test_no_key_has_two_commands(window):
    keys = [QKeySequence(key) for command in window.menus.commands for key in command.keys.split()]
    assert len({key.toString() for key in keys} - {""}) == len(keys)


def test_typing_a_page_through(window, workspaces, press):
    press("4 0 Right 2 Down")
    press("3", Qt.KeyboardModifier.KeypadModifier)
    assert saved(window) == {0: 4, 1: 0, 3: 2, 12: 3}
    assert "4 of 160 seen" in workspaces.status.progress.text()
    press("Space 1")
    assert saved(window) == dict.fromkeys(range(32), PASSED) | {0: 4, 1: 0, 3: 2, 12: 3, 32: 1}
    press("Ctrl+Z Ctrl+Z Ctrl+Z Ctrl+Shift+Z PgDown PgDown Backspace")
    assert saved(window) == {0: 4, 1: 0, 3: 2, 12: 3}
    assert "Page 2" in workspaces.status.progress.text()


def test_azerty_and_held_keys(window, workspaces, press, qapp):
    press("' É")
    for position, repeat in ((TOP_ROW[1], False), (TOP_ROW[1], True), (48, False)):
        event = QKeyEvent(
            QEvent.Type.KeyPress, Qt.Key.Key_Apostrophe, PLAIN, position, position, 0, "'", repeat
        )
        qapp.sendEvent(workspaces.stage, event)
    for key in (Qt.Key.Key_3, Qt.Key.Key_Space):
        qapp.sendEvent(workspaces.stage, QKeyEvent(QEvent.Type.KeyPress, key, PLAIN, "", True))
    assert saved(window) == {0: 4, 1: 2, 2: 1}


def test_grading_by_pointing_and_a_pointer_at_rest(window, workspaces, press):
    point_at(window, 10)
    press("2 4 Space")
    point_at(window, 10, nudge=1)
    press("3")
    assert {at: mark for at, mark in saved(window).items() if mark >= 0} == {10: 4, 32: 3}


def test_a_grade_frames_the_picture_and_hides_none_of_it(window, workspaces, press):
    grid = workspaces.stage.grid
    before = middle_of(grid, 0)
    press("4")
    cell = grid.grab(grid.cell_rect(0)).toImage()
    assert middle_of(grid, 0) == before
    assert cell.pixelColor(5, cell.height() // 2) == QColor(GRADE_COLOURS[4])


def test_burnout_by_key_wheel_and_slider(window, workspaces, press, qapp):
    grid, slider = workspaces.stage.grid, workspaces.grade.panel.burnout
    before = middle_of(grid, 0)
    press("[ [ [ [")
    assert (workspaces.session.settings.burnout, slider.value()) == (pytest.approx(0.5), -16)
    assert middle_of(grid, 0) != before
    wheel = QWheelEvent(
        QPointF(),
        QPointF(),
        QPoint(),
        QPoint(0, 480),
        Qt.MouseButton.NoButton,
        PLAIN,
        Qt.ScrollPhase.NoScrollPhase,
        False,
    )
    qapp.sendEvent(workspaces.stage, wheel)
    assert workspaces.session.settings.burnout == pytest.approx(1)
    QTest.mouseClick(
        slider, Qt.MouseButton.LeftButton, pos=QPoint(slider.width() - 3, slider.height() // 2)
    )
    assert workspaces.session.settings.burnout > 1


def test_the_panel_takes_digits_and_then_gives_the_keyboard_back(window, workspaces, press):
    box = workspaces.grade.panel.columns
    box.setFocus()
    box.selectAll()
    press("3 Return 4")
    assert (len(workspaces.session.grading.page), saved(window), workspaces.stage.magnified) == (
        12,
        {0: 4},
        False,
    )
    workspaces.grade.panel.where.setFocus()
    QTest.keyClicks(workspaces.grade.panel.where, "grade >= 3")
    press("Return")
    assert [info.id for info in workspaces.session.grading.page] == ["mock000000"]


def test_nothing_off_the_screen_is_graded_or_passed(window, workspaces, press):
    press("Return 2 Space")
    assert not workspaces.stage.magnified
    press("F2 4 Space F3 4 F1 3")
    assert saved(window) == {0: 2, 1: 3}


def test_bad_files_are_tiles_and_the_rest_of_the_page_works(window, tmp_path, press):
    (folder_of(tmp_path, 4, "r") / "obj000_r.fits").write_bytes(b"")
    write(tmp_path / "obj002_r.fits", np.full((9, 9), np.nan))
    window.open_path(tmp_path)
    press("1 2 3 Space")
    assert saved(window) == {0: UNREADABLE, 1: 2, 2: UNREADABLE, 3: PASSED}
    assert "unreadable 2" in window.workspaces.status.counts.text()
    assert "seen every object" in window.workspaces.status.message.text()


def test_a_failed_write_is_shown_at_once(window, workspaces, press):
    workspaces.session.review.file.db.execute("PRAGMA query_only = ON")
    press("4 Space")
    assert window.banner.isVisible() and "Cannot write the review" in window.banner.text.text()
    assert (saved(window), workspaces.session.grading.highlighted.id) == ({}, "mock000000")


def test_closing_and_reopening_from_the_start_page(window, workspaces, press):
    press("Space 4 ] Ctrl+W")
    recent = window.page.recent
    QTest.mouseClick(
        recent.viewport(),
        Qt.MouseButton.LeftButton,
        pos=recent.visualItemRect(recent.item(0)).center(),
    )
    session = window.session
    assert (session.grading.page[0].id, session.review.marks[32]) == ("mock000032", 4)
    assert session.settings.burnout > 1


def test_a_dropped_folder_opens_and_a_bad_one_says_why(window, survey, tmp_path):
    for path in (survey, tmp_path):
        data = QMimeData()
        data.setUrls([QUrl.fromLocalFile(str(path))])
        window.dropEvent(
            QDropEvent(QPointF(), Qt.DropAction.CopyAction, data, Qt.MouseButton.LeftButton, PLAIN)
        )
        assert len(window.session.review.cutouts) == 160
    assert "holds no FITS" in window.banner.text.text()


def test_an_unclear_folder_asks_for_its_bands(window, tmp_path, press):
    for at in range(3):
        for part in (1, 2):
            write(tmp_path / f"obj{at}_{part}.fits", galaxy(10 * at + part))
    window.open_path(tmp_path)
    for box, band in zip(window.page.boxes, "ig", strict=True):
        QTest.keyClicks(box, band)
    press("Return")
    assert (len(window.session.review.cutouts), window.session.review.cutouts.bands) == (
        3,
        ("g", "i"),
    )


def test_an_attached_table_ranks_sorts_and_captions(
    window, workspaces, tmp_path, press, monkeypatch
):
    (tmp_path / "cnn.csv").write_text("id,score,z\nmock000050,0.9,1\nmock000060,0.8,2\n")
    monkeypatch.setattr(dialogs, "ask_table", lambda *_: tmp_path / "cnn.csv")
    window.session.pager.start_over(by="score")
    press("Ctrl+T Home")
    session, grid = window.session, window.workspaces.stage.grid
    assert [info.id for info in session.grading.page[:2]] == ["mock000050", "mock000060"]
    session.configure(shown_column="z")
    assert [text for text, _ in grid._cells[0].details] == ["#1", "1"]
    press("H")
    assert [text for text, _ in grid._cells[0].details] == ["1"]
    session.pager.start_over(by="column", column="z")
    assert session.grading.page[0].id == "mock000060"


def test_export_from_the_menu(window, workspaces, press, qtbot, tmp_path, monkeypatch):
    monkeypatch.setattr(dialogs, "ask_where", lambda *_: tmp_path / "out.csv")
    with qtbot.waitSignal(workspaces.session.said, timeout=30_000):
        press("3 Ctrl+E")
    assert [row["grade"] for row in rows_of(tmp_path / "out.csv")[:2]] == ["3", ""]


def test_all_keys_are_listed_without_blocking(window, press):
    press("?")
    assert not window.findChild(KeysDialog).isModal()
