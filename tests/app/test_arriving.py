import threading

import pytest
from PyQt6.QtCore import QMimeData, QPointF, Qt, QUrl
from PyQt6.QtGui import QDropEvent

import lensfind_core as lf
from lensfind_app.grade.elsewhere import SkyView
from lensfind_app.session.runner import Runner
from lensfind_app.widgets.survey_dialog import SurveyDialog
from lensfind_core.cutouts.fields import patches
from lensfind_core.sources import source
from tests.fields import starry, write_field
from tests.stand_in import serving


@pytest.fixture(autouse=True)
def unranked(monkeypatch):
    """Start no process: these tests are of what arrives."""
    monkeypatch.setattr(Runner, "start", lambda *_, **__: None)
    monkeypatch.setattr("lensfind_app.session.session.in_child_process", lambda task: task())


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with serving() as server:
        yield server


def drop(window, path):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(path))])
    plain = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    window.dropEvent(QDropEvent(QPointF(), Qt.DropAction.CopyAction, data, *plain))


def fetch_from(window, server, qtbot):
    dialog = window.findChildren(SurveyDialog)[-1]
    dialog.url.setText(server.url)
    dialog.side.setText("8")
    assert server.url.removeprefix("http://") in dialog.outlook.text() and not server.asked
    qtbot.keyClick(dialog, Qt.Key.Key_Return)


def refocus(window, qtbot):
    with qtbot.waitActive(window):
        window.activateWindow()


def test_a_field_is_graded_while_it_is_searched(window, press, qtbot, tmp_path, monkeypatch):
    pixels, x, _ = starry()
    monkeypatch.setattr(patches, "CORE_PIX", 120)
    monkeypatch.setattr(source, "FIRST_OBJECTS", 32)
    window.open_path(write_field(tmp_path / "field", pixels))
    session = window.session
    assert 32 <= len(session.review.cutouts) < len(x)
    page = [info.id for info in session.grading.page]
    qtbot.waitUntil(lambda: bool(window.workspaces.stage.on_screen.objects))
    press("4")
    qtbot.waitUntil(lambda: len(session.review.cutouts) == len(x) and not session.jobs.running)
    press("3")
    assert [info.id for info in session.grading.page] == page
    assert f"2 of {len(x)} seen" in window.workspaces.status.progress.text()

    press("Left Return W")
    qtbot.waitUntil(lambda: window.findChild(SkyView) is not None)
    wide, own = window.findChild(SkyView).cutout, session.pictures[page[1]].cutout
    assert wide.pixels.shape == (2, 505, 505)
    assert (wide.pixels[:, 242:263, 242:263] == own.pixels[:, 40:61, 40:61]).all()

    path = session.review.path
    window.close_review()
    lf.clear()
    graded = lf.select(lf.read_review(path), "grade >= 3")
    assert dict(zip(graded["id"], graded["grade"], strict=True)) == {page[0]: 4, page[1]: 3}
    assert "mag_r" in graded.colnames


def test_dropped_positions_are_graded_from_the_first_page(window, press, qtbot, server, tmp_path):
    table, rest = tmp_path / "mine.csv", threading.Event()
    table.write_text("id,ra,dec\n" + "".join(f"c/{at},{at + 1},2\n" for at in range(40)))
    server.before_image = lambda ra: ra <= 32 or rest.wait(30)
    drop(window, table)
    fetch_from(window, server, qtbot)
    session = window.session
    refocus(window, qtbot)
    qtbot.waitUntil(lambda: bool(window.workspaces.stage.on_screen.objects))
    press("4 Space")
    assert len(session.review.cutouts) == 32
    assert "so far" in window.workspaces.status.message.text()
    rest.set()
    qtbot.waitUntil(lambda: len(session.review.cutouts) == 40 and not session.jobs.running)
    press("Space")
    assert [info.id for info in session.grading.page] == [f"c/{at}" for at in range(32, 40)]
    assert session.review.mark("c/0") == 4 and len(server.asked) == 40

    server.asked.clear()
    press("Return O")
    window.findChildren(SurveyDialog)[-1].survey.setCurrentText("Euclid Q1")
    fetch_from(window, server, qtbot)
    qtbot.waitUntil(lambda: window.findChild(SkyView) is not None)
    assert "Euclid Consortium" in window.findChild(SkyView).caption.text()
    assert {float(asked.query["ra"]) for asked in server.asked} == {33}
