import lensfind_core as lf
from lensfind_app.grade.captions import describe
from lensfind_core.sources.source import Source
from tests.app.test_inspector import facts_of
from tests.making import folder_of


def test_merging_and_known_lenses_from_the_menus(window, tmp_path, choose, answer, press, qtbot):
    lf.deal(folder_of(tmp_path / "data", 2, "r"), ["ada"], out=tmp_path / "dealt")
    (tmp_path / "known.csv").write_text("name,ra,dec\nOld,10,2.002\n")
    window.open_path(tmp_path / "dealt/ada.lensfind")
    press("4 4")
    answer(tmp_path / "known.csv", "8", tmp_path / "dealt", tmp_path / "team.lensfind")
    choose("Mark known lenses")
    assert not any(map(window.session.sky.known_as, window.session.grading.page))
    choose("Match known lenses within")
    choose("Merge the graders")
    qtbot.waitUntil(lambda: not window.session.jobs.running, timeout=60_000)
    new = lf.export(tmp_path / "team.lensfind", where="mean_grade == 4 and not known_lens")
    assert list(new["id"]) == ["obj001"]


def test_a_leader_sees_the_votes_and_has_the_last_word(
    window, survey, tmp_path, press, choose, answer, qtbot
):
    votes = {"ada": [4, 3, 0], "bo": [4, 0, 0]}
    rows = (f"mock00000{at},{who},{g}\n" for who, own in votes.items() for at, g in enumerate(own))
    (tmp_path / "votes.csv").write_text("id,grader,grade\n" + "".join(rows))
    lf.merge(tmp_path / "votes.csv", data=survey, out=(team := tmp_path / "team.lensfind"))
    window.open(Source.of(team), grader="lead")
    session = window.session
    cells = [describe(session, at) for at in range(len(session.grading.page))]
    assert [(c.details[0][0], c.standing) for c in cells] == [("4|4", 4), ("3|0", 2), ("0|0", 0)]

    press("Right Return")
    assert facts_of(window).items() >= {"Mean": "1.50", "ada": "3", "bo": "0"}.items()
    choose("Show the graders' names")
    assert "ada" not in facts_of(window) and "Grader 1" in facts_of(window)
    press("1 Esc Space")
    answer("0.5 1.5 2.5 4")
    choose("Thresholds")
    table = lf.export(team, where="graders > 0")
    table.sort("id")
    assert table["grade", "decided_by", "grader", "mean_grade"].as_array().tolist() == [
        (4, "mean", "", 4),
        (1, "key", "lead", 1.5),
        (0, "mean", "", 0),
    ]
    compare = window.workspaces.show_workspace("Compare")
    compare.show_tab("Completeness")
    compare.completeness.count.setValue(100)
    compare.completeness.measure.click()
    qtbot.waitUntil(lambda: compare.completeness.result is not None, timeout=120_000)
    assert "simulated" in compare.summary.text() and len(compare.board.views) == 4
    answer(tmp_path / "out")
    compare.completeness.save.click()
    qtbot.waitUntil(lambda: not session.jobs.running, timeout=60_000)
    assert (tmp_path / "out/completeness.pdf").exists()
    compare.show_tab("Graders")
    assert len(compare.board.views) == 3
