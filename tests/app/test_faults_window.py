import multiprocessing

import pytest
from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QApplication

from lensfind_app.finder.commands import train
from lensfind_core.finder.ranking import SCORING
from lensfind_core.review.file import beside
from lensfind_core.review.opening import open_review
from lensfind_core.runtime.errorlog import log_path


def test_a_review_that_cannot_be_written_goes_on_elsewhere(
    window, workspaces, press, answer, qtbot, tmp_path
):
    press("4")
    workspaces.session.review.file.db.execute("PRAGMA query_only = 1")
    press("3")
    assert "readonly" in window.banner.text.text()
    answer(tmp_path / "other.lensfind")
    qtbot.mouseClick(window.banner.remedy, Qt.MouseButton.LeftButton)
    press("2")
    window.close_review()
    with open_review(path=tmp_path / "other.lensfind") as review:
        assert review.marks[:3].tolist() == [4, 2, -3]


def test_a_read_only_review_offers_a_copy(window, workspaces, press, answer, qtbot, tmp_path):
    press("4")
    path = workspaces.session.review.path
    window.close_review()
    beside(path, ".lock").unlink()
    beside(path, ".lock").mkdir()  # as in a folder that cannot be written, even by root
    window.open_path(path)
    answer(tmp_path / "copy.lensfind")
    qtbot.mouseClick(window.banner.remedy, Qt.MouseButton.LeftButton)
    assert (window.session.review.path.name, window.session.review.marks[0]) == ("copy.lensfind", 4)


@pytest.mark.qt_no_exception_capture
def test_an_unexpected_error_shows_a_log_and_grading_goes_on(
    window, workspaces, press, monkeypatch
):
    monkeypatch.setattr("sys.excepthook", lambda _kind, error, _trace: window.report(error))
    monkeypatch.setattr(workspaces.stage, "next_band", lambda: 1 / 0)
    press("4 B B")
    assert window.error_dialog.isVisible() and not QApplication.activeModalWidget()
    assert log_path().read_text().count("ZeroDivisionError") == 1
    assert window.error_dialog.log.toPlainText() in log_path().read_text()
    window.activateWindow()
    QApplication.processEvents()
    press("2 Space 3")  # nothing is graded or passed until Space has closed the dialog
    assert (
        workspaces.session.review.marks[:3].tolist() == [4, 3, -3]
        and not window.error_dialog.isVisible()
    )


JOBS = {
    "score": lambda workspaces, choose: choose("Score"),
    "train": lambda workspaces, choose: train(workspaces.session, mocks=3000),
    "screen": lambda workspaces, choose: choose("Screen out"),
    "train a filter": lambda workspaces, choose: choose("Train a filter"),
    "export": lambda workspaces, choose: choose("Export the catalogue"),
    "sheet": lambda workspaces, choose: choose("Contact sheet"),
    "lab": lambda workspaces, choose: workspaces.show_workspace("Finder").lab.run.click(),
    "compare": lambda workspaces, choose: workspaces.show_workspace("Compare"),
}


@pytest.mark.parametrize("wait_ms", [0, 350])
@pytest.mark.parametrize("job", JOBS)
def test_closing_during_a_job(
    window, workspaces, press, choose, answer, qtbot, tmp_path, job, wait_ms
):
    press("Shift+A 4 " * 6 + "Space")
    path, jobs = workspaces.session.review.path, workspaces.session.jobs
    answer(tmp_path / ("out.pdf" if job == "sheet" else "out.csv"))
    JOBS[job](workspaces, choose)
    assert jobs.running
    qtbot.wait(wait_ms)
    window.close()
    assert (
        not any(job.isRunning() for job in jobs.running) and not multiprocessing.active_children()
    )
    with open_review(path=path) as review:
        assert review.marks[:7].tolist() == [4] * 6 + [-1]


def test_clearing_frees_the_scores_and_keeps_the_grades(window, workspaces, press, qtbot, lensfind):
    review = workspaces.session.review
    with qtbot.waitSignal(workspaces.session.runner(SCORING).finished, timeout=60_000):
        press("4 Ctrl+R")
    assert "another window" in lensfind("clear", review.path, status=1).err
    window.close_review()
    lensfind("clear", review.path)
    assert not review.findings.path.exists()
    with open_review(path=review.path) as again:
        assert again.marks[0] == 4
