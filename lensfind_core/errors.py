"""Problems that the user can mend."""


class LensfindError(Exception):
    """A problem whose message names the file and the remedy."""


class UnreadableError(LensfindError):
    """One object cannot be used; the others can."""


def reason(error: BaseException) -> str:
    """Return the first line of what a library or the operating system said."""
    text = getattr(error, "strerror", None) or str(error) or type(error).__name__
    return text.splitlines()[0].rstrip(".")
