import shutil
from dataclasses import replace

import numpy as np
import pytest
from astropy.table import Table
from sklearn.metrics import roc_auc_score

import lensfind_core
from lensfind_core import open_cutouts
from lensfind_core.errors import LensfindError
from lensfind_core.mocks.collection import MockCutouts
from lensfind_core.mocks.epochs import MockEpochs
from lensfind_core.mocks.survey import survey_named
from lensfind_core.runtime.batches import finish
from lensfind_core.screening import reports, training
from lensfind_core.screening.applying import screen
from lensfind_core.screening.inputs import ScreeningInput
from lensfind_core.screening.model import Classifier, load
from lensfind_core.screening.questions import ARTIFACTS, STARS
from lensfind_core.screening.watching import watch
from lensfind_core.sources.source import Source
from lensfind_core.tables.growing import GrowingTable
from tests.making import rows_of, write


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(training, "STEPS", 6)
    monkeypatch.setattr(training, "TREES", 25)


def detections(path, count, seed, filters=1):
    """Write a table in which the log-odds of a row are 2 x size, for blanks apart."""
    rng, lines = np.random.default_rng(seed), ["id,object_id,is_real,size,noise,band,kind"]
    for at in range(count):
        for band in "grizy"[:filters]:
            size, noise = rng.normal(2 * (at % 2) - 1), "" if at % 7 else rng.normal()
            lines.append(
                f"{at}{band},o{at},{at % 2},{size},{noise},{band},{'' if at % 2 else 'ray'}"
            )
    path.write_text("\n".join(lines))
    return path


def test_a_table_is_learnt_to_the_analytic_limit(tmp_path, lensfind):
    model, test = tmp_path / "m.lfmodel", detections(tmp_path / "test.csv", 3000, 1, filters=4)
    said = lensfind(
        "artifacts",
        "train",
        detections(tmp_path / "t.csv", 190, 0, 1),
        "--out",
        model,
        "--report",
        tmp_path,
    )
    assert (
        "object_id (an ID)" in said.err
        and "ray" in said.out
        and (tmp_path / "parameters.png").exists()
    )
    rows = rows_of(lensfind("artifacts", "score", test, "--model", model).out)
    real, chances = np.arange(3000) % 2 == 1, [float(row["p_real"]) for row in rows]
    assert [row["id"] for row in rows] == [f"o{at}" for at in range(3000)]
    assert (
        0.985 < roc_auc_score(real, chances) < 0.9995
    )  # the limit is 0.998; one filter's is 0.921

    # The same table as a spreadsheet of another country saves it, with its columns turned round.
    lines = [
        ";".join(line.replace(".", "~").split(",")[::-1]).replace("~", ",")
        for line in test.read_text().splitlines()
    ]
    test.write_text("\n".join(["My detections", lines[0].upper(), *lines[1:]]))
    assert rows_of(lensfind("artifacts", "score", test, "--model", model).out) == rows


def test_the_threshold_keeps_the_share_asked_for(tmp_path):
    test, *samples = (
        ScreeningInput.open(Source.of(detections(tmp_path / f"{seed}.csv", count, seed)))
        for seed, count in enumerate([20_000, 4000, 4000, 4000])
    )
    classifiers = [finish(training.train_on(data, ARTIFACTS)).classifier for data in samples]
    for keep, within in ((None, 0.004), (0.9, 0.012)):  # two and a half standard errors
        rejected = [
            finish(screen(c, test, keep=keep)).numbers("rejected")[1::2] for c in classifiers
        ]
        assert 1 - np.mean(rejected) == pytest.approx(keep or 0.99, abs=within)


def test_folds_are_by_object(tmp_path):
    """Labels are random, and an object's rows are alike: only a leak could predict them."""
    rng = np.random.default_rng(0)
    rows = [f"o{at},{at % 2}," + ",".join(map(str, rng.normal(size=12))) for at in range(150)] * 6
    (tmp_path / "t.csv").write_text(
        "\n".join(["object_id,is_real," + ",".join("acdefghjkmnq"), *rows])
    )
    trained = finish(
        training.train_on(ScreeningInput.open(Source.of(tmp_path / "t.csv")), ARTIFACTS)
    )
    assert roc_auc_score(trained.sample.labels, trained.logits["single"]) < 0.65


def test_the_seeing_cuts_contamination_where_it_is_poor(tmp_path):
    finish(MockEpochs(survey_named("kids"), 500, 4, 0).write(tmp_path))
    data = ScreeningInput.open(Source.of(tmp_path, table=tmp_path / "truth.csv"))
    trained = finish(training.train_on(data, STARS, every_design=True))
    poor = np.reshape(
        [float(row[-1][:-1]) for row in reports.by_seeing(trained).rows[-12:]], (3, 4)
    )
    single, *_, given_the_seeing = poor.mean(axis=0)  # one bin alone has too few galaxies
    assert trained.classifier.design != "single" and given_the_seeing < single / 2
    assert len(reports.stars_followed(trained).rows) == 16

    trained.classifier.save(tmp_path / "m")
    answers = finish(screen(Classifier.load(tmp_path / "m", STARS), data))
    np.testing.assert_array_equal(
        answers.columns["stellarity"],
        finish(screen(trained.classifier, data)).columns["stellarity"],
    )
    assert answers.text("id")[:2] == ["mock000000", "mock000001"]
    with pytest.raises(LensfindError, match=r"give a screening \(artifact\) model"):
        Classifier.load(tmp_path / "m", ARTIFACTS)


def test_a_design_that_is_behind_is_dropped(tmp_path):
    rng = np.random.default_rng(0)
    is_star, seeing = np.arange(600) % 2, rng.uniform(0.6, 2, 600)
    size = seeing * (1.3 - 0.3 * is_star) + rng.normal(0, 0.03, 600)
    columns = {"id": np.arange(600), "is_star": is_star, "seeing": seeing, "size": size}
    Table(columns).write(tmp_path / "passes.csv")
    raced = finish(
        training.train_on(ScreeningInput.open(Source.of(tmp_path / "passes.csv")), STARS)
    )
    assert raced.classifier.design != "single" and len(raced.logits) < 4


def rejected(cutouts):
    found = lensfind_core.screen(cutouts)
    return found["p_real"] < load(ARTIFACTS).threshold(), found["stellarity"] > 0.9


@pytest.mark.parametrize("name", ["kids", "euclid"])
def test_arcs_and_quasars_survive_the_shipped_models(name):
    lenses = MockCutouts(replace(survey_named(name), quasar_share=0.5), 400, 21, 1)
    assert np.logical_or(*rejected(lenses)).mean() < 0.01
    assert rejected(MockCutouts(replace(lenses.survey, artifact_share=1), 100, 22))[0].mean() > 0.9


def test_the_shipped_filter_on_real_stamps(samples):
    assert rejected(open_cutouts(samples / "screening/ztf-artifacts"))[0].mean() > 0.85
    assert not rejected(open_cutouts(samples / "screening/ztf-alerts"))[0].any()
    assert rejected(open_cutouts(samples / "screening/ztf_stars.npz"))[0].mean() < 0.02


def test_files_are_scored_as_they_arrive(tmp_path, survey):
    (inbox := tmp_path / "in").mkdir()
    results, news = (
        GrowingTable(inbox / "out.csv"),
        watch(load(ARTIFACTS), Source.of(inbox), ignored=[inbox / "out.csv"]),
    )

    def answers():
        for _ in range(4):  # a look notices a file, and the next finds that it holds still
            if (table := next(news)) is not None:
                results.add(table)
        return {
            row["id"]: row["p_real"] and float(row["p_real"]) for row in rows_of(inbox / "out.csv")
        }

    whole = (survey / "mock000001.fits").read_bytes()
    shutil.copy(survey / "mock000000.fits", inbox)
    (inbox / "slow.fits").write_bytes(whole[:9000])
    assert answers() == {"mock000000": pytest.approx(1, abs=0.1), "slow": ""}
    (inbox / "slow.fits").write_bytes(whole)
    ray = np.random.default_rng(0).normal(size=(31, 31)).astype("f4")
    ray[15, 13:18] += 200
    write(inbox / "J1_g.fits", ray)
    assert answers()["slow"] > 0.9 > 0.1 > (alone := answers()["J1"])
    write(inbox / "J1_r.fits")
    assert answers()["J1"] > alone and len(rows_of(inbox / "out.csv")) == 3


@pytest.mark.parametrize(
    ("text", "verb", "cause"),
    [
        ("id,size\na,1\n", "train", "a column is_real"),
        ("id,is_real,size\na,1,2\nb,0,3\n", "train", "at least 5 of each"),
        ("id,is_real,ra\na,1,2\nb,0,3\n", "train", "0 parameters"),
        ("id,is_real,size\na,2,2\n", "train", "1, 0 or blank"),
        ("id,size\na,1\n", "score", "the model measures cutouts"),
    ],
)
def test_a_table_that_will_not_do_says_why(tmp_path, lensfind, text, verb, cause):
    (tmp_path / "t.csv").write_text(text)
    assert (
        cause
        in lensfind(
            "artifacts", verb, tmp_path / "t.csv", "--out", tmp_path / "o.csv", status=1
        ).err
    )


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ("object_id,is_star\n1,star\n2,galaxy\n0,\n", [1, 0, np.nan]),
        ("id,is_star\n0,yes\n1,yes\n2,no\n", [1, 1, 0]),
    ],
)
def test_labels_go_to_rows_or_to_objects_whose_ids_look_alike(tmp_path, labels, expected):
    (tmp_path / "t.csv").write_text("id,object_id,size\n0,1,5\n1,2,6\n2,0,7\n")
    (tmp_path / "labels.csv").write_text(labels)
    found = ScreeningInput.open(Source.of(tmp_path / "t.csv"), tmp_path / "labels.csv").labels(
        STARS
    )
    np.testing.assert_array_equal(found, expected)
