import numpy as np
import pytest
from scipy.stats import binomtest

import lensfind_core as lf
from lensfind_core.evaluation.shares import Share
from lensfind_core.mocks.injection import Injector
from lensfind_core.mocks.painting import ArcPainter
from lensfind_core.review.opening import open_review
from lensfind_core.review.pages import entry_of
from lensfind_core.sources.source import Source
from tests.making import mocks, rows_of


@pytest.mark.parametrize(("passed", "count"), [(0, 12), (7, 30), (50, 50)])
def test_the_interval_is_scipys(passed, count):
    theirs = binomtest(passed, count).proportion_ci(method="wilson")
    succeeded = np.arange(count) < passed
    assert Share.of(succeeded)[3:] == pytest.approx(tuple(theirs), abs=1e-6)
    # Five trials that always agree say no more than one.
    repeated = Share.of(np.repeat(succeeded, 5), np.repeat(np.arange(count), 5))
    assert repeated[3:] == pytest.approx(tuple(theirs), abs=1e-6)


def test_the_interval_of_a_product_covers_it():
    rng = np.random.default_rng(0)
    ends = [
        Share.of(rng.random(200) < 0.7).times(Share.of(rng.random(30) < 0.6))[1:]
        for _ in range(600)
    ]
    assert 0.92 < np.mean([low <= 0.42 <= high for low, high in ends]) < 0.985


def test_what_is_painted_is_what_is_recorded():
    hosts = mocks(6, seed=3)
    painter = ArcPainter.for_survey(hosts, hosts.ids)
    injector = Injector(painter=painter, radii_arcsec=(2.5, 2.5), arc_snr=(80, 80), seed=0)
    painted, truth = injector.inject(hosts, hosts.ids, 0)
    arcs = np.array([painted[name].pixels - hosts[name].pixels for name in hosts])
    snr = np.sqrt(((arcs / hosts.survey.noise[:, None, None]) ** 2).sum(axis=(1, 2, 3)))
    assert np.median(snr) == pytest.approx(80, rel=0.15) and truth[:, :2] == pytest.approx(
        np.tile([2.5, 80], (6, 1))
    )
    distances = np.hypot(*(np.indices(arcs.shape[2:]) - 24)) * painter.pixel_scale_arcsec
    assert (arcs.sum(axis=(0, 1)) * distances).sum() / arcs.sum() == pytest.approx(2.5, rel=0.25)


def test_it_finds_the_completeness_of_mocks(survey, model):
    """The mocks' own lenses give the answer, and painting on the others must find it too."""
    truth, scores = rows_of(survey / "truth.csv"), np.array(lf.score(survey, model)["score"])
    lenses = np.array([row["is_lens"] == "1" for row in truth])
    radii = np.array([float(row["einstein_radius_arcsec"] or 0) for row in truth])[lenses]
    options = {
        "count": 120,
        "screening": False,
        "radii_arcsec": tuple(np.percentile(radii, [10, 90])),
    }
    bright = lf.completeness(survey, model, arc_snr=(300, 900), **options)[0]
    assert bright["completeness"] == pytest.approx(np.mean(scores[lenses] >= 0.5), abs=0.15)
    faint = lf.completeness(survey, model, arc_snr=(0.01, 0.01), **options)[0]
    assert faint["completeness"] == pytest.approx(np.mean(scores[~lenses] >= 0.5), abs=0.05)


def test_a_teams_eyes_and_known_lenses_stand_beside_it(survey, model, tmp_path, lensfind):
    truth = rows_of(survey / "truth.csv")
    places = "".join(f"{row['id']},{at},0\n" for at, row in enumerate(truth))
    (tmp_path / "places.csv").write_text(f"id,ra,dec\n{places}")
    known = "".join(f"{at},0\n" for at, row in enumerate(truth) if row["is_lens"] == "1")
    (tmp_path / "known.csv").write_text(f"ra,dec\n{known}")
    with open_review(
        Source.of(survey, table=tmp_path / "places.csv"), tmp_path / "a.lensfind"
    ) as review:
        infos = [review.cutouts.info(name) for name in review.cutouts.ids[:80]]
        review.set_marks(dict.fromkeys(infos, 0))
        hidden = [info._replace(id=entry_of(info.id, "painted 8.0")) for info in infos[:4]]
        review.set_marks(dict(zip(hidden, [4, 3, 3, -1], strict=True)))
    lf.merge(review.path, out=tmp_path / "team.lensfind")
    options = [
        "--model",
        model,
        "--count",
        80,
        "--known",
        tmp_path / "known.csv",
        "--out",
        tmp_path / "c",
    ]
    said = lensfind("completeness", tmp_path / "team.lensfind", *options).err
    assert "The arcs are simulated" in said and "best 80, as many as were looked at" in said
    whole, *bins = rows_of(tmp_path / "c/completeness.csv")
    assert (whole["eyes"], float(whole["combined"])) == (
        "0.75",
        pytest.approx(0.75 * float(whole["completeness"]), abs=1e-3),
    )
    for by in ("einstein_radius_arcsec", "arc_snr", "galaxy_mag"):
        assert sum(int(row["injected"]) for row in bins if row["by"] == by) == 80
    lenses = {row["id"] for row in rows_of(tmp_path / "c/known_lenses.csv")}
    assert len(lenses) == known.count("\n")
    assert lenses.isdisjoint(row["host"] for row in rows_of(tmp_path / "c/injections.csv"))
    assert "Known lenses" in (tmp_path / "c/report.html").read_text()


def test_arcs_are_seen_through_the_datas_psf_and_magnitudes_use_its_zero_point():
    pixels = np.random.default_rng(0).normal(size=(2, 61, 61)) + 5 * np.exp(
        -np.hypot(*np.mgrid[-30:31, -30:31]) / 3
    )
    centred = np.exp(-(np.hypot(*np.mgrid[-10:11, -10:11]) ** 2) / 4)
    arcs, magnitudes = [], []
    for psf, zero_point in ((centred, None), (np.roll(centred, 3, axis=1), 30)):
        hosts = lf.open_cutouts(pixels, pixel_scale_arcsec=0.2, psf=psf, zero_point=zero_point)
        injector = Injector.for_survey(hosts, 0, radii_arcsec=(1.5, 1.5), arc_snr=(80, 80))
        painted, truth = injector.inject(hosts, ["0"], 0)
        arcs.append(painted["0"].pixels[0] - pixels[0])
        magnitudes.append(truth[0, 2])
    assert arcs[1][:, 3:] == pytest.approx(arcs[0][:, :-3], abs=0.01 * arcs[0].max())
    assert magnitudes[1] - magnitudes[0] == pytest.approx(30)
