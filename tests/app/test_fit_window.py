import numpy as np
import pytest
from PyQt6.QtCore import QPoint, Qt
from PyQt6.QtTest import QTest

import lensfind_core as lf
from lensfind_app.grade.fit_view import toggle_rejection
from lensfind_core.review.passes import start_pass
from tests.benchmarks.traced import write


@pytest.fixture
def radii(window, tmp_path, qapp):
    radii = write(tmp_path / "data", "space", [1, 2])
    window.open_path(tmp_path / "data")
    qapp.processEvents()
    return radii


def test_f_shows_the_fit_and_a_click_corrects_it(window, radii, press, qtbot, tmp_path):
    loupe, review = window.workspaces.stage.loupe, window.session.review
    press("F")
    qtbot.waitUntil(lambda: loupe.fit.shown is not None, timeout=120_000)
    assert "Data less the fitted galaxy" in [pane.cell.name for pane in loupe.panes.panes]
    assert loupe.facts.text().startswith("Fitted Einstein radius") and loupe.panes.panes[0].curves
    loupe.repaint()
    corner = loupe.panes.rects[0].topLeft() + QPoint(60, 60)
    QTest.mouseClick(
        loupe.panes, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.ShiftModifier, corner
    )
    qtbot.waitUntil(lambda: review.findings.column("clicks")[0] == 1, timeout=60_000)
    ((x, y, _, masks),) = loupe.panes.panes[0].marks
    assert masks and x < 20 and y > 80
    assert lf.fit_lenses(review.path, where="clicks == 1")["clicks"].tolist() == [1]
    assert (
        lf.sheet(
            review.path, where="clicks == 1", view="fit-model,fit-source", out=tmp_path / "a.png"
        )
        == 1
    )
    start_pass(review, "again", list(radii))
    window.session.settings_changed.emit()
    assert not loupe.fit.on and "instein" not in loupe.facts.text()


def test_candidates_are_fitted_unasked_and_can_be_rejected(
    window, radii, press, qtbot, monkeypatch
):
    monkeypatch.setattr("lensfind_app.session.runner.PAUSE_MS", 0)
    review = window.session.review
    press("Right 3")
    (graded,) = np.flatnonzero(review.final_marks() == 3)
    qtbot.waitUntil(
        lambda: "fit" in review.findings and review.findings["fit"].rows.tried.any(),
        timeout=120_000,
    )
    row, name = (
        lf.export(review.path, where="einstein_radius_arcsec > 0"),
        review.cutouts.ids[graded],
    )
    assert row["id"].tolist() == [name]
    assert row["einstein_radius_arcsec"][0] == pytest.approx(radii[name], rel=0.05)

    assert row["radius_from"].tolist() == ["fit"]
    press("Left")
    assert window.session.grading.highlighted.id == name
    press("Shift+F")
    for fit in (False, True):
        row = lf.export(review.path, where="grade == 3", fit=fit)
        assert not row["einstein_radius_arcsec"][0] > 0
    assert "rejected" in row["fit_problem"][0]
    toggle_rejection(window.session)
    assert lf.export(review.path, where="grade == 3", fit=True)["einstein_radius_arcsec"][0] > 0
