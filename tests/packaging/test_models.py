"""The recipe of the shipped models, at toy size."""

import csv

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import lensfind_core as lf
from lensfind_core.errors import LensfindError
from lensfind_core.finder import network_training
from lensfind_core.imaging.sky import in_noise_units
from lensfind_core.radius.network import RadiusNetwork
from lensfind_resources import path_of
from tests.benchmarks.models import RECIPE, recipe_module

build, mixture, real, space_sky = map(recipe_module, ("build", "mixture", "samples", "space_sky"))


def test_one_command_builds_every_shipped_model(samples, survey, tmp_path, capsys):
    build.main([str(tmp_path), "--toy", "--add", str(survey), str(survey / "truth.csv")])

    shipped = {path.name for path in path_of("icon.svg").parent.glob("*.lfmodel")}
    assert {path.name for path in tmp_path.glob("*.lfmodel")} == shipped
    assert not list(tmp_path.glob("work/*/cache"))
    printed = capsys.readouterr().out
    assert all(
        row in printed
        for row in ("Shipped", "Space Warps", "within 10%", "worse", "(added 1): AUC")
    )

    ground = lf.load_finder(tmp_path / "ground.lfmodel")
    assert "quasar" in ground.training.source and "(added 1) (recipe" in ground.training.source
    scores = lf.score(survey, ground)
    used = [real.part_of(name) != "test" for name in scores["id"]]
    assert np.array_equal(scores["trained_on"], used)
    record = RadiusNetwork.load(tmp_path / "radius.lfmodel").recipe
    assert record["seed"] == 0 and record["data"]["webb-galaxy"]["objects"] == build.TOY_OBJECTS

    with pytest.raises(LensfindError, match="differs in seed; choose another folder"):
        build.main([str(tmp_path), "--toy", "--only", "space", "--seed", "1"])


@pytest.mark.parametrize("model", ["space", "radius"])
def test_a_run_that_was_stopped_ends_with_the_same_file(samples, tmp_path, monkeypatch, model):
    from torch.optim import AdamW

    def run(name):
        toy = real.Samples(samples, build.TOY_OBJECTS)
        build.build(model, build.Run(toy, tmp_path / name, scale=build.TOY_SCALE))
        return (tmp_path / name / f"{model}.lfmodel").read_bytes()

    def step_or_stop(optimiser):
        steps.append(step(optimiser))
        if len(steps) == 3:
            raise KeyboardInterrupt

    whole, step, steps = run("whole"), AdamW.step, []
    monkeypatch.setattr(network_training, "STEPS_PER_CHECKPOINT", 2)
    monkeypatch.setattr(AdamW, "step", step_or_stop)
    with pytest.raises(KeyboardInterrupt):
        run("stopped")
    assert run("stopped") == whole and len(steps) == 4


def test_models_from_elsewhere_are_not_taken_for_its_own(samples, tmp_path):
    (tmp_path / "radius.lfmodel").write_bytes(b"theirs")
    with pytest.raises(LensfindError, match="models from elsewhere"):
        build.main([str(tmp_path), "--toy", "--only", "radius"])
    assert (tmp_path / "radius.lfmodel").read_bytes() == b"theirs"


def test_a_set_of_one_class_is_refused(samples, survey, tmp_path):
    (tmp_path / "labels.csv").write_text("id,is_lens\nmock000001,1\nmock000002,1\n")
    with pytest.raises(LensfindError, match="both lenses and non-lenses"):
        build.main([str(tmp_path), "--toy", "--add", str(survey), str(tmp_path / "labels.csv")])


def test_the_parts_are_as_listed(samples):
    with (RECIPE / "training_positions.csv").open() as file:
        listed = {row["id"]: row["part"] for row in csv.DictReader(file)}
    assert all(real.part_of(name) == part for name, part in listed.items())
    data = real.Samples(samples)
    for name in ("lens", "red", "bright"):
        assert all(listed[row["id"]] == "test" for row in data.rows(name, "test"))
    assert not data.rows("warps-lens", "train", "study") + data.rows(
        "warps-other", "train", "study"
    )


def test_the_radius_network_learns_from_no_real_lens():
    recipe = RadiusNetwork.load(path_of("radius.lfmodel")).recipe
    assert not any(real.SETS[name].is_lens for name in recipe["data"])
    hosts = {name.split()[1] for name in recipe["settings"]["examples"]}
    assert hosts.isdisjoint({"lens", "quasar", "hubble-lens", "lens-twin"})


def test_brightness_and_crop_do_not_give_the_real_space_lenses_away(samples):
    rows = []
    for host in ("hubble-lens", "lens-twin"):
        for seed in range(80):
            made = mixture.example("space", host, real.Samples(samples), 1000 * len(host) + seed)
            snr, scale = in_noise_units(made.cutout.pixels), made.scale_arcsec
            rows.append((space_sky.brightness(snr, scale), snr.shape[-1] * scale))
    for values in np.transpose(rows):
        assert roc_auc_score(np.arange(160) < 80, values) == pytest.approx(0.5, abs=0.15)


@pytest.mark.parametrize("ingredient", ["resolved lenses", "space-galaxy with arcs"])
def test_the_arcs_mask_lies_on_the_arcs(samples, ingredient):
    features, excess = lf.load_finder(path_of("space.lfmodel")).features, []
    for seed in range(12):
        made = mixture.example("space", ingredient, real.Samples(samples, 8), seed)
        polar = features.prepare(made.cutout, np.float32(made.arcs))
        assert np.array_equal(polar[:-1], features.prepare(made.cutout))
        light, mask = polar[2], mixture.arc_mask(polar[-1])
        excess.append(np.sum(mask * (light - np.roll(light, 32, axis=1))))
    assert np.mean(np.array(excess) > 0) > 0.8
