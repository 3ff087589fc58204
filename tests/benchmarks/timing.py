import resource
import statistics
import subprocess
import sys
import time


def seconds(action, repeats=5):
    """Return the median time of ``action``."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def command(*arguments):
    """Run lensfind; return the seconds on the clock and on the CPU."""
    before, start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-m", "lensfind_app", *map(str, arguments)], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return time.perf_counter() - start, sum(
        resource.getrusage(resource.RUSAGE_CHILDREN)[:2]
    ) - before


def report(what, ours, baseline=None, note=""):
    against = f"{1e3 * baseline:11.2f} ms {baseline / ours:8.1f}x" if baseline else " " * 24
    print(f"  {what:58}{1e3 * ours:11.2f} ms {against}  {note}", flush=True)
