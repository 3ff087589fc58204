import json
import pickle
import shutil

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import lensfind_core
from lensfind_core.analysis import driver
from lensfind_core.errors import LensfindError
from lensfind_core.finder.model import Finder
from lensfind_core.finder.ranking import score_with
from lensfind_core.runtime import modelfile
from lensfind_core.runtime.batches import finish
from tests.making import folder_of, mocks, rows_of


def test_a_finder_finds_lenses_that_it_has_not_seen(survey, model):
    scored = finish(score_with(Finder.load(model), lensfind_core.open_cutouts(survey)))
    truth = [row["is_lens"] == "1" for row in rows_of(survey / "truth.csv")]
    assert roc_auc_score(truth, scored["score"]) > 0.8
    assert ((scored["score"] > 0) & (scored["score"] < 1) & ~scored["trained_on"]).all()


def test_it_knows_its_training_objects_by_their_pixels(model):
    assert finish(score_with(Finder.load(model), mocks(5, seed=2)))["trained_on"].all()


def test_a_cancelled_run_resumes_and_rescores_only_changed_files(
    tmp_path, survey, model, monkeypatch
):
    data, kept = shutil.copytree(survey, tmp_path / "data"), tmp_path / "scores"
    finder, cutouts = Finder.load(model), lensfind_core.open_cutouts(data)
    whole = finish(score_with(finder, cutouts))["score"]
    monkeypatch.setattr(driver, "SAVE_EVERY_S", -1)
    work = score_with(finder, cutouts, keep_in=kept)
    assert next(progress.done for progress in work if progress.done >= 64) == 64
    work.close()
    (data / "mock000000.fits").unlink()
    shutil.copy(data / "mock000100.fits", data / "mock000000.fits")
    progress = []
    resumed = finish(score_with(finder, cutouts, keep_in=kept), progress.append)
    assert progress[0].done == 63
    assert resumed["score"] == pytest.approx([whole[100], *whole[1:]], abs=1e-5)


def test_one_bad_file_does_not_stop_the_run(tmp_path, survey, model):
    data = shutil.copytree(survey, tmp_path / "data")
    (data / "mock000001.fits").write_bytes(b"")
    scored = finish(score_with(Finder.load(model), lensfind_core.open_cutouts(data)))
    assert scored.problems == {1: "mock000001.fits is empty"}
    assert np.flatnonzero(np.isnan(scored["score"])).tolist() == [1]


def test_a_model_for_other_bands_is_refused(tmp_path, model):
    with pytest.raises(LensfindError, match="needs the bands u, g, r, i, not g, r, z"):
        finish(
            score_with(
                Finder.load(model), lensfind_core.open_cutouts(folder_of(tmp_path, 2, "grz"))
            )
        )


def test_a_model_file_is_arrays_and_json(model):
    with np.load(model, allow_pickle=False) as arrays:
        assert json.loads(arrays["record"].tobytes())["format"] == 2


@pytest.mark.parametrize(
    "damage", [lambda b: b[: len(b) // 2], lambda b: b"", lambda b: pickle.dumps([1])]
)
def test_a_damaged_model_is_refused(tmp_path, model, damage):
    (tmp_path / "bad").write_bytes(damage(model.read_bytes()))
    with pytest.raises(LensfindError, match="bad is damaged"):
        Finder.load(tmp_path / "bad")


def test_a_newer_model_is_refused(model, monkeypatch):
    monkeypatch.setattr(modelfile, "FORMAT", 0)
    with pytest.raises(LensfindError, match="newer lensfind"):
        Finder.load(model)
