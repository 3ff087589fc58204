"""Install lensfind into .venv with all that it needs, then run it or its tests.

python3 packaging/bootstrap.py          install only
python3 packaging/bootstrap.py demo     install, and run any lensfind command
python3 packaging/bootstrap.py test     install, and run pytest with any further arguments
"""

import ctypes
import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
BIN = VENV / ("Scripts" if os.name == "nt" else "bin")
PINS = ROOT / "packaging" / "pins.txt"

# What Qt needs on Linux and its wheels leave out: each library, its Debian and its Fedora package.
QT_LIBRARIES = {
    "libEGL.so.1": ("libegl1", "libglvnd-egl"),
    "libGL.so.1": ("libgl1", "libglvnd-glx"),
    "libX11-xcb.so.1": ("libx11-xcb1", "libX11-xcb"),
    "libdbus-1.so.3": ("libdbus-1-3", "dbus-libs"),
    "libfontconfig.so.1": ("libfontconfig1", "fontconfig"),
    "libglib-2.0.so.0": ("libglib2.0-0", "glib2"),
    "libxcb-cursor.so.0": ("libxcb-cursor0", "xcb-util-cursor"),
    "libxcb-icccm.so.4": ("libxcb-icccm4", "xcb-util-wm"),
    "libxcb-keysyms.so.1": ("libxcb-keysyms1", "xcb-util-keysyms"),
    "libxcb-randr.so.0": ("libxcb-randr0", "libxcb"),
    "libxcb-shape.so.0": ("libxcb-shape0", "libxcb"),
    "libxcb-sync.so.1": ("libxcb-sync1", "libxcb"),
    "libxcb-xfixes.so.0": ("libxcb-xfixes0", "libxcb"),
    "libxkbcommon-x11.so.0": ("libxkbcommon-x11-0", "libxkbcommon-x11"),
}


def loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def install_qt_libraries() -> None:
    missing = [name for name in QT_LIBRARIES if sys.platform == "linux" and not loads(name)]
    if not missing:
        return
    if shutil.which("apt-get"):
        packages = sorted({QT_LIBRARIES[name][0] for name in missing})
        commands = [["apt-get", "update"], ["apt-get", "install", "-y", *packages]]
    elif shutil.which("dnf"):
        commands = [["dnf", "install", "-y", *sorted({QT_LIBRARIES[name][1] for name in missing})]]
    else:
        sys.exit(f"Qt needs these libraries; install them and run this again: {' '.join(missing)}")
    sudo = [] if os.geteuid() == 0 else ["sudo", "-n"]
    permitted = not sudo or shutil.which("sudo")
    if not (permitted and all(subprocess.call(sudo + command) == 0 for command in commands)):
        line = " && ".join("sudo " + " ".join(command) for command in commands)
        sys.exit(f"Qt needs some system libraries. Run this line, then try again:\n\n    {line}\n")


def install_lensfind(extras: str) -> None:
    recipe = (ROOT / "pyproject.toml").read_bytes() + PINS.read_bytes() + os.fsencode(ROOT)
    done = VENV / f"installed-{extras}-{hashlib.sha256(recipe).hexdigest()[:12]}"
    if done.exists():
        return
    if not shutil.which("pip", path=BIN) and subprocess.call([sys.executable, "-m", "venv", VENV]):
        sys.exit("Python cannot make an environment. On Debian: sudo apt-get install python3-venv")
    print(
        "Installing lensfind and its libraries into .venv; this takes a minute or two.", flush=True
    )
    pip = [BIN / "python", "-m", "pip", "install", "-q", "--prefer-binary", "-c", PINS]
    if subprocess.call([*pip, "-e", f".[{extras}]"], cwd=ROOT):
        sys.exit(
            "pip could not install lensfind; its reason is above. docs/installing.md lists the "
            "systems and versions of Python that need no compiler."
        )
    done.touch()


def main(arguments: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("lensfind needs Python 3.11 or newer.")
    testing = arguments[:1] == ["test"]
    install_lensfind("dev" if testing else "formats")
    install_qt_libraries()
    if testing:
        # The tests start many processes, and each would compile the source if it had no bytecode.
        subprocess.call(
            [BIN / "python", "-m", "compileall", "-q", "lensfind_core", "app"], cwd=ROOT
        )
        pytest = [BIN / "python", "-m", "pytest", "-n", "auto", "--maxprocesses", "4"]
        return subprocess.call(
            [*pytest, "--dist", "loadfile", "--no-loadscope-reorder", *arguments[1:]], cwd=ROOT
        )
    if arguments:
        return subprocess.call([BIN / "lensfind", *arguments])
    print(f"lensfind is installed: {BIN / 'lensfind'}")
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
