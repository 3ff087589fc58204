"""A merge is a union: no order, grouping or repetition of files changes a team's review."""

import shutil
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lensfind_core as lf
from lensfind_core.errors import LensfindError
from lensfind_core.lensfit.hints import Hints
from lensfind_core.review.fits import fit_hints
from lensfind_core.review.marks import PASSED
from lensfind_core.review.notes import DrawnRadius
from lensfind_core.review.opening import open_review
from lensfind_core.review.passes import start_pass
from lensfind_core.sources.source import Source
from tests.making import galaxy

STACK = np.array([galaxy(seed, (5, 5)) for seed in range(4)])[:, None]


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("stack.npy", STACK)


def work(name, *steps, grader=None, **source):
    """Take steps: "undo", "pass", an object and its grade, or an object, a field and its note."""
    path = Path(f"{name}.lensfind")
    with open_review(Source.of("stack.npy", **source), path, grader=grader) as review:
        for step in steps:
            if step == "undo":
                review.undo()
            elif step == "pass":
                start_pass(review, f"pass {len(review.settings.passes)}", review.cutouts.ids)
            elif len(step) == 2:
                review.set_marks({review.cutouts.info(str(step[0])): step[1]})
            else:
                review.set_note(review.cutouts.info(str(step[0])), *step[1:])
    return path


def copy(path, name):
    return Path(shutil.copy(path, f"{name}.lensfind"))


def table(path, rows):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(rows.replace("|", "\n") + "\n")
    return Path(path)


def said(team):
    """Return all that a team's review says, by column and ID."""
    found = lf.read_review(team)
    names = [
        n for n in found.colnames if n.startswith(("grade", "measured", "tags", "comment", "lack"))
    ]
    cells = {name: dict(zip(found["id"], found[name].tolist(), strict=True)) for name in names}
    for name, column in cells.items():
        cells[name] = {i: c for i, c in column.items() if c == c and c not in ("", None)}
    with open_review(path=Path(team)) as review:
        return cells | {"clicks": fit_hints(review)}


def merged(*groups, name="team"):
    """Merge each group of files in turn into a new team's review."""
    out = Path(tempfile.mkdtemp(dir=".")) / f"{name}.lensfind"
    for group in groups:
        lf.merge(*(group if isinstance(group, list) else [group]), out=out, data="stack.npy")
    return out


def in_any_order(*files):
    """Return what the files say, which must be the same together and in turn, either way."""
    together, *in_turn = (said(merged(*groups)) for groups in ([[*files]], files, files[::-1]))
    assert in_turn == [together, together]
    return together


def test_a_correction_survives_later_work_on_another_copy():
    (dealt,) = lf.deal("stack.npy", ["ada"], out="out")
    laptop = copy(work("out/ada", (0, 0)), "laptop")
    work("laptop", (0, 4), (0, "comment", "an arc after all"))
    work("out/ada", (2, 1))
    found = in_any_order(laptop, dealt)
    assert found["grade_ada"] == {"0": 4, "2": 1}
    assert found["comment"] == {"0": "ada: an arc after all"}


def test_a_late_file_of_the_first_deal_overrides_nothing():
    files = [next(iter(lf.deal("stack.npy", ["ada"], out=folder))) for folder in ("one", "two")]
    work("two/ada", (0, 4))
    work("one/ada", (0, 1), (1, 2))
    assert in_any_order(*files)["grade_ada"] == {"0": 4, "1": 2}


def test_a_second_deal_replaces_a_vote_from_a_table():
    team = merged(votes := table("votes.csv", "id,grader,grade|0,ada,1|1,ada,1"))
    (again,) = lf.deal(team, ["ada"], ids=["0"], out="again")
    work("again/ada", (0, 3))
    assert in_any_order(votes, again)["grade_ada"] == {"0": 3, "1": 1}


def test_a_backup_of_the_team_reverts_nothing():
    ada, votes = work("ada", (0, 1), grader="ada"), table("bo.csv", "id,grade|0,1|1,1")
    lf.merge(ada, votes, out="team.lensfind")
    backup = copy(work("team", (2, 1), (3, 1), grader="lead"), "backup")
    lf.merge(work("ada", (0, 4)), table("bo.csv", "id,grade|0,3"), out="team.lensfind")
    before = said(team := work("team", "undo", (2, 3)))
    assert before["grade"] == {"0": 4, "2": 3} and before["grade_bo"] == {"0": 3}
    assert in_any_order(backup, team) == before
    lf.merge(backup, out=team)
    lf.merge(team, out=backup)
    assert said(team) == said(backup) == before


def test_copies_that_disagree_are_refused_however_they_arrive():
    ada = work("ada", (1, 1), grader="ada")
    other = copy(ada, "other")
    work("other", (0, 0))
    work("ada", (0, 4))
    teams = merged(ada), merged(other, name="theirs")
    for groups in ([[ada, other]], [ada, other], [other, ada], teams):
        with pytest.raises(
            LensfindError, match=r"'0' the grade 4 in ada.* 0 in other.*other's grade"
        ):
            merged(*groups)
    lf.merge(work("other", (0, 4)), out=teams[0])
    assert said(teams[0])["grade_ada"] == {"0": 4, "1": 1}


def test_two_teams_join_with_their_final_grades_notes_and_clicks():
    clicks = Hints(((1.0, 1.0),), ((4.0, 4.0),))
    lf.merge(
        work("ada", (0, 1), (0, "fit_hints", clicks.as_note()), grader="ada"), out="north.lensfind"
    )
    lf.merge(work("bo", (0, 2), (1, 2), grader="bo"), out="south.lensfind")
    north = work("north", (0, 4), (0, "comment", "sure"), grader="one")
    south = work("south", (1, 0), (0, "comment", "a quad"), grader="other")
    found = in_any_order(north, south)
    assert (found["grade"], found["grader"]) == ({"0": 4, "1": 0}, {"0": "one", "1": "other"})
    assert (found["comment"], found["clicks"]) == ({"0": "sure; a quad"}, {"0": clicks})

    lf.merge(south, out=north)
    lf.merge(work("north", (1, 3), grader="one"), out=south)  # who has seen the other's grade
    lf.merge(south, out=north)
    assert said(north) == said(south) and said(south)["grade"] == {"0": 4, "1": 3}
    with pytest.raises(LensfindError, match=r"'2' has the final grade 1 in north.* 2 in south"):
        lf.merge(work("north", (2, 1)), out=work("south", (2, 2)))


def test_two_tables_of_one_name_are_two_graders():
    files = table("a/grades.csv", "id,grade|0,4|1,0"), table("b/grades.csv", "id,grade|0,4|2,0")
    assert in_any_order(*files)["graders"] == {"0": 2, "1": 1, "2": 1, "3": 0}


def test_the_table_and_positions_follow_data_that_has_moved():
    Path("old").mkdir()
    shutil.move("stack.npy", "old")
    table("old/cat.csv", "id,ra,dec,z|" + "|".join(f"{at},{10 + at},2,0.{at}" for at in range(4)))
    (dealt,) = lf.deal(lf.open_cutouts("old/stack.npy", table="old/cat.csv"), ["ada"], out="out")
    with open_review(path=dealt) as review:
        review.set_marks({review.cutouts.info("1"): 4})
    lf.merge(dealt, out="before.lensfind")
    Path("old").rename("new")
    for team in ("before.lensfind", "after.lensfind"):
        lf.merge(dealt, data="new/stack.npy", out=team)
        assert tuple(lf.export(team, where="grade == 4")["ra", "z"][0]) == (11, 0.1)
    Path("new/cat.csv").unlink()
    with pytest.warns(lf.LensfindWarning, match="attached table is not at"):
        lf.merge(dealt, data="new/stack.npy", out="without.lensfind")
    assert list(lf.export("without.lensfind", where="grade == 4")["ra"]) == [11]


def test_a_drawn_radius_follows_a_corrected_pixel_scale():
    drawn = (0, "radius", DrawnRadius(arcsec=2.0, pix=10).as_note())
    lf.merge(ada := work("ada", (0, 4), drawn, pixel_scale_arcsec=0.2), out="team.lensfind")
    for path in (work("ada", pixel_scale_arcsec=0.1), work("team", pixel_scale_arcsec=0.1)):
        assert lf.export(path, where="grade == 4")["measured_radius_arcsec"][0] == 1
    assert lf.merge(ada)["measured_radius_arcsec"][0] == 1


def test_each_pass_is_exported_while_the_data_is_missing():
    path = work("ada", (0, 2), (1, 1), "pass", (0, 4))
    Path("stack.npy").unlink()
    with pytest.warns(lf.LensfindWarning, match="is gone"):
        rows = lf.read_review(path)["id", "grade", "grade_first", "grade_pass_1"]
    assert rows.as_array().tolist() == [("0", 4, 2, 4), ("1", 1, 1, None)]


OBJECTS = st.integers(0, 3)
STEPS = st.lists(
    st.sampled_from(["undo", "pass"])
    | st.tuples(OBJECTS, st.sampled_from([PASSED, 0, 4]))
    | st.tuples(OBJECTS, st.just("comment"), st.sampled_from(["arc", "ring", None])),
    max_size=4,
)


@settings(max_examples=15)
@given(st.lists(st.tuples(st.integers(0, 9), STEPS), min_size=2, max_size=4), st.randoms())
def test_order_grouping_and_repetition_do_not_matter(sittings, random):
    with chdir(tempfile.mkdtemp(dir=".")):
        np.save("stack.npy", STACK)
        files = [work("one", (0, 1), grader="ada"), work("two", (1, 1), grader="ada")]
        files += [
            *lf.deal("stack.npy", ["bo"], out="first"),
            *lf.deal("stack.npy", ["bo"], out="second"),
        ]
        for at, (which, steps) in enumerate(sittings):  # each goes on in a copy of an earlier file
            copy(files[which % len(files)], at)
            files.append(work(at, *steps))
        files.append(first := table("cy.csv", "id,grade|3,2"))
        try:
            expected = said(merged(files))
        except LensfindError:
            with pytest.raises(LensfindError, match="copies of one review"):
                merged(*files[::-1])
            return
        random.shuffle(files)
        some, others = files[: (cut := random.randrange(len(files)))], files[cut:]
        try:
            teams = merged([first, *some], name="some"), merged(first, *others, name="others")
        except LensfindError as error:  # two copies, until the one that settles them has come
            assert "copies of one review" in str(error)
            return
        assert said(merged([*teams], random.choice(files), teams[0])) == expected
