import json
import re
import subprocess
import sys
import threading
from urllib.parse import parse_qs, urlparse
from urllib.request import url2pathname

import numpy as np
import pytest
from astropy.coordinates import SkyCoord
from astropy.io import fits, votable
from astropy.table import Table
from astropy.wcs import WCS
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, PdfParser

from lensfind_core import LensfindError, open_cutouts
from lensfind_core.publish import neighbours
from lensfind_core.review.grading import Grading
from lensfind_core.review.opening import open_review
from lensfind_core.runtime.batches import finish
from lensfind_core.sources.source import Source
from lensfind_core.tables.known import KnownLenses
from lensfind_core.tables.sky import SkyIndex, iau_name, parse_position
from tests.making import folder_of, galaxy, rows_of, sky, write

COMMENT = r"=100% \sure & {x_1} é"


@pytest.fixture
def review(tmp_path):
    data = folder_of(tmp_path / "data", 3, "r")
    write(data / "twin_r.fits", galaxy(77), sky(ra=11.0001))
    with open_review(Source.of(data), tmp_path / "r.lensfind", grader="me") as opened:
        grading = Grading(opened)
        opened.set_note(grading.page[0], "comment", COMMENT)
        opened.set_note(grading.page[0], "tags", json.dumps(["ring", "odd"]))
        opened.set_note(grading.page[0], "radius", "[1.25, null]")
        grading.grade(4)
        grading.grade(1)
    return opened.path


def export(lensfind, review, name, *options):
    lensfind("export", review, "--out", review.with_name(name), *options)
    return review.with_name(name)


@pytest.mark.parametrize(
    ("ra", "dec", "name"),
    [
        (150.1, 2.2, "J100024.00+021200.0"),
        (359.9999999, -0.99999999, "J235959.99-005959.9"),
        (np.nan, 0, ""),
    ],
)
def test_names_are_truncated(ra, dec, name):
    assert iau_name(ra, dec) == name


@given(st.floats(0, 359.9), st.floats(-89, 89))
def test_a_name_is_astropys_position(ra, dec):
    place = SkyCoord(iau_name(ra, dec), unit=("hourangle", "deg"))
    assert (
        -1e-8 < ra - place.ra.deg < 0.15 / 3600
        and -1e-8 < abs(dec) - abs(place.dec.deg) < 0.1001 / 3600
    )


def test_matching_is_astropys():
    rng = np.random.default_rng(0)
    ra, dec = rng.uniform(-0.02, 0.02, (2, 300)) % 360, rng.uniform(59.99, 60.01, (2, 300))
    rows, gaps = SkyIndex(ra[0], dec[0]).nearest(ra[1], dec[1], 2)
    theirs, apart, _ = SkyCoord(ra[1], dec[1], unit="deg").match_to_catalog_sky(
        SkyCoord(ra[0], dec[0], unit="deg")
    )
    assert rows.tolist() == np.where(apart.arcsec < 2, theirs, -1).tolist()
    assert gaps[rows >= 0] == pytest.approx(apart.arcsec[rows >= 0], abs=1e-5)


@pytest.mark.parametrize(
    "text", ["150.1, -2.2", "10:00:24 -02:12:00", "10 00 24 -02 12 00", "10h00m24s -02d12m00s"]
)
def test_typed_positions(text):
    assert parse_position(text) == pytest.approx((150.1, -2.2))


def test_lenscat_knows_a_real_lens(samples):
    cutout = open_cutouts(samples / "layouts/panstarrs-folders")["ER0047-2808"]
    (name,), _ = KnownLenses(samples / "lenscat.csv").match(
        np.array([cutout.ra_deg]), np.array([cutout.dec_deg])
    )
    assert "0047" in name or "0049" in name


def test_known_lenses_duplicates_and_notes_are_exported(review, lensfind):
    review.with_name("known.csv").write_text("name,RA [deg],DEC [deg]\nOld Lens,12.0,2.0005\n")
    out = export(lensfind, review, "out.csv", "--known", review.with_name("known.csv"))
    rows = rows_of(out.read_text("utf-8"))
    assert [row["known_lens"] for row in rows] == ["", "", "Old Lens", ""]
    assert [row["duplicate_of"] for row in rows] == ["", "twin", "", "obj001"]
    assert [rows[0][key] for key in ("name", "tags", "comment")] == [
        "J004000.00+020000.0",
        "ring, odd",
        f"'{COMMENT}",
    ]


@pytest.mark.parametrize("where", ["grade >= 3", "'ring' in tags", "state == graded and ra < 10.5"])
def test_a_selection(review, lensfind, where):
    assert [row["id"] for row in rows_of(lensfind("export", review, "--where", where).out)] == [
        "obj000"
    ]


def test_units_descriptions_and_provenance(review, lensfind):
    import pyarrow.parquet

    ecsv = Table.read(export(lensfind, review, "a.ecsv"), encoding="utf-8")
    vot = Table.read(export(lensfind, review, "a.vot"))
    for table in (ecsv, vot):
        assert (table["measured_radius_arcsec"].unit, table["ra"].description) == (
            "arcsec",
            "Right ascension (ICRS)",
        )
        assert table["comment"][0] == COMMENT
    header = fits.getheader(export(lensfind, review, "a.fits"), 1)
    infos = {
        info.name: info.value
        for info in votable.parse_single_table(review.with_name("a.vot")).infos
    }
    arrow = pyarrow.parquet.read_schema(export(lensfind, review, "a.parquet")).metadata
    assert (
        ecsv.meta["graders"]
        == header["GRADERS"]
        == infos["graders"]
        == arrow[b"graders"].decode()
        == "me"
    )
    assert json.loads(header["DISPLAY"])["percentile"] == 97
    assert (header["TCOMM2"], arrow[b"unit.ra"]) == ("Right ascension (ICRS)", b"deg")


def test_for_a_paper_for_ds9_and_for_the_challenge(review, lensfind):
    tex = (
        export(lensfind, review, "a.tex", "--where", "grade > 0")
        .read_text("utf-8")
        .split("\\startdata\n")[1]
        .splitlines()
    )
    assert tex[0].endswith(
        r"$4$ & $1.25$ & ring, odd & =100\% \textbackslash{}sure \& \{x\_1\} \'{e} \\"
    )
    assert tex[1].endswith(r"\nodata") and tex[2] == r"\enddata"
    region = export(lensfind, review, "a.reg").read_text("utf-8").splitlines()[2]
    assert region == 'circle(10.0000000,2.0000000,5") # color=#ff4d6d text={obj000}'
    assert export(lensfind, review, "a.sub").read_text("utf-8") == "obj000 1\nobj001 0.25\n"


def test_a_sheet_is_the_same_way_up_as_ds9(tmp_path, lensfind):
    write(tmp_path / "data/a.fits", galaxy(shape=(41, 41), at=(35, 8)))
    lensfind("sheet", tmp_path / "data", "--out", tmp_path / "s.png")
    with Image.open(tmp_path / "s.png") as image:
        assert image.getpixel((10 + 62, 10 + 40))[0] < 30 < image.getpixel((10 + 62, 10 + 250))[0]


def test_a_sheet_in_pages_needs_no_qt(survey, tmp_path):
    code = "import sys; sys.modules['PyQt6'] = None; from lensfind_app.cli import main; main()"
    subprocess.run(
        [sys.executable, "-c", code, "sheet", survey, "--top", "61", "--out", tmp_path / "s.pdf"],
        check=True,
    )
    with PdfParser.PdfParser(tmp_path / "s.pdf") as pdf:
        assert len(pdf.pages) == 3


def test_the_report_has_everything_in_one_file(survey, tmp_path, lensfind):
    lensfind("score", survey, "--out", tmp_path / "svm.csv")
    grades = "".join(f"mock{at:06},{at % 5}\n" for at in range(160))
    markup = "&bull;" if sys.platform == "win32" else "<b>"  # Windows forbids < in a name
    (eye := tmp_path / f"{markup}$eye$.csv").write_text(f"id,grade\n{grades}")
    options = ["--report", tmp_path / "r.html", "--data", survey, "--against", "arc_snr"]
    lensfind(
        "evaluate", "--truth", survey / "truth.csv", "--scores", eye, tmp_path / "svm.csv", *options
    )
    html = (tmp_path / "r.html").read_text("utf-8")
    assert (html.count("image/svg+xml"), html.count("<table>"), html.count("<h3>")) == (8, 2, 4)
    assert "image/png" in html and markup not in html and not re.search(r'src="(?!data:)', html)


def test_with_no_truth_the_grades_stand_in(review, lensfind):
    review.with_name("s.csv").write_text("id,score\nobj000,1\nobj001,0\nobj002,0\n")
    said = lensfind("evaluate", "--truth", review, "--scores", review.with_name("s.csv"))
    assert "No truth: the grades of" in said.err and "On 1 lenses and 1 non-lenses" in said.out


@pytest.mark.parametrize("viewer", neighbours.WEB_VIEWERS)
def test_web_addresses_keep_the_sign(viewer):
    values = " ".join(
        value
        for (value,) in parse_qs(
            urlparse(neighbours.web_address(viewer, 1.5, -0.25)).query
        ).values()
    )
    assert "1.500000" in values and "-0.250000" in values


@pytest.mark.filterwarnings("ignore")
def test_an_object_reaches_a_tool_through_a_real_hub(tmp_path, monkeypatch):
    from pyvo import samp

    monkeypatch.delenv("SAMP_HUB", raising=False)
    for name in ("HOME", "USERPROFILE"):  # where the hub keeps its address
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setattr(samp.conf, "use_internet", False)
    original = sky(centre=(3, 4), turn_deg=30)
    neighbours.write_cube(
        open_cutouts(write(tmp_path / "a.fits", wcs=original))["a"], tmp_path / "sent.fits"
    )
    with pytest.raises(LensfindError, match="No SAMP hub"):
        finish(neighbours.broadcast(tmp_path / "sent.fits", "a"))
    hub, arrived, received = (
        samp.SAMPHubServer(addr="127.0.0.1", web_profile=False),
        threading.Event(),
        {},
    )
    hub.start()
    try:
        tool = samp.SAMPIntegratedClient(addr="127.0.0.1")
        tool.connect()
        tool.bind_receive_notification(
            "image.load.fits",
            lambda _k, _s, _m, params, _e: (received.update(params), arrived.set()),
        )
        assert finish(neighbours.broadcast(tmp_path / "sent.fits", "a", (150.0, 2.0))) == 1
        assert arrived.wait(20)
        tool.disconnect()
    finally:
        hub.stop()
    sent = WCS(fits.getheader(url2pathname(urlparse(received["url"]).path)), naxis=2)
    assert sent.pixel_to_world(20, 0).separation(original.pixel_to_world(20, 0)).arcsec < 1e-3
