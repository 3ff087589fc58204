"""From the key press to the finished paint, against `plain_viewer`."""

import gc
import itertools
import statistics
import subprocess
import sys
import time

import numpy as np
from PyQt6.QtCore import Qt
from PyQt6.QtTest import QTest
from PyQt6.QtWidgets import QApplication

import lensfind_core as lf
from lensfind_app.shell.launch import new_window
from lensfind_core.display.views import VIEWS
from lensfind_core.finder.ranking import SCORING
from tests.benchmarks.data import band_files
from tests.benchmarks.plain_viewer import PlainViewer
from tests.benchmarks.timing import command, report, seconds

LAUNCH = """
import os, sys
from lensfind_app.grade.grid import Grid
paint = Grid.paintEvent
def painted(self, event):
    paint(self, event)
    if self._cells:
        print("painted", flush=True)
        os._exit(0)
Grid.paintEvent = painted
from lensfind_app.cli import main
main()
"""


def launch(*arguments):
    start = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, *map(str, arguments)], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as child:
        assert child.stdout.readline() == b"painted\n"
        return time.perf_counter() - start


def run(folder):
    objects = band_files(folder / "files", 33_334, distinct=1000)
    command("train", objects, "--mocks", 300, "--finder", "paper", "--out", folder / "model")

    def first_launch(grader):
        lf.clear()
        return launch("-c", LAUNCH, "open", objects, "--grader", grader)

    theirs = statistics.median(
        launch("-m", "tests.benchmarks.plain_viewer", objects) for _ in range(3)
    )
    report("first launch, 100,000 files", statistics.median(map(first_launch, "abc")), theirs)
    again = (launch("-c", LAUNCH, "open", objects, "--grader", grader) for grader in "abc")
    report("reopening them", statistics.median(again), theirs)
    report("launch of the demo", launch("-c", LAUNCH, "demo"))

    window = new_window()
    plain = PlainViewer(objects)
    plain.show()
    QTest.qWaitForWindowExposed(plain)
    turn, burn, grade = map(seconds, (lambda: plain.draw(1), lambda: plain.draw(0, 2), plain.grade))
    plain.close()
    window.open_path(objects)
    window.session.runner(SCORING).cancel()
    window.show()
    gc.freeze()
    gc.enable()
    window.activateWindow()
    assert QTest.qWaitForWindowActive(window)
    QTest.qWait(500)
    print(
        f"  on {QApplication.platformName()}, {window.width()} x {window.height()}, 33,334 objects"
    )

    def now_showing():
        session = window.session
        return session.settings, session.review.pages.index, session.grading.highlight

    def timed(what, keys, baseline, count=24, rest_ms=0, before=lambda: None):
        times, idle = [], 0
        for key in itertools.islice(itertools.cycle(keys), count):
            before()
            QTest.qWait(rest_ms)
            state, start = now_showing(), time.perf_counter()
            QTest.keyClick(window.windowHandle(), key)
            QApplication.processEvents()
            QApplication.sync()
            times.append(time.perf_counter() - start)
            idle += now_showing() == state
        assert idle < count / 3, f"{what}: {idle} keys did nothing"
        report(what, statistics.median(times), baseline, f"slowest {1e3 * max(times):.1f} ms")

    def stay_on_the_page():
        if window.session.grading.highlighted is None:
            window.session.pager.advance()

    digits = [Qt.Key.Key_1, Qt.Key.Key_4]
    timed("page turn, prefetched", [Qt.Key.Key_Space], turn, 15, 200)
    timed("page turn, cold", [Qt.Key.Key_Space], turn, before=window.session.pager.prefetch.stop)
    timed("burnout change", [Qt.Key.Key_BracketLeft, Qt.Key.Key_BracketRight], burn, rest_ms=20)
    timed("zoom step", [Qt.Key.Key_Plus] * 4 + [Qt.Key.Key_Minus] * 4, None, rest_ms=20)
    views = [Qt.Key.Key_S, Qt.Key.Key_C]

    def fresh_page():
        window.session.show_view("bigeye")
        window.session.pager.advance()
        window.session.pager.prefetch.stop()

    for name, key in {
        "asinh": "A",
        "luminance": "U",
        "blue minus red": "D",
        "galaxy subtracted": "S",
    }.items():
        timed(f"prepare a page: {name}", [Qt.Key(ord(key))], None, 7, before=fresh_page)
    timed("switch views, once prepared", views[::-1], None, rest_ms=20)
    window.session.show_view("bigeye")
    timed("one grade", digits, grade, 100, 20, stay_on_the_page)

    def keep_scoring():
        """Start afresh if it is done, so that every timed key meets a running job."""
        if not (runner := window.session.runner(SCORING)).busy:
            runner.forget()
            window.session.review.findings.path.unlink(missing_ok=True)
            runner.start({"finder": str(folder / "model")})
            while not np.isfinite(window.session.review.scores).any():
                QTest.qWait(100)
            QTest.qWait(1000)

    keep_scoring()
    timed("one grade, while scoring", digits, grade, 30, 20, stay_on_the_page)
    for view in VIEWS:
        window.session.show_view(view)
        timed(f"page turn, while scoring: {view}", [Qt.Key.Key_Space], turn, 9, 700, keep_scoring)
    window.session.show_view("bigeye")
    window.session.configure(second_view="subtracted")
    window.session.pager.prefetch.start()
    timed("the same, 32 cells of two views", [Qt.Key.Key_Space], turn, 9, 700, keep_scoring)
    window.close()
