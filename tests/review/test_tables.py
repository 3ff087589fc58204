"""Several attached tables, their columns' names and origins, and which column ranks."""

from pathlib import Path

import numpy as np
import pytest
from astropy.table import Column, Table

import lensfind_core as lf
from lensfind_core.analysis.spec import Run
from lensfind_core.lensfit.hints import Hints
from lensfind_core.lensfit.modelling import MODELLING
from lensfind_core.review.analysing import is_due, run_beside
from lensfind_core.review.opening import open_review
from lensfind_core.runtime.batches import finish
from lensfind_core.sources.source import Source
from tests.fields import starry, write_field
from tests.making import galaxy

REVIEW = Path("r.lensfind")


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("stack.npy", [galaxy(seed) for seed in range(3)])


def table(path, **columns):
    Table({"id": ["0", "1", "2"], **columns}).write(path, overwrite=True)
    return path


def opened(data="stack.npy", **said):
    return open_review(Source.of(data, **said), REVIEW)


@pytest.mark.parametrize("suffix", ["ecsv", "vot", "parquet", "fits"])
def test_columns_keep_their_names_units_descriptions_and_origins(suffix):
    ratio = Column([0.5, 0.6, 0.7], description="Of the light")
    first = table("a.ecsv", axis_ratio=ratio, z=[1, 2, 3], shear=[0.0] * 3)
    second = table("b.fits", z=Column([4.0, 5, 6], unit="km"), ra=[10.0] * 3, dec=[1.0, 2, 3])
    with opened(table=[first, second]) as review:
        review.use(MODELLING, Run(key="a", reading=review.source.reading))
    lf.export(REVIEW, out=f"out.{suffix}")
    for found in (lf.read_review(REVIEW), lf.select(f"out.{suffix}", "z > 0")):
        assert (
            list(found["z"]) == [1, 2, 3]
            and list(found["b_z"]) == [4, 5, 6]
            and found["b_z"].unit == "km"
        )
        assert list(found["dec"]) == [1, 2, 3]
        assert (found["axis_ratio"].description, found["shear"].description) == (
            "Of the light",
            None,
        )
        assert "fitted mass" in found["fit_axis_ratio"].description
        assert {"fit_shear", "einstein_radius_arcsec", "magnification"} <= set(found.colnames)
    origins = {
        name: lf.read_review(REVIEW)[name].meta["origin"] for name in ("z", "b_z", "fit_shear")
    }
    assert origins == {"z": "a.ecsv", "b_z": "b.fits", "fit_shear": "lensfind fit"}
    assert b"b.fits" in Path(f"out.{suffix}").read_bytes()


def test_a_field_keeps_its_own_columns_beside_a_table_and_the_fits():
    found = lf.detect(field := write_field(Path("field"), starry()[0]))
    Table({"id": found["id"], "snr": np.zeros(len(found))}).write("mine.csv")
    with opened(field, table="mine.csv") as review:
        review.use(MODELLING, Run(key="a", reading=review.source.reading))
    exported = lf.read_review(REVIEW)
    assert not exported["snr"].any() and exported["detection_snr"].all()
    assert {"mag_r", "axis_ratio", "fit_axis_ratio", "einstein_radius_arcsec"} <= set(
        exported.colnames
    )


@pytest.mark.parametrize(("name", "ranks"), [("P", False), ("confidence", False), ("P_lens", True)])
def test_only_the_listed_names_rank_unasked(name, ranks):
    with opened(table=table("t.csv", **{name: [1, 3, 2]})) as review:
        assert review.ranking_title == f"{name} of t.csv" * ranks
    with opened(columns={"score": name}) as review:
        assert review.scores.tolist() == [1, 3, 2]


def test_the_ranking_is_the_column_that_was_chosen_last():
    tables = [table("a.csv", score=[1, 2, 3]), table("b.csv", score=[3, 2, 1], mine=[1, 3, 2])]
    for said, best in (
        ({"table": tables[0]}, "2"),
        ({"table": tables}, "0"),
        ({"columns": {"score": "mine"}}, "1"),
        ({}, "1"),
    ):
        opened(**said).close()
        assert lf.export(REVIEW, top=1)["id"][0] == best
    assert lf.export(REVIEW, top=1).meta["model"] == "mine of b.csv"


def test_the_catalogue_of_tiles_stays_when_scores_are_attached():
    found = lf.detect(field := write_field(Path("field"), starry()[0]), out="cat.csv")
    with opened(field, table="cat.csv", size_pix=21) as review:
        review.set_marks({review.cutouts.info(found["id"][0]): 4})
    Table({"id": found["id"], "score": -np.arange(len(found))}).write("cnn.csv")
    opened(field, table="cnn.csv").close()
    assert tuple(lf.export(REVIEW, top=1)["id", "grade"][0]) == (found["id"][0], 4)


def test_a_fit_is_redone_when_its_clicks_are_replaced():
    with opened() as review:
        review.set_marks({(info := review.cutouts.info("1")): 3})
        for place in (4.0, 15.0):
            review.set_clicks(info, Hints(((place, 10.0),)))
            assert is_due(review, MODELLING)
            if place == 15:
                assert np.isnan(lf.export(REVIEW, ids="1")["clicks"][0])
            inputs = review.inputs_of(MODELLING)
            work = run_beside(
                MODELLING, review.source, review.findings.path, {}, inputs, np.array([1])
            )
            finish(work, lambda now: now.batch is None or review.take(MODELLING, now.batch))
            assert not is_due(review, MODELLING) and lf.export(REVIEW, ids="1")["clicks"][0] == 1
