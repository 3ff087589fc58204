"""Run the tests with Python and the wheels for Windows, under Wine on Linux.

apt-get install wine wine64 gcc-mingw-w64-x86-64-win32 fonts-dejavu-core
python3 packaging/check_windows.py [arguments for pytest]

It also needs micromamba, for a Windows Python from conda-forge. The first run downloads that and
the wheels into build/windows, or into the folder that LENSFIND_WINE names.
"""

import hashlib
import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FOLDER = Path(os.environ.get("LENSFIND_WINE") or ROOT / "build" / "windows").absolute()
PYTHON, PYTHON_VERSION = FOLDER / "python", "3.11"
SEARCH_PATH = os.pathsep.join([os.environ["PATH"], "/usr/lib/wine"])  # where Debian keeps wine64
COMPILER = "x86_64-w64-mingw32-gcc"

# The pinned Qt needs Windows' icuuc.dll, which Wine 8 lacks.
OLDER_QT = ["PyQt6==6.8.1", "PyQt6-Qt6==6.8.2"]
# pip evaluates markers for the system that it runs on, so it would leave these out.
WINDOWS_ONLY = ["colorama", "tzdata"]
# Extensions written in Rust call this function of bcryptprimitives.dll, which Wine 8 lacks too.
PROCESS_PRNG = """
#include <windows.h>
BOOLEAN NTAPI SystemFunction036(PVOID, ULONG);
__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE out, SIZE_T size) {
    return SystemFunction036(out, (ULONG)size);
}
"""


def program(name: str) -> str:
    return shutil.which(name, path=SEARCH_PATH) or sys.exit(f"{name} is missing.\n\n{__doc__}")


def windows_path(path: Path | str) -> str:
    return "Z:" + str(path).replace("/", "\\")


def wine_environment() -> dict[str, str]:
    settings = os.environ | {
        "WINEPREFIX": str(FOLDER / "prefix"),
        "WINEDEBUG": os.environ.get("WINEDEBUG", "-all"),  # err+module names a missing library
        "WINEDLLOVERRIDES": "ucrtbase,vcruntime140,vcruntime140_1,msvcp140=n,b;mscoree,mshtml=",
        "WINEPATH": ";".join(map(windows_path, [PYTHON, PYTHON / "Library/bin"])),
        "PYTHONPATH": ";".join(windows_path(ROOT / name) for name in (".", "app", "resources")),
        "QT_QPA_PLATFORM": "offscreen",  # Qt's own platform for Windows aborts under Wine 8
        "QT_QPA_FONTDIR": windows_path("/usr/share/fonts/truetype/dejavu"),
    }
    for name in ("LENSFIND_SAMPLES", "LENSFIND_HOME"):
        if settings.get(name):
            settings[name] = windows_path(Path(settings[name]).absolute())
    return settings


def wine(*command: object) -> int:
    """Run a Windows program. Python cannot start there with a Linux terminal or file as a stream."""
    with subprocess.Popen(
        [program("wine64"), *map(str, command)],
        cwd=ROOT,
        env=wine_environment(),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    ) as child:
        while output := child.stdout.read1():
            sys.stdout.buffer.write(output)
            sys.stdout.flush()
    return child.returncode


def requirements() -> list[str]:
    """Return what the tests need. PyTorch is left out for its size, so its tests are skipped."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = project["optional-dependencies"]
    wanted = [*project["dependencies"], *extras["formats"], *extras["cluster"], *extras["dev"]]
    unwanted = ("lensfind", "import-linter", "mypy", "ruff")
    return [name for name in wanted if not name.startswith(unwanted)] + OLDER_QT + WINDOWS_ONLY


def set_up() -> None:
    lines = (ROOT / "packaging/pins.txt").read_text("utf-8").splitlines()
    pins = "\n".join(line for line in lines if not line.startswith("PyQt6"))
    wanted = requirements()
    done = PYTHON / f"installed-{hashlib.sha256(f'{pins}{wanted}'.encode()).hexdigest()[:12]}"
    if done.exists():
        return
    micromamba, compiler = program("micromamba"), program(COMPILER)
    print(f"Installing Python and the wheels for Windows into {FOLDER}.", flush=True)
    shutil.rmtree(PYTHON, ignore_errors=True)
    FOLDER.mkdir(parents=True, exist_ok=True)
    create = [micromamba, "create", "-q", "-y", "-p", PYTHON, "--platform", "win-64"]
    subprocess.run(
        [*create, "-c", "conda-forge", f"python={PYTHON_VERSION}"],
        env=os.environ | {"CONDA_OVERRIDE_WIN": "10"},
        check=True,
    )
    (FOLDER / "pins.txt").write_text(pins, "utf-8")
    pip, wheels = [sys.executable, "-m", "pip", "-q"], FOLDER / "wheels"
    pinned = ["-c", FOLDER / "pins.txt"]
    # lenstronomy publishes no wheel, but it is pure Python.
    subprocess.run([*pip, "wheel", "--no-deps", "-w", wheels, *pinned, "lenstronomy"], check=True)
    install = [*pip, "install", "--no-compile", "--target", PYTHON / "Lib/site-packages"]
    install += ["--platform", "win_amd64", "--python-version", PYTHON_VERSION]
    subprocess.run([*install, "--only-binary=:all:", "-f", wheels, *pinned, *wanted], check=True)
    library = PYTHON / "bcryptprimitives.dll"
    build = [compiler, "-shared", "-o", library, "-x", "c", "-", "-ladvapi32"]
    subprocess.run(build, input=PROCESS_PRNG, text=True, check=True)
    if wine("winecfg", "-v", "win10"):
        sys.exit("Wine cannot start; its reason is above.")
    done.touch()


if __name__ == "__main__":
    set_up()
    sys.exit(wine(PYTHON / "python.exe", "-m", "pytest", "-rsfE", *sys.argv[1:]))
