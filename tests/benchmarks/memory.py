"""The window's memory over 2,000 page turns. It reads /proc, so it needs Linux."""

import gc
from pathlib import Path

import numpy as np
from PyQt6.QtWidgets import QApplication

from lensfind_app.shell.launch import new_window
from lensfind_core.finder.ranking import SCORING

WARM, TURNS = 400, 2000


def resident_bytes():
    """Leave out the mapped file, whose pages are let go at 64 MB."""
    gc.collect()
    status = Path("/proc/self/status").read_text()
    return 1024 * int(status.partition("RssAnon:")[2].split()[0])


def run(folder):
    rng = np.random.default_rng(0)
    np.save(folder / "a.npy", rng.standard_normal((32 * (WARM + TURNS + 2), 1, 8, 8), np.float32))
    window = new_window()
    gc.enable()
    window.resize(800, 500)
    window.open_path(folder / "a.npy")
    window.session.runner(SCORING).cancel()
    window.show()
    held = []
    for turns in (WARM, TURNS):
        for _ in range(turns):
            while window.session.grading.waiting:
                QApplication.processEvents()
            window.session.pager.grade(2)
            window.session.pager.advance()
            QApplication.processEvents()
        held.append(resident_bytes())
    grown = held[1] - held[0]
    print(
        f"  {held[0] / 1e6:.0f} MB grew by {grown / 1e6:.1f} MB: {grown / 32 / TURNS:.0f} B an object"
    )
    window.close()
