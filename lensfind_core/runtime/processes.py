"""Starting child processes that work from any script or notebook, and end with their parent."""

import ctypes
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing.context import SpawnContext, SpawnProcess
from types import ModuleType

_starting = threading.Lock()


class Child(SpawnProcess):
    """A fresh interpreter that leaves Ctrl+C to its parent, and ends with it however that dies."""

    def start(self) -> None:
        with _starting, _main_module_hidden(), _interrupts_blocked():
            super().start()

    def run(self) -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        threading.Thread(target=_end_with_parent, daemon=True).start()
        super().run()


class Children(SpawnContext):
    """The multiprocessing context whose processes are a `Child`."""

    Process = Child


def lower_priority() -> None:
    """Let every ordinary process have the processor before this one."""
    if sys.platform == "win32":
        this_process = ctypes.c_void_p(-1)
        ctypes.windll.kernel32.SetPriorityClass(
            this_process, subprocess.BELOW_NORMAL_PRIORITY_CLASS
        )
    else:
        os.nice(10)


@contextmanager
def _main_module_hidden() -> Iterator[None]:
    """A spawned child imports the main module, which would run a user's script all over again.

    joblib's loky avoids that too, but cannot start its workers in the stand-alone bundle.
    """
    main = sys.modules["__main__"]
    sys.modules["__main__"] = ModuleType("__main__")
    try:
        yield
    finally:
        sys.modules["__main__"] = main


@contextmanager
def _interrupts_blocked() -> Iterator[None]:
    """The child inherits the block, so that Ctrl+C during its imports prints no traceback."""
    if sys.platform == "win32":
        yield
        return
    from multiprocessing import resource_tracker

    resource_tracker.ensure_running()  # first, since starting it lifts the block
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
