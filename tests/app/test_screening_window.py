from dataclasses import replace

import numpy as np
import pytest
from PyQt6.QtCore import Qt

from lensfind_app.finder.commands import forget_screening
from lensfind_core.mocks.collection import MockCutouts
from lensfind_core.mocks.epochs import MockEpochs
from lensfind_core.mocks.survey import survey_named
from lensfind_core.publish.catalogue import catalogue_of
from lensfind_core.runtime.batches import finish
from lensfind_core.sources.source import Source


def screened(window, qtbot, command):
    command()
    qtbot.waitUntil(lambda: not window.session.jobs.running, timeout=60_000)
    assert window.banner.isHidden(), window.banner.text.text()
    return window.session.review


@pytest.fixture(scope="module")
def dirty(tmp_path_factory):
    mocks = MockCutouts(replace(survey_named("kids"), artifact_share=0.3), 150, 8)
    finish(mocks.write(folder := tmp_path_factory.mktemp("dirty")))
    return folder, mocks.truth_table()


def test_what_is_rejected_is_counted_and_one_click_away(window, dirty, press, qtbot):
    folder, truth = dirty
    window.open_path(folder)
    session, button = window.session, window.workspaces.status.rejected
    first_page = list(session.grading.page)
    review = screened(window, qtbot, lambda: press("Ctrl+K"))
    rejected, bad = review.rejected, (truth.numbers("is_star") != 0)
    assert session.grading.page == first_page
    assert rejected[bad].mean() > 0.85 and not rejected[truth.numbers("is_lens") == 1].any()
    assert button.isVisible() and button.text().startswith(f"{rejected.sum()} rejected")

    def on_page():
        return review.cutouts.places(seen.id for seen in session.grading.page)

    press("Space")
    assert not rejected[on_page()].any()
    qtbot.mouseClick(button, Qt.MouseButton.LeftButton)
    assert rejected[on_page()].all()
    rescued = on_page()[0]
    press("3 X")
    assert not review.rejected[rescued] and not review.rejected[on_page()].any()

    session.pager.start_over(
        by="column", column="p_real", descending=False, rejected="show", where="stellarity < 2"
    )
    assert (np.diff(review.findings["screening"].values["p_real"][on_page()]) >= 0).all()
    table = finish(catalogue_of(review.path))
    assert (len(table), table.numbers("rejected").sum()) == (150, rejected.sum() - 1)

    window.close_review()
    window.open_path(folder)
    assert (
        window.session.review.rejected.sum() == rejected.sum() - 1
        and not window.session.jobs.running
    )
    forget_screening(window.session)
    assert window.session.grading.arrangement.count == 150


def test_tags_train_a_filter(window, dirty, press, choose, qtbot):
    folder, truth = dirty
    kinds = truth.columns["kind"]
    window.open_path(folder)
    for start in (0, 32, 64):  # this grader also takes spirals for artifacts
        for at in range(start, start + 32):
            press(
                "Shift+A Right"
                if kinds[at] == "spiral" or not truth.columns["is_real"][at]
                else "Right"
            )
        press("Space")
    before = screened(window, qtbot, lambda: press("Ctrl+K")).findings["screening"].values["p_real"]
    after = (
        screened(window, qtbot, lambda: choose("Train a filter"))
        .findings["screening"]
        .values["p_real"]
    )
    spirals, lenses = ((kinds == kind) & (np.arange(150) >= 96) for kind in ("spiral", "lens"))
    assert after[spirals].mean() < before[spirals].mean() - 0.15
    assert np.median(after[lenses]) > 0.8 > np.median(after[truth.numbers("is_real") == 0])


def test_passes_stand_side_by_side_and_share_a_verdict(window, tmp_path, press, qtbot):
    finish(MockEpochs(survey_named("kids"), 6, 4, 0).write(tmp_path / "data"))
    window.open(Source.of(tmp_path / "data", table=tmp_path / "data" / "truth.csv"))
    review = screened(window, qtbot, lambda: press("Ctrl+K"))
    press("Return")
    names = [pane.cell.name for pane in window.workspaces.stage.loupe.panes.panes[1:5]]
    assert names == [f"seeing {seeing:.2f}″" for seeing in sorted(review.epochs.seeing[:4])]
    assert (
        np.ptp(review.findings["screening"].values["stellarity"].reshape(6, 4), axis=1).max() == 0
    )
    assert np.ptp(review.findings["screening"].rows["stellarity"][:4]) > 0
