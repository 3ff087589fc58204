"""A million objects on tiles: scoring them, and grading them in the window."""

import gc
import json
import statistics
import subprocess
import sys
import time
from contextlib import suppress

import numpy as np
import psutil

from lensfind_app.finder.commands import more_like_this
from lensfind_core.cutouts.writing import card, write_fits
from lensfind_core.mocks.collection import MockCutouts
from lensfind_core.mocks.survey import survey_named
from tests.benchmarks.timing import command, report
from tests.benchmarks.window import LAUNCH, launch
from tests.making import sky

SIDE, TILES = 40, 4  # a tile is a mosaic of SIDE x SIDE mocks, 65 MB a band
LENSFIND = [sys.executable, "-m", "lensfind_app"]


def make_tiles(folder):
    folder.mkdir()
    mocks = MockCutouts(survey_named("kids"), SIDE**2, 9, 0.05)
    stamps = np.array([mocks[name].pixels for name in mocks]).reshape(SIDE, SIDE, 4, 101, 101)
    for tile in range(TILES):
        mosaic = np.roll(stamps, tile, 0).transpose(2, 0, 3, 1, 4).reshape(4, SIDE * 101, -1)
        cards = [*map(str, sky(150 + tile, centre=(0, 0)).to_header().cards)]
        for band, plane in zip(mocks.bands, mosaic, strict=True):
            write_fits(folder / f"t{tile}_{band}.fits", plane, [*cards, card("FILTER", band)])


def make_catalogue(path, count):
    """Write objects in no order, each within a few pixels of a mock's centre."""
    rng = np.random.default_rng(count)
    x, y = 50 + 101 * rng.integers(SIDE, size=(2, count)) + rng.uniform(-3, 3, (2, count))
    ra, dec = sky(150, centre=(0, 0)).pixel_to_world_values(x, y)
    rows = zip(ra + rng.integers(TILES, size=count), dec, rng.normal(20, 1, count), strict=True)
    with path.open("w") as file:
        file.write("id,ra,dec,mag\n")
        file.writelines(f"KiDS{n:09},{a:.7f},{d:.7f},{m:.3f}\n" for n, (a, d, m) in enumerate(rows))
    return path


def watched(*arguments):
    """Run lensfind; return its seconds, and the peak memory in MB of all its processes together."""
    start, peak = time.perf_counter(), 0
    with psutil.Popen([*LENSFIND, *map(str, arguments)], stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(one.memory_info().rss for one in family))
            time.sleep(0.05)
    assert process.returncode == 0
    return time.perf_counter() - start, peak / 1e6


def scoring(folder, counts=(10_000, 100_000, 1_000_000)):
    for count in counts:
        table = make_catalogue(folder / f"{count}.csv", count)
        spent, peak = watched(
            "score", folder / "tiles", "--table", table, "--size", 101, "--out", folder / "s.csv"
        )
        report(f"score {count:,}", spent, None, f"{count / spent:,.0f} a second, {peak:,.0f} MB")


def cluster(folder, count=100_000):
    from distributed import LocalCluster

    table = make_catalogue(folder / f"{count}.csv", count)
    with LocalCluster(
        host="127.0.0.1", threads_per_worker=1, dashboard_address=None, scheduler_port=0
    ) as local:
        arguments = [
            "score",
            folder / "tiles",
            "--table",
            table,
            "--size",
            101,
            "--out",
            folder / "s.csv",
        ]
        before = time.process_time()  # the scheduler runs in this process
        spent, own = command(*arguments, "--scheduler", local.scheduler_address)
        note = (
            f"CPU of the command {own:.1f} s, of the scheduler {time.process_time() - before:.1f} s"
        )
    report(f"score {count:,} on Dask, beside a local run", spent, command(*arguments)[0], note)


def scored_review(folder, count):
    """Return a review that the window has scored, as a user's would be."""
    from lensfind_core.analysis.spec import Run
    from lensfind_core.finder.ranking import SCORING
    from lensfind_core.review.analysing import run_beside
    from lensfind_core.review.opening import open_review
    from lensfind_core.runtime.batches import finish
    from lensfind_core.sources.source import Source

    table, path = make_catalogue(folder / f"{count}.csv", count), folder / f"{count}.lensfind"
    with open_review(Source.of(folder / "tiles", table=table, size_pix=101), path) as review:

        def take(progress):
            if isinstance(progress.batch, Run):
                review.use(SCORING, progress.batch)

        start = time.perf_counter()
        finish(run_beside(SCORING, review.source, review.findings.path, {}), take)
        size = review.findings.path.stat().st_size / 1e6
        report(
            f"score {count:,} as the window does",
            time.perf_counter() - start,
            None,
            f"{size:,.0f} MB on disk",
        )
    return path


def grading(path, turns):
    """Print the median seconds of each action, and the memory, as JSON."""
    from PyQt6.QtTest import QTest
    from PyQt6.QtWidgets import QApplication

    from lensfind_app.shell.launch import new_window
    from lensfind_core.sources.source import Source

    window, found = new_window(), {}
    window.open(Source.of(path))
    window.show()
    gc.freeze()
    gc.enable()
    QTest.qWaitForWindowActive(window)
    session = window.session
    while session.jobs.running:
        QTest.qWait(50)

    def timed(name, action, count=3, rest_ms=0):
        times = []
        for _ in range(count):
            QTest.qWait(rest_ms)
            start = time.perf_counter()
            action()
            QApplication.processEvents()
            times.append(time.perf_counter() - start)
        found[name] = statistics.median(times)

    timed("one grade", lambda: QTest.keyClick(window.windowHandle(), "3"), 30, 20)
    timed("page turn", lambda: QTest.keyClick(window.windowHandle(), " "), 25, 150)
    timed("more like this", lambda: more_like_this(session), 1)
    for name, order in {
        "sort by a column": {"by": "column", "column": "mag"},
        "sort by grade": {"by": "column", "column": "grade"},
        "shuffle": {"by": "shuffle"},
        "sort by score": {"by": "score"},
        "filter on numbers": {"where": "mag < 20 and score > 0.1"},
        "filter on state": {"where": "state == unseen"},
        "filter on rank": {"where": "rank < 500"},
        "filter on tags": {"where": "ring in tags"},
        "no filter": {"where": ""},
    }.items():
        timed(name, lambda order=order: session.pager.start_over(**order))
    memory = []
    for _ in range(4 * bool(turns)):
        timed(
            "page turn, cold, at the end",
            lambda: QTest.keyClick(window.windowHandle(), " "),
            turns // 4,
        )
        memory.append(round(psutil.Process().memory_info().rss / 1e6))
    window.close()
    print(json.dumps([found, memory]))


def window(small, large):
    results = []
    for path, turns in ((small, 0), (large, 2000)):
        reopen = statistics.median(launch("-c", LAUNCH, "open", path) for _ in range(5))
        code = f"from tests.benchmarks.scale import grading; grading({str(path)!r}, {turns})"
        found, memory = json.loads(subprocess.check_output([sys.executable, "-c", code]))
        results.append({"reopen": reopen} | found)
    print("  a million objects, beside a thousand:")
    for name, spent in results[1].items():
        report(name, spent, results[0].get(name))
    print(f"  MB after each 500 page turns: {memory}")
    report(
        "reopen, with 64,000 judged",
        statistics.median(launch("-c", LAUNCH, "open", large) for _ in range(5)),
    )
    spent, peak = watched("export", large, "--out", large.with_suffix(".out.csv"))
    report("export", spent, None, f"{peak:,.0f} MB")


def run(folder):
    make_tiles(folder / "tiles")
    scoring(folder)
    cluster(folder)
    window(*(scored_review(folder, count) for count in (1000, 1_000_000)))
