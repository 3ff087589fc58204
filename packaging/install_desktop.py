"""Give lensfind a menu entry, an icon and its reviews on a Linux desktop, for this user.

python3 packaging/install_desktop.py [PROGRAM]    by default the one in .venv
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
ICON = HERE.parent / "resources" / "lensfind_resources" / "icon.svg"


def quoted(path: Path) -> str:
    """Return a path as the Desktop Entry Specification wants it in Exec: escaped twice."""
    text = re.sub(r'["`$\\]', r"\\\g<0>", str(path))
    return '"' + text.replace("\\", "\\\\").replace("%", "%%") + '"'


def install(program: Path) -> None:
    if not program.is_file():
        sys.exit(f"There is no program at {program}; run packaging/bootstrap.py first.")
    share = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share")
    entry = (HERE / "lensfind.desktop").read_text()
    for place, text in {
        "applications/lensfind.desktop": entry.replace("Exec=lensfind", f"Exec={quoted(program)}"),
        "mime/packages/lensfind.xml": (HERE / "lensfind.xml").read_text(),
        "icons/hicolor/scalable/apps/lensfind.svg": ICON.read_text(),
    }.items():
        (share / place).parent.mkdir(parents=True, exist_ok=True)
        (share / place).write_text(text, "utf-8")
    for tool, folder in (
        ("update-mime-database", "mime"),
        ("update-desktop-database", "applications"),
    ):
        if shutil.which(tool):
            subprocess.run([tool, share / folder], check=True)
    print(f"lensfind is in your menu, and opens .lensfind files. Its entries are under {share}.")


if __name__ == "__main__":
    install(Path(sys.argv[1] if sys.argv[1:] else HERE.parent / ".venv/bin/lensfind").absolute())
