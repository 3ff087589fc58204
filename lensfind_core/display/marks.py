"""What is drawn round a cutout, in the window and on paper."""

GRADE_COLOURS = ("#8b94a3", "#4aa3ff", "#35c98a", "#ffb02e", "#ff4d6d")


def scale_bar(width_pix: float, pixel_scale_arcsec: float | None) -> tuple[float, str]:
    """Return the length in pixels, and the label, of a round bar of about a fifth of the width."""
    unit = pixel_scale_arcsec or 1
    lengths = [digit * 10.0**power for power in range(-2, 4) for digit in (1, 2, 5)]
    length = max((size for size in lengths if size <= 0.26 * width_pix * unit), default=lengths[0])
    return length / unit, f'{length:g}"' if pixel_scale_arcsec else f"{length:g} px"
