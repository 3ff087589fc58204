"""What is drawn round a cutout, in the window and on paper."""

import math

GRADE_COLOURS = ("#8b94a3", "#4aa3ff", "#35c98a", "#ffb02e", "#ff4d6d")


def scale_bar(width_pix: float, pixel_scale_arcsec: float | None) -> tuple[float, str]:
    """Return the length in pixels, and the label, of a round bar of about a fifth of the width."""
    unit = pixel_scale_arcsec or 1
    lengths = [digit * 10.0**power for power in range(-2, 4) for digit in (1, 2, 5)]
    length = max((size for size in lengths if size <= 0.26 * width_pix * unit), default=lengths[0])
    return length / unit, f"{length:g}″" if pixel_scale_arcsec else f"{length:g} px"


def score_text(score: float) -> str:
    """Return a score to three decimals, or to as many as it takes not to read as 1."""
    short = 1 - score
    decimals = min(1 - math.floor(math.log10(short)), 7) if 0 < short < 0.01 else 3
    return f"{score:.{decimals}f}"
