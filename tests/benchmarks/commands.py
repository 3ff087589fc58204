"""Every command, and every slow action of the window, on 100 and on 10,000 objects."""

import gc
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from lensfind_core.review.grading import Grading
from lensfind_core.review.opening import open_review
from lensfind_core.sources.source import Source
from tests.benchmarks.data import band_files
from tests.benchmarks.scale import make_catalogue, make_tiles
from tests.benchmarks.timing import command, report, seconds

COMMANDS = """
list {data} --out {out}.csv
simulate --count {count} --out {out}
score {data} --out {out}.csv
train {data} --labels {labels} --out {out}.lfmodel
lab {data} --labels {labels} --only pca --out {out}
measure {data} --out {out}.csv
artifacts score {data} --out {out}.csv
artifacts train {data} --labels {labels} --out {out}.lfmodel
stars score {data} --out {out}.csv
stars train {data} --labels {labels} --out {out}.lfmodel
select {catalogue} --cut mag<20 --out {out}.fits
cut {catalogue} {tiles} --size 51 --out {out}
export {review} --out {out}.fits
sheet {review} --top 100 --out {out}.pdf
subjects {review} --top 100 --out {out}
deal {review} --graders a,b,c --out {out}
merge {review} {labels} --out {out}.csv
evaluate --truth {labels} --scores {review}
evaluate --truth {labels} --scores {review} --report {out}.html
clear
"""


def prepared(folder, count):
    """Return the inputs: data that is graded throughout, and labels that mean nothing."""
    data, rng = band_files(folder / f"data{count}", count), np.random.default_rng(0)
    rows = (
        f"J{at:07},{','.join(map(str, rng.integers(2, size=4)))},{rng.uniform(1, 2)}\n"
        for at in range(count)
    )
    (labels := folder / f"labels{count}.csv").write_text(
        "id,is_lens,is_real,is_star,grade,seeing\n" + "".join(rows)
    )
    with open_review(Source.of(data), folder / f"{count}.lensfind") as review:
        grading = Grading(review)
        while grading.grade(4) or grading.advance():
            pass
    catalogue = make_catalogue(folder / f"catalogue{count}.csv", count)
    return {
        "data": data,
        "labels": labels,
        "review": review.path,
        "catalogue": catalogue,
        "count": count,
    }


def actions(review, out):
    """Print the seconds for which each action holds the window up, and until its job ends."""
    from PyQt6.QtGui import QAction
    from PyQt6.QtTest import QTest
    from PyQt6.QtWidgets import QApplication

    from lensfind_app.shell.launch import new_window
    from lensfind_app.widgets import dialogs

    window = new_window()
    window.open_path(Path(review))
    window.show()
    gc.freeze()
    gc.enable()
    QTest.qWaitForWindowActive(window)
    dialogs.ask_where = lambda *given: Path(out + (".pdf" if "sheet" in given else ".fits"))
    dialogs.ask_text = lambda *_: window.session.review.cutouts.ids[-1]
    named = {action.text(): action for action in window.findChildren(QAction)}
    for text in (
        "Score", "Screen out artifacts and stars", "Show what was rejected, or the rest",
        "Show what was rejected, or the rest", "Certain lens", "Pass the rest and turn the page",
        "Undo", "Learn from my grades", "More like this", "Top of the order", "An ID or a position…",
        "Comment…", "Loupe", "Right", "Back to the grid", "Export the catalogue…", "Contact sheet…",
        "New pass on the selection…", "Finder", "Compare", "Close",
    ):  # fmt: skip
        start = time.perf_counter()
        named[text].trigger()
        QApplication.processEvents()
        held = longest = time.perf_counter() - start
        while window.session and window.session.jobs.running:
            before = time.perf_counter()
            QTest.qWait(5)
            longest = max(longest, time.perf_counter() - before)
        problem = window.banner.text.text() if window.banner.isVisible() else ""
        note = f"held up {1e3 * held:.0f} ms, at most {1e3 * longest:.0f} ms {problem}"
        report(text, time.perf_counter() - start, None, note)


def time_actions(review, out):
    code = f"from tests.benchmarks.commands import actions; actions({str(review)!r}, {str(out)!r})"
    subprocess.run([sys.executable, "-c", code], check=True)


def run(folder):
    report("--help", seconds(lambda: command("--help")))
    make_tiles(folder / "tiles")
    for count in (100, 10_000):
        print(f"  {count:,} objects")
        inputs = prepared(folder, count) | {"tiles": folder / "tiles"}
        for at, line in enumerate(COMMANDS.strip().splitlines()):
            words = [
                word.format(out=folder / f"out{count}-{at}", **inputs) for word in line.split()
            ]
            report(line, command(*words)[0])
        time_actions(inputs["review"], folder / "exported")
