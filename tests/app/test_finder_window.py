import multiprocessing

import numpy as np
from PyQt6.QtCore import Qt
from sklearn.metrics import roc_auc_score

from lensfind_app.shell.data_dialog import DataDialog
from lensfind_app.widgets import controls
from lensfind_core.finder.model import Finder
from lensfind_core.finder.ranking import SCORING
from lensfind_core.mocks.collection import MockCutouts
from lensfind_core.mocks.survey import survey_named
from lensfind_core.sources.source import Source
from lensfind_core.workflows.reviews import finder_file
from tests.making import galaxy, write

SLOW_MS = 90_000


def test_training_and_scoring_while_grading_goes_on(window, survey, press, qtbot):
    window.open_path(survey)
    session, first_page = window.session, window.session.grading.page
    finder = window.workspaces.show_workspace("Finder")
    controls.choose(finder.teacher, "mocks")
    controls.choose(finder.finder, "paper")
    finder.count.setValue(100)
    qtbot.mouseClick(finder.train, Qt.MouseButton.LeftButton)
    press("F1 4")
    assert session.runner(SCORING).busy and window.workspaces.status.cancel.isVisible()
    qtbot.waitUntil(lambda: not session.jobs.running, timeout=SLOW_MS)
    assert np.isfinite(session.review.scores).all()
    assert (session.grading.page, session.review.marks[0]) == (first_page, 4)
    press("Space")
    best_unseen = 32 + np.argsort(-session.review.scores[32:], kind="stable")[:32]
    assert [s.id for s in session.grading.page] == [f"mock{at:06}" for at in best_unseen]
    scores = session.review.scores
    press("Ctrl+W")
    window.open_path(survey)
    assert np.array_equal(window.session.review.scores, scores)


def test_cancel_and_close_stop_the_work(window, press, qtbot):
    window.open_demo()
    assert len(window.session.grading.page) == 32
    qtbot.mouseClick(window.workspaces.status.cancel, Qt.MouseButton.LeftButton)
    qtbot.waitUntil(lambda: not window.session.jobs.running, timeout=SLOW_MS)
    press("Ctrl+W")
    window.open_demo()
    assert window.session.runner(SCORING).busy
    window.close()
    assert not multiprocessing.active_children()


def test_a_job_that_fails_says_why(window, survey, qtbot):
    window.open_path(survey)
    finder = window.workspaces.show_workspace("Finder")
    controls.choose(finder.teacher, "grades")
    qtbot.mouseClick(finder.train, Qt.MouseButton.LeftButton)
    qtbot.waitUntil(window.banner.isVisible, timeout=SLOW_MS)
    assert "label at least 3 of each" in window.banner.text.text()


def test_ranked_at_first_launch_then_taught_by_key(window, survey, press, qtbot):
    window.open_path(survey)
    session = window.session
    qtbot.waitUntil(lambda: not session.jobs.running, timeout=SLOW_MS)
    assert "shipped ground model" in session.review.findings["scoring"].run.summary
    shipped = session.review.scores.copy()
    press("Right Right M")
    assert session.grading.page[0].id == "mock000002"
    liked = session.review.likeness > 0.5
    press("4 4 4 Space L")
    qtbot.waitUntil(lambda: not session.jobs.running, timeout=SLOW_MS)
    assert session.review.trained_on.sum() == 32
    assert not np.allclose(session.review.scores[liked], shipped[liked])
    assert Finder.load(finder_file(session.review)).training.grades == 32


def test_data_that_no_shipped_model_fits_is_only_mentioned(window, tmp_path, qtbot):
    write(tmp_path / "a.fits", PIXSCALE=1.0)
    window.open_path(tmp_path)
    qtbot.waitUntil(
        lambda: "did not run" in window.workspaces.status.message.text(), timeout=SLOW_MS
    )
    assert not window.banner.isVisible()


def test_a_contradicted_order_is_settled_by_one_click_and_keeps_the_grades(
    window, tmp_path, press, qtbot
):
    galaxies = MockCutouts(survey_named("lsst"), 48, seed=3)
    np.save(tmp_path / "irg.npy", [galaxies[name].pixels[::-1] for name in galaxies])
    window.open_path(tmp_path / "irg.npy")
    press("4")
    qtbot.waitUntil(window.notice.isVisible, timeout=SLOW_MS)
    assert window.notice.text.text().startswith("Not ranked. The planes have no names")
    press("2")
    assert window.notice.isVisible() and np.isnan(window.session.review.scores).all()
    qtbot.mouseClick(window.notice.remedy, Qt.MouseButton.LeftButton)
    dialog = window.findChild(DataDialog)
    qtbot.waitUntil(dialog.isActiveWindow)
    qtbot.keyClicks(dialog.focusWidget(), "i r g")
    qtbot.keyClicks(dialog.scale, "wide")
    qtbot.keyClick(dialog.scale, Qt.Key.Key_Return)
    assert "a number" in dialog.problem.text()
    dialog.scale.clear()
    qtbot.keyClicks(dialog.scale, "0,2")
    qtbot.keyClick(dialog.scale, Qt.Key.Key_Return)
    review = window.session.review
    qtbot.waitUntil(lambda: not window.session.jobs.running, timeout=SLOW_MS)
    assert review.marks[:2].tolist() == [4, 2] and not window.notice.isVisible()
    assert roc_auc_score(galaxies.truth_table().numbers("is_lens"), review.scores) > 0.9


def test_options_given_with_a_review_replace_its_scores(window, tmp_path, qtbot):
    np.save(tmp_path / "one.npy", [galaxy(seed, (41, 41))[None] for seed in range(4)])

    def summary_on_opening(source):
        window.close_review()
        window.open(source)
        qtbot.waitUntil(lambda: not window.session.jobs.running, timeout=SLOW_MS)
        return window.session.review.findings["scoring"].run.summary

    for _ in ("scored", "recalled"):
        assert "space" in summary_on_opening(Source.of(tmp_path / "one.npy"))
        assert window.notice.isVisible() and '0.1" is assumed' in window.notice.text.text()
    path = window.session.review.path
    assert "ground" in summary_on_opening(Source.of(path, bands="r", pixel_scale_arcsec=0.2))
    assert not window.notice.isVisible()
