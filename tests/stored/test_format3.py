"""Reviews and scores of format 3. The zip has its data, with relative paths."""

import shutil
from pathlib import Path

import pytest

import lensfind_core as lf
from lensfind_core.review.opening import open_review
from lensfind_core.teams.deals import leaders_note


@pytest.fixture(autouse=True)
def unpacked(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.unpack_archive(Path(__file__).parent / "format3/team.zip")


def graded(review, name="grade"):
    table = lf.export(review, where="grade >= 0")
    return dict(zip(table["id"], table[name], strict=True))


def test_a_review_keeps_its_grades_scores_and_table():
    assert graded("one.lensfind") == {"a": 4, "b": 1}
    assert graded("one.lensfind", "score") == pytest.approx({"a": 0.98834, "b": 0.03206}, abs=1e-5)
    assert graded("one.lensfind", "z") == {"a": 0.5, "b": 0.25}
    assert lf.info("one.lensfind")["zero_point"][0] == 30


def test_a_teams_review_takes_its_inputs_again_unchanged():
    for _ in range(2):
        assert graded("team.lensfind") == {"a": 3, "b": 1, "c": 3}
        assert graded("team.lensfind", "comment")["a"] == "lead: arc"
        lf.merge("shares/ada.lensfind", "one.lensfind", out="team.lensfind")


def test_a_share_opens_with_no_data():
    original = lf.open_cutouts("cutouts.npz")["a"]
    Path("cutouts.npz").unlink()
    assert graded("shares/ada.lensfind") == {"a": 2, "c": 3}
    with open_review(path=Path("shares/ada.lensfind")) as share:
        carried = share.cutouts["a"]
        assert leaders_note(share.file) == "By Friday"
    assert carried.fingerprint == original.fingerprint
    assert (abs(carried.pixels - original.pixels) < 0.1 * original.noise).all()
