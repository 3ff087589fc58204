"""lensfind as a library."""

import inspect
import io
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from astropy.table import Table
from PIL import Image

import lensfind_core as lf
from lensfind_core.review.grading import Grading
from lensfind_core.review.opening import open_review
from lensfind_core.sources.source import Source
from tests.making import galaxy, rows_of

DESCRIBED = {"bands": ["g", "r", "i"], "pixel_scale_arcsec": 0.2}


@pytest.fixture(scope="module")
def stack():
    mocks = lf.simulate("lsst", count=12, seed=4)
    return np.array([mocks[name].pixels for name in mocks])


def test_the_tour_runs(tmp_path, monkeypatch):
    tour, names = (Path(__file__).parents[1] / "docs/python.md").read_text(), {}
    monkeypatch.chdir(tmp_path)
    for example in re.findall(r"```python\n(.*?)```", tour, re.S):
        exec(example, names)
    assert min(names["figures"]["auc"]) > 0.7 and len(names["grades"]) == 60
    assert names["missed"]["injected"][0] == 40 and np.ptp(names["ranked"]["score"]) > 0
    assert names["measured"]["flux"].shape == (120, 3) and Path("report.html").exists()
    assert names["mocks"].truth["einstein_radius_arcsec"].unit == "arcsec"


def test_importing_it_imports_no_library():
    code = "import sys, lensfind_core; print('numpy' in sys.modules, len(dir(lensfind_core)))"
    said = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert said.split() == ["False", str(len(lf.__all__))]


def test_every_parameter_is_documented():
    for name in set(lf.__all__) - {"LensfindError", "LensfindWarning", "__version__"}:
        function = getattr(lf, name)
        if "Parameters" in function.__doc__:
            parameters = set(inspect.signature(function).parameters) - {"progress"}
            assert parameters <= set(re.findall(r"\w+", function.__doc__)), name


def test_an_array_is_read_as_its_file_would_be(stack, tmp_path, lensfind):
    np.save(tmp_path / "a.npy", stack)
    cutouts, filed = (lf.open_cutouts(data, **DESCRIBED) for data in (stack, tmp_path / "a.npy"))
    assert cutouts["3"].fingerprint == filed["3"].fingerprint == cutouts[2:]["3"].fingerprint
    said = lensfind("score", tmp_path / "a.npy", "--bands", "g,r,i", "--pixel-scale", 0.2)
    heard = []
    scores = lf.score(cutouts, progress=heard.append)
    assert scores.colnames == ["id", "score", "problem"] and list(scores["id"]) == cutouts.ids
    assert list(scores["score"]) == pytest.approx([float(r["score"]) for r in rows_of(said.out)])
    assert "Scoring: 12 of 12" in map(str, heard)


def test_an_array_is_left_as_it_was_and_its_mask_counts(stack):
    masked = np.ma.masked_greater(stack, np.percentile(stack, 99.9))
    lf.open_cutouts(stack)["0"].pixels[:] = 0
    assert stack[0].any()
    found = np.isnan([lf.open_cutouts(masked)[str(at)].pixels for at in range(len(stack))])
    assert np.array_equal(found, masked.mask)


def test_a_notebook_gets_pictures(stack):
    cutouts = lf.open_cutouts(stack, **DESCRIBED)
    one, page = (Image.open(io.BytesIO(x._repr_png_())) for x in (cutouts["1"], cutouts[:9]))
    assert one.size == (303, 303) and page.size == (8 * 122, 2 * 136)
    assert cutouts["1"].collection is cutouts and cutouts[["5", "2"]].ids == ["5", "2"]


def test_a_picture_has_its_top_row_first():
    cutouts = lf.open_cutouts(np.array([[galaxy(shape=(41, 41), at=(35, 8))] * 3]))
    picture = lf.render(cutouts["0"])
    assert (picture.shape, picture.dtype) == ((41, 41, 3), np.uint8)
    assert picture[5, 8].min() > 200 > picture[35, 8].max()


def test_errors_name_the_parameter_or_the_option(stack, tmp_path, lensfind):
    np.save(tmp_path / "a.npy", stack)
    with pytest.raises(lf.LensfindError, match="`pixel_scale_arcsec` is in arcseconds"):
        lf.open_cutouts(stack, pixel_scale_arcsec=5e-5)
    said = lensfind("list", tmp_path / "a.npy", "--pixel-scale", 5e-5, status=1).err
    assert "--pixel-scale is in arcseconds" in said
    with pytest.warns(lf.LensfindWarning, match="`pixel_scale_arcsec`"):
        lf.score(lf.open_cutouts(stack, bands="g,r,i"))


def test_tables_in_memory_serve_as_files_do(survey, tmp_path):
    truth = Table.read(survey / "truth.csv")
    with open_review(Source.of(survey), tmp_path / "me.lensfind") as review:
        grading = Grading(review)
        for is_lens in truth["is_lens"][:32]:
            grading.grade(4 * is_lens)
    grades = lf.read_review(tmp_path / "me.lensfind")
    figures = lf.evaluate(truth, lf.score(survey), grades)
    assert list(figures["name"]) == ["scores", "grades"] and figures["auc"][1] == 1
    other = Table({"id": truth["id"][:2], "grade": [2, 2], "grader": ["bo", "bo"]})
    assert list(lf.merge(grades, other)["graders"][:3]) == [2, 2, 1]
    assert lf.open_cutouts(survey, table=truth).source.catalogue.find("label")


def test_a_script_needs_no_main_guard(tmp_path):
    (tmp_path / "script.py").write_text(
        "import lensfind_core as lf, lensfind_core.runtime.pools as pools\n"
        "pools.MANY, pools.allowed_cores = 1, lambda: 2\n"
        "print(len(lf.score(lf.simulate(count=40))))\n"
    )
    assert subprocess.check_output([sys.executable, tmp_path / "script.py"], text=True) == "40\n"
