import multiprocessing
import os
import time
from contextlib import closing
from functools import partial

import psutil
import pytest

from lensfind_core.errors import LensfindError
from lensfind_core.runtime.batches import finish, gather, in_child_process
from lensfind_core.runtime.files import replacing


def test_results_keep_their_order():
    assert finish(gather("", str, range(100), size=7)) == [str(number) for number in range(100)]


def test_a_child_hands_back_progress_and_result():
    seen = []
    assert finish(in_child_process(partial(gather, "Work", abs, [-1, -2])), seen.append) == [1, 2]
    assert (seen[-1].stage, seen[-1].done) == ("Work", 2)


def test_a_child_stops_at_once_however_busy():
    work = in_child_process(partial(gather, "", time.sleep, [600]))
    next(work)
    work.close()
    assert not multiprocessing.active_children()


def test_a_childs_error_or_death_is_reported():
    with pytest.raises(ValueError, match="invalid literal"):
        finish(in_child_process(partial(gather, "", int, ["x"])))
    with pytest.raises(LensfindError, match="was killed"):
        finish(in_child_process(partial(os._exit, 1)))


def test_a_child_that_is_killed_as_it_starts_is_reported():
    work = in_child_process(partial(gather, "", time.sleep, [600]))
    next(work)
    (child,) = multiprocessing.active_children()
    child.kill()
    child.join()
    with pytest.raises(LensfindError, match="was killed"):
        finish(work)


def test_work_in_the_background_has_a_low_priority():
    work = in_child_process(partial(gather, "Work", time.sleep, [0, 600], size=1))
    with closing(work):
        next(now for now in work if now.stage == "Work")
        priority = psutil.Process(multiprocessing.active_children()[0].pid).nice()
    assert priority == psutil.BELOW_NORMAL_PRIORITY_CLASS if os.name == "nt" else priority >= 10


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (path := tmp_path / "a.csv").write_text("old")
    with pytest.raises(LensfindError, match="No space"), replacing(path) as scratch:
        scratch.write_text("half")
        raise OSError(28, "No space left on device")
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("a.csv", "old")]
