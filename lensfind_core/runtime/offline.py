"""What keeps lensfind's libraries off the network. docs/installing.md lists what it contacts."""

import os
import re
from typing import Any

_REMOTE_STREAM = re.compile(rb"""<(\w+:)?STREAM\s[^>]*\bhref\s*=\s*["'](?!file:(?!//[^/]))""")


def disable_telemetry() -> None:
    """Turn off ONNX Runtime's reports to Microsoft, here and in every child process.

    The library reads the variable once, when it is imported, and takes "0" or "" to mean on.
    """
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"


def import_onnx_runtime() -> Any:
    """Return ONNX Runtime, which records nothing from now on. Import it in no other way."""
    disable_telemetry()
    import onnxruntime

    # For a notebook that imported it before lensfind, and Windows builds that ignore the variable.
    onnxruntime.disable_telemetry_events()
    return onnxruntime


def links_to_remote_rows(votable: bytes) -> bool:
    """Tell whether a VOTable keeps its rows on another machine. astropy would download them."""
    return _REMOTE_STREAM.search(votable) is not None
