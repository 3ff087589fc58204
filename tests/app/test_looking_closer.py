from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PyQt6.QtCore import QPoint, QPointF, QRect, QSize, Qt
from PyQt6.QtGui import QWheelEvent
from PyQt6.QtTest import QTest
from PyQt6.QtWidgets import QApplication

from lensfind_app.grade import stage
from lensfind_app.grade.tiling import rooms_in
from lensfind_core.review.marks import UNSEEN
from tests.app.test_inspector import facts_of
from tests.making import folder_of, galaxy, rows_of

PLAIN = Qt.KeyboardModifier.NoModifier


def captions(window, index):
    return [text for text, _ in window.workspaces.stage.grid._cells[index].details]


@pytest.fixture
def placed(window, tmp_path, qapp):
    """A window on 40 objects with positions."""
    window.open_path(folder_of(tmp_path / "data", 40))
    qapp.processEvents()
    return window.session


def test_a_tap_switches_the_view_and_a_hold_blinks(workspaces, press, monkeypatch):
    seen = []
    for key in ["A", "U", "D", "S", "B", "B", "C"]:
        press(key)
        seen.append(workspaces.stage.grid._shown[0].images[0])
    assert all(seen.count(image) == 1 for image in seen)
    monkeypatch.setattr(stage, "HOLD_S", -1)
    QTest.keyPress(workspaces.window().windowHandle(), Qt.Key.Key_S)
    assert workspaces.stage.grid._shown[0].images[0] == seen[3]
    QTest.keyRelease(workspaces.window().windowHandle(), Qt.Key.Key_S)
    assert (workspaces.session.settings.view, workspaces.stage.grid._shown[0].images[0]) == (
        "bigeye",
        seen[-1],
    )


def test_the_loupe_reads_zooms_and_measures(window, placed, press, qapp, qtbot, lensfind):
    press("Return")
    qtbot.waitUntil(lambda: not window.session.jobs.running, timeout=60_000)
    qapp.processEvents()
    loupe = window.workspaces.stage.loupe
    panes, main = loupe.panes, loupe.panes.rects[0]
    assert [pane.cell.name for pane in panes.panes[5:]] == [
        "g band",
        "r band",
        "i band",
        "Arc map",
        "Polar",
        "Tangential filter",
        "Radial filter",
    ]
    assert all(pane.image for pane in panes.panes)
    step = main.width() / 21
    QTest.mouseMove(panes, main.center() + QPoint(round(3 * step), -round(5 * step)))
    assert f"x 13  y 15     g {galaxy(0)[15, 13]:.4g}" in loupe.readout.text()
    assert "9.9998" in loupe.readout.text()
    QTest.mouseClick(
        panes, Qt.MouseButton.RightButton, pos=main.center() + QPoint(round(5 * step), 0)
    )
    QTest.mousePress(
        panes, Qt.MouseButton.LeftButton, pos=main.center() + QPoint(0, round(5 * step))
    )
    QTest.mouseMove(panes, end := main.center() + QPoint(0, round(7 * step)))
    QTest.mouseRelease(panes, Qt.MouseButton.LeftButton, pos=end)
    corner = QPointF(main.topLeft() + QPoint(60, 60))
    before = panes.place_at(corner)
    qapp.sendEvent(
        panes,
        QWheelEvent(
            corner,
            corner,
            QPoint(),
            QPoint(0, 360),
            Qt.MouseButton.NoButton,
            PLAIN,
            Qt.ScrollPhase.NoScrollPhase,
            False,
        ),
    )
    assert (panes.zoom > 1.9, panes.place_at(corner), placed.settings.burnout) == (True, before, 1)
    press("3")
    assert (panes.cutout.id, loupe.readout.text()) == ("obj001", "")
    press("Left")
    assert facts_of(window)["Drawn radius"].startswith("1.4")
    (first,) = rows_of(lensfind("export", placed.review.path, "--where", "grade > 0").out)
    assert (first["grade"], float(first["measured_radius_arcsec"])) == (
        "3",
        pytest.approx(1.4, abs=0.02),
    )


def test_the_user_chooses_the_panels_and_the_arc_map_hides_with_the_scores(window, placed, press):
    loupe = window.workspaces.stage.loupe
    press("Return H")
    loupe.menu.aboutToShow.emit()
    for action in loupe.menu.actions()[1:-2]:
        action.trigger()
    names = [pane.cell.name for pane in loupe.panes.panes]
    assert names == ["obj000", "i band", "Polar", "Tangential filter", "Radial filter"]
    assert "band g" in placed.review.file.get("hidden panels")


@given(st.integers(400, 2000), st.integers(400, 1200), st.integers(1, 20), st.sampled_from([0, 4]))
def test_the_loupes_panels_stay_inside_it_and_apart(width, height, count, of_finder):
    rooms = rooms_in(QSize(width, height), count, 1, [1, 0, 0, 0][:of_finder], 18)
    assert len(rooms) == count + of_finder
    rooms = [room.adjusted(1, 1, -1, -1) for room in rooms]  # for rounding
    assert all(QRect(0, 0, width, height).contains(room) for room in rooms)
    assert not any(one.intersects(other) for one, other in combinations(rooms, 2))


def test_tags_comments_and_their_undo(window, placed, press):
    press("Shift+R Shift+S Shift+R T M I N E Return N O K Return")
    assert captions(window, 0) == ["mine spiral ✎"]
    press("Ctrl+Z Ctrl+Z")
    assert (captions(window, 0), placed.review.marks[0]) == (["spiral"], UNSEEN)


def test_a_second_pass_with_lettered_grades(window, placed, press, answer, choose):
    answer("X, ?, C, B, A", "best", "first")
    choose("Name the grades")
    press("4 0 3 Space")
    placed.pager.start_over(where="grade >= 3")
    press("Ctrl+N")
    assert [captions(window, at) for at in (0, 1)] == [["A stands"], ["B stands"]]
    choose("Show earlier")
    press("2")
    assert (captions(window, 0), window.workspaces.stage.grid._cells[0].sign) == ([], "C")
    progress = window.workspaces.status.progress.text()
    assert "best (grades stand)   Page 1   1 of 2 seen (40 in all)" in progress
    choose("Another pass")
    assert placed.review.marks[0] == 4


@pytest.mark.parametrize(
    ("command", "caption", "grades"),
    [("New pass", "3 stands", ["1", "3"]), ("New pruning pass", "was 3", ["1", "0"])],
)
def test_space_changes_an_earlier_grade_only_when_pruning(
    window, placed, press, answer, choose, lensfind, command, caption, grades
):
    answer("second")
    press("4 3 Space")
    placed.pager.start_over(where="grade >= 3")
    choose(command)
    press("1 Space")
    assert [captions(window, at) for at in (0, 1)] == [["was 4"], [caption]]
    rows = rows_of(lensfind("export", placed.review.path).out)
    assert [row["grade"] for row in rows[:2]] == grades


@pytest.mark.parametrize("text", ["obj037", "037", "47.0 2.001", "03:08:00 +02:00:00"])
def test_jumping_to_an_id_or_a_position(window, placed, press, answer, text):
    answer(text)
    press("Ctrl+G")
    assert placed.grading.highlighted.id == "obj037"


def test_known_lenses_are_marked_and_positions_copied(
    window, placed, tmp_path, answer, choose, press
):
    (tmp_path / "known.csv").write_text("name,ra,dec\nOld,11,2\n")
    answer(tmp_path / "known.csv")
    choose("Mark known")
    press("Ctrl+C")
    assert ([captions(window, at) for at in (0, 1)], QApplication.clipboard().text()) == (
        [[], ["known"]],
        "10.000000 +2.000000",
    )


def test_the_selection_goes_to_a_table_a_sheet_and_a_team(placed, tmp_path, answer, choose, qtbot):
    placed.pager.start_over(top=3)
    answer(tmp_path / "top.csv", tmp_path / "top.png", "a, b", "1", tmp_path / "team")
    for command in ("Export the selection", "Contact sheet", "Deal"):
        choose(command)
    qtbot.waitUntil(lambda: not placed.jobs.running, timeout=60_000)
    assert (len(rows_of(tmp_path / "top.csv")), (tmp_path / "top.png").exists()) == (3, True)
    assert len(list((tmp_path / "team").iterdir())) == 2


def test_practice_shows_the_truth_and_tests_have_no_captions(
    window, workspaces, survey, press, choose
):
    choose("Practise")
    press("Space")
    truth = [row["is_lens"] for row in rows_of(survey / "truth.csv")[:32]]
    assert [captions(window, at) for at in range(32)] == [
        ["● lens" if lens == "1" else "no lens"] for lens in truth
    ]
    choose("Practise")
    choose("Mix in")
    press("Space Space Space Space")
    assert any("\0" in entry for page in workspaces.session.review.pages.lists for entry in page)
    assert {(cell.name, cell.details) for cell in workspaces.stage.grid._cells} == {("", ())}
