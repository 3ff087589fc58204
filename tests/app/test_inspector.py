"""The inspector tells only what may be told, and its edits go where they began."""

import numpy as np
import pytest
from PyQt6.QtCore import QPoint, Qt
from PyQt6.QtTest import QTest

import lensfind_core as lf
from lensfind_core.review.passes import start_pass
from lensfind_core.sources.source import Source
from tests.app.test_grading_window import point_at, saved
from tests.app.test_meant_keys import click
from tests.making import folder_of


def facts_of(window):
    inspector = window.workspaces.grade.inspector
    inspector.refresh()
    return {fact.label: fact.text for facts in inspector.facts.sections.values() for fact in facts}


def noted(session, field):
    return {
        name: note
        for name in session.review.cutouts.ids
        if (note := session.review.note(name, field))
    }


@pytest.fixture
def grade(window, tmp_path, qapp):
    """The workspace, on six objects in pages of four, which a table ranks."""
    rows = "".join(f"obj00{at},{0.9 - at / 10},0.123456789\n" for at in range(6))
    (tmp_path / "t.csv").write_text(f"id,score,z\n{rows}")
    window.open(Source.of(folder_of(tmp_path / "data", 6), table=tmp_path / "t.csv"))
    window.session.pager.resize(4, 1)
    qapp.processEvents()
    return window.workspaces.grade


def test_it_follows_the_highlight_and_hides_what_is_hidden(window, grade, press, qtbot):
    press("Right 3 Left")
    qtbot.waitUntil(lambda: grade.inspector.title.name == "obj001")
    wanted = {"Grade": "3  Probable lens", "Rank": "2 of 6", "Score": "0.800", "z": "0.123457"}
    assert facts_of(window).items() >= wanted.items()
    press("H")
    assert not {"Rank", "Score", "z", "table_score"} & facts_of(window).keys()
    with grade.session.pager.changing_pass():
        start_pass(grade.session.review, "again", ["obj001"])
    assert "3  Probable lens" in facts_of(window).values()
    grade.session.configure(show_earlier=False)
    assert "3  Probable lens" not in facts_of(window).values()
    grade.session.configure(show_earlier=True, show_scores=True, mix_hidden=True)
    assert (facts_of(window), grade.inspector.title.name) == ({"Grade": "unseen"}, "")


def test_an_edit_stays_with_its_object_and_typing_never_grades(window, grade, press):
    session = grade.session
    press("I N 4 Space")
    point_at(window, 2)
    grade.inspector.refresh()
    press("2 Tab 3 , A")
    session.pager.browse(1)
    grade.inspector.refresh()
    assert grade.inspector.title.name == "obj000"
    press("Return")
    assert (noted(session, "comment"), noted(session, "tags"), saved(window)) == (
        {"obj000": "4 2"},
        {"obj000": '["3", "a"]'},
        {},
    )
    press("N X Esc T A Return 1")
    assert (len(noted(session, "comment")), noted(session, "tags")["obj004"]) == (1, '["a"]')
    assert saved(window) == {4: 1}


def test_a_click_elsewhere_or_closing_saves_an_edit(window, grade, press):
    grid, path = grade.stage.grid, grade.session.review.path
    press("N A")
    click(window, grid, grid.cell_rect(1).center())
    press("N B Ctrl+W")
    assert list(lf.export(path, where="comment")["comment"]) == ["a", "b"]


def test_the_pointer_reaches_the_notes_of_a_clicked_cell(window, grade, qtbot):
    grid, ring = grade.stage.grid, grade.inspector.notes.buttons["ring"]
    click(window, grid, grid.cell_rect(1).center())
    point_at(window, 3)
    QTest.mouseMove(window.windowHandle(), ring.mapTo(window, QPoint(5, 5)))
    qtbot.waitUntil(lambda: grade.inspector.title.name == "obj001")
    click(window, ring)
    assert noted(grade.session, "tags") == {"obj001": '["ring"]'}


def test_nothing_is_noted_on_an_object_that_has_gone_or_was_never_painted(window, grade, press):
    notes = grade.inspector.notes
    grade.inspector.refresh()
    place = notes.buttons["ring"].mapTo(window, QPoint(5, 5))
    QTest.mousePress(window.windowHandle(), Qt.MouseButton.LeftButton, pos=place)
    press("Right")
    grade.inspector.refresh()
    QTest.mouseRelease(window.windowHandle(), Qt.MouseButton.LeftButton, pos=place)
    grade.stage.setUpdatesEnabled(False)
    press("PgDown")
    grade.inspector.refresh()
    click(window, notes.buttons["ring"])
    click(window, notes.comment)
    grade.stage.setUpdatesEnabled(True)
    press("4 Space Return")
    assert (grade.session.review.history.notes, saved(window)) == (set(), {})


def test_the_filter_completes_names_and_keeps_the_keyboard_while_it_is_wrong(window, grade, press):
    panel = grade.panel
    panel.where.setFocus()
    press("X > 1 Return 4")
    assert "no column x" in panel.filter_error.text() and not window.banner.isVisible()
    assert (panel.where.text(), saved(window)) == ("x>14", {})
    press("Ctrl+A R A N Tab < 3 Return")
    assert (grade.session.settings.order.where, panel.filter_error.isVisible()) == ("rank<3", False)


def test_the_grid_offers_a_ranking_that_came_after_its_page(window, grade, press):
    session, order = grade.session, grade.panel.order
    press("Home")
    assert (order.currentText(), grade.offer.isVisible()) == ("Score", False)
    session.review.scores[:] = np.nan
    session.settings_changed.emit()
    assert (order.currentText(), grade.offer.isVisible()) == ("Name, for now", False)
    session.review.scores[:] = np.arange(6)
    session.settings_changed.emit()
    assert (order.currentText(), grade.offer.isVisible()) == ("Score, next page", True)
    click(window, grade.offer.button)
    assert (session.grading.page[0].id, order.currentText()) == ("obj005", "Score")
    assert grade.stage.hasFocus() and not grade.offer.isVisible()
