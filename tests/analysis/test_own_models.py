"""The user's own functions and networks, wherever a finder is taken."""

import hashlib
import threading
from pathlib import Path

import astropy.units as u
import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

import lensfind_core as lf
from lensfind_core.analysis import external
from lensfind_core.analysis.results import Column, Results, row_type
from lensfind_core.analysis.spec import Run
from lensfind_core.analysis.store import ResultFile
from lensfind_core.finder.ranking import SCORING
from lensfind_core.review.analysing import is_due, run_beside, stored_models
from lensfind_core.review.opening import open_review
from lensfind_core.runtime.batches import finish
from lensfind_core.sources.source import Source
from tests.making import rows_of

PIXELS = np.random.default_rng(0).normal(size=(70, 3, 12, 12)).astype("f4")
PIXELS[1, 0, 5, 5] = np.nan
CLEAN = np.nan_to_num(PIXELS)


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("stack.npy", PIXELS)


def network(shape, name="net.onnx"):
    """Write a network that gives the sum of each band, so that its score is that of the last."""
    axes = helper.make_tensor("axes", TensorProto.INT64, [2], [2, 3])
    graph = helper.make_graph(
        [helper.make_node("ReduceSum", ["x", "axes"], ["y"], keepdims=0)],
        "sums",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, shape[:2])],
        [axes],
    )
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), name
    )
    return Path(name)


def test_a_function_gets_plain_batches_in_the_callers_thread():
    threads = set()

    def mine(batch):
        threads.add((threading.get_ident(), batch.dtype, batch.shape[1:]))
        return 100 * batch.sum(axis=(2, 3))

    cutouts = lf.open_cutouts(PIXELS, bands=["i", "r", "g"])  # the last plane is the bluest
    scores = lf.score(cutouts, mine)
    assert list(scores["score"]) == pytest.approx(100 * CLEAN[:, 0].sum(axis=(1, 2)), rel=1e-4)
    assert threads == {(threading.get_ident(), np.dtype("f4"), (3, 12, 12))}


def test_cutouts_of_several_sizes_and_a_blank_score():
    images = [np.ones((1, side, side), "f4") for side in (4, 5, 4, 6)]
    scores = lf.score(
        images, lambda b: np.where(b.shape[-1] == 6, np.nan, b.sum((1, 2, 3))).squeeze()
    )
    assert scores["score"][:3].tolist() == [16, 25, 16] and scores["problem"][3] == "was scored nan"
    with pytest.raises(lf.LensfindError, match="a number, or a row"):
        lf.score(PIXELS, lambda batch: batch)


@pytest.mark.parametrize(("version", "again"), [(None, 70), ("1", 38)])
def test_a_function_resumes_only_under_a_version(monkeypatch, version, again):
    monkeypatch.setattr("lensfind_core.analysis.driver.SAVE_EVERY_S", -1)
    seen = []

    def mine(batch):
        if len(seen) == 32 and stop:
            raise KeyboardInterrupt
        seen.extend(batch)
        return batch[:, 0, 0, 0]

    stop = True
    with pytest.raises(KeyboardInterrupt):
        lf.score("stack.npy", mine, version=version, out="out.csv")
    stop, seen = False, []
    lf.score("stack.npy", mine, version=version, out="out.csv")
    assert len(seen) == again and len(rows_of(Path("out.csv"))) == 70


@pytest.mark.parametrize(
    ("shape", "middle"),
    [
        (["n", 3, "y", "x"], np.s_[:, :]),
        ([1, 3, 8, 8], np.s_[2:10, 2:10]),
        ([5, "b", 12, 4], np.s_[:, 4:8]),
    ],
)
def test_a_network_gets_the_middle_of_each_cutout(lensfind, shape, middle):
    lensfind("score", "stack.npy", "--model", path := network(shape), "--out", "scores.ecsv")
    scores = lf.select("scores.ecsv", "not problem")
    assert list(scores["score"]) == pytest.approx(CLEAN[:, 2][:, *middle].sum((1, 2)), abs=1e-4)
    assert scores.meta["modelsha"] == hashlib.sha256(path.read_bytes()).hexdigest()


@pytest.mark.parametrize(
    ("shape", "message"), [([1, 3, 16, 16], "has 12 × 12 pixels"), ([1, 4, 8, 8], "has 3 bands")]
)
def test_data_that_a_network_cannot_take_is_refused(lensfind, shape, message):
    assert message in lensfind("score", "stack.npy", "--model", network(shape), status=1).err
    Path("net.onnx").write_text("no network")
    assert "net.onnx" in lensfind("score", "stack.npy", "--model", "net.onnx", status=1).err


def test_a_review_never_loads_a_network(monkeypatch):
    path = network(["n", 3, 12, 12]).absolute()
    with open_review(Source.of("stack.npy"), Path("r.lensfind")) as review:
        work = run_beside(
            SCORING,
            review.source,
            review.findings.path,
            {"finder": external.as_ranker(path)},
            only=np.arange(3),
        )
        finish(work, lambda now: now.batch is None or review.take(SCORING, now.batch))
    monkeypatch.setattr(external, "import_onnx_runtime", None)
    with open_review(path=Path("r.lensfind")) as review:
        assert np.isfinite(review.scores).sum() == 3 and not is_due(review, SCORING)
        with pytest.raises(lf.LensfindError, match="never loads"):
            lf.completeness("r.lensfind", count=2)
        review.use(SCORING, Run(key="forged", models={"finder": str(path)}))
        with pytest.raises(lf.LensfindError, match="no lensfind model"):
            SCORING.plan(review.source, review.cutouts, **stored_models(review, SCORING))


def test_completeness_is_that_of_the_users_function(survey):
    cutouts = lf.open_cutouts(survey)[:12]
    shares = [
        lf.completeness(
            cutouts, lambda b, s=score: np.full(len(b), s), min_score=5, count=12, screening=False
        )["completeness"][0]
        for score in (4, 6)
    ]
    assert shares == [0, 1]


def test_analyse_gives_numbers_units_text_and_arrays():
    def mine(cutout):
        if cutout.id == "2":
            raise ValueError("too odd")
        peak = np.nanmax(cutout.pixels)
        size = 1 * u.arcsec if cutout.id == "0" else 2000 * u.mas
        return {
            "peak": peak,
            "version": 0 if cutout.id == "0" else 0.5,
            "size": size,
            "kind": f"é{cutout.id}",
            "corner": cutout.pixels[:, 0, 0],
        }

    table = lf.analyse(PIXELS[:4], mine)
    assert table.colnames == ["id", "peak", "version", "size", "kind", "corner", "problem"]
    assert (
        table["peak"][3] == PIXELS[3].max()
        and table["corner"][3].tolist() == PIXELS[3, :, 0, 0].tolist()
    )
    assert (table["size"].unit, table["size"][1], table["version"][1], table["kind"][1]) == (
        u.arcsec,
        2,
        0.5,
        "é1",
    )
    assert np.isnan(table["peak"][2]) and table["problem"].tolist() == [
        "",
        "",
        "ValueError: too odd",
        "",
    ]
    with pytest.raises(ZeroDivisionError):
        lf.analyse(PIXELS, lambda cutout: 1 / 0)


def test_stored_rows_are_read_by_name_when_the_columns_have_changed():
    old, new = (
        row_type([Column(n, "", shape=(2,) * (n == "map")) for n in names])
        for names in (["a", "map", "gone"], ["new", "map", "a"])
    )
    rows = Results.blank(1, old)
    rows["version"][:], rows["a"][:], rows["map"][:] = 1, 5, [1, 2]
    with ResultFile(Path("scores"), ["x"]) as file:
        file.add("key", rows)
        found = file.read("key", new)
    assert (found["a"][0], found["map"][0].tolist()) == (5, [1, 2]) and np.isnan(found["new"][0])
