"""Taking back what the user has stated about a review's data."""

from dataclasses import replace

from lensfind_core.review.review import Review
from lensfind_core.sources.source import Source

WITHDRAWABLE = ("pixel_scale_arcsec", "fwhm_arcsec", "zero_point")  # any data opens without them


def withdraw_unstated(review: Review, said: Source) -> None:
    """Forget each of those facts that ``said`` leaves blank, as from the review's next opening.

    Opening alone would keep them, since there a blank means "as before".
    """
    blank = {name: getattr(said, name) for name in WITHDRAWABLE if not getattr(said, name)}
    if any(getattr(review.source, name) for name in blank):
        with review.writing():
            review.file.set("source", replace(review.source, **blank).record)
