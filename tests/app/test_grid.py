import numpy as np
import pytest
from PyQt6.QtCore import QPoint, QPointF, QRect, QSizeF, Qt
from PyQt6.QtGui import QFontMetrics, QWheelEvent

import lensfind_core as lf
from lensfind_app.grade.captions import describe
from lensfind_app.session.runner import Runner
from lensfind_app.widgets.cells import Cell, lettering_for
from lensfind_core.sources.source import Source
from tests.making import galaxy, sky, write


@pytest.fixture(autouse=True)
def no_scoring(monkeypatch):
    monkeypatch.setattr(Runner, "catch_up", lambda _: None)


def pixels_of(image):
    image = image.convertToFormat(image.Format.Format_RGBX8888)
    values = np.frombuffer(image.constBits().asstring(image.sizeInBytes()), np.uint8)
    return values.reshape(image.height(), image.width(), 4)[..., :3]


def test_cells_share_one_angular_scale_and_zoom_together(window, press, tmp_path, qapp):
    for name, scale, side in (("a", 0.2, 101), ("b", 0.1, 101), ("c", 0.4, 41)):
        disc = np.hypot(*(np.indices((side, side)) - side // 2)) * scale < 2
        pixels = galaxy(shape=(side, side), peak=0) + 1000 * disc
        write(tmp_path / f"data/{name}.fits", pixels, sky(scale=scale))
    window.open_path(tmp_path / "data")
    window.session.restretch(smoothing_pix=0)
    qapp.processEvents()
    stage = window.workspaces.stage

    def widths():
        cells = [pixels_of(stage.grid.grab(stage.grid.cell_rect(at)).toImage()) for at in range(3)]
        return [
            (cell[len(cell) // 3 : 3 * len(cell) // 5].max(axis=2) < 3).sum(axis=1).max()
            for cell in cells
        ]

    before = widths()
    assert before == pytest.approx([before[0]] * 3, abs=3)
    press("+ =")
    assert widths() == pytest.approx([2 * before[0]] * 3, abs=6)
    wheel = (
        QPoint(),
        QPoint(0, -120),
        Qt.MouseButton.NoButton,
        Qt.KeyboardModifier.ControlModifier,
    )
    qapp.sendEvent(stage, QWheelEvent(QPointF(), QPointF(), *wheel, Qt.ScrollPhase(0), False))
    assert (window.session.settings.zoom, window.session.settings.burnout) == pytest.approx(
        (2**0.5, 1)
    )
    press("Ctrl+0 -")
    assert widths() == before


def test_two_views_stand_in_one_cell_and_take_one_grade(window, press, survey, qapp):
    window.open_path(survey)
    qapp.processEvents()
    session = window.session
    press("V 4 3")
    assert (session.settings.views, session.settings.columns) == (("bigeye", "subtracted"), 4)
    assert session.review.marks[:2].tolist() == [4, 3]
    press("A V")
    assert (session.settings.views, session.settings.columns) == (("asinh",), 8)
    name = session.grading.page[3].id
    shown = pixels_of(session.pictures.image(name, "asinh"))
    assert (shown == lf.render(lf.open_cutouts(survey)[name], "asinh")).all()


def test_euclids_bands_open_as_luminance(window, tmp_path):
    for at, band in enumerate(("VIS", "Y", "H")):
        write(tmp_path / f"data/a_{band}.fits", galaxy(at))
    window.open_path(tmp_path / "data")
    assert window.session.settings.view == "luminance"


def test_the_best_are_told_apart_by_rank(window, tmp_path):
    np.save(tmp_path / "a.npy", np.array([galaxy(at) for at in range(4)])[:, None])
    (tmp_path / "t.csv").write_text("id,score\n0,1\n1,0.99996\n2,1\n3,\n")
    window.open(Source.of(tmp_path / "a.npy", table=tmp_path / "t.csv"))
    cells = [describe(window.session, at) for at in range(3)]
    assert [(cell.name, cell.details[0][0]) for cell in cells] == [
        ("0", "#1"),
        ("2", "#2"),
        ("1", "#3"),
    ]
    assert cells[2].spare == ">0.99"


def test_a_long_name_is_whole_on_a_small_screen(qapp):
    cell = Cell("DESJ033056.9318-522813.0188", details=(("#1,234", ""),))
    lettering = lettering_for([cell], QRect(0, 0, 140, 160), QSizeF(1, 1), qapp.font())
    width = QFontMetrics(lettering.font(qapp.font())).horizontalAdvance(cell.name)
    assert width <= 124 * lettering.name_lines


def test_every_workspace_fits_a_full_hd_screen_at_200_percent(window, survey, press):
    window.open_path(survey)
    press("F2 F3 F1")
    least = window.minimumSizeHint()
    assert least.width() <= 950 and least.height() <= 480


def test_while_scores_arrive_space_turns_to_the_page_that_is_ready(
    window, survey, press, qtbot, monkeypatch
):
    window.open_path(survey)
    session = window.session
    session.pager.results_arrive = lambda: True
    ready = session.grading.upcoming()
    qtbot.waitUntil(lambda: session.pictures.has_ready(ready))
    session.pager.stop()
    monkeypatch.setattr(type(session.review), "scores", np.arange(160.0))
    session.grading.rearrange()
    press("Space")
    assert [info.id for info in session.grading.page] == ready
    session.pager.results_arrive = lambda: False
    press("Space")
    assert session.grading.page[0].id == session.review.cutouts.ids[-1]
