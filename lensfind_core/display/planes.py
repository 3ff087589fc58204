"""Which bands of a cutout are shown."""

from lensfind_core.cutouts.bands import band_index
from lensfind_core.cutouts.collection import Cutout
from lensfind_core.cutouts.families import family_of
from lensfind_core.display.picture import Stretch

MAX_SIDE_PIX = 1024


def display_bands(bands: tuple[str, ...]) -> tuple[str, ...]:
    """Return the one band, or the blue, green and red ones, that show ``bands`` best."""
    if "VIS" in bands:  # the ground-based bands that come with Euclid's are too blurred for arcs
        bands = tuple(band for band in bands if band in ("VIS", "Y", "J", "H"))
    if all(band in bands for band in "gri"):
        return ("g", "r", "i")
    if len(bands) > 2:
        bands = tuple(band for band in bands if band != "u")  # far noisier than the rest
    return bands if len(bands) < 2 else (bands[0], bands[(len(bands) - 1) // 2], bands[-1])


def smoothing_pix(cutout: Cutout, stretch: Stretch) -> float:
    """Return the smoothing to use."""
    if stretch.smoothing_pix is not None:
        return stretch.smoothing_pix
    return 0.7 if family_of(cutout) == "space" else 1.0


def shown_places(cutout: Cutout, stretch: Stretch) -> list[int]:
    """Return the places of the one band, or the blue, green and red ones, that a cutout is shown in."""
    places = [band_index(cutout.bands, band) for band in stretch.bands]
    if not places or None in places:
        missing = cutout.missing_bands
        usual = display_bands(cutout.bands)
        if all(band in missing for band in usual):
            usual = display_bands(tuple(band for band in cutout.bands if band not in missing))
        places = [cutout.bands.index(band) for band in usual]
    return [place for place in places if place is not None]
