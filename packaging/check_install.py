"""Check that lensfind works as users get it, in a clean environment outside the checkout.

python3 packaging/check_install.py wheel      from a wheel of the working tree
python3 packaging/check_install.py git        from this repository's URL, at its last commit
python3 packaging/check_install.py bundle     the one in dist/lensfind
"""

import csv
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PATIENCE_S = 120


def run(*command: object, **options: object) -> None:
    subprocess.run([*map(str, command)], check=True, **options)


def install(how: str, folder: Path) -> Path:
    """Return the installed program."""
    if how == "bundle":
        return Path(
            shutil.copytree(ROOT / "dist/lensfind", folder / "app", symlinks=True), "lensfind"
        )
    run(sys.executable, "-m", "venv", folder / "env")
    scripts = folder / "env" / ("Scripts" if os.name == "nt" else "bin")
    pip, wanted = [scripts / "python", "-m", "pip", "-q"], f"git+{ROOT.as_uri()}"
    if how == "wheel":  # of a copy, so that no earlier build can leave files in it
        left_out = shutil.ignore_patterns(".*", "build", "dist", "*.egg-info", "__pycache__")
        source = shutil.copytree(ROOT, folder / "source", ignore=left_out)
        run(*pip, "wheel", "--no-deps", "-w", folder, source)
        shutil.rmtree(source)
        (wanted,) = folder.glob("*.whl")
    run(
        *pip,
        "install",
        "--no-compile",
        "--prefer-binary",
        "-c",
        ROOT / "packaging/pins.txt",
        wanted,
    )
    return scripts / "lensfind"


def demo_is_ranked(home: Path) -> bool:
    for scores in home.glob("reviews/*.scores"):
        with suppress(sqlite3.Error), closing(sqlite3.connect(scores)) as file:
            return file.execute("SELECT count(*) FROM blocks").fetchone()[0] > 0
    return False


def check(program: Path, folder: Path) -> None:
    home = folder / "home"
    settings = {"LENSFIND_HOME": str(home), "QT_QPA_PLATFORM": "offscreen", "PYTHONPATH": ""}
    options = {"cwd": folder, "env": os.environ | settings}
    run(program, "simulate", "--count", 40, "--artifact-fraction", 0.2, "--out", "mocks", **options)
    for command, column in {
        "score": "score",
        "artifacts score": "p_real",
        "stars score": "stellarity",
    }.items():
        run(program, *command.split(), "mocks", "--out", "out.csv", **options)
        with (folder / "out.csv").open() as file:
            values = [float(row[column]) for row in csv.DictReader(file)]
        assert len(values) == 40 and min(values) < 0.2 and max(values) > 0.5, (command, values)
    with subprocess.Popen([program, "demo"], **options) as window:
        deadline = time.monotonic() + PATIENCE_S
        while not demo_is_ranked(home) and window.poll() is None and time.monotonic() < deadline:
            time.sleep(0.2)
        alive = window.poll() is None
        window.kill()
    assert alive and demo_is_ranked(home) and not (home / "errors.log").exists(), "the demo failed"


if __name__ == "__main__":
    if sys.argv[1:] not in (["wheel"], ["git"], ["bundle"]):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        check(install(sys.argv[1], Path(name)), Path(name))
    print(f"lensfind works from the {sys.argv[1]}.")
