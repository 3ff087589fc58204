import pyqtgraph as pg
import pytest
from PyQt6.QtCore import QPointF, Qt
from PyQt6.QtTest import QTest

from lensfind_app.widgets import controls

LEFT = Qt.MouseButton.LeftButton


@pytest.fixture
def run(workspaces, survey, answer, qtbot):
    finder = workspaces.show_workspace("Finder")
    finder.expert.click()
    finder.tabs.setCurrentWidget(finder.lab)
    controls.choose(finder.teacher, "table")
    answer(survey / "truth.csv")

    def run(name):
        controls.choose(finder.lab.diagnostic, name)
        qtbot.mouseClick(finder.lab.run, LEFT)
        qtbot.waitUntil(lambda: not workspaces.session.jobs.running, timeout=90_000)
        for _ in range(5):  # each paint may resize the axes, and so move every point
            finder.grab()
            qtbot.wait(1)
        return finder

    return run


def at(plot, x, y):
    return plot.view.mapFromScene(plot.item.vb.mapViewToScene(pg.Point(x, y)))


def test_a_cell_of_the_search_becomes_the_setting(run):
    finder = run("search")
    coarse = finder.lab.board.views[0]
    QTest.mouseClick(coarse.view.viewport(), LEFT, pos=at(coarse, 3, 2))
    assert finder.settings.text() == "C=60 gamma=0.000781"


def test_the_map_shows_cutouts_and_a_lasso_opens_them(run, workspaces, qtbot, monkeypatch):
    monkeypatch.setitem(pg.CONFIG_OPTIONS, "mouseRateLimit", 0)  # or moves are dropped by the clock
    view = run("tsne").lab.map
    points, port = view._points, view.view.viewport()
    view.view.scene().sigMouseMoved.emit(QPointF(view.view.mapToScene(at(view, *points[5]))))
    qtbot.waitUntil(view.preview.isVisible)
    (left, bottom), (_, top) = points.min(axis=0) - 0.05, points.max(axis=0) + 0.05
    corners = [at(view, x, y) for x, y in ((left, bottom), (0, bottom), (0, top), (left, top))]
    QTest.mousePress(port, LEFT, pos=corners[0])
    for corner in corners[1:]:
        QTest.mouseMove(port, corner)
    QTest.mouseRelease(port, LEFT, pos=corners[-1])
    picked = set(workspaces.session.grading.order.tolist())
    assert workspaces.grading and len(picked ^ set((points[:, 0] < 0).nonzero()[0].tolist())) < 4
