"""Check that the set-up needs no compiler: every platform has wheels of the pinned versions.

pip install uv && python3 packaging/check_wheels.py

This asks the package index, and installs and runs nothing. Run it after a change to pins.txt.
"""

import itertools
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PYTHONS = ("3.11", "3.12", "3.13")
# Each platform as uv names it, with the oldest macOS that is to work.
PLATFORMS = {
    "Linux": ("x86_64-manylinux_2_34", ""),
    "Windows": ("x86_64-pc-windows-msvc", ""),
    "Mac with Apple silicon": ("aarch64-apple-darwin", "14.0"),
    "Mac with Intel": ("x86_64-apple-darwin", "13.0"),
}
EXTRAS = ("formats", "dev")  # what bootstrap.py installs to run, and to test


def problem(platform: str, python: str, extra: str) -> str:
    """Return what the resolver says against one set-up, or nothing."""
    target, macos = PLATFORMS[platform]
    command = ["uv", "pip", "compile", "-q", "pyproject.toml", "--extra", extra]
    command += ["-c", "packaging/pins.txt", "--only-binary", ":all:"]
    command += ["--no-binary", "lenstronomy"]  # for the tests; it has no wheel, but is pure Python
    command += ["--python-platform", target, "--python-version", python]
    settings = os.environ | ({"MACOSX_DEPLOYMENT_TARGET": macos} if macos else {})
    done = subprocess.run(command, cwd=ROOT, env=settings, capture_output=True, text=True)
    return done.stderr if done.returncode else ""


def main() -> int:
    if not shutil.which("uv"):
        sys.exit(__doc__)
    failures = 0
    for platform, python, extra in itertools.product(PLATFORMS, PYTHONS, EXTRAS):
        said = problem(platform, python, extra)
        print(f"{platform}, Python {python}, {extra}: {said or 'wheels'}", flush=True)
        failures += bool(said)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
