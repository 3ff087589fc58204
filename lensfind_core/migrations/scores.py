"""Score files of format 2, whose blocks of rows did not say what their columns are."""

import numpy as np

from lensfind_core.runtime.arrays import AnyArray

SEEN = [("place", "<i8"), ("version", "<u8"), ("digest", "<u8"), ("trained_on", "?")]
COLUMNS = (
    "score",
    "p_real stellarity",
    "einstein_radius_arcsec einstein_radius_error_arcsec arc_snr lens_evidence axis_ratio angle_deg "
    "shear shear_angle_deg magnification galaxy_mag arcs_mag einstein_radius_pix arc_left_snr clicks",
)
ROW_TYPES = [
    np.dtype([*SEEN, *((n, "<f8") for n in f"ra dec {names}".split())]) for names in COLUMNS
]


def rows_of_format_2(block: bytes, count: int) -> AnyArray:
    """Return a block of ``count`` rows. Its analysis is known by the size of a row."""
    kind = next((one for one in ROW_TYPES if one.itemsize * count == len(block)), None)
    return np.empty(0, SEEN) if kind is None else np.frombuffer(block, kind)
