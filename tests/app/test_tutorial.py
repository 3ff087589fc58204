"""The tutorial's team of two, with its commands as they stand and keys pressed in each window."""

import re
import shlex
import shutil
from glob import glob
from pathlib import Path

from lensfind_app.cli import window as window_commands
from tests.making import rows_of

DOCS = Path(__file__).parents[2] / "docs"


def test_the_tutorials_commands_run(window, press, lensfind, tmp_path, monkeypatch, qapp):
    shutil.copytree(DOCS / "demo", tmp_path / "docs/demo")
    monkeypatch.chdir(tmp_path)

    def grade():
        """Ada knows every lens, Bo misses one in two, and the leader settles the first dispute."""
        qapp.processEvents()
        session, lenses = window.session, true_lenses()
        if session.review.team:
            session.pager.start_over(where="disputed")
            press("4 Space")
        for _ in range(0 if session.review.team else 2):
            for info in list(session.grading.page):
                missed = session.review.grader == "bo" and int(info.id[-1]) % 2
                press("4" if info.id in lenses and not missed else "Right")
            press("Space")
        window.close_review()

    def true_lenses():
        return {row["id"] for row in rows_of(Path("demo/truth.csv")) if row["is_lens"] == "1"}

    monkeypatch.setattr(window_commands, "_window", lambda: window)
    monkeypatch.setattr(window, "run", grade)
    text = (DOCS / "tutorial.md").read_text().partition("## 7.")[2].partition("## Your own")[0]
    for line in re.findall(r"^lensfind (.*)", text, re.MULTILINE):
        words = shlex.split(line, comments=True)
        lensfind(*(path for word in words for path in (glob(word) if "*" in word else [word])))

    known = {row["id"] for row in rows_of(Path("recovered.csv"))}
    new = {row["id"] for row in rows_of(Path("new.csv"))}
    assert len(known) == len(rows_of(DOCS / "demo/known.csv")) and known <= true_lenses()
    assert new and new <= true_lenses() - known
    assert [row["decided_by"] for row in rows_of(lensfind("export", "team.lensfind").out)].count(
        "key"
    ) == 1
    assert " \\pm " in Path("table.tex").read_text()
    assert f"<td>new</td><td>{len(new)}</td>" in Path("funnel.html").read_text()
    assert all(
        Path(name).stat().st_size
        for name in ("table.tex", "table.mrt", "figure.pdf", "missed/completeness.pdf")
    )
