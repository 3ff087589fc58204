import multiprocessing
import random
import shutil
import time
from contextlib import closing, suppress

import numpy as np
import pytest

from lensfind_core.analysis.spec import Run
from lensfind_core.errors import LensfindError, UnwritableError
from lensfind_core.finder.ranking import SCORING
from lensfind_core.review.copying import save_copy
from lensfind_core.review.file import ReviewFile, default_path
from lensfind_core.review.grading import Grading
from lensfind_core.review.opening import open_review
from lensfind_core.sources.source import Source
from tests.making import folder_of
from tests.review.grader import grade_for_ever


def noise(folder, count):
    np.save(folder / "s.npy", np.random.default_rng(0).normal(size=(count, 4, 4)))
    return Source.of(folder / "s.npy")


def test_no_shown_grade_is_lost_to_200_kills(tmp_path):
    quick = "forkserver" in multiprocessing.get_all_start_methods()
    context = multiprocessing.get_context("forkserver" if quick else "spawn")
    context.set_forkserver_preload(["pytest", "tests.review.grader"])
    source, rng, shown = noise(tmp_path, 20_000), random.Random(0), set()
    for _ in range(200):
        screen, sender = context.Pipe(duplex=False)
        child = context.Process(target=grade_for_ever, args=(source.path, sender))
        child.start()
        sender.close()
        shown.update(screen.recv() for _ in range(rng.choice([1, 1, 2, 35])))
        time.sleep(rng.uniform(0, 0.004))  # to anywhere in a write or a page turn
        child.kill()
        child.join()
        with screen, suppress(EOFError):
            while True:
                shown.add(screen.recv())
        with closing(ReviewFile(default_path(source))) as file:
            events = "SELECT id, value FROM events JOIN objects ON object = key"
            assert {(str(at), at % 5) for at in shown} <= set(file.db.execute(events))
    with open_review(source) as review:
        assert all(review.marks[at] == at % 5 for at in shown)
        assert abs(int(review.pages.current[0]) - max(shown)) <= 32
        assert review.file.db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_a_full_disk_loses_nothing_and_the_review_goes_elsewhere(tmp_path):
    with open_review(noise(tmp_path, 2000)) as review:
        grading = Grading(review)
        review.file.db.execute("PRAGMA max_page_count = 12")
        with pytest.raises(UnwritableError, match="disk is full"):
            while True:
                before = review.marks.copy()
                grading.grade(3) if grading.highlighted else grading.advance()
        assert (review.marks == before).all() and (before == 3).sum() > 10
        save_copy(review.file, tmp_path / "other" / "me.lensfind")
        with pytest.raises(LensfindError, match="may hold grades"):
            save_copy(review.file, review.path)
    with open_review(path=tmp_path / "other" / "me.lensfind") as copy:
        assert (copy.marks == before).all()


def test_no_page_is_dealt_while_the_data_is_away(tmp_path):
    data = folder_of(tmp_path / "data", 40, "r")
    with open_review(Source.of(data)) as review:
        grading = Grading(review)
        grading.grade(4)
        data.rename(tmp_path / "away")
        grading.grade(2)  # these pixels are still on the screen
        with pytest.raises(LensfindError, match="data is no longer at"):
            grading.advance()
        shutil.move(tmp_path / "away", data)
        assert grading.advance()
        assert review.marks[:3].tolist() == [4, 2, -1] and not review.registry.problems


@pytest.mark.parametrize("seed", range(12))
def test_a_review_with_a_damaged_page_opens_or_says_so(tmp_path, seed):
    with open_review(noise(tmp_path, 300)) as review:
        grading = Grading(review)
        while grading.advance():
            pass
    content, rng = bytearray(review.path.read_bytes()), random.Random(seed)
    start = 4096 * rng.randrange(len(content) // 4096) + rng.choice([0, 2000])
    content[start : start + 2000] = rng.randbytes(2000)
    review.path.write_bytes(content)
    try:
        with open_review(path=review.path) as again:
            assert (again.marks == -1).all()
    except LensfindError as error:
        assert "damaged" in str(error) and review.path.read_bytes() == content


def test_a_damaged_score_file_locks_no_grade_in(tmp_path):
    with open_review(noise(tmp_path, 5)) as review:
        Grading(review).grade(4)
        review.use(SCORING, Run(key="any", reading=review.source.reading))
        review.findings.path.write_text("no database" * 100)
    with open_review(path=review.path) as again:
        assert again.marks[0] == 4 and np.isnan(again.scores).all()
