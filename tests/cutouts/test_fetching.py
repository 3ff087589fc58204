import socket
import time

import numpy as np
import pytest
from astropy.io import fits
from astropy.table import Table
from hypothesis import given
from hypothesis import strategies as st

import lensfind_core as lf
from lensfind_core.cutouts.services import client, ledger
from lensfind_core.errors import LensfindError
from lensfind_core.publish import paper
from tests.making import rows_of
from tests.stand_in import Reply, as_fits, image, pixels_at, serving

TOKEN = "gt-secret.0123"


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(client, "FIRST_WAIT_S", 0.002)
    with serving() as server:
        yield server


def places(*ids, dec=2.0):
    return Table({"id": ids, "ra": 10.0 + np.arange(len(ids)), "dec": np.zeros(len(ids)) + dec})


@pytest.fixture
def fetch(server, tmp_path):
    def fetch(table, survey="ls-dr9", **options):
        options = {"url": server.url, "size_arcsec": 6, "out": tmp_path / "out"} | options
        return list(lf.fetch(table, survey, **options)["problem"])

    return fetch


@pytest.mark.parametrize(
    ("survey", "bands", "scale", "credit"),
    [
        ("ls-dr9", "g r z", 0.262, "Legacy Surveys / D. Lang (Perimeter Institute)"),
        ("ls-dr10", "g r i z", 0.262, "Legacy Surveys / D. Lang (Perimeter Institute)"),
        ("HSC", "g r z", 0.168, "Subaru"),
        ("des", "g r z", 0.262, "Dark Energy Survey"),
        ("panstarrs", "g r i z y", 0.25, "Pan-STARRS"),
        ("euclid-q1", "VIS Y J H", 0.1, "Euclid Consortium"),
        ("rubin", "g r i", 0.2, "Rubin"),
        ("rubin-dp2", "g r i", 0.2, "Rubin"),
        ("sia", "g r i", 0.2, "127.0.0.1"),
    ],
)
def test_each_survey_opens_with_no_option(fetch, tmp_path, survey, bands, scale, credit):
    problems = fetch(places("007", "south", dec=np.array([2, -60])), survey)
    assert problems[0] == "" and problems[1].startswith("no coverage")
    cutouts = lf.open_cutouts(tmp_path / "out")
    cutout = cutouts["007"]
    assert list(cutouts) == ["007", "south"] and cutouts.info("south").problem == problems[1]
    assert cutout.bands == cutouts.bands == tuple(bands.split()) and credit in cutouts.credit
    assert cutout.pixel_scale_arcsec == pytest.approx(scale)
    assert (cutout.ra_deg, cutout.dec_deg) == (10, 2)
    served = [pixels_at(10, band, round(6 / scale)) for band in cutout.bands]
    np.testing.assert_array_equal(cutout.pixels, served)


def test_ids_stay_text_and_are_never_sent(fetch, server, tmp_path):
    ids = [
        "../up",
        "a/b",
        "a_b",
        "A_B",
        "x_g",
        "x_r",
        "my_mask",
        "CON",
        "θ&size=1",
        "=1+1",
        "n" * 300,
    ]
    assert not any(fetch(places(*ids)))
    cutouts = lf.open_cutouts(tmp_path / "out")
    assert list(cutouts) == ids and [path.name for path in tmp_path.iterdir()] == ["out"]
    for at, name in enumerate(ids):
        np.testing.assert_array_equal(cutouts[name].pixels[0], pixels_at(10 + at, "g", 23))
    assert {*server.asked[0].query} == {"layer", "ra", "dec", "pixscale", "size", "bands"}


@given(st.lists(st.text("aA_.~/1", min_size=1, max_size=3), unique=True))
def test_no_two_objects_share_a_file(ids):
    taken = set()
    stems = [ledger._free_stem(name, taken) for name in ids]
    assert len({stem.casefold() for stem in stems}) == len(ids)
    assert not any("/" in stem or stem.startswith(".") for stem in stems)


def test_a_band_of_zeros_is_missing_and_not_black(fetch, tmp_path):
    fetch(places("north", dec=50), "ls-dr10")
    assert lf.open_cutouts(tmp_path / "out")["north"].missing_bands == ("i",)


def test_faults_are_problems_and_only_those_are_asked_for_again(fetch, server, tmp_path):
    blank = as_fits(fits.PrimaryHDU(np.zeros((3, 23, 23), "f4")))
    lasting = [
        lambda _: Reply(b"No cutouts enabled"),
        lambda _: Reply(b"<html><style>p {}</style><h1>Bad Request</h1>", 400),
        lambda _: Reply(blank),
    ]
    passing = [
        lambda whole: Reply(whole.body[:4000], length=len(whole.body)),
        lambda whole: Reply(whole.body[:4000]),
        lambda _: Reply(b""),
        lambda _: Reply(b"", 503, [("Retry-After", "soon")]),
    ]
    for at, fault in enumerate(lasting + passing):
        server.faults[10 + at].append(fault)
    server.faults[17] += [lambda _: Reply(b"", 502)] * client.TRIES
    table = places(*"abcdefgh")
    assert fetch(table) == [
        "the service gave no image: No cutouts enabled",
        "HTTP 400: Bad Request",
        "no coverage",
        *[""] * 4,
        "the service was busy (HTTP 502), 5 times",
    ]
    assert sorted(p.name for p in (tmp_path / "out").glob("*.fits")) == [
        f"{n}.fits" for n in "defg"
    ]
    (tmp_path / "out" / "d.fits").write_bytes(b"SIMPLE")
    server.asked.clear()
    assert not any(fetch(table))
    assert sorted(float(asked.query["ra"]) for asked in server.asked) == [10, 11, 12, 13, 17]


def test_a_stopped_run_resumes_over_a_few_connections(fetch, server, tmp_path):
    def stop(progress):
        if progress.done >= 5:
            raise KeyboardInterrupt

    server.before_image = lambda _: time.sleep(0.02)
    table = places(*map(str, range(24)))
    with pytest.raises(KeyboardInterrupt):
        fetch(table, progress=stop)
    cutouts = lf.open_cutouts(tmp_path / "out")
    had = {10.0 + int(name) for name in cutouts if not cutouts.info(name).problem}
    assert len(had) == 5 and "not been fetched" in cutouts.info("23").problem
    assert 1 < server.most_busy <= client.CONNECTIONS
    with (tmp_path / "out" / ledger.LEDGER).open("a") as file:
        file.write('\n{"id": "2')
    server.asked.clear()
    assert not any(fetch(table))
    assert not had & {float(asked.query["ra"]) for asked in server.asked}


def test_only_the_band_that_failed_is_asked_for_again(fetch, server):
    server.faults[10] += [lambda whole: whole, lambda _: Reply(b'{"title": "Unknown HiPS"}', 400)]
    assert "Unknown HiPS" in fetch(places("a"), "euclid", bands="VIS,Y")[0]
    assert fetch(places("a"), "euclid", bands="VIS,Y") == [""]
    assert [a.query["hips"].rpartition("/")[2] for a in server.asked] == ["VIS", "NISP.Y", "NISP.Y"]


def test_retry_after_is_obeyed_and_a_long_one_ends_the_run(fetch, server):
    server.faults[10].append(lambda _: Reply(b"", 429, [("Retry-After", "1")]))
    assert fetch(places("a")) == [""]
    assert server.asked[1].time - server.asked[0].time >= 1
    server.faults[11].append(lambda _: Reply(b"", 429, [("Retry-After", "3600")]))
    with pytest.raises(LensfindError, match="pause of 60 minutes"):
        fetch(places("a", "b"))


@pytest.mark.parametrize(
    ("details", "wanted"),
    [
        ({"Image": "", "Exposure": "", "MaskedImage": ""}, "MaskedImage"),
        ({"Image": '<VALUES><OPTION value="MaskedImage"/></VALUES>'}, "MaskedImage"),
        ({"Image": "", "Exposure": ""}, "Exposure"),
        ({"Image": ""}, "Image"),
    ],
)
def test_a_coadd_is_cut_with_its_maps_and_the_fixed_parameters(fetch, server, details, wanted):
    server.details = details
    assert fetch(places("a"), "sia", bands="r") == [""]
    query = server.asked[-1].query
    assert query.pop("CIRCLE").startswith("10.0")
    assert query == {"ID": "deep_coadd-r", "CUTOUTDETAIL": wanted, "release": "first"}


@pytest.mark.parametrize(("ra", "dec"), [(10, 2.002), (190, -2)])
def test_an_image_of_another_position_is_a_problem(fetch, server, tmp_path, ra, dec):
    server.faults[10].append(lambda _: Reply(as_fits(image(pixels_at(1, "g", 23), ra, dec, 0.26))))
    assert fetch(places("a", "b")) == ["the service gave an image of another position", ""]
    assert [path.name for path in (tmp_path / "out").glob("*.fits")] == ["b.fits"]


@pytest.mark.parametrize("status", [403, 404])
def test_a_service_that_turns_everything_down_ends_the_run(fetch, server, status):
    server.answer = lambda *_: Reply(b"No", status)
    with pytest.raises(LensfindError, match="turned down 12 rows"):
        fetch(places(*map(str, range(300))))
    assert len(server.asked) < 100


def test_a_host_that_never_answers_ends_the_run(fetch):
    with socket.socket() as deaf, pytest.raises(LensfindError, match="does not answer"):
        deaf.bind(("127.0.0.1", 0))
        fetch(places("a"), url=f"http://127.0.0.1:{deaf.getsockname()[1]}")


def test_sheets_and_charts_print_the_credit(fetch, tmp_path, monkeypatch):
    lines = []
    monkeypatch.setattr(paper.Page, "text", lambda *given, **_: lines.append(given[3]))
    fetch(places("a", "b"), size_arcsec=12)
    for chart in (False, True):
        lines.clear()
        lf.sheet(lf.open_cutouts(tmp_path / "out"), ids=["a"], out=tmp_path / "a.pdf", chart=chart)
        assert "Legacy Surveys / D. Lang (Perimeter Institute)" in " ".join(lines)


def test_a_folder_never_mixes_orders_or_places(fetch, server):
    fetch(places("a"))
    for table, options, message in [
        (places("a"), {"survey": "des"}, "cutouts of ls-dr9"),
        (places("a"), {"size_arcsec": 9}, "ask for the same"),
        (places("b", "a"), {}, "'a' at another position"),
        (places("a"), {"bands": "gi"}, "has the bands g, r, z"),
        (places("a"), {"size_arcsec": 900}, "to 786"),
        (places("a"), {"url": "mirror:80"}, "scheme, host and port"),
    ]:
        with pytest.raises(LensfindError, match=message):
            fetch(table, **options)
    assert len(server.asked) == 1


@pytest.mark.parametrize("way", ["soda_url", "cut_by_redirect_to"])
def test_a_token_goes_only_to_its_own_host(fetch, server, tmp_path, monkeypatch, way):
    monkeypatch.setenv("LENSFIND_RUBIN_TOKEN", TOKEN + "\n")
    with serving() as other:
        setattr(server, way, other.url)
        other.faults[11].append(lambda _: Reply(f"bad {TOKEN}".encode(), 400))
        assert fetch(places("a", "b"), "rubin") == ["", "HTTP 400: bad ..."]
    assert {asked.token for asked in server.asked} == {f"Bearer {TOKEN}"}
    assert {asked.token for asked in other.asked} == {None}
    assert "/whole" not in {asked.path for asked in server.asked}
    assert not any(TOKEN.encode() in path.read_bytes() for path in (tmp_path / "out").iterdir())


def test_a_refused_token_names_its_variable(fetch, server):
    server.answer = lambda *_: Reply(b"", 401)
    with pytest.raises(LensfindError, match="LENSFIND_RUBIN_TOKEN"):
        fetch(places("a"), "rubin")


def test_the_command_line(lensfind, server, tmp_path):
    table, out = tmp_path / "places.csv", tmp_path / "out"
    table.write_text("Name;RA;Dec\nJ1;00:40:00;+02:00:00\nnowhere;;\n")
    said = lensfind("fetch", table, "--survey", "ls-dr10", "--url", server.url, "--out", out)
    assert "1 of the 2 cutouts" in said.err
    first, second = rows_of(lensfind("list", out).out)
    assert (first["id"], first["width"], second["problem"]) == ("J1", "101", "has no position")
    wide = ("--url", server.url, "--size-arcsec", 130, "--out", tmp_path / "wide")
    lensfind("fetch", table, "--survey", "des", *wide)
    assert list(lf.open_cutouts(tmp_path / "wide")) == ["J1", "nowhere"]  # and no field
