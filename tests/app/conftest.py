import pytest
from PyQt6.QtCore import Qt
from PyQt6.QtGui import QKeySequence
from PyQt6.QtTest import QTest

from lensfind_app import theme
from lensfind_app.finder.ranker import Ranker
from lensfind_app.window import Window


@pytest.fixture
def window(qtbot, qapp, monkeypatch, request):
    if "ranking_unasked" not in request.fixturenames:  # it would make the pages depend on timing
        monkeypatch.setattr(Ranker, "score_if_unscored", lambda _: None)
    theme.apply(qapp)
    window = Window()
    qtbot.addWidget(window)
    window.resize(1400, 800)
    with qtbot.waitActive(window):
        window.show()
        window.activateWindow()
    yield window
    window.close()


@pytest.fixture
def press(window, qapp):
    """Press keys, named as in the menus, the way that the window system delivers them."""

    def press(keys, modifier=Qt.KeyboardModifier.NoModifier):
        for name in keys.split():
            key = QKeySequence(name)[0]
            QTest.keyClick(window.windowHandle(), key.key(), key.keyboardModifiers() | modifier)
            qapp.processEvents()

    return press


@pytest.fixture
def ranking_unasked():
    """Let the window rank what it opens, as it does for users."""
