"""Shares that carry their pixels."""

import pickle
import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from astropy.io import fits
from PIL import Image

import lensfind_core as lf
from lensfind_core.display.look import Look
from lensfind_core.review.opening import detach_table, open_review
from lensfind_core.sources.source import Source
from lensfind_core.workflows.teams import send_back
from tests.making import folder_of, galaxy, sky, write


@pytest.fixture
def data(tmp_path):
    return folder_of(tmp_path / "data", 6)


def grade(share, grades):
    with open_review(path=share) as review:
        review.set_marks({review.cutouts.info(name): one for name, one in grades.items()})


def test_a_share_opens_alone_and_merges_back_on_the_same_objects(data, tmp_path, lensfind):
    team = tmp_path / "team"
    said = lensfind("deal", data, "--graders", "ada,bo", "--out", team, "--with-pixels")
    assert "lensfind open THEIR_FILE" in said.err
    away, ada = (
        data.rename(tmp_path / "away"),
        (team / "ada.lensfind").rename(tmp_path / "a #%41 é"),
    )
    grade(ada, {"obj001": 4, "obj002": 1})
    grade(team / "bo.lensfind", {"obj001": 2})
    exported = lf.export(ada, where="grade == 4")
    assert exported["id", "ra"].as_array().tolist() == [("obj001", pytest.approx(11))]
    assert lf.sheet(ada, out=tmp_path / "sheet.png") == 6

    lensfind("send-back", ada, "--out", small := tmp_path / "ada-graded.lensfind")
    with closing(sqlite3.connect(ada)) as db:
        images = [packed[40:80] for (packed,) in db.execute("SELECT packed FROM images")]
    assert len(images) == 18 and not any(one in small.read_bytes() for one in images)
    assert "may hold grades" in lensfind("send-back", ada, "--out", small, status=1).err

    away.rename(data)
    for band in "gri":
        (data / f"obj001_{band}.fits").rename(data / f"renamed_{band}.fits")
    lf.merge(small, ada, team / "bo.lensfind", out=tmp_path / "team.lensfind")
    merged = lf.export(tmp_path / "team.lensfind", where="graders > 0")
    assert sorted(merged["id", "graders", "mean_grade"].as_array().tolist()) == [
        ("obj002", 1, 1),
        ("renamed", 2, 3),
    ]


def test_a_share_has_only_its_own_objects_and_shows_them_as_the_leader_saw_them(data, tmp_path):
    whole = lf.open_cutouts(data)
    shares = lf.deal(data, "ada,bo,cy", overlap=1, out=tmp_path / "team", with_pixels=True)
    with open_review(path=next(iter(shares))) as review:
        assert len(review.cutouts) == 2 and review.source.name == whole.source.name
        for name in review.cutouts:
            ours, theirs = review.cutouts[name], whole[name]
            assert review.cutouts.info(name) == whole.info(name)
            assert 0 < abs(ours.pixels - theirs.pixels).max() < 0.1
            assert ours.pixel_scale_arcsec == theirs.pixel_scale_arcsec
            for look in (Look(view=view) for view in ("bigeye", "asinh", "luminance")):
                assert abs(look.render(ours).astype(int) - look.render(theirs)).mean() < 1.5


def test_a_share_of_tiles_needs_no_tile_and_no_catalogue(tmp_path):
    wcs = sky(centre=(0, 0), turn_deg=30)
    write(tmp_path / "data/tile_r.fits", galaxy(shape=(240, 240)), wcs)
    ra, dec = wcs.pixel_to_world_values(180, 100)
    (table := tmp_path / "data/list.csv").write_text(f"id,ra,dec,secret\nA,{ra},{dec},7\n")
    tiles = lf.open_cutouts(tmp_path / "data", table=table, size_pix=31)
    (share,) = lf.deal(tiles, "ada", out=tmp_path / "team", with_pixels=True)
    (tmp_path / "data").rename(tmp_path / "away")
    with open_review(path=share) as review:
        corner = review.cutouts["A"].wcs.to_sky(0, 0)
        assert corner == pytest.approx(wcs.all_pix2world([[165, 85]], 0)[0], abs=1e-3 / 3600)
    grade(share, {"A": 3})
    assert "secret" not in lf.export(share).colnames
    (tmp_path / "away").rename(tmp_path / "data")
    lf.merge(send_back(share, out=tmp_path / "back.lensfind"), out=tmp_path / "team.lensfind")
    merged = lf.export(tmp_path / "team.lensfind")
    assert merged["id", "grade", "secret"].as_array().tolist() == [("A", 3, 7)]


def test_the_noise_the_psf_and_the_zero_point_come_along(data, tmp_path):
    noise, kernel = np.linspace(1, 3, 441).reshape(21, 21), galaxy(shape=(9, 9), peak=1e3, sigma=1)
    noise[2, 3] = 0
    cards = {"MAGZERO": 30, "BUNIT": "count"}
    write(path := data / "obj000_g.fits", galaxy(99), sky(ra=10), **cards)
    fits.append(path, noise, fits.Header({"EXTNAME": "RMS"}))
    fits.append(path, kernel, fits.Header({"EXTNAME": "PSF"}))
    whole = lf.open_cutouts(data)
    (share,) = lf.deal(whole, "ada", ids="obj000", out=tmp_path / "team", with_pixels=True)
    with open_review(path=share) as review:
        ours, theirs = pickle.loads(pickle.dumps(review.cutouts[:1]))["obj000"], whole["obj000"]
    np.testing.assert_allclose(ours.noise[0], np.where(noise, noise, np.nan), rtol=0.0021)
    np.testing.assert_allclose(ours.noise[1:], theirs.noise[1:], rtol=0.1)
    np.testing.assert_allclose(ours.psf, theirs.psf, atol=1e-7)
    np.testing.assert_array_equal(ours.zero_point, [30, np.nan, np.nan])
    assert ours.unit == theirs.unit
    for name in ("noise_maps", "psfs"):
        origins = ([one.where for one in getattr(c.calibration, name)] for c in (ours, theirs))
        assert next(origins) == next(origins)


def test_pictures_are_exact_and_take_the_positions_of_a_table(tmp_path):
    (tmp_path / "data").mkdir()
    values = np.random.default_rng(0).integers(256, size=(30, 40, 3), dtype=np.uint8)
    Image.fromarray(values).save(tmp_path / "data/a.png")
    (tmp_path / "t.csv").write_text("id,ra,dec\na,150,2\n")
    whole = lf.open_cutouts(tmp_path / "data", table=tmp_path / "t.csv")
    (share,) = lf.deal(whole, "ada", out=tmp_path / "team", with_pixels=True)
    with open_review(path=share) as review:
        cutout = review.cutouts["a"]
    np.testing.assert_array_equal(cutout.pixels, whole["a"].pixels)
    assert (cutout.full_scale, cutout.ra_deg, cutout.dec_deg) == (255, 150, 2)


def test_a_grader_may_attach_tables_or_use_the_data_but_not_reread_the_pixels(data, tmp_path):
    (share,) = lf.deal(data, "ada", out=tmp_path / "team", with_pixels=True)
    (table := tmp_path / "mine.csv").write_text("id,z\nobj001,0.3\n")
    open_review(Source.of(share, table=table)).close()
    with open_review(path=share) as review:
        assert "z" in review.attached.columns
        detach_table(review, str(table))
    grade(share, {"obj003": 2})
    with open_review(Source.of(shutil.copytree(data, tmp_path / "copy")), share) as review:
        assert review.mark("obj003") == 2 and review.cutouts.files("obj003")
    shutil.rmtree(tmp_path / "copy")
    with open_review(path=share) as review:
        assert review.mark("obj003") == 2 and not review.attached.columns
    with pytest.raises(lf.LensfindError, match="ask the leader to deal again"):
        open_review(Source.of(share, bands="g,r"))


def test_a_damaged_image_is_one_unreadable_object(data, tmp_path):
    (share,) = lf.deal(data, "ada", out=tmp_path / "team", with_pixels=True)
    with closing(sqlite3.connect(share)) as db, db:
        db.execute("UPDATE images SET packed = substr(packed, 1, 60) WHERE rowid = 1")
    with open_review(path=share) as review:
        assert sum(bool(review.cutouts.info(name).problem) for name in review.cutouts) == 1


def test_no_pixels_go_unasked_and_a_deal_that_stops_leaves_no_file(data, tmp_path):
    (share,) = lf.deal(data, "nul", out=tmp_path / "plain")
    assert share.name == "_nul.lensfind"
    with closing(sqlite3.connect(share)) as db:
        assert not db.execute("SELECT * FROM sqlite_master WHERE name = 'images'").fetchall()
    work = lf.deal.steps(data, "ada,bo", out=tmp_path / "team", with_pixels=True)
    next(now for now in work if (now.stage, now.done) == ("Writing", 1))
    work.close()
    with pytest.raises(lf.LensfindError, match="leave a grader with none"):
        lf.deal(data, "a,b", ids="obj001", overlap=1, out=tmp_path / "team", with_pixels=True)
    with pytest.raises(lf.LensfindError, match="shorten it"):
        lf.deal(data, "a,b", out=tmp_path / "team", note="x" * 2001)
    assert not list((tmp_path / "team").iterdir())
