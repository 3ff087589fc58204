import re

import numpy as np
import pytest
from PIL import Image, PdfParser

import lensfind_core as lf
from lensfind_core.display.marks import score_text
from lensfind_core.publish import paper
from tests.making import folder_of, galaxy, sky, write


@pytest.fixture
def written(monkeypatch):
    """Every line of text that goes on a page."""
    lines, text = [], paper.Page.text
    monkeypatch.setattr(
        paper.Page,
        "text",
        lambda *given, **more: (lines.append(" ".join(given[3].split())), text(*given, **more)),
    )
    return lines


def test_a_figure_has_the_journals_width_and_its_text_is_text(tmp_path, lensfind, written):
    data, out = folder_of(tmp_path / "data", 2), tmp_path / "f.pdf"
    (table := tmp_path / "t.csv").write_text("id,Z_spec\nobj000,0.35\nobj001,$1$\n")
    options = "--view bigeye,difference --width column --compass --crop 3 --caption z=z_spec"
    lensfind("sheet", data, "--table", table, "--out", out, *options.split())
    assert {"obj000", "z = 0.35", "z = $1$", "N", "E", "0.5″", "Blue minus red"} <= set(written)
    with PdfParser.PdfParser(out) as pdf:
        assert pdf.read_indirect(pdf.pages[0])[b"MediaBox"][2] == pytest.approx(84 * 72 / 25.4)
    assert b"/FontFile2" in out.read_bytes() and b"/Type3" not in out.read_bytes()


def test_no_name_is_cut_short(tmp_path, written):
    name = "DESJ033056.9318-522813.0188_" * 4 + "end"
    write(tmp_path / "data" / f"{name}.fits")
    lf.sheet(tmp_path / "data", out=tmp_path / "s.png", scale_bar=False)
    assert "".join(written) == name
    assert max(paper.text_width(line, 5.5) for line in written) <= 108


def test_a_crop_is_the_same_on_the_sky_whatever_the_pixels(tmp_path):
    for name, scale in (("a", 0.1), ("b", 0.2)):
        pixels = galaxy(shape=(81, 81), at=(40, 40 + 2 / scale), peak=1e4, sigma=0.2 / scale)
        write(tmp_path / f"data/{name}.fits", pixels, sky(scale=scale))
    lf.sheet(tmp_path / "data", out=tmp_path / "s.png", crop_arcsec=8, scale_bar=False)
    with Image.open(tmp_path / "s.png") as image:
        dark = np.flatnonzero(np.asarray(image)[160, :, 0] < 10)
    assert [dark[dark < 315].mean(), dark[dark > 315].mean()] == pytest.approx([235, 545], abs=2)


@pytest.mark.parametrize("turn_deg", [0, 130])
def test_a_chart_is_north_up_and_gives_the_offset_from_a_star(tmp_path, written, turn_deg):
    wcs = sky(centre=(50, 50), turn_deg=turn_deg)
    x, y = wcs.world_to_pixel_values(150 + 6 / 3600 / np.cos(np.radians(2)), 2 + 3 / 3600)
    pixels = galaxy(shape=(101, 101)) + galaxy(1, (101, 101), at=(y, x), peak=900, sigma=1.5)
    write(tmp_path / "data/a.fits", pixels, wcs)
    lf.sheet(tmp_path / "data", out=tmp_path / "c.png", chart=True)
    assert written[1].startswith("ICRS 10:00:00.00 +02:00:00.0")
    line = next(line for line in written if line.startswith("A "))
    found = re.search(r"([\d.]+)″ W, ([\d.]+)″ S .* PA ([\d.]+)", line)
    assert list(map(float, found.groups())) == pytest.approx([6, 3, 243.43], abs=0.06)
    with Image.open(tmp_path / "c.png") as image:
        step = 460 / 20.2  # points an arcsecond
        star, mirrored = ((270 - side * 6 * step, 315 - 3 * step) for side in (1, -1))
        values = [image.getpixel(tuple(np.multiply(at, 200 / 72)))[0] for at in (star, mirrored)]
    assert values[0] < 10 and values[1] > 150


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"chart": True}, "no WCS"),
        ({"crop_arcsec": 5}, "pixel_scale_arcsec"),
        ({"crop_arcsec": 0}, "above 0"),
        ({"width": "wide"}, "column, page"),
        ({"width": "column", "columns": 20}, "too small"),
        ({"caption": "redshift"}, "no column 'redshift'"),
        ({"view": "bigeye,pretty"}, "no view 'pretty'"),
    ],
)
def test_what_cannot_be_drawn_is_refused(tmp_path, options, words):
    with pytest.raises(lf.LensfindError, match=words):
        lf.sheet(galaxy()[None], out=tmp_path / "s.pdf", **options)
    assert not (tmp_path / "s.pdf").exists()


def test_the_best_scores_differ():
    texts = [score_text(score) for score in (0.5, 0.9934, 0.999962, 1, -2.5)]
    assert texts == ["0.500", "0.9934", "0.999962", "1.000", "-2.500"]
