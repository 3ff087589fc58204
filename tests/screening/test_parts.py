from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from lensfind_core import open_cutouts
from lensfind_core.analysis.epochs import Epochs
from lensfind_core.mocks.artifacts import ARTIFACTS
from lensfind_core.mocks.collection import MockCutouts
from lensfind_core.mocks.survey import survey_named
from lensfind_core.screening import morphology, reports
from lensfind_core.screening.detections import detect
from lensfind_core.screening.mlp import Mlp
from lensfind_core.screening.morphology import Morphology
from lensfind_core.screening.parameters import choose
from lensfind_core.screening.seeing import SeeingModel
from lensfind_core.sources.attached import Attached, Matched
from lensfind_core.tables.table import Table, text_column
from tests.making import galaxy


def test_a_gaussian_has_its_analytic_parameters():
    y, x = np.indices((33, 33)) - np.array([16.4, 15.3])[:, None, None]
    a, b, peak = 3.0, 2.0, 1e4
    found = morphology.measure(
        np.float32([peak * np.exp(-((x / a) ** 2) / 2 - (y / b) ** 2 / 2)]), Morphology()
    )
    along, across = (s**2 / (s**2 + 2.5**2) for s in (a, b))
    expected = {
        "size_2.5": (along + across) / 2,
        "elongation_2.5": (along - across) / 2,
        "snr_2.5": peak * 2 * np.sqrt(np.pi * along * across) * 2.5,
        "major_axis": np.hypot(a, 0.5**0.5),  # sep's smoothing adds a variance of a half
        "minor_axis": np.hypot(b, 0.5**0.5),
        "shift": np.hypot(0.4, 0.7),
    }
    assert {name: found[name][0] for name in expected} == pytest.approx(expected, rel=0.02)


def test_parameters_owe_nothing_to_unit_sky_or_neighbours_in_the_batch(tmp_path):
    stamps = [
        galaxy(0, (41, 41)),
        1e-12 * galaxy(0, (41, 41)) + 3e-10,
        galaxy(1, (41, 41), sigma=9),
    ]
    np.save(tmp_path / "s.npy", np.array(stamps, "f8"))
    cutouts = open_cutouts(tmp_path / "s.npy")
    together, alone = (
        np.array([*detect(cutouts, ids, Morphology()).parameters.columns.values()])
        for ids in ("201", "0")
    )
    np.testing.assert_allclose(together[:, 1], alone[:, 0], rtol=1e-3, atol=1e-4)
    np.testing.assert_allclose(together[:, 2], alone[:, 0], rtol=1e-2, atol=1e-3)


def test_the_gradient_is_that_of_pytorch():
    rng = np.random.default_rng(0)
    network, rows, targets = (
        Mlp.untrained(5, rng),
        rng.normal(size=(9, 5)).astype("f4"),
        rng.random(9),
    )
    weights, values, start = (
        torch.tensor(network.weights, requires_grad=True),
        torch.tensor(rows),
        0,
    )
    for inputs, outputs in ((5, 128), (128, 64), (64, 1)):
        layer = weights[start : (start := start + (inputs + 1) * outputs)].reshape(-1, outputs)
        values = (values if inputs == 5 else values.relu()) @ layer[:-1] + layer[-1]
    torch.nn.functional.binary_cross_entropy_with_logits(
        values[:, 0], torch.tensor(targets).float()
    ).backward()
    np.testing.assert_allclose(network.logits(rows), values.detach()[:, 0], atol=1e-5)
    np.testing.assert_allclose(network.gradient(rows, targets), weights.grad, atol=1e-6)


@given(arrays(float, 30, elements=st.floats(0.3, 6)), st.floats(0.01, 20))
def test_every_seeing_is_in_one_range_of_the_tree_and_two_with_overlap(trained_on, seeing):
    fitted = SeeingModel.of(["size"], np.ones((1, 30)), trained_on, np.ones(30))
    tree, overlap = (fitted.weights(design, np.array([seeing])) for design in ("tree", "overlap"))
    assert (tree.shape, np.count_nonzero(tree)) == ((4, 1), 1)
    assert np.count_nonzero(overlap) >= 2 and overlap.sum() == pytest.approx(1)


def test_a_verdict_trusts_good_seeing_more():
    table = Table({"object_id": text_column([*"aabb", ""]), "seeing": np.array([1, 2, 2, 1, 1.0])})
    epochs = Epochs.listed([*"vwxyz"], Attached([Matched(table, np.arange(5))], 5))
    verdicts = epochs.verdicts(np.array([0.9, 0.1, 0.9, 0.1, np.nan]), by_seeing=True)
    odds = 9 ** ((4 - 1) / 5)
    assert epochs.names == ["a", "b", "z"]
    np.testing.assert_allclose(verdicts, [odds / (1 + odds), 1 / (1 + odds), np.nan])


def test_no_id_position_or_label_is_a_parameter():
    rng, labels = np.random.default_rng(0), np.arange(300.0) % 2
    barred = (
        "ID objectId candid CCDID src_id RA DEJ2000 ra_err X_IMAGE YWIN_IMAGE xpos x y glon is_real"
    )
    good = "A_IMAGE b FWHM CLASS_STAR sersic_index delta_mag FLUX_RATIO MIN_DISTANCE_TO_EDGE"
    columns = {name: rng.normal(size=300) for name in f"{barred} {good}".split()} | {
        "serial": rng.permutation(300),
        "verdict": text_column(["ok" if label else "bad" for label in labels]),
        "remark": text_column([f"seen by {at}" for at in range(300)]),
        "filter": text_column(["g", "R", ""] * 100),
    }
    chosen, _ = choose(Table(columns), labels)
    assert [*map(str, chosen)] == [*good.split(), "filter is g", "filter is r"]


def test_the_figures_by_hand():
    called, is_star = np.array([[1, 1, 1, 0, 0, 1], [1, 1, 1, 1, 1, 0]], bool)
    assert reports.completeness_and_contamination(called, is_star) == (0.6, 0.25)
    assert reports.contamination_at(np.array([6.0, 5, 3, 2, 1, 4]), is_star, 0.4) == 0
    real, artifacts = np.arange(1, 101) / 100, np.array([0.005, 0.015, 0.02, 0.5])
    assert [reports.rejected_share(real, artifacts, recall) for recall in (0.99, 1)] == [0.5, 0.25]


def test_mock_artifacts_replace_objects_and_leave_the_others_alone():
    clean = MockCutouts(survey_named("euclid"), 60, 3)
    dirty = MockCutouts(replace(clean.survey, artifact_share=0.7), 60, 3)
    kinds = dirty.truth_table().text("kind")
    assert set(ARTIFACTS) <= set(kinds)
    assert [clean[n].fingerprint != dirty[n].fingerprint for n in clean] == [
        k in ARTIFACTS for k in kinds
    ]


def test_alert_packets_open_as_cutouts(samples):
    import gzip
    import io

    import fastavro
    from astropy.io import fits

    cutouts = open_cutouts(samples / "screening/ztf-alerts")
    cutout = cutouts["1105522281015015000"]
    with (samples / "screening/ztf-alerts/1105522281015015000.avro").open("rb") as file:
        (packet,) = fastavro.reader(file)
    stamp = io.BytesIO(gzip.decompress(packet["cutoutDifference"]["stampData"]))
    assert cutout.bands == ("science", "reference", "difference")
    assert (cutout.ra_deg, cutout.dec_deg) == (185.7288484, 15.8236168)
    np.testing.assert_array_equal(cutout.pixels[2], fits.getdata(stamp, ignore_missing_simple=True))
    assert not any((abs(cutouts[name].pixels) > 1e30).any() for name in cutouts)
    assert not [name for name in cutouts if cutouts.info(name).problem]
