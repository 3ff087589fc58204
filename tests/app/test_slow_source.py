"""A source may be slow: the window goes on, and no key grades what it has not shown."""

import threading

from lensfind_app.session import page_images
from lensfind_core.cutouts.layouts.folders import FolderCutouts
from lensfind_core.review.marks import PASSED, UNSEEN


def test_pages_are_read_on_other_threads(window, survey, press, qtbot, monkeypatch):
    gate, readers, read = threading.Event(), set(), FolderCutouts._read

    def slowly(self, object_id):
        readers.add(threading.current_thread())
        assert gate.wait(30)
        return read(self, object_id)

    monkeypatch.setattr(page_images, "PATIENCE_S", 0.01)
    monkeypatch.setattr(FolderCutouts, "_read", slowly)
    try:
        window.open_path(survey)
        session = window.session
        press("4 Space Return 3 Esc")
        assert (session.review.marks == UNSEEN).all() and session.grading.waiting
        assert "still being read" in window.workspaces.status.message.text()
    finally:
        gate.set()
    qtbot.waitUntil(lambda: len(session.grading.page) == 32)
    press("4 Return Esc Space")
    assert session.review.marks[:33].tolist() == [4, *[PASSED] * 31, UNSEEN]
    qtbot.waitUntil(lambda: len(session.grading.page) == 32)
    assert threading.main_thread() not in readers
