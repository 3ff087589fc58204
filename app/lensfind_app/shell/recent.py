"""The reviews that were opened last."""

import json
from contextlib import suppress
from pathlib import Path

from lensfind_core.errors import LensfindError
from lensfind_core.runtime.files import data_folder, replacing

KEPT = 8


def recent_reviews() -> dict[str, str]:
    """Return the title of each review that still exists, by path, the latest first."""
    with suppress(OSError, ValueError):
        listed = json.loads((data_folder() / "recent.json").read_text())
        return {path: title for path, title in listed.items() if Path(path).exists()}
    return {}


def remember(review: Path, title: str) -> None:
    """Put a review first. The list is a convenience, so a failure to write it is no error."""
    path = str(review.absolute())
    listed = [(path, title), *(item for item in recent_reviews().items() if item[0] != path)]
    with suppress(LensfindError), replacing(data_folder() / "recent.json") as scratch:
        scratch.write_text(json.dumps(dict(listed[:KEPT])))
