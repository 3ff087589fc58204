"""Running a program where no packet can leave, and listing its tries to send one.

It gets a network namespace that has only loopback. strace sees the system calls of all its threads
and children, so native code is no exception. The machine's name services are hidden, and a name is
looked up at port 53 of the namespace's own loopback.
"""

import ipaddress
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
PATH = os.pathsep.join([os.environ.get("PATH", os.defpath), "/usr/sbin", "/sbin"])
# Killing the first process of a PID namespace ends all the others.
UNSHARE = [
    "unshare",
    "--map-root-user",
    "--net",
    "--mount",
    "--pid",
    "--fork",
    "--kill-child",
    "--mount-proc",
]
SET_UP = """
ip link set lo up
for name in resolv.conf nsswitch.conf; do
  if [ -e /etc/$name ]; then mount --bind "$0/$name" /etc/$name; fi
done
mount -t tmpfs none /run
exec strace -f --seccomp-bpf -qq -s 80 -e signal=none -e trace=connect,sendto,sendmsg,sendmmsg \
  -o "$0/trace" "$@"
"""
# astropy takes its tables of leap seconds and of the Earth's rotation for outdated, as one day they are.
ASTROPY_SETTINGS = "[utils.iers.iers]\nauto_max_age = -100000\n"
DESTINATION = re.compile(r'sin6?_port=htons\((\d+)\)[^"]*"([^"]+)"')
NAME_SERVICE_PORT = 53


class Traced(NamedTuple):
    finished: subprocess.CompletedProcess
    destinations: set  # of every call, each an address and a port
    home: Path

    @property
    def tries(self):
        """The destinations beyond loopback, and the look-ups of names."""
        return {
            (address, port)
            for address, port in self.destinations
            if port == NAME_SERVICE_PORT or not _is_loopback(address)
        }

    @property
    def telemetry(self):
        """The files of ONNX Runtime's device ID, queue of events and session."""
        found = (path for path in self.home.rglob("*") if path.is_file())
        return [path for path in found if "Microsoft" in path.parts or path.name == ".ses"]


def run_isolated(folder, *arguments, **variables):
    """Run Python in ``folder`` as a new user would, with only the given environment variables.

    ONNX Runtime is silent if it finds a variable such as CI, which would hide the fault.
    """
    home = folder / "home"
    for name, text in {
        "resolv.conf": "nameserver 127.0.0.1\n",
        "nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n",
        "home/.astropy/config/astropy.cfg": ASTROPY_SETTINGS,
    }.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    variables |= {
        "PATH": PATH,
        "HOME": str(home),
        "TMPDIR": str(home),
        "PYTHONPATH": os.pathsep.join(str(ROOT / name) for name in (".", "app", "resources")),
        "QT_QPA_PLATFORM": "offscreen",
    }
    finished = subprocess.run(
        [*UNSHARE, "sh", "-ec", SET_UP, folder, sys.executable, *arguments],
        cwd=folder,
        env=variables,
        capture_output=True,
        text=True,
        timeout=300,
    )
    trace = (folder / "trace").read_text() if (folder / "trace").exists() else ""
    return Traced(finished, {(at, int(port)) for port, at in DESTINATION.findall(trace)}, home)


def obstacle(folder):
    """Return why nothing can be isolated on this machine, or None."""
    if missing := [
        name for name in ("unshare", "ip", "strace") if not shutil.which(name, path=PATH)
    ]:
        return f"it needs Linux with {' and '.join(missing)}"
    finished = run_isolated(folder, "-c", "").finished
    return f"no namespace can be traced: {finished.stderr}" if finished.returncode else None


def _is_loopback(text):
    address = ipaddress.ip_address(text)
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback
