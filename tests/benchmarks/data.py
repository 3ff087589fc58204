import os

from lensfind_core.cutouts.writing import card, write_fits
from lensfind_core.mocks.collection import MockCutouts
from lensfind_core.mocks.survey import survey_named
from tests.making import sky


def band_files(folder, count, bands="gri", distinct=3000):
    """Write 101-pixel mocks, a file a band with a WCS. Beyond ``distinct`` they are hard links."""
    folder.mkdir()
    mocks = MockCutouts(survey_named("kids"), min(count, distinct), 77)
    for at in range(count):
        if at < distinct:
            cutout, header = mocks[mocks.ids[at]], sky(ra=at / 100, centre=(50, 50)).to_header()
        for band in bands:
            path = folder / f"J{at:07}_{band}.fits"
            if at < distinct:
                cards = [*map(str, header.cards), card("FILTER", band)]
                write_fits(path, cutout.pixels[cutout.bands.index(band)], cards)
            else:
                os.link(folder / f"J{at % distinct:07}_{band}.fits", path)
    return folder
