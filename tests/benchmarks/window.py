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

from lensfind_app.shell.launch import new_window
from lensfind_core.finder.ranking import SCORING
from tests.benchmarks.data import band_files
from tests.benchmarks.plain_viewer import PlainViewer
from tests.benchmarks.timing import command, report, seconds

LAUNCH = """
import os, sys
from lensfind_app.grade.grid import Grid
paint = Grid.paintEvent
Grid.paintEvent = lambda self, event: (paint(self, event), print("painted", flush=True), os._exit(0))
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
    files, objects = band_files(folder / "files", 33_334), band_files(folder / "objects", 100_000)
    for name, data in (("100,000 files", files), ("300,000 files", objects)):
        ours = statistics.median(
            launch("-c", LAUNCH, "open", data, "--grader", at) for at in range(5)
        )
        theirs = statistics.median(
            launch("-m", "tests.benchmarks.plain_viewer", data) for _ in range(3)
        )
        report(f"launch to first page, {name}", ours, theirs)
    report("launch of the demo", launch("-c", LAUNCH, "demo"))
    command("train", files, "--mocks", 1000, "--finder", "paper", "--out", folder / "model")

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
    QTest.qWaitForWindowActive(window)
    print(
        f"  on {QApplication.platformName()}, {window.width()} x {window.height()}, 100,000 objects"
    )

    def timed(what, keys, baseline, count=40, rest_ms=0, before=lambda: None):
        times = []
        for key in itertools.islice(itertools.cycle(keys), count):
            before()
            QTest.qWait(rest_ms)
            start = time.perf_counter()
            QTest.keyClick(window.windowHandle(), key)
            QApplication.processEvents()
            QApplication.sync()
            times.append(time.perf_counter() - start)
        report(what, statistics.median(times), baseline, f"slowest {1e3 * max(times):.1f} ms")

    def stay_on_the_page():
        if window.session.grading.highlighted is None:
            window.session.pager.advance()

    digits = [Qt.Key.Key_1, Qt.Key.Key_4]
    timed("page turn, prefetched", [Qt.Key.Key_Space], turn, rest_ms=200)
    timed("page turn, cold", [Qt.Key.Key_Space], turn, before=window.session.pager.prefetch.stop)
    timed("burnout change", [Qt.Key.Key_BracketLeft, Qt.Key.Key_BracketRight], burn, rest_ms=20)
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
        timed(f"prepare a page: {name}", [Qt.Key(ord(key))], None, 15, before=fresh_page)
    timed("switch views, once prepared", views[::-1], None, rest_ms=20)
    window.session.show_view("bigeye")
    timed("one grade", digits, grade, 200, 20, stay_on_the_page)
    window.session.runner(SCORING).start({"finder": str(folder / "model")})
    while not window.session.review.findings or not np.isfinite(window.session.review.scores).any():
        QTest.qWait(100)
    timed("one grade, while scoring", digits, grade, 200, 20, stay_on_the_page)
    timed("page turn, while scoring", [Qt.Key.Key_Space], turn, 20, 400)
    assert window.session.runner(SCORING).busy
    window.close()
