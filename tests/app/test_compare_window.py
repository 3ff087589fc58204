import pytest
from PyQt6.QtCore import QPointF, Qt
from PyQt6.QtTest import QTest
from PyQt6.QtWidgets import QTableWidget

from lensfind_app.compare.workspace import TABS
from lensfind_app.widgets.board import Strip
from lensfind_core.finder.ranking import SCORING
from lensfind_core.publish.drawing import save_plots
from tests.making import folder_of, rows_of

LEFT = Qt.MouseButton.LeftButton


def settle(window, qtbot):
    qtbot.waitUntil(lambda: not window.session.jobs.running, timeout=90_000)
    qtbot.wait(20)


@pytest.fixture
def compare(window, workspaces, survey, model, press, qtbot):
    """Two pages graded by an eye that is wrong about every eighth object, and scores."""
    workspaces.session.pager.start_over(by="name")
    for at, row in enumerate(rows_of(survey / "truth.csv")[:64]):
        press(("4" if (row["is_lens"] == "1") != (at % 8 == 0) else "0") + " Space" * (at == 31))
    workspaces.session.runner(SCORING).start({"finder": str(model)})
    settle(window, qtbot)
    workspace = workspaces.show_workspace("Compare")
    settle(window, qtbot)
    return workspace


def test_every_tab_shows_something_and_plots_save(compare, tmp_path):
    assert "covers" in compare.summary.text() and compare.comparison.intervals
    assert [ranking.name for ranking in compare.comparison.rankings] == ["Eye", "Paper finder"]
    compare.log_x.click()
    for suffix, start in {"png": b"\x89PNG", "svg": b"<?xml", "pdf": b"%PDF"}.items():
        save_plots([compare.board.views[0].plot], tmp_path / f"roc.{suffix}")
        assert (tmp_path / f"roc.{suffix}").read_bytes().startswith(start)
    for at in range(len(TABS)):
        compare.tabs.setCurrentIndex(at)
        assert not compare.grab().isNull() and compare.board.views


def test_clicks_open_objects_in_the_grid(window, compare, qtbot, press):
    session, roc = window.session, compare.board.views[0]
    x, y = roc.screen_points(roc.plot.series[0])[1]
    QTest.mouseClick(roc.view.viewport(), LEFT, pos=roc.view.mapFromScene(QPointF(x, y)))
    assert window.workspaces.grading
    assert set(session.review.marks[session.grading.order]) == {4}
    for part in ("Grades", "Disagreements"):
        press("F3")
        settle(window, qtbot)
        if part == "Grades":
            table = compare.board.widget().findChildren(QTableWidget)[1]
            QTest.mouseClick(
                table.viewport(), LEFT, pos=table.visualItemRect(table.item(1, 5)).center()
            )
            assert {int(s.id[4:]) % 8 for s in session.grading.page} == {0}
        else:
            QTest.mouseClick(compare.board.widget().findChild(Strip), LEFT)
            assert "ranked high" in session.settings.order.picked


def test_colleagues_join_as_rankings_and_a_team(window, compare, tmp_path, answer, qtbot):
    (tmp_path / "bo.csv").write_text(
        "id,grade\n" + "".join(f"mock{at:06},{at % 5}\n" for at in range(40))
    )
    answer(tmp_path / "bo.csv", tmp_path / "report.html")
    compare._add()
    settle(window, qtbot)
    assert [r.name for r in compare.comparison.rankings] == [
        "Eye",
        "Paper finder",
        "bo",
        "Consensus",
    ]
    assert len(compare.comparison.rows) == 40
    compare.rankings.item(2).setCheckState(Qt.CheckState.Unchecked)
    settle(window, qtbot)
    assert len(compare.comparison.rows) == 64
    compare._report.click()
    settle(window, qtbot)
    assert "Weighted kappa" in (tmp_path / "report.html").read_text()


def test_with_no_truth_the_grades_are_the_reference(window, tmp_path, press, qtbot):
    (tmp_path / "cnn.csv").write_text("id,score\nobj000,0.9\nobj001,0.2\nobj002,0.5\n")
    window.open_path(folder_of(tmp_path / "data", 3))
    compare = window.workspaces.show_workspace("Compare")
    settle(window, qtbot)
    assert "Grade some pages" in compare.board.views[0].message.text()
    window.attach(tmp_path / "cnn.csv")
    qtbot.wait(20)
    press("4 0")
    compare = window.workspaces.show_workspace("Compare")
    settle(window, qtbot)
    assert compare.summary.text().startswith(
        "No truth: the grades of this review are the reference."
    )
