from dataclasses import replace

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import lensfind_core
from lensfind_core.errors import LensfindError
from lensfind_core.evaluation.exhibits import HeatMap
from lensfind_core.finder.features import Features
from lensfind_core.finder.model import Finder
from lensfind_core.finder.options import TrainingOptions
from lensfind_core.finder.training_sets import TrainingSet
from lensfind_core.lab import selection, tuning, variations
from lensfind_core.lab.bench import set_up
from lensfind_core.lab.diagnostics import DIAGNOSTICS, diagnostic
from lensfind_core.runtime.batches import finish
from tests.making import mocks, rows_of

SMALL = TrainingOptions(finder="paper").with_settings(
    ["frequencies=0.1,0.3", "filter_angles=4", "polar_angles=32"]
)


def bench_of(labels=None, options=SMALL, count=400):
    cutouts = mocks(count, 7)
    return finish(
        set_up(
            TrainingSet(
                cutouts,
                cutouts.truth_table().numbers("is_lens") if labels is None else labels,
                "mocks",
            ),
            options,
        )
    )


def test_the_search_is_grid_search_cv():
    bench, gammas, cs = bench_of(), [1e-4, 1e-3, 1e-2], [0.3, 3, 30]
    folds = [(np.delete(np.arange(400), test), test) for test in bench.folds]
    pipeline = make_pipeline(StandardScaler(), SVC(class_weight="balanced"))
    theirs = GridSearchCV(
        pipeline, {"svc__C": cs, "svc__gamma": gammas}, scoring="roc_auc", cv=folds
    )
    expected = (
        theirs.fit(bench.found.rows, bench.found.is_lens)
        .cv_results_["mean_test_score"]
        .reshape(3, 3)
        .T
    )
    ours = finish(tuning.grid_aucs(bench, gammas, cs))
    np.testing.assert_allclose(ours, expected, atol=2e-3)
    assert ours.argmax() == expected.argmax()


def test_with_shuffled_labels_every_auc_is_about_a_half():
    bench = bench_of(np.random.default_rng(0).permutation(np.arange(400) % 2.0))
    for name in DIAGNOSTICS.keys() - {"tsne", "stability"}:
        for exhibit in finish(diagnostic(name)(bench)):
            held_out = (
                [exhibit.values]
                if isinstance(exhibit, HeatMap)
                else [s.y for s in exhibit.series if s.name != "training"]
            )
            assert np.abs(np.concatenate(held_out, axis=None) - 0.5).max() < 0.11, name


def test_selection_finds_the_features_that_matter():
    bench = bench_of()
    families, rng = bench.features.families(), np.random.default_rng(0)
    telling = (np.array(families["band"]) == "g") & (np.array(families["statistic"]) == "skew")
    rows = rng.normal(size=bench.found.rows.shape) + 0.8 * np.outer(bench.found.is_lens, telling)
    bench = replace(bench, found=replace(bench.found, rows=rows.astype(np.float32)))
    by_band, _, _, by_statistic = finish(selection.stability(bench))
    assert [plot.ticks[plot.series[0].y.argmax()] for plot in (by_band, by_statistic)] == [
        "g",
        "skew",
    ]
    (curve,) = finish(selection.elimination(bench))[0].series
    assert curve.y[curve.x == 10] > 0.87 > curve.y[-1]  # eight features carry the signal


@pytest.mark.parametrize("finder", ["paper", "gabor"])
def test_every_feature_has_its_families(finder):
    example = mocks(1, 0).example()
    features = TrainingOptions(finder=finder).features_for(example)
    assert {len(members) for members in features.families().values()} == {
        features.transform([example]).shape[1]
    }


def test_features_are_measured_once_unless_a_setting_changes(monkeypatch):
    first = bench_of(count=60)
    monkeypatch.setattr(Features, "read_all", None)
    assert np.array_equal(bench_of(count=60).found.rows, first.found.rows)
    with pytest.raises(TypeError):
        bench_of(count=60, options=SMALL.with_settings(["radii=12"]))


@pytest.mark.parametrize("change", variations.CHANGES)
def test_each_augmentation_changes_the_pixels(change):
    cutout = mocks(1, 0).example()
    changed = variations.augmented(cutout, [change], np.random.default_rng(3)).pixels
    assert changed.shape == cutout.pixels.shape and not np.array_equal(changed, cutout.pixels)
    assert change != "mirroring" or np.array_equal(changed, cutout.pixels[..., ::-1])


@pytest.mark.parametrize("setting", ["c=0", "keep=1.5", "nope=1", "frequencies=9", "gamma"])
def test_a_bad_setting_is_refused(setting):
    with pytest.raises(LensfindError):
        SMALL.with_settings([setting])


def test_a_png_and_a_csv_for_each_diagnostic(survey, tmp_path, lensfind):
    small = ["--finder", "paper", "--set", "frequencies=0.1,0.3", "--set", "polar_angles=32"]
    lensfind("lab", survey, "--labels", survey / "truth.csv", *small, "--out", tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == {
        f"{n}.{s}" for n in DIAGNOSTICS for s in ("png", "csv")
    }
    assert [row["band"] for row in rows_of(tmp_path / "bands.csv")] == ["u", "g", "r", "i", "all"]
    assert list(rows_of(tmp_path / "search.csv")[0]) == ["plot", "C", "gamma", "auc"]


def test_a_choice_and_a_selection_are_saved_as_a_model(survey, tmp_path, lensfind):
    settings = [
        "--set",
        "C=7",
        "--set",
        "gamma=0.01",
        "--set",
        "keep=20",
        "--set",
        "radii=20",
        "--finder",
        "paper",
    ]
    lensfind("train", survey, "--labels", survey / "truth.csv", *settings, "--out", tmp_path / "m")
    finder = Finder.load(tmp_path / "m")
    assert (
        finder.svm.c,
        finder.svm.gamma,
        np.isfinite(finder.svm.scale).sum(),
        finder.features.radii,
    ) == (7, 0.01, 20, 20)
    assert np.isfinite(
        finder.svm.score(finder.features.transform([lensfind_core.open_cutouts(survey).example()]))
    ).all()
