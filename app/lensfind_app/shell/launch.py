"""Starting Qt."""

import gc
import signal
import sys

from PyQt6.QtWidgets import QApplication
from threadpoolctl import threadpool_limits

from lensfind_app.shell.window import Window
from lensfind_app.widgets import theme

_keep: list[QApplication] = []


def new_window() -> Window:
    """Return the window of a new application, not yet shown."""
    # While scoring fills the cores, BLAS threads would wait for each other at every small product.
    threadpool_limits(1)
    gc.disable()  # until `Window.run`: opening makes many objects and no garbage
    app = QApplication(["lensfind"])
    _keep.append(app)
    app.setDesktopFileName("lensfind")
    theme.apply(app)
    window = Window()
    sys.excepthook = lambda _kind, error, _trace: window.report(error)  # or PyQt6 would abort
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # every grade is saved, so Ctrl+C may just end it
    sys.setswitchinterval(0.001)  # a key waits this long, each time, for the prefetching thread
    return window
