"""A share with pixels, from the leader's window to the grader's and back."""

import shutil

from PyQt6.QtCore import Qt
from PyQt6.QtTest import QTest

import lensfind_core as lf
from lensfind_app.shell.sharing import DealDialog
from tests.making import folder_of

NOTE = "Rings are <b>not</b> lenses; see `top`.\nBy Friday."


def test_dealing_with_pixels_grading_alone_and_sending_back(
    window, tmp_path, answer, press, qtbot, monkeypatch
):
    monkeypatch.setattr("lensfind_app.session.session.Session.catch_up", lambda _: None)
    window.open_path(data := folder_of(tmp_path / "data", 3))
    banners = window.share_banners
    assert banners.note.isHidden()
    (dialog := DealDialog(window.session)).open()
    dialog.activateWindow()
    qtbot.waitUntil(dialog.graders.hasFocus)
    assert not dialog.go.isEnabled() and not dialog.with_pixels.isChecked()
    QTest.keyClicks(dialog.graders, "ada, bo")
    dialog.note.setPlainText(NOTE)
    for key in [Qt.Key.Key_Tab] * 3 + [Qt.Key.Key_Space]:
        QTest.keyClick(dialog.focusWidget(), key)
    assert dialog.outlook.text().startswith("3 objects, about 3 a grader. Each file opens by")
    answer(tmp_path / "team", tmp_path / "back.lensfind")
    QTest.keyClick(dialog.graders, Qt.Key.Key_Return)
    qtbot.waitUntil(lambda: not window.session.jobs.running, timeout=120_000)
    window.close_review()
    shutil.rmtree(data)

    window.open_path(tmp_path / "team/ada.lensfind")
    assert banners.note.text.text() == f"From the leader: {NOTE}" and not banners.note.isHidden()
    window.activateWindow()
    qtbot.waitUntil(window.workspaces.stage.hasFocus)
    first = window.session.grading.page[0].id
    press("1")
    assert banners.offer.isHidden()
    press("Space")
    assert not banners.offer.isHidden()
    banners.offer.remedy.click()
    assert banners.offer.isHidden()
    merged = lf.merge(tmp_path / "back.lensfind")
    assert len(merged) == 3 and list(merged[merged["mean_grade"] == 1]["id"]) == [first]
