"""A review in which 0.1.0 took a field of three galaxies for one object, and graded it 4."""

import shutil
from pathlib import Path

import lensfind_core as lf
from lensfind_core.review.opening import open_review
from lensfind_core.sources.source import Source


def test_it_stays_one_object(tmp_path, monkeypatch):
    shutil.unpack_archive(Path(__file__).parent / "format1/field.zip", tmp_path)
    monkeypatch.chdir(tmp_path)
    assert len(lf.open_cutouts("field.fits")) == 3
    for source in (None, Source.of("field.fits"), Source.of("field.fits", so_far=0)):
        with open_review(source, Path("field.lensfind")) as review:
            assert list(review.cutouts) == ["field"] and review.mark("field") == 4
    lf.merge("field.lensfind", out="team.lensfind")
    assert list(lf.read_review("team.lensfind")["id"]) == ["field"]
