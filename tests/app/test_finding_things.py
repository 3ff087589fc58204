"""The menus, the toolbar, the palette and the manual."""

import re

import pytest
from PyQt6.QtCore import Qt, QUrl
from PyQt6.QtTest import QTest
from PyQt6.QtWidgets import QApplication, QMenu

from lensfind_app.shell.manual import manual_root
from lensfind_app.widgets import terms
from lensfind_app.widgets.tallies import TallyView
from lensfind_core.evaluation.exhibits import Tally
from tests.app.test_grading_window import saved
from tests.app.test_meant_keys import click
from tests.making import folder_of


@pytest.fixture
def opened(window, tmp_path, monkeypatch, qapp):
    monkeypatch.setattr("lensfind_app.session.session.Session.catch_up", lambda _: None)
    monkeypatch.setattr("lensfind_app.session.session.Session._check_files", lambda _: None)
    window.open_path(folder_of(tmp_path / "data", 34, "r"))
    qapp.processEvents()
    return window.workspaces


def test_every_command_is_in_one_menu_and_the_docs_name_real_ones(window):
    listed = [action for menu in window.menuBar().findChildren(QMenu) for action in menu.actions()]
    assert all(listed.count(action) == 1 for action in window.menus.actions)
    assert len(window.menuBar().actions()) == 6
    paths = [f"{one.path} > {one.title}" for one in window.menus.actions]
    for page in ("compare", "figures", "publishing", "tutorial", "window"):
        text = " ".join((manual_root() / f"docs/{page}.md").read_text().split())
        for named in re.findall(r"\b(?:File|Grade|View|Object|Search|Help) > \w+", text):
            assert any(path.startswith(named) for path in paths), (page, named)


def test_the_palette_finds_a_command_and_takes_all_keys_meanwhile(window, opened, press):
    press("Ctrl+Shift+P 4 Space 0 Return")
    palette = QApplication.activePopupWidget()
    assert (palette.query.text(), palette.found, saved(window)) == ("4 0", [], {})
    press("Ctrl+A Z O O M Down")
    assert [palette.rows.currentItem().text(at) for at in (0, 2)] == ["Zoom out", "-"]
    press("Up Return")
    assert window.session.settings.zoom > 1 and not QApplication.activePopupWidget()
    press("Ctrl+Shift+P Esc 3 Ctrl+Shift+P C E R T A I N Return")
    assert saved(window) == {0: 3, 1: 4}


def test_the_palette_judges_nothing_that_is_not_on_the_screen(window, opened, press):
    press("Ctrl+Shift+P C E R T A I N")
    opened.stage.on_screen.objects = set()  # as before a new page is painted
    QApplication.activePopupWidget()._run()
    press("F2 Ctrl+Shift+P P A S S Space R E S T Return")
    assert "Grade workspace" in QApplication.activePopupWidget().hint.text()
    press("Ctrl+A C E R T A I N Return Esc")
    assert saved(window) == {}


def test_the_toolbar_leaves_the_keyboard_with_the_grid(window, opened, press):
    buttons, tabs = window.toolbar.buttons, window.toolbar.tabs
    assert not any(one.defaultAction().command.judges for one in buttons.values())
    press("4")
    click(window, buttons["Ctrl+Z"])
    click(window, buttons["PgDown"])
    assert (saved(window), opened.stage.hasFocus()) == ({}, True)
    press("2")
    assert saved(window) == {32: 2}
    click(window, tabs, tabs.tabRect(1).center())
    assert opened.current == "Finder" and not buttons["PgDown"].isEnabled()
    press("F1")
    assert tabs.currentIndex() == 0


def test_the_manual_follows_links_and_finds_words(window, choose):
    choose("How to cite")
    manual = window._manual
    assert "Hartley" in manual.text.toPlainText()
    manual.text.anchorClicked.emit(QUrl("../CITATION.cff"))
    assert manual.text.toPlainText().startswith("cff-version")
    manual.text.anchorClicked.emit(QUrl("docs/compare.md#know-your-own-eyes"))
    assert manual.text.textCursor().block().text() == "Know your own eyes"
    everything = manual.pages.count()
    QTest.keyClicks(manual.query, "tpr10")
    QTest.keyClick(manual.query, Qt.Key.Key_Return)
    assert 0 < manual.pages.count() < everything
    assert manual.text.textCursor().selectedText().upper() == "TPR10"


def test_numbers_align_right_and_terms_are_explained(qtbot):
    view = TallyView(Tally("", ["Ranking", "TPR0"], [["Eye", "0.5  (0.4 to 0.6)"], ["2", ""]]))
    qtbot.addWidget(view)
    right = [view.item(1, at).textAlignment() & Qt.AlignmentFlag.AlignRight for at in (0, 1)]
    assert [*map(bool, right)] == [False, True]
    assert "every non-lens" in view.horizontalHeaderItem(1).toolTip()
    assert terms.explained("An ideal sauce") == ""
