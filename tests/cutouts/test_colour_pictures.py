"""A colour picture is neither a band nor a map."""

import numpy as np
import pytest
from PIL import Image

import lensfind_core as lf
from lensfind_core.cutouts.layouts import colour


def save(folder, *names, grey=False):
    for name in names:
        values = np.random.default_rng(list(name.encode())).integers(0, 256, (16, 16, 3), "u1")
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        picture = Image.fromarray(values)
        (picture.convert("L").convert("RGB") if grey else picture).save(folder / name)
    return folder


@pytest.mark.parametrize(
    ("names", "ids"),
    [
        ("arc trail_blue trail_green noise/speckle", "arc speckle trail_blue trail_green"),
        ("J1 J1_mask J2_g J2_r J3_psf", "J1 J1_mask J2_g J2_r J3_psf"),
        ("red/a blue/a blue/b", "b blue/a red/a"),
    ],
)
@pytest.mark.parametrize("suffix", ["png", "jpg"])
def test_each_is_an_object(tmp_path, names, ids, suffix):
    cutouts = lf.open_cutouts(save(tmp_path, *(f"{name}.{suffix}" for name in names.split())))
    assert cutouts.ids == ids.split()
    assert {cutouts[name].bands for name in cutouts} == {("blue", "green", "red")}


def test_grey_pictures_are_still_bands_and_maps(tmp_path):
    save(tmp_path, "a_g.jpg", "a_r.jpg", "b_g.png", "b_r.png", "mask/a.png", grey=True)
    cutouts = lf.open_cutouts(tmp_path)
    assert cutouts.ids == ["a", "b"] and cutouts["a"].bands == ("g", "r")
    assert "Left out 1 grey pictures named as maps" in cutouts.notes[0]


def test_one_that_the_sample_misses_is_not_turned_grey(tmp_path, monkeypatch):
    monkeypatch.setattr(colour, "SAMPLE", 1)
    save(save(tmp_path, "a_g.png", "a_r.png", "b_r.png", grey=True), "b_g.png")
    assert "b_g.png is a colour picture" in lf.open_cutouts(tmp_path).info("b").problem
