"""Where a search stands, in the core and the Search workspace; and publishing it."""

import re

import numpy as np
import pytest
from PyQt6.QtCore import QPointF, Qt
from PyQt6.QtTest import QTest

import lensfind_core as lf
from lensfind_app.shell.data_dialog import DataDialog
from lensfind_app.shell.publish.dialog import PublishDialog
from lensfind_core.errors import LensfindError
from lensfind_core.evaluation.exhibits import Series
from lensfind_core.publish.coverage import CELLS, SkyCoverage
from lensfind_core.publish.overview import Overview
from lensfind_core.publish.saturation import YieldCurve
from lensfind_core.review.marks import PASSED, UNSEEN
from lensfind_core.sources.source import Source
from lensfind_core.workflows.methods import methods
from tests.making import galaxy

LEFT = Qt.MouseButton.LeftButton


class Graded:
    """A review of 1,000 objects, best first."""

    def __init__(self, seen, candidates):
        self.findings = {}
        self.scores, self.rejected = np.linspace(1, 0, 1000), np.zeros(1000, bool)
        self.marks = np.full(1000, UNSEEN)
        self.marks[seen], self.marks[candidates] = PASSED, 3

    def final_marks(self):
        return self.marks


@pytest.mark.parametrize(
    ("seen", "candidates", "verdict"),
    [
        (np.r_[:400], np.r_[:19, 399], "has flattened"),
        (np.r_[:400], np.r_[:18, 200, 399], "still rising"),
        (np.r_[:199], np.r_[:19], "Too early"),
        (np.r_[:400], np.r_[:4], "Too early"),
        (np.r_[:200, 600:1000], np.r_[:200:10], "still rising"),  # the worst were seen too
    ],
)
def test_the_yield_is_flat_only_when_the_best_have_run_dry(seen, candidates, verdict):
    assert verdict in YieldCurve.of(Graded(seen, candidates)).verdict


def test_a_field_across_zero_stays_whole_and_a_survey_is_thinned():
    ra, dec = np.random.default_rng(0).uniform(-2, 2, (2, 100_000))
    coverage = SkyCoverage(ra % 360, dec, None)
    assert np.allclose(coverage.points[:, 0], ra)
    objects, candidates = coverage.plot(np.arange(100_000) < 7).series
    assert len(objects.x) <= CELLS**2 and np.allclose(candidates.x, ra[:7])


@pytest.fixture
def searched(window, tmp_path, press, monkeypatch, qapp):
    """Forty objects in a row across 0°, best first; of three candidates the first is known."""
    monkeypatch.setattr("lensfind_app.session.session.Session.catch_up", lambda _: None)
    monkeypatch.setattr("lensfind_app.session.session.Session._check_files", lambda _: None)
    monkeypatch.setattr("lensfind_app.session.runner.Runner.follow_grades", lambda _: None)
    rows = (f"obj{n:03},{(n - 20) / 10 % 360},{n % 2},{1 - n / 40}\n" for n in range(40))
    (tmp_path / "t.csv").write_text("id,ra,dec,score\n" + "".join(rows))
    (tmp_path / "known.csv").write_text("name,ra,dec\nOld,358,0\nMissed,358.3,1\n")
    (tmp_path / "data").mkdir()
    for n in range(40):
        np.save(tmp_path / f"data/obj{n:03}.npy", galaxy(n))
    window.open(Source.of(tmp_path / "data", table=tmp_path / "t.csv"))
    window.session.sky.use_known([tmp_path / "known.csv"], 5)
    qapp.processEvents()
    press("4 3 3 Space")
    return window.session


def test_steps_follow_the_funnel_and_the_sky_opens_objects(window, searched, press, qtbot):
    press("F4")
    search = window.workspaces.show_workspace("Search")
    qtbot.waitUntil(lambda: bool(search.sky.plot.series))
    headlines = [card.headline.text() for card in search.cards]
    assert headlines == [
        *("40 objects", "40 ranked", "32 seen", "0 of 3 fitted", "One grader", "3 candidates")
    ]
    assert "NEXT" in search.cards[2].name.text() and "New: 2" in search.cards[5].detail.text()
    funnel = lf.funnel(searched.review.path)
    counts = Overview(searched.review, search._coverage).counts
    assert counts == dict(zip(funnel["stage"], funnel["objects"], strict=True))

    def at(ra, dec):
        for _ in range(3):  # each paint may resize the axes
            search.grab()
        ((x, y),) = search.sky.screen_points(Series("", np.array([ra]), np.array([dec])))
        return search.sky.view.mapFromScene(QPointF(x, y))

    viewport = search.sky.view.viewport()
    assert at(1, 0).x() < at(-1, 0).x()  # east is to the left
    QTest.mouseClick(viewport, LEFT, pos=at(-1.9, 1))
    assert window.workspaces.grading and searched.pager.selected_ids == ["obj001"]
    press("F4")
    corners = [at(*corner) for corner in ((0.25, -0.1), (0.25, 0.5), (-0.25, 0.5), (-0.25, -0.1))]
    QTest.mousePress(viewport, LEFT, pos=corners[0])
    for corner in corners[1:]:
        qtbot.wait(20)
        QTest.mouseMove(viewport, corner)
    QTest.mouseRelease(viewport, LEFT, pos=corners[-1])
    assert searched.pager.selected_ids == ["obj018", "obj020", "obj022"]
    press("F4")
    search.cards[2].buttons[0].click()
    assert searched.grading.highlighted.id == "obj032" and window.workspaces.stage.hasFocus()


def test_the_data_step_states_and_withdraws_the_seeing(window, searched, qtbot):
    def state(scale, seeing):
        window.workspaces.show_workspace("Search").cards[0].buttons[0].click()
        (dialog,) = (one for one in window.findChildren(DataDialog) if one.isVisible())
        qtbot.waitUntil(lambda: bool(dialog.facts.tally.rows), timeout=30_000)
        assert not dialog.images.isEnabled()  # there are grades
        rows = [row[1:] for row in dialog.facts.tally.rows]
        dialog.scale.setText(scale)
        dialog.seeing.setText(seeing)
        qtbot.keyClick(dialog.seeing, Qt.Key.Key_Return)
        return rows

    assert ["Pixel scale", "unknown", ""] in state("0.2", "0.9")
    assert ["Seeing", '0.90"', "the user"] in state("0.2", "")
    review = window.session.review
    assert (review.source.pixel_scale_arcsec, review.source.fwhm_arcsec) == (0.2, ())
    assert review.marks[:3].tolist() == [4, 3, 3] and review.ranking == "table_score"


def test_the_methods_and_the_previews_are_of_this_search(
    window,
    searched,
    press,
    qtbot,
    tmp_path,
    answer,
    monkeypatch,
):
    review = searched.review.path
    paragraph = methods(review, out=tmp_path / "m.tex", bibtex=tmp_path / "m.bib")
    for words in (
        "We searched 40 objects",
        "inspected 32 objects, the highest-ranked",
        "3 candidates: 1 of grade 4 and 2 of grade 3",
        "1 of the candidates as known and left 2 as new",
        "we recovered 1 of 2, or 50%",
    ):
        assert words in paragraph.text
    assert not re.search("Screening|fitted|finder|votes", paragraph.text)
    latex = (tmp_path / "m.tex").read_text()
    cited = re.findall(r"\w+", " ".join(re.findall(r"\\citep{(.*?)}", latex)))
    assert latex.isascii() and r"50\%" in latex
    assert re.findall(r"@\w+{(\w+),", (tmp_path / "m.bib").read_text()) == [*dict.fromkeys(cited)]
    with pytest.raises(LensfindError, match=r"\.tex or \.txt"):
        methods(review, out=tmp_path / "m.doc")

    press("Ctrl+U")
    dialog = window.findChild(PublishDialog)
    table = dialog.page

    def preview():
        qtbot.waitUntil(lambda: "Making" not in dialog.message.text(), timeout=30_000)
        return dialog.message.text()

    assert preview() == "3 rows." and r"\startdata" in table.text.toPlainText()
    table.columns.item(0).setCheckState(Qt.CheckState.Unchecked)
    assert not dialog.save.isEnabled()
    assert preview() and table.cells.tally.headings[0] == "id"
    monkeypatch.setattr("lensfind_app.shell.publishing.in_child_process", lambda task: task())
    answer(tmp_path / "t.tex")
    dialog.save.click()
    qtbot.waitUntil(lambda: "Wrote" in dialog.message.text(), timeout=30_000)
    body = table.text.toPlainText().partition(r"\begin")[2]
    assert (tmp_path / "t.tex").read_text().partition(r"\begin")[2] == body
    dialog.tabs.setCurrentIndex(1)
    assert preview() == "3 objects." and not dialog.page.picture.image.isNull()
    dialog.page.crop.setValue(5)
    assert "no pixel scale" in preview() and not dialog.save.isEnabled()
    window.close_review()
    assert not any(one.isVisible() for one in window.findChildren(PublishDialog))
