"""Problems that the user can mend."""

from pathlib import Path

KILLED = (
    "The background work was killed, most likely for want of memory; "
    "close other programs or use fewer objects."
)


class LensfindError(Exception):
    """A problem whose message names the file and the remedy."""


class UnreadableError(LensfindError):
    """One object cannot be used; the others can."""


class UnwritableError(LensfindError):
    """A file cannot be written where it is; another place may do."""

    def __init__(self, message: str, path: Path | None = None) -> None:
        super().__init__(message)
        self.path = path


def reason(error: BaseException) -> str:
    """Return the first line of what a library or the operating system said."""
    text = getattr(error, "strerror", None) or str(error) or type(error).__name__
    return text.splitlines()[0].rstrip(".")
