import pytest
from PyQt6.QtCore import Qt
from PyQt6.QtGui import QAction, QKeySequence
from PyQt6.QtTest import QTest

from lensfind_app.session import page_images
from lensfind_app.shell.window import Window
from lensfind_app.widgets import dialogs, theme


@pytest.fixture
def window(qtbot, qapp, monkeypatch):
    monkeypatch.setattr(page_images, "PATIENCE_S", 30)  # keys come here however busy the machine is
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
def workspaces(window, survey, qapp):
    """The survey, ranked in the background as for users; by name, so that no page depends on that."""
    window.open_path(survey)
    window.session.pager.start_over(by="name")
    qapp.processEvents()
    return window.workspaces


@pytest.fixture
def choose(window, qapp):
    """Choose a command from the menus by the start of its text."""

    def choose(text):
        next(
            action for action in window.findChildren(QAction) if action.text().startswith(text)
        ).trigger()
        qapp.processEvents()

    return choose


@pytest.fixture
def answer(monkeypatch):
    """Give the answers to the next dialogs."""

    def answer(*answers):
        waiting = iter(answers)
        for name in ("text", "choice", "file", "table", "where", "folder"):
            monkeypatch.setattr(dialogs, f"ask_{name}", lambda *_, **__: next(waiting))

    return answer
