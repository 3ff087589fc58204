"""Problems that the user can mend."""

import re
from pathlib import Path

# Messages name a parameter of the Python functions in backticks. Here is the option for each.
_SPELT_ALIKE = (
    "against artifact_fraction bands base_rate consensus count data design detect fine_tune grader graders "
    "ignore keep known labels lens_fraction mocks model only out overlap passes preset report review "
    "scheduler seed table task top watch where workflow zero_point"
)
PARAMETERS = {name: "--" + name.replace("_", "-") for name in _SPELT_ALIKE.split()} | {
    "answers": "--answer",
    "arc_snr": "--arc-snr",
    "caption": "--caption",
    "chart": "--chart",
    "columns": "--column",
    "crop_arcsec": "--crop-arcsec",
    "cuts": "--cut",
    "fwhm_arcsec": "--fwhm",
    "known_radius_arcsec": "--known-radius",
    "min_grade": "--min-grade",
    "min_score": "--min-score",
    "parent": "--parent",
    "radii_arcsec": "--radii",
    "thresholds": "--thresholds",
    "pixel_scale_arcsec": "--pixel-scale",
    "size_arcsec": "--size-arcsec",
    "size_pix": "--size",
    "survey": "--survey",
    "url": "--url",
    "width": "--width",
}

KILLED = (
    "The background work was killed, most likely for want of memory; "
    "close other programs or use fewer objects."
)


class LensfindError(Exception):
    """A problem whose message names the file and the remedy."""


class LensfindWarning(UserWarning):
    """Something that bears on whether a result can be trusted, such as a pixel scale that is assumed."""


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


def with_options(text: object) -> str:
    """Return a message for the command line: its `PARAMETERS` become the options that set them."""
    return re.sub(r"`(\w+)`", lambda quoted: PARAMETERS.get(quoted[1], quoted[0]), str(text))
